"""A report's tables in GitHub's Markdown."""

import html
import re
from collections.abc import Iterable

from annotation.reports.wording.cells import Cell, Table
from annotation.reports.wording.document import Document
from annotation.reports.wording.export_text import bracketed, cautions, full_stopped, one_line, warnings
from annotation.reports.wording.methods import methods_paragraph

_MARKUP = re.compile(r"[\\`*_\[\]|~$#]")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=\s|-)")


def markdown_tables(document: Document) -> str:
    marks = [f"**{_escaped(mark)}**" for mark in warnings(document)]
    blocks = [f"# {_escaped(document.title)}", *marks, *map(_escaped, cautions(document))]
    blocks.append("\n".join(f"- {_paragraph(sentence)}" for sentence in document.verdict))
    for table in document.tables.values():
        blocks += [f"## {_escaped(table.title)}", " ".join([_paragraph(table.caption), *marks])]
        blocks += [_grid(table), *map(_paragraph, table.notes)]
    blocks += ["## Methods", _paragraph(methods_paragraph(document))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_table(table: Table) -> str:
    caption = _paragraph(f"{full_stopped(table.title)} {table.caption}")
    return "\n\n".join([_grid(table), caption, *map(_paragraph, table.notes)]) + "\n"


def _grid(table: Table) -> str:
    head = [map(_escaped, table.full_headings), [":--", *["--:"] * (len(table.columns) - 1)]]
    body = [list(map(_cell, row)) for row in table.rows]
    for row in body[: table.apart]:
        row[0] = f"*{row[0]}*"
    rows: list[Iterable[str]] = [*head, *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell) -> str:
    text = f"**{_escaped(cell.text)}**" if cell.strong else _escaped(cell.text)
    return f"{text} {_escaped(bracketed(cell.detail))}".strip()


def _paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", _escaped(text))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))
