from django import template

from annotation.reports.formats.charts import Chart, charts_of
from annotation.reports.wording.document import Document
from annotation.reports.wording.methods import methods_paragraph

register = template.Library()
register.filter("methods_paragraph", methods_paragraph)


@register.filter("chart")
def _chart(document: Document, name: str) -> Chart | None:
    return charts_of(document).get(name)
