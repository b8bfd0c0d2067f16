"""What `bench score` does. `bench run` and `bench all` end with the same steps."""

import json
from collections.abc import Sequence
from pathlib import Path

import typer

from annotation.results.benchmark import Benchmark
from annotation.results.writers import format_of, write
from annotation.results.writers.text import print_parts
from autometrics.cache import Cache
from autometrics.options import Options
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.suites import find_suite, read_suite
from autometrics.suites.base import Suite
from autometrics.suites.data import Dataset
from autometrics.suites.responses import Response, Responses, read_responses, share_hints
from autometrics.suites.scoring import score_responses, transcribe_replies
from autometrics.toolkit import Toolkit
from evalsite.cli.asking import print_failures
from evalsite.cli.output import on_standard_error, progress, warn, write_whole


def open_suite(
    name: str,
    data: Path,
    language: str | None,
    columns: Sequence[str] | None = None,
    encoding: Sequence[str] | None = None,
    responses: Path | None = None,
) -> tuple[Suite, Dataset, Hints]:
    """With the hints that are meant for the responses."""
    for_data, for_responses = share_hints(
        find_suite(name), data, responses, columns=columns or (), encodings=encoding or (), language=language
    )
    suite, dataset = read_suite(name, data, language, for_data)
    on_standard_error(*dataset.read_as)
    warn(*dataset.warnings)
    return suite, dataset, for_responses


def open_responses(path: Path | None, dataset: Dataset, hints: Hints = NO_HINTS) -> Responses:
    found = read_responses(path, dataset.items, hints, dataset.listed)
    on_standard_error(*found.read_as)
    warn(*found.warnings)
    return found


def score_run(
    suite: Suite,
    dataset: Dataset,
    found: Responses,
    options: Options,
    *,
    system: str,
    use_text: bool = False,
    store_transcripts: bool = False,
) -> Benchmark:
    """Transcribes any spoken replies that have no stored transcript, and then scores."""
    if use_text:
        found.by_item |= {key: Response(each.text) for key, each in found.by_item.items() if each.text}
    toolkit, any_recipe = Toolkit(Cache(), options), not (options.asr or options.asr_zh)
    with progress("Transcribing") as show:
        heard = transcribe_replies(
            dataset.items,
            found,
            toolkit,
            store=store_transcripts,
            any_recipe=any_recipe,
            on_progress=show,
        )
    with progress("Scoring") as show:
        run = score_responses(suite, dataset, found, heard, toolkit, system=system, on_progress=show)
    return Benchmark(suite, [run])


def results_json(report: Benchmark) -> str:
    return json.dumps(report.run_as_dict(), indent=2, ensure_ascii=False) + "\n"


def report_run(report: Benchmark, *, as_json: bool, out: Path | None = None, chart: Path | None) -> None:
    """Print the results, and exit 1 if they are incomplete."""
    written = results_json(report) if out or as_json else ""
    if as_json:
        print(written, end="")
    else:
        print_parts([*report.tables.values(), *report.cautions])
    if out:
        write_whole(out, [written])
    if chart:
        write_whole(chart, [write(report, format_of(chart))])
    [run] = report.all_runs
    print_failures(run.failures, run.problems)
    if not run.is_whole:
        raise typer.Exit(1)


def transcribe_run(dataset: Dataset, found: Responses, options: Options, *, as_json: bool) -> None:
    log = found.transcripts
    with progress("Transcribing") as show:
        done = transcribe_replies(dataset.items, found, Toolkit(Cache(), options), on_progress=show)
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
