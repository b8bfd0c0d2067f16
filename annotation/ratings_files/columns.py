"""A file of ratings as coded columns, so that each distinct cell is checked once, however long the file."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from annotation.ratings_files.header import MTURK_PAGES, NUMBERED, POOLING_NAMES, SCORES, AnyLayout, Roles
from annotation.results.result import counted, listed
from annotation.stats.table import Codes, Floats, RatingTable
from autometrics.errors import InputError
from autometrics.options import RatingsOptions
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import Table, cell_text, parse_number
from autometrics.reading.tables.text import InputFile

Rows = NDArray[np.bool_]
MOST_SHOWN = 10
# Too particular to be taken for the score unasked, but someone who has two should know which was read.
_SCORE_LIKE = re.compile(
    r"(\w+_)?([a-z]?mos|naturalness|similarity|quality|intelligibility|prosody|expressiveness|fluency"
    r"|自然度|相似度|音质)(_?([a-z]|\d+|score|rating))?|\w+_(score|rating)|(score|rating)_?\d+|mos_\w+"
)
_OF_EXPORTS = (
    *("session_test_id", "counts", "scored", "versus", "role", "sitting", "trial", "position"),
    *("standing", "exclusion", "study", "test", "kind", "scale", "simulated", "provisional", "setup"),
    *("causes", "marked_places", "versus_causes", "versus_marked_places"),
    *("picked", "right_answer"),
    "set",
)
SET_NAMES = ("set", "test_set", "testset")
_OF_OTHER_TOOLS = (
    *("assignment_status", "reject", "status", "rating_reference_score"),
    *("start_date", "response_type", "distribution_channel"),
    *("input_tp", "input_tp_ans", "input_gold_clips", "input_gold_clips_ans", "answer_q_order"),
)


@dataclass(frozen=True, eq=False)
class Column:
    codes: Codes
    values: Sequence[str]

    def where(self, holds: Callable[[str], bool]) -> Rows:
        return np.fromiter(map(holds, self.values), np.bool_, len(self.values))[self.codes]

    def mapped(self, change: Callable[[str], str]) -> Self:
        """Values that become equal are merged."""
        merged: dict[str, int] = {}
        codes = [merged.setdefault(change(value), len(merged)) for value in self.values]
        return replace(self, codes=np.array(codes, np.int64)[self.codes], values=list(merged))

    def select(self, rows: Rows) -> Self:
        """Values that no row has any longer are dropped."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.values)) > 0
        values = list(itertools.compress(self.values, is_used))
        return replace(self, codes=(np.cumsum(is_used) - 1)[codes], values=values)

    def numbers(self) -> Floats:
        """NaN where a cell is no number."""
        return np.array([parse_number(cell) for cell in self.values], np.float64)[self.codes]

    def codes_in(self, names: Sequence[str]) -> Codes:
        return np.array([names.index(value) for value in self.values])[self.codes]

    def cells(self) -> NDArray[np.object_]:
        return np.array(self.values, np.object_)[self.codes]

    def at(self, row: int) -> str:
        return self.values[int(self.codes[row])]


def quoted(names: Sequence[str], conjunction: str = "and", most: int = 12) -> str:
    return listed([f"'{name}'" for name in names], conjunction, most)


def interleaved(columns: Sequence[Column]) -> Column:
    """The first row of each, then the second row of each, and so on."""
    starts = np.cumsum([0, *(len(column.values) for column in columns)])
    codes = np.column_stack([column.codes for column in columns]) + starts[:-1]
    return Column(codes.ravel(), [cell for column in columns for cell in column.values]).mapped(str)


@dataclass(frozen=True, eq=False)
class RatingColumns:
    """`notes` gathers what the reader assumed, and `warnings` what the user should check."""

    source: Table
    roles: Roles
    lines: Codes
    columns: Mapping[str, Column]
    written: Mapping[str, str]
    """How the file spells each of its columns."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_items: bool = True
    blank_scores: int = 0

    @property
    def name(self) -> str:
        return self.source.file.name

    def __getitem__(self, name: str) -> Column:
        """A column that the file lacks is empty."""
        return self.columns.get(name) or Column(np.broadcast_to(np.int64(0), len(self.lines)), [""])

    def stated(self, name: str) -> str:
        """What a column that is the same in every row, or is filled in only one, says."""
        return next(filter(None, self[name].values), "")

    def setup(self) -> dict[str, Any]:
        """An export's. Empty if its cell is missing or damaged."""
        try:
            return dict(json.loads(self.stated("setup")))
        except (ValueError, TypeError, RecursionError):
            return {}

    def select(self, rows: Rows) -> Self:
        if rows.all():
            return self
        columns = {name: column.select(rows) for name, column in self.columns.items()}
        return replace(self, lines=self.lines[rows], columns=columns)

    def leave_out(self, rows: Rows, what: str, unit: str = "row") -> Self:
        if count := int(rows.sum()):
            lines = np.unique(self.lines[rows])
            shown = ", ".join(map(str, lines[:MOST_SHOWN])) + (", …" if len(lines) > MOST_SHOWN else "")
            self.warnings.append(
                f"Left out {counted(count, unit)} {what} (line{'s' * (len(lines) > 1)} {shown})."
            )
        return self.select(~rows)

    def refuse(self, faulty: Rows, fault: Callable[[int], str], cure: str) -> None:
        """`fault` says what is wrong with a row."""
        if rows := np.flatnonzero(faulty).tolist():
            faults = [f"{self.name}, line {self.lines[row]}: {fault(row)}" for row in rows[:MOST_SHOWN]]
            more = [f"And {len(rows) - MOST_SHOWN:,} more."] if len(rows) > MOST_SHOWN else []
            raise InputError("\n".join([*dict.fromkeys(faults), *more, cure]))

    def table(self, scores: Floats) -> RatingTable:
        rater, system, item = self["rater"], self["system"], self["item"]
        names = tuple(system.values), tuple(rater.values), tuple(item.values)
        return RatingTable(rater.codes, system.codes, item.codes, scores, *names)


