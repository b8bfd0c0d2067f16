"""Results by language, speaker or tag."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from annotation.models import Study
from annotation.reports.figures.findings import Findings, Measure, analyze_on
from annotation.reports.figures.looks import as_ruled
from annotation.reports.figures.report import Report
from annotation.reports.wording.cells import ABSENT, Cell, Table, estimate_cell
from annotation.scoring.results import MetricResult
from annotation.stats.analysis import Analysis
from annotation.stats.pairs import PairAnalysis
from autometrics.intervals import mean_interval
from autometrics.ordering import natural_order
from autometrics.text.languages import language_name

_MOST_GROUPS = 60
_MOST_ACROSS = 12
_CAUTION = "Intervals are unadjusted. Among many groups, some will look different by chance."


class _Member(NamedTuple):
    pk: int
    key: str


Groups = dict[str, list[_Member]]


def groupings(study: Study) -> dict[str, Groups]:
    """Every way to group the study's items. A tag written `name=value` makes a grouping of its own."""
    found: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
    for pk, key, language, speaker, tags in study.items.values_list(
        "pk", "key", "language", "speaker", "tags"
    ):
        pairs = [tag.split("=", 1) if "=" in tag else ("tag", tag) for tag in tags]
        for field, value in dict.fromkeys(map(tuple, [*pairs, ("speaker", speaker), ("language", language)])):
            if value:
                found[field][value].append(_Member(pk, key))
    if "language" in found:
        found["language"] = {language_name(code): items for code, items in found["language"].items()}
    # Those that divide the items come first.
    fields = sorted(found, key=lambda field: (len(found[field]) < 2, field == "set", field))
    return {
        field: {name: found[field][name] for name in sorted(found[field], key=natural_order)}
        for field in fields
    }


def analysis_within(
    findings: Findings, measure: Measure, groups: Groups
) -> Iterator[tuple[str, Analysis, int]]:
    """Each group that was heard, with its analysis and how many of its items were heard."""
    ratings = measure.kept_ratings
    code_of = {key: code for code, key in enumerate(ratings.item_names)}
    for name, members in groups.items():
        codes = [code_of[member.key] for member in members if member.key in code_of]
        if codes and len(subset := ratings.select(np.isin(ratings.item, codes))):
            analysis = analyze_on(findings.scale, subset, on_shared_items=False)
            # Only a look may test a difference of such a test.
            described = as_ruled(analysis, None) if findings.about.decision else analysis
            yield name, described, len(np.unique(subset.item))


def mean_within(result: MetricResult, values: Sequence[float]) -> tuple[float, float | None, float | None]:
    """With the ends of its interval."""
    low, high = mean_interval(values)
    return statistics.fmean(values), max(low, 0) if low and result.unit == "%" else low, high


def breakdown_tables(report: Report, field: str) -> list[Table]:
    """Every table lists the systems in one order, which is the study's and does not move with the scores."""
    groups, labels = groupings(report.study).get(field, {}), report.system_labels
    tables = [
        human_breakdown(each, field, groups, [*labels.values()]) for each in report.findings_by_set.values()
    ]
    tables += [metric_breakdown(each, labels, field, groups) for each in report.metrics if each.is_current]
    return [table for table in tables if table.rows]


def human_breakdown(findings: Findings, field: str, groups: Groups, order: Sequence[str] = ()) -> Table:
    measure, (low, high) = findings.headline, findings.scale.ends
    pairs = [(pair.a, pair.b) for pair in measure.kept.differences]
    systems = [
        name for name in dict.fromkeys([*order, *measure.kept.systems]) if name in measure.kept.systems
    ]
    rows: list[list[Cell]] = []
    for name, analysis, heard in islice(analysis_within(findings, measure, groups), _MOST_GROUPS + 1):
        if isinstance(analysis, PairAnalysis):
            estimates = [analysis.between(a, b) for a, b in pairs]
        else:
            means = (analysis.systems.get(system) for system in systems)
            estimates = [mean.estimate if mean else None for mean in means]
        rows.append([_group_cell(name, heard), *(estimate_cell(each, low, high) for each in estimates)])
    columns = [f"{a} over {b}" for a, b in pairs] if findings.scale.compares else systems
    caption = f"Means on the {findings.scale.phrase}, with 95% intervals; one item's holds for it alone."
    name = ", ".join(filter(None, [measure.name, findings.about.test_set]))
    return _table(f"{name} by {field}", caption, [field.capitalize(), *columns], rows)


def metric_breakdown(result: MetricResult, labels: dict[int, str], field: str, groups: Groups) -> Table:
    systems = [pk for pk in labels if pk in result.systems and result.systems[pk].n]
    rows = []
    for name, members in groups.items():
        values = [[result.values[pk, m.pk] for m in members if (pk, m.pk) in result.values] for pk in systems]
        if any(values):
            most = max(map(len, values))
            rows.append([_group_cell(name, most), *(_mean_cell(result, each, most) for each in values)])
    caption = f"Means with 95% intervals over items. Recipe: {result.description}"
    columns = [field.capitalize(), *(labels[pk] for pk in systems)]
    return _table(f"{metric_name(result)} by {field}", caption, columns, rows)


def metric_name(result: MetricResult) -> str:
    name = f"{result.label} ({result.unit})" if result.unit else result.label
    return ", ".join(filter(None, [name, result.test_set, language_name(result.language)]))


def figure(value: float, unit: str) -> str:
    return f"{value:z.{1 if unit == '%' else 3}f}".replace("-", "−")


def _mean_cell(result: MetricResult, values: Sequence[float], expected: int) -> Cell:
    if not values:
        return ABSENT
    mean, low, high = mean_within(result, values)
    detail = "no interval"
    if low is not None and high is not None:
        detail = f"{figure(low, result.unit)} to {figure(high, result.unit)}"
    fewer = f" ({len(values)} scored)" if len(values) < expected else ""
    return Cell(figure(mean, result.unit), detail + fewer)


def _group_cell(name: str, items: int) -> Cell:
    return Cell(name, f"{items:,} item{'' if items == 1 else 's'}")


def _table(title: str, caption: str, columns: list[str], rows: list[list[Cell]]) -> Table:
    cut = [f"Only the first {_MOST_GROUPS} groups are shown."] if len(rows) > _MOST_GROUPS else []
    rows, notes = rows[:_MOST_GROUPS], [_CAUTION, *cut]
    if len(columns) - 1 <= max(_MOST_ACROSS, len(rows)):
        return Table(title, caption, columns, rows, notes)
    # A long run of checkpoints reads better down the page.
    turned = [[Cell(name), *(row[place] for row in rows)] for place, name in enumerate(columns) if place]
    hints = {row[0].text: row[0].detail for row in rows}
    return Table(title, caption, ["System", *hints], turned, notes, hints)
