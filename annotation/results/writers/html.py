"""HTML: a table for any page, and a whole document as one file that refers to nothing outside itself."""

import base64
from collections.abc import Iterator
from functools import partial
from html import escape
from importlib.resources import files
from urllib.parse import urlencode

from annotation.results.charts.drawing import draw
from annotation.results.document import Document
from autometrics.scoring.tables import ABSENT, Cell, Table

_FOLDED_ABOVE = 70
_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
"""


def html_page(document: Document) -> str:
    title = escape(document.title if document.is_one_table else f"Report: {document.title}")
    head = _HEAD.format(title=title, style=files(__package__).joinpath("page.css").read_text())
    body = "\n".join(_body(document))
    return f"{head}<body>\n<main>\n<h1>{title}</h1>\n{body}\n</main>\n</body>\n</html>\n"


def html_table(table: Table, listen: str = "") -> str:
    """Made here, since a template engine takes seconds over the thousands of pairs of a large study.

    With the address of the Listen page, ending in ? or &, figures link to their clips.
    """
    content = partial(_content, listen=listen)
    groups = "".join(
        f'<th scope="colgroup" colspan="{size}">{escape(name)}</th>'
        if name
        else f'<td colspan="{size}"></td>'
        for name, size in table.spans
    )
    headings = ""
    for column in table.columns:
        lines = table.hints.get(column, "").splitlines()
        hints = "".join(f' <span class="hint">{escape(line)}</span>' for line in lines)
        headings += f'<th scope="col">{escape(column)}{hints}</th>'
    rows = (
        ('<tr class="last-apart">' if number == table.apart else "<tr>")
        + f'<th scope="row">{content(name)}</th><td>{"</td><td>".join(map(content, cells))}</td></tr>'
        for number, (name, *cells) in enumerate(table.rows, 1)
    )
    head = f'<tr class="groups">{groups}</tr>' * bool(groups) + f"<tr>{headings}</tr>"
    caption = f'<caption class="visually-hidden">{escape(table.title)}</caption>'
    return "\n".join([f"<table>{caption}<thead>{head}</thead><tbody>", *rows, "</tbody></table>"])


def _content(cell: Cell, listen: str) -> str:
    text, detail = escape(cell.text), cell.detail
    text = f"<strong>{text}</strong>" if cell.strong else text
    if listen and cell.clips and cell != ABSENT:
        text = f'<a class="hear" href="{escape(listen + urlencode(cell.clips))}">{text}</a>'
    return f'{text} <span class="detail">{escape(detail)}</span>' if detail else text


def _body(document: Document) -> Iterator[str]:
    yield from (f'<p class="warning">{escape(each)}</p>' for each in document.cautions)
    if document.verdict:
        yield f"<h2>Verdict</h2><ul>{''.join(f'<li>{escape(each)}</li>' for each in document.verdict)}</ul>"
    for place, table in enumerate(document.tables.values()):
        grid = (
            f'<div class="scroll" role="region" aria-label="{escape(table.title)}" '
            f'tabindex="0">{html_table(table)}</div>'
        )
        if not document.is_one_table:
            yield f"<h2>{escape(table.title)}</h2>"
            if len(table.rows) > _FOLDED_ABOVE:
                grid = f"<details><summary>Show all {len(table.rows)} rows</summary>{grid}</details>"
        yield from [f'<p class="note">{escape(table.caption)}</p>', grid]
        yield from (f'<p class="note">{escape(note)}</p>' for note in table.notes)
        for chart in () if place else document.charts.values():
            picture = base64.b64encode(draw(chart.specify(), "svg")).decode()
            yield f'<img alt="{escape(chart.description)}" src="data:image/svg+xml;base64,{picture}">'
    if document.methods:
        yield f"<h2>Methods</h2>\n<p>{escape(document.methods)}</p>"
