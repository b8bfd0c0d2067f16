"""Paragraphs and tables printed as text. Needs no database."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from annotation.reports.wording.cells import Table


def print_parts(parts: Iterable[str | Table]) -> None:
    # With markup on, square brackets in a system's name would be read as styles.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    for part in parts:
        if isinstance(part, Table):
            if part.title:
                console.print(part.title, style="bold")
            console.print(*filter(None, [part.caption]), _as_rich(part), *part.notes, sep="\n")
        else:
            console.print(part)
        console.print()


def _as_rich(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for position, column in enumerate(table.columns):
        drawn.add_column(column, justify="right" if position else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(f"{cell.text}\n{cell.detail}".rstrip() for cell in row))
    return drawn
