"""The automatic metrics as tables: alone, beside the listening scores, and pair by pair."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from annotation.reports.figures.description import counted
from annotation.reports.figures.metric_findings import MetricFindings
from annotation.reports.figures.report import Report
from annotation.reports.wording.cells import (
    ABSENT,
    Cell,
    Table,
    figure_cell,
    reliability_cells,
    shown_ends,
    steady_gap_notes,
)
from annotation.reports.wording.sentences import listed
from annotation.scoring.results import MetricResult
from autometrics.metrics.base import Summary
from autometrics.text.languages import language_name
from autometrics.text.markup import markup_note

_ARROWS = {True: "↓ ", False: "↑ ", None: ""}
_TOTALS = {
    "substitutions": "Substitutions",
    "deletions": "Deletions",
    "insertions": "Insertions",
    "tone": "Wrong tones",
    "syllable": "Other syllables",
    "homophone": "Homophones, not counted",
    "pairs": "Pairs heard both ways",
    "order_changed": "The order changed the answer",
    "spread": "Spread of repeats",
    "prompt_tokens": "Tokens in",
    "completion_tokens": "Tokens out",
}


def metric_tables(report: Report) -> list[Table]:
    return [_metric_table(report, metric) for metric in report.metric_findings]


def overview_table(report: Report) -> Table:
    """Every system on every metric in force, best first on the first of them."""
    ranked = dict.fromkeys(system for each in report.shown_metrics for system, _ in _ranked(each.result))
    rows = [[Cell(report.system_labels[system])] for system in ranked]
    bare = Table("Automatic metrics", "Means with unadjusted 95% intervals over items.", ["System"], rows)
    return with_metrics(bare, report)


def with_metrics(scores: Table, report: Report) -> Table:
    """Add the metrics in force to a table that has a row for each system, and the systems that it lacks."""
    metrics = report.shown_metrics
    if not metrics:
        return scores
    # By column, then by system. MUSHRA's anchor has a row, but is no system and has no metrics.
    cells: dict[str, dict[str, Cell]] = {}
    hints = dict(scores.hints)
    for metric in metrics:
        result, name = metric.result, metric.name
        direction = _ARROWS[result.lower_is_better] + _direction(result)
        column = f"{name}, all items" if metric.heard else name
        hints[column] = f"{direction}\n{counted(metric.items, 'item')}"
        cells[column] = {
            report.system_labels[pk]: _counted_cell(result, s) for pk, s in result.systems.items()
        }
        if metric.heard:
            column = f"{name}, heard items"
            hints[column] = f"{direction}\n{counted(metric.heard_items or 0, 'item')}"
            cells[column] = {system: _heard_cell(metric, s) for system, s in metric.heard.items()}
    present = {row[0].text for row in scores.rows}
    unrated = [
        [Cell(label), *[ABSENT] * (len(scores.columns) - 1)]
        for pk, label in report.system_labels.items()
        if label not in present and any(pk in metric.result.systems for metric in metrics)
    ]
    rows = [
        [*row, *(column.get(row[0].text, ABSENT) for column in cells.values())]
        for row in [*scores.rows, *unrated]
    ]
    notes = [*scores.notes, *_main_notes(report)]
    title = scores.title if len(scores.columns) == 1 else "Listening scores and automatic metrics"
    return replace(
        scores, title=title, columns=[*scores.columns, *cells], rows=rows, notes=notes, hints=hints
    )


def metric_differences_table(metric: MetricFindings) -> Table:
    result = metric.result
    rows = [
        [
            Cell(pair.a, f"minus {pair.b}"),
            _cell(
                result, pair.estimate.value, *(shown_ends(pair.estimate, -math.inf, math.inf) or (None, None))
            ),
            *reliability_cells(pair),
            Cell(f"{pair.shared_items:,}"),
        ]
        for pair in metric.differences
    ]
    return Table(
        title=f"Differences in {metric.name}",
        caption=f"{_direction(result).capitalize()}. Paired by item, on the items that both have, "
        "with unadjusted 95% intervals. Reliable means a Holm-adjusted p under 0.05.",
        columns=["Systems", "Difference", "Reliable", "Adjusted p", "Items"],
        rows=rows,
        notes=[*_baseline_notes(metric), *steady_gap_notes(metric.differences)],
    )


def _baseline_notes(metric: MetricFindings) -> list[str]:
    if not metric.baselines:
        return []
    return [f"There are many checkpoints, so each is compared with {listed(metric.baselines)} alone."]


def outside_note(report: Report) -> str:
    if not report.outside_test or not report.shown_metrics:
        return ""
    others = listed(report.outside_test, "or")
    return (
        f"The metrics' verdicts and pairs cover this test's systems, and so not {others}. "
        "The report of the metrics alone compares every system."
    )


def _main_notes(report: Report) -> list[str]:
    metrics = report.shown_metrics
    alike: dict[str, list[str]] = {}
    for metric in metrics:
        extent = counted(metric.items, "item")
        if metric.heard_items is not None:
            heard = "all" if metric.heard_items == metric.items else metric.heard_items or "none"
            extent += f", {heard} of them heard"
        alike.setdefault(f"{_direction(metric.result)}; {extent}", []).append(metric.name)
    notes = [" ".join(f"{listed(names, most=len(names))}: {facts}." for facts, names in alike.items())]
    notes += [
        f"{metric.name} equals the CER, so it has no column."
        for metric in report.metric_findings
        if metric.repeats_cer and report.test_set in (None, metric.result.test_set)
    ]
    notes += _takes_notes(metrics)
    notes += [note for metric in metrics for note in _runaway_notes(report, metric.result)]
    notes += dict.fromkeys(note for metric in metrics for note in _markup_notes(metric.result))
    notes += dict.fromkeys(
        f"{each.result.label}: {each.result.description}"
        for each in metrics
        if each.result.key in ("ss", "utmos", "audio_judge")
    )
    if any(s.missing or s.failed or s.pending for each in metrics for s in each.result.systems.values()):
        notes.append("Some outputs have no score, so the systems' metrics may cover different items.")
    return [*notes, *filter(None, [outside_note(report)])]


def _ranked(result: MetricResult) -> list[tuple[int, Summary]]:
    sign = 1 if result.lower_is_better else -1
    return sorted(result.systems.items(), key=lambda s: (s[1].mean is None, sign * (s[1].mean or 0)))


def _metric_table(report: Report, metric: MetricFindings) -> Table:
    result, ranked = metric.result, _ranked(metric.result)
    columns: dict[str, Callable[[Summary], Cell]] = {"Mean": lambda s: _mean_cell(result, s)}
    if any(summary.pooled is not None for _, summary in ranked):
        columns["Pooled"] = lambda s: _cell(result, s.pooled, s.pooled_low, s.pooled_high)
    columns |= {
        title: partial(_total_cell, name)
        for name, title in _TOTALS.items()
        if any(name in summary.totals for _, summary in ranked)
    }
    if any(summary.takes for _, summary in ranked):
        columns |= {"Takes": _takes_cell, "SD between takes": partial(_spread_cell, result)}
    counts = {"Scored": "n", "Missing": "missing", "Failed": "failed"}
    if any(summary.pending for _, summary in ranked):
        counts["Waiting"] = "pending"
    rows = [
        [
            Cell(report.system_labels[system]),
            *(cell(summary) for cell in columns.values()),
            *(Cell(f"{getattr(summary, field):,}") for field in counts.values()),
        ]
        for system, summary in ranked
    ]
    return Table(
        title=metric.name,
        caption=f"{_direction(result).capitalize()}. With 95% intervals over items.",
        columns=["System", *columns, *counts],
        rows=rows,
        notes=[
            *_takes_notes([metric]),
            *_runaway_notes(report, result),
            *_markup_notes(result),
            f"Recipe: {result.description}",
        ],
    )


def _takes_cell(summary: Summary) -> Cell:
    return Cell(str(summary.takes.count if summary.takes else 1))


def _spread_cell(result: MetricResult, summary: Summary) -> Cell:
    if not (takes := summary.takes):
        return ABSENT
    within = f"{_cell(result, takes.item_sd, None, None).text} within an item"
    return Cell(_cell(result, takes.sd, None, None).text, within)


def _takes_notes(metrics: list[MetricFindings]) -> list[str]:
    note = "An item's takes are averaged first, so intervals are over items, and not over takes."
    return [note] * any(summary.takes for each in metrics for summary in each.result.systems.values())


def _total_cell(name: str, summary: Summary) -> Cell:
    total = summary.totals.get(name)
    return ABSENT if total is None else Cell(f"{total:,}" if isinstance(total, int) else f"{total:.2f}")


def _runaway_notes(report: Report, result: MetricResult) -> list[str]:
    affected = [
        f"{report.system_labels[system]} ({runaway} of {'its takes' if summary.takes else summary.n})"
        for system, summary in result.systems.items()
        if (runaway := summary.totals.get("runaway"))
    ]
    if not affected:
        return []
    where = f" in {result.test_set}" if result.test_set else ""
    return [
        f"Some {result.label} values{where} are over 100% for {listed(affected)}. "
        "They are kept, and one such runaway transcript can swamp a mean."
    ]


def _markup_notes(result: MetricResult) -> list[str]:
    counts = {
        "text": len({item for (_, item), each in result.details.items() if each.get("markup_in_text")}),
        "transcript": sum(bool(each.get("markup_in_transcript")) for each in result.details.values()),
    }
    note = markup_note(counts, kept="markup" not in result.recipe)
    return [f"{language_name(result.language)}: {note}"] if note else []


def _heard_cell(metric: MetricFindings, summary: Summary) -> Cell:
    cell = _mean_cell(metric.result, summary)
    return (
        cell
        if summary.n == metric.heard_items
        else replace(cell, detail=f"{cell.detail} ({summary.n:,} scored)")
    )


def _counted_cell(result: MetricResult, summary: Summary) -> Cell:
    cell = _mean_cell(result, summary)
    counts = {
        "scored": summary.n,
        "missing": summary.missing,
        "failed": summary.failed,
        "waiting": summary.pending,
    }
    if not any(list(counts.values())[1:]):
        return cell
    said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return replace(cell, detail=f"{cell.detail} ({said})".strip())


def _direction(result: MetricResult) -> str:
    if result.lower_is_better is None:
        return "neither direction is better"
    return "lower is better" if result.lower_is_better else "higher is better"


def _mean_cell(result: MetricResult, summary: Summary) -> Cell:
    return _cell(result, summary.mean, summary.low, summary.high)


def _cell(result: MetricResult, value: float | None, low: float | None, high: float | None) -> Cell:
    return figure_cell(value, low, high, 2 if result.unit == "%" else 3)
