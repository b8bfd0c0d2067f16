"""Results by language, speaker or tag."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import TypeVar

from annotation.models import Study
from annotation.records import Record
from annotation.reports.current import source_of
from annotation.results.findings import Findings
from annotation.results.joining import results_of
from annotation.results.observations import Doubt
from annotation.results.rated import RatedResult
from annotation.results.report import Report
from annotation.results.result import Result, caveat_lines, counted
from annotation.results.wording.metric_tables import summary_cell
from annotation.results.wording.rating_tables import estimate_cell
from annotation.stats.intervals import Estimate
from annotation.stats.pairs import PairMean
from annotation.studies.sets import set_names
from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set
from autometrics.scoring.tables import ABSENT, Cell, Table
from autometrics.text.languages import language_name

BREAKDOWN_COLUMNS = (
    *("by", "group", "set", "test", "measure", "scale", "language", "system", "versus"),
    *("estimate", "low", "high", "items", "ratings", "note", "simulated", "provisional", "caveats"),
)
_MOST_GROUPS = 60
_MOST_ACROSS = 12
_ONE_ITEM = "The interval of a group with one item says nothing about other items."
_CAUTION = "Intervals are unadjusted. Among many groups, some will look different by chance."
_Result = TypeVar("_Result", bound=Result)

Groups = dict[str, list[tuple[str, str]]]
"""Each group's items, by test set and id."""


def groupings(study: Study) -> dict[str, Groups]:
    """Every way to group the study's items. A tag written `name=value` makes a grouping of its own."""
    found: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
    rows = study.items.values_list("key", "test_set", "language", "speaker", "tags")
    for key, test_set, language, speaker, tags in rows:
        pairs = [tag.split("=", 1) if "=" in tag else ("tag", tag) for tag in tags]
        for field, value in dict.fromkeys(map(tuple, [*pairs, ("speaker", speaker), ("language", language)])):
            if value:
                found[field][value].append((test_set, id_in_set(key, test_set)))
    if "language" in found:
        found["language"] = {language_name(code): items for code, items in found["language"].items()}
    # Those that divide the items come first.
    fields = sorted(found, key=lambda field: (len(found[field]) < 2, field == "set", field))
    return {
        field: {name: found[field][name] for name in sorted(found[field], key=natural_order)}
        for field in fields
    }


def _within(result: _Result, groups: Groups) -> Iterator[tuple[str, _Result]]:
    """Each group that it has a value for."""
    for name, members in groups.items():
        if items := dict.fromkeys(item for test_set, item in members if test_set == result.test_set):
            part = result.on(items)
            if any(map(part.has, part.systems)):
                yield name, part


def breakdown_tables(report: Report, field: str, groups: Groups, test_set: str | None = None) -> list[Table]:
    """Every table lists the systems in one order, which is the study's and does not move with the scores."""
    results: list[Result] = [*(each.headline for each in report.findings_by_set.values()), *report.tried]
    results = [each for each in results if test_set in (None, each.test_set)]
    return [table for result in results if (table := _table(result, field, groups)).rows]


def _table(result: Result, field: str, groups: Groups) -> Table:
    measure = result.measure
    pairs = result.differences if measure.scale and measure.scale.compares else []
    systems = [] if pairs else [system for system in result.systems if result.has(system)]
    rows = []
    for name, part in islice(_within(result, groups), _MOST_GROUPS + 1):
        most = max(map(part.item_count, part.systems))
        found = (part.between(pair.a, pair.b) for pair in pairs)
        cells = [estimate_cell(pair.estimate, measure.limits) if pair else ABSENT for pair in found]
        group = {"by": field, "group": name}
        for system in systems:
            own = part.estimates[system]
            cell = summary_cell(measure, own, 1 if measure.unit == "%" else None)
            cell = cell.noting(f"{own.n:,} scored" if 0 < own.n < most else "")
            cells.append(replace(cell, clips=result.clips(system, **group)))
        rows.append([Cell(name, counted(most, "item"), clips=result.clips("", **group)), *cells])
    caption = f"Means with 95% intervals over items. Recipe: {measure.description}"
    if measure.scale:
        caption = f"Means on the {measure.scale.phrase}, with 95% intervals. {_ONE_ITEM}"
    title, columns = f"{result.name} by {field}", [*(f"{pair.a} over {pair.b}" for pair in pairs), *systems]
    cut = [f"Only the first {_MOST_GROUPS} groups are shown."] if len(rows) > _MOST_GROUPS else []
    rows, notes = rows[:_MOST_GROUPS], [_CAUTION, *cut, *caveat_lines([result])]
    if len(columns) <= max(_MOST_ACROSS, len(rows)):
        return Table(title, caption, [field.capitalize(), *columns], rows, notes)
    # A long run of checkpoints reads better down the page.
    turned = [[Cell(name), *(row[place] for row in rows)] for place, name in enumerate(columns, 1)]
    hints = {row[0].text: row[0].detail for row in rows}
    return Table(title, caption, ["System", *hints], turned, notes, hints)


def breakdown_records(study: Study, rated: Sequence[Findings]) -> Iterator[Record]:
    """Every breakdown, unrounded: a record for each group, measure and system."""
    tests: dict[Result, int | None] = {
        each: found.test.id if found.test else None for found in rated for each in found.results
    }
    tests |= dict.fromkeys(each for each in results_of(source_of(study)).scored if not each.measure.suite)
    for test_set, (field, groups), result in product(set_names(study), groupings(study).items(), tests):
        if result.test_set != test_set:
            continue
        measure, about = result.measure, dict.fromkeys(BREAKDOWN_COLUMNS) | {"simulated": study.simulated}
        about |= {"by": field, "set": test_set, "test": tests[result], "language": measure.language or None}
        about |= {"measure": measure.key, "scale": measure.scale.label if measure.scale else measure.unit}
        for name, part in _within(result, groups):
            for system, figures in _figures(part):
                own = {"group": name, "system": system, "caveats": result.caveats_cell(system)}
                yield {**about, **figures, **own, "provisional": result.is_flagged(Doubt.PROVISIONAL, system)}


def _figures(part: Result) -> Iterator[tuple[str, dict[str, object]]]:
    def rated(estimate: Estimate, **counts: object) -> dict[str, object]:
        (low, high), note = estimate.ends, estimate.caveat and estimate.caveat.value
        return {"estimate": estimate.value, "low": low, "high": high, "note": note, **counts}

    if isinstance(part, RatedResult):
        for system, mean in part.analysis.systems.items():
            yield system, rated(mean.estimate, items=mean.items, ratings=mean.n)
        for pair in (each for each in part.differences if isinstance(each, PairMean)):
            yield pair.a, rated(pair.estimate, items=pair.shared_items, ratings=pair.n, versus=pair.b)
    else:
        for system, own in part.estimates.items():
            if own.n:
                yield system, {"estimate": own.mean, "low": own.low, "high": own.high, "items": own.n}
