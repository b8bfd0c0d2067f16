from django import template
from django.utils.safestring import SafeString, mark_safe

from annotation.results.document import Chart, Document
from annotation.results.writers.html import html_table
from autometrics.scoring.tables import Table

register = template.Library()


@register.filter
def as_html(table: Table, listen: str = "") -> SafeString:
    return mark_safe(html_table(table, listen))


@register.filter
def chart(document: Document, name: str) -> Chart | None:
    return document.charts.get(name)
