"""The paper's table: its cells, what is bold, and a caption that says how to read it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product, zip_longest
from typing import Any

from annotation.results.document import Document, Sheet
from annotation.results.joining import is_same_measure
from annotation.results.observations import Caveat, Doubt, Measure
from annotation.results.rated import RatedResult
from annotation.results.result import Result, caveats_json, gathered
from annotation.results.wording.metric_tables import ARROWS, by_recipe, further_figures
from autometrics.metrics.base import Summary
from autometrics.scoring.tables import ABSENT, Cell, Table, figure_cell

_MARK = "†"
_QUOTED = "‡"
_PRINTED_AT_ONCE = 5
_FIGURES = ("system", "group", "measure", "value", "low", "high", "n", "absent", "bold", "caveats")
_BY_LOOKS = (
    "The listening test had planned looks: its verdicts take the place of Holm's p, and a figure for a pair "
    "has the wider interval of its look."
)
_NOT_MEASURED = "Quoted from another paper."
_UNTESTED = "The listening test had planned looks, which tested its main score alone."
_TWO_TESTS = Caveat(
    Doubt.TWO_TESTS,
    "These columns come from different listening tests. Compare systems within a column, and never "
    "across them.",
)
_TWO_RECIPES = Caveat(Doubt.TWO_RECIPES, "These come from different recipes, and cannot be compared.")


@dataclass(frozen=True)
class Quoted:
    """A row from another paper. It has no items, so nothing can be compared with it."""

    name: str
    source: str
    cells: Mapping[str, Cell]
    """By column: as the file names it, and in a `PaperTable` by its result's id."""

    @property
    def figures(self) -> dict[str, dict[str, Any]]:
        return {
            key: {"text": cell.text, "bold": False, "value": cell.value, "low": cell.low, "high": cell.high}
            for key, cell in self.cells.items()
        }


@dataclass(frozen=True)
class Heading:
    result: Result
    group: str
    label: str
    decimals: int


