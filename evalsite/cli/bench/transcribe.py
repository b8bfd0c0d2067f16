"""`earwitness bench transcribe`."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.options import Options
from evalsite.cli import flags
from evalsite.cli.bench.arguments import Data, Language, SuiteName, open_run_data, warn
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import progress, say_how_read

if TYPE_CHECKING:
    from autometrics.samples import Failure


_FAILURES_LISTED = 10


@flags.takes(*flags.FOR_TRANSCRIPTS)
def transcribe(
    suite: SuiteName,
    data: Data,
    responses: Annotated[Path, typer.Argument(help="A run's folder, or any folder of spoken replies.")],
    language: Language = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Turn spoken replies into text, stored beside them in transcripts.jsonl. It resumes where it stopped."""
    from autometrics.cache import Cache
    from autometrics.suites.responses import read_responses
    from autometrics.suites.transcribing import transcribe_replies
    from autometrics.toolkit import Toolkit

    _, dataset, hints = open_run_data(suite, data, responses, language, columns, encoding)
    found, log = read_responses(responses, dataset.items, hints, dataset.listed), log_beside(responses)
    say_how_read(found.read_as)
    warn(found.warnings)
    with Cache() as cache, progress("Transcribing") as show:
        done = transcribe_replies(dataset.items, found, Toolkit(cache, options), log=log, on_progress=show)
    counts = {"transcribed": done.made, "kept": len(done.records) - done.made, "failed": len(done.failures)}
    if as_json:
        print(json.dumps({**counts, "file": str(log), "problems": done.problems}, indent=2))
    elif any(counts.values()):
        print(", ".join(f"{count:,} {what}" for what, count in counts.items()) + f": {log}")
    else:
        print("No reply is spoken, so there is nothing to transcribe.")
    print_failures(done.failures, done.problems)
    if done.failures:
        raise typer.Exit(1)


def log_beside(responses: Path) -> Path:
    from autometrics.suites.run_folder import TRANSCRIPTS

    return responses / TRANSCRIPTS if responses.is_dir() else responses.with_suffix(f".{TRANSCRIPTS}")


def print_failures(failures: Mapping[str, "Failure"], problems: Sequence[str]) -> None:
    own = [(key, failure.reason) for key, failure in failures.items() if failure.reason not in problems]
    for key, reason in own[:_FAILURES_LISTED]:
        print(f"Failed: {key}: {reason}", file=sys.stderr)
    if own:
        print(f"{len(own):,} failed. Running this again retries those alone.", file=sys.stderr)
    for problem in problems:
        print(f"Error: {problem}", file=sys.stderr)
