"""The paper's table: its cells, what is bold, and a caption that says how to read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from annotation.paper.columns import Column, Entry
from annotation.paper.headings import with_unit
from annotation.paper.layout import Heading, Layout
from annotation.paper.sources.joining import is_same_measure
from annotation.reports.wording.cells import ABSENT, Cell, Table, decimal

_MARK = "†"
_TIE = 1e-12


class _Ranking(NamedTuple):
    bold: set[str]
    not_compared: set[str]


@dataclass(frozen=True)
class PaperTable:
    layout: Layout

    @cached_property
    def _rankings(self) -> dict[Column, _Ranking]:
        ranked = [name for name in self.layout.names if name not in self.layout.references]
        return {each.column: _ranking(each.column, ranked) for each in self.layout.headings}

    @cached_property
    def shown(self) -> Table:
        headings = self.layout.headings
        rows = [
            [Cell(name), *(self._cell(system, heading) for heading in headings)]
            for system, name in self.layout.names.items()
        ]
        title = self.layout.caption.strip().removesuffix(".") or "Results"
        return Table(
            title,
            " ".join(self._caption(rows)),
            ["System", *map(_title, headings)],
            rows,
            list(dict.fromkeys(self._notes())),
            groups=["", *(each.group for each in headings)] if any(each.group for each in headings) else [],
            apart=len(self.layout.references),
        )

    def as_dict(self) -> dict[str, Any]:
        columns = [
            {
                "id": each.column.id,
                "set": each.column.test_set,
                "metric": each.column.key,
                "group": each.group,
                "heading": _title(each),
                **{name: getattr(each.column, name) for name in _FACTS},
            }
            for each in self.layout.headings
        ]
        rows = [
            {
                "system": system,
                "name": name,
                "reference": system in self.layout.references,
                "cells": {each.column.id: self._figures(system, each) for each in self.layout.headings},
            }
            for system, name in self.layout.names.items()
        ]
        table = self.shown
        words = {"title": table.title, "caption": table.caption, "notes": table.notes}
        return {**words, "columns": columns, "rows": rows}

    def _figures(self, system: str, heading: Heading) -> dict[str, Any]:
        entry, cell = heading.column.entry(system) or Entry(value=None), self._cell(system, heading)
        figures = {name: getattr(entry, name) for name in ("value", "low", "high", "n", "absent")}
        return {"text": cell.text, "bold": cell.strong, **figures}

    def _cell(self, system: str, heading: Heading) -> Cell:
        entry = heading.column.entry(system)
        if entry is None or entry.value is None:
            return ABSENT
        scale, places = 100 if heading.column.is_fraction else 1, heading.decimals
        text = decimal(scale * entry.value, places)
        if entry.half_width:
            # Rounding must not make a figure look certain.
            text += f" ± {decimal(max(scale * entry.half_width, 10**-places), places)}"
        text += _MARK if _is_partial(entry, heading.column) else ""
        return Cell(text, strong=system in self._rankings[heading.column].bold)

    def _caption(self, rows: list[list[Cell]]) -> Iterator[str]:
        layout, cells = self.layout, [cell for row in rows for cell in row[1:]]
        columns = [each.column for each in layout.headings]
        over = {True: "items", False: "raters and items for listening tests"}
        units = [over[joins] for joins in over if any(each.joins_others == joins for each in columns)]
        lopsided = any(_is_lopsided(each.entries.get(name)) for each in columns for name in layout.names)
        yield (
            f"± gives the 95% confidence interval over {', and over '.join(units)}"
            + (" (its longer side, where the two differ)." if lopsided else ".")
        )
        if any(cell.strong for cell in cells):
            has_more = any(each.entries.keys() - layout.names.keys() for each in columns)
            yield (
                "Bold marks the best in a column, and any that is not reliably worse (paired, Holm-adjusted "
                f"p ≥ 0.05{', adjusting for systems that are not shown too' * has_more})."
            )
        if references := [layout.names[name] for name in layout.references]:
            yield f"For reference, and not ranked: {', '.join(references)}."
        if ABSENT in cells:
            yield "A dash means no result."
        if any(cell.text.endswith(_MARK) for cell in cells):
            yield f"{_MARK} Some outputs are missing or have no score."
        if simulated := [each for each in layout.headings if each.column.simulated]:
            yield f"Simulated ratings, not by people: {self._named(simulated)}."
        if provisional := [each for each in layout.headings if each.column.provisional]:
            yield f"Provisional, as more ratings or scores are due: {self._named(provisional)}."

    def _named(self, headings: list[Heading]) -> str:
        """With their sets, unless every column of that name is meant."""
        others = {each.label for each in self.layout.headings if each not in headings}
        names = (f"{h.label} on {h.group}" if h.group and h.label in others else h.label for h in headings)
        return "; ".join(dict.fromkeys(names))

    def _notes(self) -> Iterator[str]:
        headings = self.layout.headings
        if partly := [each for each in headings if self._rankings[each.column].not_compared]:
            yield f"A system that was never compared with the best is not bold: {self._named(partly)}."
        for heading in headings:
            yield from heading.column.notes
            twins = [each for each in headings if is_same_measure(each.column, heading.column)]
            if len(twins) > 1:
                yield f"These come from different recipes, and cannot be compared: {self._named(twins)}."


_FACTS = ("language", "unit", "lower_is_better", "simulated", "provisional")


def _title(heading: Heading) -> str:
    column = heading.column
    return with_unit(heading.label, "%" if column.is_fraction else column.unit, column.lower_is_better)


def _is_partial(entry: Entry, column: Column) -> bool:
    return bool(entry.absent) or (column.joins_others and len(entry.values) < len(column.texts))


def _is_lopsided(entry: Entry | None) -> bool:
    if entry is None or entry.half_width is None or entry.low is None or entry.high is None:
        return False
    return 2 * entry.half_width - (entry.high - entry.low) > 1e-9


def _ranking(column: Column, ranked: list[str]) -> _Ranking:
    sign = -1 if column.lower_is_better else 1
    entries = {name: column.entry(name) for name in ranked}
    merits = {name: sign * each.value for name, each in entries.items() if each and each.value is not None}
    if column.lower_is_better is None or not merits:
        return _Ranking(set(), set())
    best = {name for name, merit in merits.items() if merit >= max(merits.values()) - _TIE}
    leads = [lead for lead in column.leads() if best & {lead.better, lead.worse}]
    compared = merits.keys() & {name for lead in leads for name in (lead.better, lead.worse)}
    worse = {lead.worse for lead in leads if lead.reliable and lead.better in best}
    return _Ranking(best | (compared - worse), merits.keys() - compared - best)
