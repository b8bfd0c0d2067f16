"""`compare` and `table` as functions."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from autometrics.errors import InputError
from earwitness._commands import _tell
from earwitness._keywords import Decimals, Names, as_path, checks_arguments, listed, pairs
from earwitness._results import Analysis, Result, Row, Scores

if TYPE_CHECKING:
    from annotation.results.observations import Source as Observed

Source = str | os.PathLike[str] | Scores | Analysis


class Comparison(Result):
    """What `compare` found. It has a row for each check."""

    @property
    def verdict(self) -> str:
        """pass, fail or inconclusive."""
        return str(self.to_dict()["verdict"])

    def __bool__(self) -> bool:
        # Otherwise `if compare(...)` would ship anything.
        return self.verdict == "pass"

    def _rows(self, figures: Row) -> list[Row]:
        names = ("set", "column", "metric", "estimate", "low", "high", "margin", "items", "verdict")
        return [{name: check[name] for name in names} for check in figures["checks"]]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        notes = [f"{check['column']}: {note}" for check in figures["checks"] for note in check["notes"]]
        rows = [{**row, "set": None, "metric": None} for row in self._rows(figures)]
        meaning = f"{figures['new']} minus {figures['against']}; low and high bound the 95% interval."
        return rows, [meaning, *notes, f"Verdict: {figures['verdict']}."]


class Table(Result):
    """What `table` made. The data frame has a row for each cell, with its figures unrounded."""

    def _rows(self, figures: Row) -> list[Row]:
        return [
            {"system": row["system"], "column": each["id"], "set": each["set"], **row["cells"][each["id"]]}
            for row in figures["rows"]
            for each in figures["columns"]
        ]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        headings = [": ".join(filter(None, [each["group"], each["heading"]])) for each in figures["columns"]]
        rows = [
            {"System": row["name"]}
            | {
                heading: "*" * cell["bold"] + cell["text"] + (f" ({cell['note']})" if "note" in cell else "")
                for heading, cell in zip(headings, row["cells"].values(), strict=True)
            }
            for row in figures["rows"]
        ]
        return rows, ["* stands for bold.", figures["caption"], *figures["notes"]]


@checks_arguments
def compare(
    *sources: Source | Sequence[Source],
    new: str,
    against: str,
    margin: Mapping[str, float] | Names,
    test_set: Names = (),
    shared_items: bool = False,
) -> Comparison:
    """Check that a new system is no worse than another, as `earwitness compare` does."""
    from annotation.results.gate import run_gate
    from evalsite.cli.table import read_sources

    margins, sets = pairs(margin), listed(test_set)
    gate = run_gate(read_sources(_read(sources)), new, against, margins, sets=sets, shared_items=shared_items)
    return Comparison(json.dumps(gate.as_dict()))


@checks_arguments
def table(
    *sources: Source | Sequence[Source],
    out: str | os.PathLike[str] | None = None,
    rows: Names = (),
    columns: Names = (),
    reference: Names | None = None,
    rename: Mapping[str, str] | Names = (),
    decimals: Decimals = (),
    caption: str = "",
    quoted: str | os.PathLike[str] | None = None,
) -> Table:
    """Make a paper's table, as `earwitness table` does."""
    from annotation.results.paper_layout import choices_from
    from evalsite.cli.table import make_table

    choices = choices_from(
        rows=listed(rows),
        columns=listed(columns),
        reference=None if reference is None else listed(reference),
        rename=pairs(rename),
        decimals=pairs(decimals),
        caption=caption,
        quoted=as_path(quoted),
    )
    made = make_table(_read(sources), choices, [path] if (path := as_path(out)) else [], _tell)
    return Table(json.dumps(made.as_dict()))


def _read(sources: Sequence[Source | Sequence[Source]]) -> list["str | Observed"]:
    from annotation.results.sources import from_json

    read: list[str | Observed] = []
    for place, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike):
            read.append(os.fspath(source))
        elif isinstance(source, Scores | Analysis):
            read.append(from_json(json.dumps(source.to_dict()), f"source {place}"))
        elif isinstance(source, list | tuple):
            read += _read(source)
        else:
            raise InputError(
                f"A source is a study's name, a path or a result, not a {type(source).__name__}."
            )
    return read
