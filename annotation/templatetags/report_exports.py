from django import template

from annotation.reports.formats.charts import Chart, charts_of
from annotation.reports.formats.exports import methods_paragraph
from annotation.reports.wording.document import Document

__all__ = ["register"]

register = template.Library()
register.filter("methods_paragraph", methods_paragraph)


@register.filter("chart")
def _chart(document: Document, name: str) -> Chart | None:
    return charts_of(document).get(name)