def read_columns(path: Path, name: str, options: RatingsOptions) -> RatingColumns:
    file = InputFile(path, stated_encoding=options.encoding, name=name)
    table = Table(file, AnyLayout(options), sheet=options.sheet, rows_key="ratings")
    lines, coded = _coded(table)
    roles = cast(Roles, table.header.known)
    # JSON's rows may each spell a column in their own way, so they go by our names.
    written = {key: cell.strip() if table.has_header else key for key, cell in table.written.items() if key}
    if roles.layout is MTURK_PAGES:
        lines, coded = _one_clip_a_row(lines, coded)
        written = {key.partition(NUMBERED)[0]: cell for key, cell in reversed(written.items())}
    keys = {role: names[0] for role, names in roles.names_of.items()}
    kept = {key: key for key in coded if key not in roles.names_of} | keys
    columns = {role: coded[key] for role, key in kept.items() if key in coded}
    for key in table.beside.keys() & _OF_EXPORTS:
        columns[key] = Column(np.zeros_like(lines), [_as_text(table.beside[key])])
    read = RatingColumns(table, roles, lines, columns, written)
    _explain_choices(read)
    return read


def _coded(table: Table) -> tuple[Codes, dict[str, Column]]:
    """The lines, and the columns of any use."""
    useful = {*_OF_EXPORTS, *SET_NAMES, *_OF_OTHER_TOOLS, *POOLING_NAMES}
    coders: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(itertools.count().__next__))
    codes: dict[str, list[Codes]] = {}
    lines = [np.empty(0, np.int64)]
    is_text = table.form in ("CSV", "TSV", "Excel")

    def blanks(key: str, size: int) -> list[Codes]:
        # JSON has no header to rule out a column, and a view of one code costs nothing.
        return [np.broadcast_to(np.int64(coders[key][""]), size)] if size else []

    for block in table.blocks():
        roles = cast(Roles, table.header.known)
        useful.update(roles.spellings)
        if roles.wide:
            useful.add(next(filter(None, table.written)))  # where a row of totals has its label
        for key in block.columns:
            if key not in codes and (key.partition(NUMBERED)[0] in useful or key.startswith(SCORES)):
                codes[key] = blanks(key, sum(map(len, lines)))
        size, first, last = len(block.lines), block.lines[0], block.lines[-1]
        lines.append(np.arange(first, last + 1) if isinstance(block.lines, range) else np.array(block.lines))
        for key, parts in codes.items():
            if cells := block.columns.get(key):
                texts = cells if is_text else map(_as_text, cells)
                parts.append(np.fromiter(map(coders[key].__getitem__, texts), np.int64, size))
            else:
                parts += blanks(key, size)
    columns = {
        key: Column(np.concatenate(codes.pop(key)), list(coders[key])).mapped(cell_text)
        for key in list(codes)
        if any(coders[key]) or key.startswith(SCORES)
    }
    return np.concatenate(lines), columns


def _one_clip_a_row(lines: Codes, coded: Mapping[str, Column]) -> tuple[Codes, dict[str, Column]]:
    numbers = sorted({key.partition(NUMBERED)[2] for key in coded} - {""}, key=int) or [""]
    empty = Column(np.zeros_like(lines), [""])
    columns = {
        name: interleaved(
            [coded.get(f"{name}{NUMBERED}{number}", coded.get(name, empty)) for number in numbers]
        )
        for name in dict.fromkeys(key.partition(NUMBERED)[0] for key in coded)
    }
    return np.repeat(lines, len(numbers)), columns


def _as_text(value: object) -> str:
    return cell_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _explain_choices(read: RatingColumns) -> None:
    table, roles, written = read.source, read.roles, read.written
    if table.sheets:
        read.notes.append(f"Read the sheet '{table.sheets[0]}'.")
    if others := ", ".join(f"'{title}'" for title in table.sheets[1:]):
        read.warnings.append(f"Only one sheet was read, but {others} could be too. Choose with --sheet.")
    used = {
        role.replace("_", " "): written[key] for role, [key, *_] in roles.names_of.items() if key in written
    }
    renamed = [f"'{cell}' as the {role}" for role, cell in used.items() if column_key(cell) != role]
    if renamed and table.has_header:
        read.notes.append(f"Read the column {', '.join(renamed)}.")
    spare = [key for key in written if key not in roles.spellings and key not in _OF_OTHER_TOOLS]
    for role in ("system", "score"):
        if getattr(roles.options, role) or role not in roles.names_of:
            continue
        usual = roles.names_of[role]
        rivals = [key for key in spare if key in usual or (role == "score" and _SCORE_LIKE.fullmatch(key))]
        if others := " or ".join(f"'{written[key]}'" for key in rivals):
            chosen = f"'{written[role]}'" if table.has_header else "another key"
            read.warnings.append(
                f"Read {chosen} as the {role}, but {others} could be too. Choose with --{role}."
            )
