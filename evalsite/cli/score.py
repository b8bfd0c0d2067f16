"""`earwitness score`: automatic metrics for a batch, with no server."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, Options
from autometrics.text.markup import markup_note
from evalsite.cli import flags
from evalsite.cli.output import check_json_out, on_standard_error, progress, write_whole

if TYPE_CHECKING:
    from autometrics.metrics.base import Metric, Summary
    from autometrics.reading.batches.contents import Batch
    from autometrics.scoring.batch import BatchScores


_METRICS_HELP = (
    "Any of cer, wer, pinyin, ss, judge, audio_judge, utmos, audiobox_ce, audiobox_cu, audiobox_pc, "
    "audiobox_pq, dnsmos, duration, speaking_rate, loudness, clipping, with commas."
)


@flags.takes(*flags.ALL, *flags.FOR_READING)
def score(
    batch: flags.BatchPath = None,
    metrics: Annotated[str, typer.Option(help=_METRICS_HELP)] = "cer,wer",
    out: Annotated[
        Path | None, typer.Option(help="Also write the JSON here, for `earwitness import`.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every output's scores.")] = False,
    options: Options = flags.DEFAULTS,
    reading: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Compute automatic metrics for a batch. Exits 1 if any output is missing or could not be scored."""
    scores, written = run_scoring(batch, metrics, options, reading, out=out, as_json=as_json)
    if as_json:
        print(written)
    else:
        _print_tables(scores)
    for line in closing_remarks(scores):
        on_standard_error(line)
    if not scores.is_complete:
        raise typer.Exit(1)


def run_scoring(
    batch: Path | None,
    metrics: str,
    options: Options,
    reading: BatchOptions,
    *,
    out: Path | None,
    as_json: bool,
    tell: Callable[[str], None] = on_standard_error,
) -> tuple["BatchScores", str]:
    """All of the command but its printing, for `earwitness.score` too. Gives the JSON if it is wanted."""
    from autometrics.metrics import find_metrics
    from autometrics.reading.batches.reading import open_batch
    from autometrics.reading.batches.sources import sources_from
    from autometrics.scoring.batch import warn_of_low_rates, warn_of_opposite_phase

    chosen = find_metrics(metrics.replace(" ", ",").split(","))
    # Whoever runs a command owns the machine's files, so links and absolute paths are followed.
    sources = sources_from(reading, may_leave=True)
    if out:
        check_json_out(out, batch, *sources.tables)
    with open_batch(batch, language=reading.language or None, sources=sources) as opened:
        for line in opened.read_as:
            tell(line)
        if opened.errors or not opened.systems:
            raise InputError("\n".join(map(str, opened.errors or opened.problems)))
        warn_of_opposite_phase(opened)
        warn_of_low_rates(opened)
        for problem in opened.problems:
            tell(f"Warning: {problem}")
        scores = _score_with_progress(opened, chosen, options)
        written = json.dumps(scores.as_dict(), indent=2, ensure_ascii=False) if out or as_json else ""
    if out:
        write_whole(out, [written, "\n"])
    return scores, written


def _score_with_progress(batch: "Batch", metrics: list["Metric"], options: Options) -> "BatchScores":
    from autometrics.cache import Cache
    from autometrics.scoring.batch import score_batch
    from autometrics.toolkit import Toolkit

    with Cache() as cache, progress("Scoring") as show:
        return score_batch(batch, metrics, Toolkit(cache, options), show)


def _print_tables(scores: "BatchScores") -> None:
    for test_set in scores.batch.sets:
        for language in scores.languages_in(test_set) if scores.systems_in(test_set) else ():
            for metric in scores.metrics:
                if metric.covers(language):
                    _print_table(scores, test_set, language, metric)


def _print_table(scores: "BatchScores", test_set: str, language: str, metric: "Metric") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from autometrics.text.languages import language_name

    console = Console(markup=False, highlight=False, emoji=False)
    unit = f" ({metric.unit})" if metric.unit else ""
    console.print(
        ", ".join(filter(None, [metric.label + unit, test_set, language_name(language)])), style="bold"
    )
    if recipe := scores.recipes.get(metric.key, {}).get(language):
        console.print(recipe.description, soft_wrap=True)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("System", overflow="fold")
    summaries = {
        name: scores.summary(name, metric, language, test_set) for name in scores.systems_in(test_set)
    }
    rows = {system: _cells(summary) for system, summary in summaries.items()}
    headings = [*dict.fromkeys(h for cells in sorted(rows.values(), key=len)[::-1] for h in cells)]
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for system, cells in rows.items():
        table.add_row(system, *(cells.get(heading, "–") for heading in headings))
    console.print(table)
    for system, summary in summaries.items():
        if "homophone" in (totals := summary.totals):
            kinds = f"{totals['tone']} wrong tones, {totals['syllable']} other syllables"
            console.print(
                f"{system}: {kinds}, and {totals['homophone']} homophones left out.\n", soft_wrap=True
            )
        if takes := summary.takes:
            between = "" if takes.sd is None else f"{takes.sd:.3g} between their means, and "
            note = f"Their standard deviation is {between}{takes.item_sd:.3g} within an item."
            console.print(f"{system}: {takes.count} takes are averaged. {note}\n", soft_wrap=True)
        if runaway := summary.totals.get("runaway"):
            share = f"{runaway} of the takes'" if takes else f"{runaway} of {summary.n}"
            console.print(f"{system}: {share} rates are over 100%, and can swamp the mean.\n", soft_wrap=True)


def _cells(summary: "Summary") -> dict[str, str]:
    digits = 2 if summary.pooled is not None else 3

    def figure(value: float | None) -> str:
        return "–" if value is None else f"{value:.{digits}f}"

    interval = "–" if summary.low is None else f"{figure(summary.low)} to {figure(summary.high)}"
    cells = {"Mean": figure(summary.mean), "95% interval": interval}
    if summary.pooled is not None:
        edits = (str(summary.totals[name]) for name in ("substitutions", "deletions", "insertions"))
        cells |= {"Pooled": figure(summary.pooled), "S/D/I": "/".join(edits)}
    if pairs := summary.totals.get("pairs"):
        cells["Order mattered"] = f"{summary.totals['order_changed']} of {pairs}"
    if "spread" in summary.totals:
        cells["Spread"] = figure(summary.totals["spread"])
    return cells | {"Scored": str(summary.n), "Missing": str(summary.missing), "Failed": str(summary.failed)}


def closing_remarks(scores: "BatchScores") -> Iterator[str]:
    for by_language in scores.recipes.values():
        yield from (f"Warning: {recipe.warning}" for recipe in by_language.values() if recipe.warning)
    if note := markup_note(scores.with_markup, kept=scores.keep_markup):
        yield note if scores.keep_markup else f"{note} --keep-markup leaves it in."
    for output, reasons in scores.failures.items():
        file = scores.name_of(output)
        for reason in dict.fromkeys(reasons.values()):
            if reason not in scores.problems:
                yield f"Failed: {file}: {reason}"
    for problem in scores.problems:
        yield f"Error: {problem}"