@dataclass(frozen=True, eq=False)
class PaperTable(Document):
    """`names` has every row, by system, in order. The `references` are its first."""

    suffixes = ("tex", "md", "csv", "xlsx", "html", "json")
    is_one_table = True

    names: dict[str, str]
    references: list[str]
    headings: list[Heading]
    caption: str
    quoted: Sequence[Quoted]
    slug: str

    @property
    def title(self) -> str:
        return self.caption.strip().removesuffix(".") or "Results"

    @property
    def file_prefix(self) -> str:
        return self.slug + "-simulated" * any(each.is_flagged(Doubt.SIMULATED) for each in self._results)

    @property
    def _results(self) -> list[Result]:
        return [heading.result for heading in self.headings]

    @cached_property
    def _bold(self) -> dict[Result, list[str]]:
        ranked = [name for name in self.names if name not in self.references]
        return {
            result: result.unbeaten([name for name in ranked if _estimate(result, name).mean is not None])
            for result in self._results
            if result.measure.lower_is_better is not None
            and not (isinstance(result, RatedResult) and result.is_untested)
        }

    @cached_property
    def _caveats(self) -> dict[Caveat, list[Result]]:
        results = self._results
        found = gathered(results)
        rated = [each for each in results if each.measure.scale]
        if len({(each.observed.source, each.measure.subject) for each in rated}) > 1:
            found[_TWO_TESTS] = rated
        if twins := [a for a, b in permutations(results, 2) if is_same_measure(a.observed, b.observed)]:
            found[_TWO_RECIPES] = list(dict.fromkeys(twins))
        return found

    def _caveat_lines(self, of: Sequence[str] = ()) -> Iterator[str]:
        """All of them, or those about these systems."""
        for caveat, owners in self._caveats.items():
            if not of or caveat.concerns(of):
                yield f"{self._named(owners)}: {caveat.text}"

    def _named(self, results: list[Result]) -> str:
        """With their sets, unless every column of that name is meant."""
        headings = [each for each in self.headings if each.result in results]
        others = {each.label for each in self.headings if each not in headings}
        names = (f"{h.label} on {h.group}" if h.group and h.label in others else h.label for h in headings)
        return "; ".join(dict.fromkeys(names))

    @property
    def tables(self) -> dict[str, Table]:
        return {"-".join(self.title.split()[:4]): self.shown}

    @cached_property
    def shown(self) -> Table:
        return self._table("Bold")

    def _table(self, emphasis: str) -> Table:
        rows = [
            [Cell(name), *(self._cell(system, heading) for heading in self.headings)]
            for system, name in self.names.items()
        ]
        measured, groups = [cell for row in rows for cell in row[1:]], [each.group for each in self.headings]
        rows += [
            [Cell(row.name + _QUOTED), *(row.cells.get(each.result.id, ABSENT) for each in self.headings)]
            for row in self.quoted
        ]
        return Table(
            self.title,
            " ".join([*self._caption(measured, emphasis), *self._caveat_lines()]),
            ["System", *map(_title, self.headings)],
            rows,
            list(dict.fromkeys(note for result in self._results for note in _notes(result))),
            groups=["", *groups] if any(groups) else [],
            apart=len(self.references),
        )

    def _cell(self, system: str, heading: Heading) -> Cell:
        result, own = heading.result, _estimate(heading.result, system)
        if own.mean is None:
            return ABSENT
        times = 100 if result.measure.is_fraction else 1
        return replace(
            figure_cell(own.mean, own.low, own.high, heading.decimals, times=times),
            words=_MARK * bool(result.absent(system)),
            note=", ".join(further_figures(own, heading.decimals)),
            strong=system in self._bold.get(result, ()),
            plus_minus=True,
        )

    def _caption(self, cells: list[Cell], emphasis: str) -> Iterator[str]:
        over = {False: "items", True: "raters and items for listening tests"}
        units = [over[is_rated] for is_rated in sorted({bool(each.measure.scale) for each in self._results})]
        is_lopsided = any(
            abs(each.low + each.high - 2 * each.value) > 1e-9
            for each in cells
            if each.value is not None and each.low is not None and each.high is not None
        )
        side = " (its longer side, where the two differ)" if is_lopsided else ""
        yield f"± gives the 95% confidence interval over {', and over '.join(units)}{side}."
        if any(cell.strong for cell in cells):
            compared = {name for each in self._results for name in each.compared}
            more = ", adjusting for systems that are not shown too" if compared - {*self.names} else ""
            yield (
                f"{emphasis} marks each system that is not reliably worse than any other "
                f"(paired on the items that both have, Holm-adjusted p ≥ 0.05{more})."
            )
        if references := [self.names[name] for name in self.references]:
            yield f"For reference, and not ranked: {', '.join(references)}."
        if quoted := self.quoted:
            sources = "; ".join(f"{row.name}: {row.source}" for row in quoted if row.source)
            yield (
                f"{_QUOTED} Quoted from other papers{f' ({sources})' * bool(sources)}, as printed there. "
                "These were not measured here, and are not ranked or compared."
            )
        if ABSENT in cells + [row.cells.get(each.id, ABSENT) for row in quoted for each in self._results]:
            yield "A dash means no result."
        if any(cell.words == _MARK for cell in cells):
            yield f"{_MARK} Some outputs are missing or have no score."
        yield from (f"{self._named(owners)}: {said}." for said, owners in by_recipe(self._results).items())

    def in_reading_order(self) -> list[str | Table]:
        """Bold does not survive a pipe or a log."""
        shown = self._table("*")
        rows = [[Cell("*" * each.strong + each.text, each.note) for each in row] for row in shown.rows]
        flat, places = Table("", "", shown.full_headings, rows), list(range(1, len(shown.columns)))
        parts = [
            flat.part([0, *places[n : n + _PRINTED_AT_ONCE]]) for n in range(0, len(places), _PRINTED_AT_ONCE)
        ]
        return [shown.full_caption, *parts, *shown.notes]

    def as_dict(self, part: str = "") -> dict[str, Any]:
        headings, table = self.headings, self.shown
        columns = [
            {
                "id": each.result.id,
                "set": each.result.test_set,
                "metric": each.result.measure.called,
                "group": each.group,
                "heading": _title(each),
                **result_facts(each.result),
            }
            for each in headings
        ]
        rows = [
            {
                "system": system,
                "name": name,
                "reference": system in self.references,
                "cells": {each.result.id: self._figures(system, each) for each in headings},
            }
            for system, name in self.names.items()
        ]
        quoted = [{"name": row.name, "source": row.source, "cells": row.figures} for row in self.quoted]
        words = {"title": table.title, "caption": table.caption, "notes": table.notes}
        return {
            **words,
            "columns": columns,
            "rows": rows,
            "quoted": quoted,
            "caveats": caveats_json(self._caveats),
        }

    def _figures(self, system: str, heading: Heading) -> dict[str, Any]:
        result, own, cell = heading.result, _estimate(heading.result, system), self._cell(system, heading)
        rated = result.analysis.systems.get(system) if isinstance(result, RatedResult) else None
        return {
            **{"text": cell.text, "bold": cell.strong, "value": own.mean, "low": own.low, "high": own.high},
            **{"n": rated.n if rated else own.n, "absent": own.missing + own.failed + own.pending},
            **({} if own.p50 is None else {"p50": own.p50, "p95": own.p95}),
            **({"note": cell.note} if cell.note else {}),
        }

    def unrounded(self, part: str = "") -> Sheet:
        records, columns = [], [(h, {"group": h.group, "measure": h.result.id}) for h in self.headings]
        for (system, name), (each, column) in product(self.names.items(), columns):
            about = {"system": name, "caveats": each.result.caveats_cell(system)}
            records.append(self._figures(system, each) | about | column)
        for row, (each, column) in product(self.quoted, columns):
            if figures := row.figures.get(each.result.id):
                records.append(figures | {"system": row.name + _QUOTED, "caveats": _NOT_MEASURED} | column)
        return Sheet(_FIGURES, records)

    def as_csv(self, part: str = "") -> Sheet:
        """The cells as they read. A CSV file has neither bold nor a caption, so each has a column."""
        shown, titles = self.shown, self.shown.full_headings
        # Two columns may have been given one name.
        headings = [each + " " * titles[:place].count(each) for place, each in enumerate(titles)]
        records: list[dict[str, str]] = []
        for system, row in zip_longest(self.names, shown.rows):
            cells = dict(zip(headings, row, strict=True))
            record = {heading: cell.text for heading, cell in cells.items()}
            record["Bold in"] = "; ".join(heading for heading, cell in cells.items() if cell.strong)
            record["Caption"] = "" if records else " ".join([shown.full_caption, *shown.notes])
            record["Caveats"] = _NOT_MEASURED if system is None else " ".join(self._caveat_lines([system]))
            records.append(record)
        return Sheet([*headings, "Bold in", "Caption", "Caveats"], records)


