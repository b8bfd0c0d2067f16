"""The gate's verdict as sentences and tables, for the terminal and the page."""

import math

from annotation.paper.gate import Check, Gate, Verdict
from annotation.paper.headings import group_of, label_of, with_unit
from annotation.reports.figures.description import counted
from annotation.reports.wording.cells import Cell, Table, decimal, figure_cell

_LONGEST_TEXT = 80


def verdict_sentence(gate: Gate) -> str:
    share = (
        f"{sum(each.verdict == gate.verdict for each in gate.checks)} of {counted(len(gate.checks), 'check')}"
    )
    new, against = f"'{gate.new}'", f"'{gate.against}'"
    return {
        Verdict.PASS: f"Pass: in every check, {new} is within the margin of {against}, or better.",
        Verdict.FAIL: f"Fail: in {share}, {new} is worse than {against} by more than the margin.",
        Verdict.INCONCLUSIVE: f"Inconclusive: in {share}, {new} may or may not be within the margin.",
    }[gate.verdict]


def gate_tables(gate: Gate) -> list[Table]:
    """The checks, and then the items that got worst, if any did."""
    names = _names(gate)
    checks = Table(
        "Checks",
        f"'{gate.new}' less '{gate.against}' on the items that both have, with its paired 95% interval.",
        ["Check", "Verdict", "Difference", "Passes if", "Items"],
        [[Cell(name), *_cells(check)] for name, check in zip(names, gate.checks, strict=True)],
        [f"{name}: {note}" for name, check in zip(names, gate.checks, strict=True) for note in check.notes],
    )
    rows = [
        [
            Cell(each.item, each.text[:_LONGEST_TEXT] + "…" * (len(each.text) > _LONGEST_TEXT)),
            Cell(name),
            *(Cell(decimal(value, _places(check))) for value in (each.against, each.new, each.difference)),
        ]
        for name, check in zip(names, gate.checks, strict=True)
        for each in check.worst
    ]
    columns = ["Item", "Check", gate.against, gate.new, "Difference"]
    worst = Table("The items that got worst", "For each check, the largest losses first.", columns, rows)
    return [checks, worst] if rows else [checks]


def _names(gate: Gate) -> list[str]:
    columns = [check.column for check in gate.checks]
    labels = (with_unit(label_of(each, columns), each.unit, each.lower_is_better) for each in columns)
    groups = (group_of(each, columns) for each in columns)
    return [": ".join(filter(None, parts)) for parts in zip(groups, labels, strict=True)]


def _places(check: Check) -> int:
    """Enough to tell an interval's end from the margin."""
    usual = check.column.decimals + 2 * check.column.is_fraction
    return max(usual, min(6, 1 - math.floor(math.log10(check.margin)))) if check.margin else usual


def _cells(check: Check) -> list[Cell]:
    gap, places = check.gap, _places(check)
    lower = check.column.lower_is_better
    limit = decimal(check.margin if lower else -check.margin, places)
    return [
        Cell(check.verdict.capitalize(), strong=check.verdict == Verdict.PASS),
        figure_cell(gap.estimate, gap.low, gap.high, places),
        Cell(f"all {'below' if lower else 'above'} {limit}"),
        Cell(f"{gap.items:,}"),
    ]
