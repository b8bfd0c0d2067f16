"""A model's results on a benchmark suite as columns."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotation.bench.differences import compare_models
from annotation.paper.columns import Column, Entry, Gap, Lead, Results
from annotation.paper.sources.metrics import number
from autometrics.errors import InputError
from autometrics.samples import Measurement
from autometrics.suites import find_suite
from autometrics.suites.base import Graded, Suite
from autometrics.suites.data import BenchItem

_Row = Mapping[str, Any]
_EDITS = ("substitutions", "deletions", "insertions", "reference_length")


@dataclass(kw_only=True, eq=False)
class SuiteColumn(Column):
    suite: Suite

    def leads(self) -> list[Lead]:
        grades = {name: each.grades for name, each in self.entries.items()}
        scopes = compare_models(self.suite, grades).values()
        return [Lead(pair.a, pair.b, pair.reliable) for pairs in scopes for pair in pairs]

    def gap(self, new: str, against: str) -> Gap:
        shared = self.item_values(new, against)
        sides = {
            name: [each for each in self.entries[name].grades if each.item.key in shared]
            for name in (new, against)
        }
        # An error rate goes by the mean over items here, as it does for synthesised speech.
        if not shared or self.lower_is_better or all(map(self._is_mean_over_items, sides.values())):
            return super().gap(new, against)
        [pair] = compare_models(self.suite, sides)[""]
        estimate = pair.estimate.value * (1 if pair.a == new else -1)
        half = pair.estimate.interval.half_width if pair.estimate.interval else 0
        return Gap(estimate, estimate - half, estimate + half, len(shared), "paired bootstrap")

    def _is_mean_over_items(self, grades: Sequence[Graded]) -> bool:
        mean = statistics.fmean(each.measurement.value for each in grades)
        return math.isclose(self.suite.value(grades), mean)


def from_suite(data: Mapping[str, Any], source: str) -> Results:
    """The JSON of `earwitness bench score` or `bench run`: a column for each part that is kept apart."""
    suite = find_suite(data["suite"])
    columns: list[Column] = []
    for rows, items, figure in _parts(suite, data, source):
        grades = [
            Graded(item, Measurement(float(row["value"]), dict(row["details"])))
            for row, item in zip(rows, items, strict=True)
            if row["value"] is not None
        ]
        entry = Entry(
            value=number(figure["value"]),
            low=number(figure["low"]),
            high=number(figure["high"]),
            n=int(figure["n"] - figure["failed"]),
            absent=int(figure["missing"] + figure["failed"]),
            values={each.item.key: each.measurement.value for each in grades},
            grades=grades,
        )
        metric, is_fraction = str(figure["metric"]), (suite.worst, suite.best) == (0, 1)
        languages = {item.language for item in items} if suite.never_mixed else data["recipes"]["rule"]
        column = SuiteColumn(
            suite=suite,
            source=source,
            test_set=items[0].groups.get("corpus", "") if suite.never_mixed else "",
            language=items[0].language if suite.never_mixed else "",
            key=suite.key,
            label=metric[:1].upper() + metric[1:],
            subject=suite.title,
            aliases=[metric, *(["accuracy"] if is_fraction else [])],
            unit="%" if suite.worst == 100 else "",
            lower_is_better=suite.best < suite.worst,
            entries={str(data["system"]): entry},
            recipe={
                f"{part} {language}": dict(recipe)
                for part, by_language in data["recipes"].items()
                for language, recipe in by_language.items()
                if language in languages
            },
            texts={str(row["item"]): str(row.get("reference", "")) for row in rows},
            yes=1 if is_fraction else None,
            is_fraction=is_fraction,
            decimals=1 if is_fraction else 2,
            notes=[f"{suite.title}: {note}" for note in data["notes"]],
        )
        columns.append(column)
    return Results(columns)


def _parts(
    suite: Suite, data: Mapping[str, Any], source: str
) -> Iterator[tuple[list[_Row], list[BenchItem], Mapping[str, Any]]]:
    """Rows, their items and their figure."""
    parts: dict[tuple[str | None, ...], list[tuple[_Row, BenchItem]]] = {}
    for row in _with_corpora(data, source) if suite.never_mixed else data["items"]:
        item = _item(row, data)
        groups = {"language": item.language, **item.groups}
        parts.setdefault(tuple(map(groups.get, suite.never_mixed)), []).append((row, item))
    for part in parts.values():
        rows, items = [row for row, _ in part], [item for _, item in part]
        yield rows, items, data if len(parts) == 1 else _figure(suite, rows, items)


def _with_corpora(data: Mapping[str, Any], source: str) -> Iterator[_Row]:
    """The first release did not say which item is in which corpus. But where a run of rows has a corpus's
    size and all of its counts of edits, it is that corpus."""
    rows, waiting = data["items"], list(data.get("edits", ()))
    if "groups" in rows[0] or len(waiting) < 2:
        yield from rows
        return
    while rows:
        for each in waiting:
            run = rows[: data["groups"]["corpus"][each["corpus"]]["n"]]
            scored = [row["details"] for row in run if row["value"] is not None]
            if run and all(sum(details[name] for details in scored) == each[name] for name in _EDITS):
                break
        else:
            raise InputError(
                f"{source} mixes corpora or languages, and does not say which item is in which. Write it "
                "again with `earwitness bench score --out`, which needs no new replies."
            )
        waiting.remove(each)
        yield from (
            {**row, "language": each["language"], "groups": {"corpus": each["corpus"]}} for row in run
        )
        rows = rows[len(run) :]


def _item(row: _Row, data: Mapping[str, Any]) -> BenchItem:
    """The first release wrote no groups for an item, but a field with one group tells them."""
    key = str(row["item"])
    alike = {field: next(iter(names)) for field, names in data["groups"].items() if len(names) == 1}
    groups = {**alike, **row.get("groups", {})}
    language = row.get("language") or groups.get("language", "")
    if (folder := key.partition("/")[0]) in data["groups"].get("category", ()):
        groups.setdefault("category", folder)
    task = groups.get("category") or next(iter(data["groups"].get("category", [""])))
    return BenchItem(key=key, language=language, groups=groups, facts={"task": task})


def _figure(suite: Suite, rows: Sequence[_Row], items: Sequence[BenchItem]) -> dict[str, Any]:
    scored = {
        str(row["item"]): Measurement(float(row["value"]), row["details"])
        for row in rows
        if row["value"] is not None
    }
    kept = [item for item in items if item.key in scored]
    grades = [Graded(item, scored[item.key]) for item in kept]
    low, high = suite.interval(grades) if grades else (None, None)
    return {
        "metric": suite.metric_name(items),
        "value": suite.value(grades) if grades else None,
        "low": low,
        "high": high,
        "n": len(rows),
        "missing": sum(bool(row["missing"]) for row in rows),
        "failed": len(rows) - len(grades),
    }