def _estimate(result: Result, system: str) -> Summary:
    return result.estimates.get(system) or Summary()


def _title(heading: Heading) -> str:
    measure = heading.result.measure
    return with_unit(heading.label, "%" if measure.is_fraction else measure.unit, measure)


def with_unit(label: str, unit: str, measure: Measure) -> str:
    return " ".join(filter(None, [label, unit and f"({unit})", ARROWS[measure.lower_is_better]]))


def result_facts(result: Result) -> dict[str, Any]:
    """What the JSON of the table and of the gate says of a column."""
    return {
        **{name: getattr(result.measure, name) for name in ("language", "unit", "lower_is_better")},
        "simulated": result.is_flagged(Doubt.SIMULATED),
        "provisional": result.is_flagged(Doubt.PROVISIONAL),
    }


def _notes(result: Result) -> Iterator[str]:
    if not isinstance(result, RatedResult):
        return
    heading = result.measure.heading
    if result.observed.has_looks:
        yield _BY_LOOKS if result.measure.is_headline else _UNTESTED
    if result.baseline and len(result.differences) > 1:
        yield f"In {heading}, each system was compared only with {result.baseline}."
    if (ranking := result.joint) and not result.versus:
        unit = "log odds" if ranking.is_bradley_terry else "points"
        yield f"{heading} is a joint ranking from all pairs, in {unit} from the average system."
        for name in ranking.below:
            yield f"{name} has no figure there: it lost every answer against the ranked systems."
        for name in ranking.unlinked:
            yield f"{name} has no figure there: it is not linked to the ranked systems."
