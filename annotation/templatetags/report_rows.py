"""A table's rows as HTML. The template engine takes seconds over the thousands of pairs of a large study."""

from html import escape

from django import template
from django.utils.safestring import SafeString, mark_safe

from annotation.reports.wording.cells import Cell, Table

register = template.Library()


@register.filter
def headings(table: Table) -> list[tuple[str, list[str]]]:
    return [(column, table.hints.get(column, "").splitlines()) for column in table.columns]


@register.filter
def table_rows(table: Table) -> SafeString:
    rows = (
        f'<tr><th scope="row">{_content(name)}</th><td>{"</td><td>".join(map(_content, cells))}</td></tr>'
        for name, *cells in table.rows
    )
    return mark_safe("\n".join(rows))


def _content(cell: Cell) -> str:
    text = f'<span class="badge success">{escape(cell.text)}</span>' if cell.strong else escape(cell.text)
    return f'{text} <span class="detail">{escape(cell.detail)}</span>' if cell.detail else text
