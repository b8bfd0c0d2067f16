"""Markdown, and a terminal's text."""

import html
import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from annotation.results.document import Document
from autometrics.scoring.tables import Cell, Table

_SPACE = re.compile("[\\s\x00-\x1f\x7f\ufffe\uffff]+")
_MARKUP = re.compile(r"[\\`*_\[\]|~$#]")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=\s|-)")


def one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip()


def print_parts(parts: Iterable[str | Table]) -> None:
    # With markup on, square brackets in a system's name would be read as styles.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    for part in filter(None, parts):
        if isinstance(part, Table):
            if part.title:
                console.print(part.title, style="bold")
            console.print(*filter(None, [part.caption]), soft_wrap=True, end="\n" * bool(part.caption))
            drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
            for position, column in enumerate(part.columns):
                drawn.add_column(column, justify="right" if position else "left", overflow="fold")
            for row in part.rows:
                drawn.add_row(*(f"{cell.text}\n{cell.detail}".rstrip() for cell in row))
            # A narrow terminal must not cut figures short.
            least = console.measure(drawn, options=console.options.update_width(10_000)).minimum
            console.width = max(console.width, least)
            console.print(drawn)
            console.print(*part.notes, sep="\n", soft_wrap=True, end="\n" * bool(part.notes))
        else:
            console.print(part, soft_wrap=True)
        console.print()


def markdown(document: Document) -> str:
    if document.is_one_table:
        [table] = document.tables.values()
        return "\n\n".join([_grid(table), *map(_paragraph, [table.full_caption, *table.notes])]) + "\n"
    blocks = [f"# {_escaped(document.title)}", *(f"**{_escaped(each)}**" for each in document.cautions)]
    blocks.append("\n".join(f"- {_paragraph(sentence)}" for sentence in document.verdict))
    for table in document.tables.values():
        blocks += [f"## {_escaped(table.title)}", _paragraph(" ".join([table.caption, *table.cautions]))]
        blocks += [_grid(table), *map(_paragraph, table.notes)]
    blocks += ["## Methods", _paragraph(document.methods)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _grid(table: Table) -> str:
    head = [map(_escaped, table.full_headings), [":--", *["--:"] * (len(table.columns) - 1)]]
    body = [list(map(_cell, row)) for row in table.rows]
    for row in body[: table.apart]:
        row[0] = f"*{row[0]}*"
    rows: list[Iterable[str]] = [*head, *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    text = f"**{_escaped(cell.text)}**" if cell.strong else _escaped(cell.text)
    return f"{text} {_escaped(cell.bracketed)}".strip()


def _paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _escaped(text))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))
