"""The automatic metrics as tables: alone, beside the listening scores, and pair by pair."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from annotation.results.observations import Measure
from annotation.results.result import Result, counted, listed, tallied
from annotation.results.scored import ScoredResult
from annotation.results.wording.rating_tables import differences_table
from annotation.stats.analysis import Difference
from autometrics.metrics.base import Summary
from autometrics.ordering import group_values
from autometrics.scoring.tables import ABSENT, Cell, Table, decimal, figure_cell, number_cell
from autometrics.text.languages import language_name
from autometrics.text.markup import markup_note

ARROWS = {True: "↓", False: "↑", None: ""}
DIRECTIONS = {True: "lower is better", False: "higher is better", None: "neither direction is better"}
_TOTALS = {
    "substitutions": "Substitutions",
    "deletions": "Deletions",
    "insertions": "Insertions",
    "tone": "Wrong tones",
    "syllable": "Other syllables",
    "homophone": "Homophones, not counted",
    "win_rate": "Win rate",
    "pairs": "Pairs heard both ways",
    "order_changed": "The order changed the answer",
    "spread": "Spread of repeats",
    "prompt_tokens": "Tokens in",
    "completion_tokens": "Tokens out",
}


def with_metrics(
    scores: Table | None, metrics: Sequence[ScoredResult], heard: Mapping[ScoredResult, ScoredResult]
) -> Table:
    """Adds the metrics to a table that has a row for each system, or makes one with the best first.

    `heard` has each metric on the items that listeners heard.
    """
    scores = scores or Table(
        "Automatic metrics", "Means with unadjusted 95% intervals over items.", ["System"], []
    )
    columns: dict[str, ScoredResult] = {}
    for metric in metrics:
        if metric in heard and set() < heard[metric].scored_items < metric.scored_items:
            columns |= {f"{metric.name}, all items": metric, f"{metric.name}, heard items": heard[metric]}
        else:
            columns[metric.name] = metric
    rows = {row[0].text: row for row in scores.rows}
    for system in (system for metric in metrics for system in metric.ranked()):
        rows.setdefault(system, [Cell(system), *[ABSENT] * (len(scores.columns) - 1)])
    hints = {
        column: f"{ARROWS[lower]} {DIRECTIONS[lower]}\n{counted(len(metric.scored_items), 'item')}".strip()
        for column, metric in columns.items()
        for lower in [metric.measure.lower_is_better]
    }
    return replace(
        scores,
        title=scores.title if len(scores.columns) == 1 else "Listening scores and automatic metrics",
        columns=[*scores.columns, *columns],
        # MUSHRA's anchor has a row, but is no system and has no metrics.
        rows=[
            [*row, *(_counted_cell(each, system) for each in columns.values())]
            for system, row in rows.items()
        ],
        notes=[*scores.notes, *_main_notes(metrics, heard)],
        hints={**scores.hints, **hints},
    )


def metric_differences_table(metric: ScoredResult, yardsticks: Sequence[str] = ()) -> Table:
    """With `yardsticks`, only the pairs that hold one of them."""
    direction = DIRECTIONS[metric.measure.lower_is_better].capitalize()
    how = f"{direction}. Paired by item, on the items that both have"
    table = differences_table(metric.name, metric.measure, pairs_listed(metric, yardsticks), how)
    if yardsticks:
        only = f"only their pairs with {listed(yardsticks)} are listed"
        table.notes.append(f"There are many checkpoints, so {only}.")
    return table


def pairs_listed(metric: ScoredResult, yardsticks: Sequence[str]) -> list[Difference]:
    return [
        pair for pair in metric.differences if not yardsticks or pair.a in yardsticks or pair.b in yardsticks
    ]


def metric_table(metric: ScoredResult, title: str = "") -> Table:
    places, estimates, summaries = metric.measure.places, metric.estimates, metric.estimates.values()
    columns: dict[str, Callable[[Summary], Cell]] = {"Mean": partial(summary_cell, metric.measure)}
    if any(each.pooled is not None for each in summaries):
        columns["Pooled"] = lambda s: figure_cell(s.pooled, s.pooled_low, s.pooled_high, places)
    if any(each.p50 is not None for each in summaries):
        columns |= {"p50": lambda s: number_cell(s.p50, places), "p95": lambda s: number_cell(s.p95, places)}
    totals = (name for name in _TOTALS if any(name in each.totals for each in summaries))
    columns |= {_TOTALS[name]: partial(_total_cell, name) for name in totals}
    if any(each.takes for each in summaries):
        columns["Takes"] = lambda s: number_cell(s.takes.count if s.takes else 1)
        columns["SD between takes"] = partial(_spread_cell, places)
    columns["Scored"] = lambda s: number_cell(s.n)
    columns |= {"Missing": lambda s: number_cell(s.missing), "Failed": lambda s: number_cell(s.failed)}
    if any(each.pending for each in summaries):
        columns["Waiting"] = lambda s: number_cell(s.pending)
    rows = [[Cell(name), *(cell(estimates[name]) for cell in columns.values())] for name in metric.ranked()]
    return Table(
        title=title or metric.name,
        caption=f"{DIRECTIONS[metric.measure.lower_is_better].capitalize()}. With 95% intervals over items.",
        columns=["System", *columns],
        rows=rows,
        notes=[
            *_takes_notes([metric]),
            *_markup_notes(metric),
            *(f"Recipe: {r}." for r in by_recipe([metric])),
        ],
    )


def summary_cell(measure: Measure, summary: Summary, places: int | None = None) -> Cell:
    places = measure.places if places is None else places
    return figure_cell(summary.mean, summary.low, summary.high, places, within=measure.limits)


def further_figures(summary: Summary, places: int) -> list[str]:
    """What stands beside a mean: a latency's percentiles, or the audio judge's win rate."""
    percentiles = {"p50": summary.p50, "p95": summary.p95}
    said = [f"{name} {decimal(value, places)}" for name, value in percentiles.items() if value is not None]
    wins = _total_cell("win_rate", summary)
    return said if wins == ABSENT else [*said, f"win rate {wins.text} {wins.bracketed}".strip()]


def by_recipe(results: Iterable[Result]) -> dict[str, list[Result]]:
    """By its description, which names its models."""
    return group_values((each.measure.description, each) for each in results if each.measure.description)


def _recipe_notes(metrics: Sequence[ScoredResult]) -> Iterator[str]:
    """Each recipe once, after the measures that it serves."""
    served = by_recipe(metrics)
    for description, owners in served.items():
        others = {each.measure.label for some in served.values() if some is not owners for each in some}
        said = dict.fromkeys(
            each.spoken if each.measure.label in others else each.measure.label for each in owners
        )
        yield f"{listed([*said], most=len(said))}: {description}."


def _main_notes(metrics: Sequence[ScoredResult], heard: Mapping[ScoredResult, ScoredResult]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for metric in metrics:
        extent = counted(len(metric.scored_items), "item")
        if metric in heard:
            count = len(heard[metric].scored_items)
            extent += f", {'all' if count == len(metric.scored_items) else count or 'none'} of them heard"
        alike.setdefault(f"{DIRECTIONS[metric.measure.lower_is_better]}; {extent}", []).append(metric.spoken)
    return [
        " ".join(f"{listed(names, most=len(names))}: {facts}." for facts, names in alike.items()),
        *_takes_notes(metrics),
        *dict.fromkeys(note for metric in metrics for note in _markup_notes(metric)),
        *_recipe_notes(metrics),
    ]


def _counted_cell(metric: ScoredResult, system: str) -> Cell:
    if not (summary := metric.estimates.get(system)):
        return ABSENT
    absent = tallied(missing=summary.missing, failed=summary.failed, waiting=summary.pending)
    said = [*tallied(scored=summary.n), *absent] if absent else []
    said += further_figures(summary, metric.measure.places)
    return replace(summary_cell(metric.measure, summary).noting(", ".join(said)), clips=metric.clips(system))


def _spread_cell(places: int, summary: Summary) -> Cell:
    if not (takes := summary.takes):
        return ABSENT
    return replace(number_cell(takes.sd, places), note=f"{decimal(takes.item_sd, places)} within an item")


def _total_cell(name: str, summary: Summary) -> Cell:
    total = summary.totals.get(name)
    cell = number_cell(total, 0 if isinstance(total, int) else 2)
    return replace(cell, low=summary.totals.get(f"{name}_low"), high=summary.totals.get(f"{name}_high"))


def _takes_notes(metrics: Sequence[ScoredResult]) -> list[str]:
    note = "An item's takes are averaged first, so intervals are over items, and not over takes."
    return [note] * any(summary.takes for each in metrics for summary in each.estimates.values())


def _markup_notes(metric: ScoredResult) -> list[str]:
    note = markup_note(metric.with_markup, kept="markup" not in metric.measure.recipe.get("metric", {}))
    return [f"{language_name(metric.measure.language)}: {note}"] if note else []
