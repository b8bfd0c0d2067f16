"""`earwitness bench score`, and `bench transcribe`, which does its first step alone."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.cache import Cache
from autometrics.options import Options
from evalsite.cli import flags
from evalsite.cli.bench.arguments import Data, Language, SuiteName, open_suite
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import check_chart, check_json_out, on_standard_error, progress, warn, write_whole

if TYPE_CHECKING:
    from autometrics.reading.layouts.texts import Hints
    from autometrics.suites.base import Suite
    from autometrics.suites.data import Dataset
    from autometrics.suites.responses import Responses
    from autometrics.suites.scoring import ScoredRun


_RESPONSES_HELP = (
    "A run's folder, a folder of audio, a table or id-and-text lines. Default: those in the data."
)
UseText = Annotated[bool, typer.Option("--use-text", help="Score a reply's own text, not its speech.")]
Out = Annotated[Path | None, typer.Option(help="Also write the JSON to this file.")]
Chart = Annotated[Path | None, typer.Option(help="Draw the categories to this SVG, PNG or PDF file.")]


@flags.takes(*flags.FOR_SUITES)
def score(
    suite: SuiteName,
    data: Data,
    responses: Annotated[Path | None, typer.Argument(help=_RESPONSES_HELP)] = None,
    language: Language = None,
    name: Annotated[str, typer.Option(help="What the tables call the model.")] = "",
    use_text: UseText = False,
    out: Out = None,
    chart: Chart = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Apply a suite's rule to a model's responses. Exits 1 if any is missing or could not be scored."""
    if out:
        check_json_out(out, data, responses)
    if chart:
        check_chart(chart)
    system = name or (responses or data).resolve().stem
    found, dataset, hints = open_suite(suite, data, language, columns, encoding, responses)
    run = score_run(found, dataset, responses, options, system=system, use_text=use_text, hints=hints)
    report_run(run, as_json=as_json, out=out, chart=chart)


def score_run(
    suite: "Suite",
    dataset: "Dataset",
    responses: Path | None,
    options: Options,
    *,
    system: str,
    use_text: bool = False,
    store_transcripts: bool = False,
    hints: "Hints | None" = None,
) -> "ScoredRun":
    """Transcribes any spoken replies that have no stored transcript, and then scores."""
    from autometrics.suites.responses import Response
    from autometrics.suites.scoring import score_responses
    from autometrics.suites.transcribing import transcribe_replies
    from autometrics.toolkit import Toolkit

    found = _read(responses, dataset, hints)
    if use_text:
        found.by_item = {
            key: Response(each.text) if each.text else each for key, each in found.by_item.items()
        }
    with Cache() as cache:
        toolkit = Toolkit(cache, options)
        with progress("Transcribing") as show:
            transcripts = transcribe_replies(
                dataset.items,
                found,
                toolkit,
                log=_log_beside(responses) if responses else None,
                store=store_transcripts,
                any_recipe=not (options.asr or options.asr_zh),
                on_progress=show,
            )
        with progress("Scoring") as show:
            return score_responses(
                suite, dataset, found, transcripts, toolkit, system=system, on_progress=show
            )


def report_run(run: "ScoredRun", *, as_json: bool, out: Path | None, chart: Path | None) -> None:
    """Print the results, and exit 1 if they are incomplete."""
    from annotation.results.benchmark import Benchmark, run_as_dict
    from annotation.results.writers import format_of, write
    from annotation.results.writers.text import print_parts

    report = Benchmark(run.suite, [run])
    written = json.dumps(run_as_dict(run), indent=2, ensure_ascii=False) if out or as_json else ""
    if as_json:
        print(written)
    else:
        print_parts([*report.tables.values(), *report.cautions])
    if out:
        write_whole(out, [written, "\n"])
    if chart:
        write_whole(chart, [write(report, format_of(chart))])
    print_failures(run.failures, run.problems)
    if run.result.overall.missing or run.result.overall.failed:
        raise typer.Exit(1)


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
    from autometrics.suites.transcribing import transcribe_replies
    from autometrics.toolkit import Toolkit

    _, dataset, hints = open_suite(suite, data, language, columns, encoding, responses)
    found, log = _read(responses, dataset, hints), _log_beside(responses)
    with Cache() as cache, progress("Transcribing") as show:
        done = transcribe_replies(dataset.items, found, Toolkit(cache, options), log=log, on_progress=show)
    counts = {"transcribed": done.made, "kept": len(done.records) - done.made, "failed": len(done.failures)}
    if as_json:
        print(json.dumps({**counts, "file": str(log), "problems": done.problems}, indent=2))
    elif any(counts.values()):
        print(", ".join(f"{count:,} {what}" for what, count in counts.items()) + f": {log}")
    else:
        print("No reply is spoken, so there is nothing to transcribe.")
    print_failures({key: failure.reason for key, failure in done.failures.items()}, done.problems)
    if done.failures:
        raise typer.Exit(1)


def _read(responses: Path | None, dataset: "Dataset", hints: "Hints | None") -> "Responses":
    from autometrics.reading.layouts.texts import NO_HINTS
    from autometrics.suites.responses import read_responses

    found = read_responses(responses, dataset.items, hints or NO_HINTS, dataset.listed)
    on_standard_error(*found.read_as)
    warn(*found.warnings)
    return found


def _log_beside(responses: Path) -> Path:
    from autometrics.suites.responses import TRANSCRIPTS

    return responses / TRANSCRIPTS if responses.is_dir() else responses.with_suffix(f".{TRANSCRIPTS}")


def print_failures(reasons: Mapping[str, str], problems: Sequence[str]) -> None:
    own = [(key, reason) for key, reason in reasons.items() if reason not in problems]
    for key, reason in own[:_FAILURES_LISTED]:
        print(f"Failed: {key}: {reason}", file=sys.stderr)
    if own:
        print(f"{len(own):,} failed. Running this again retries those alone.", file=sys.stderr)
    for problem in problems:
        print(f"Error: {problem}", file=sys.stderr)
