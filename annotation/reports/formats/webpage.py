"""The whole report as one HTML file, which refers to nothing outside itself."""

import base64
from collections.abc import Mapping
from pathlib import Path

from django.template import Context, Engine

from annotation.reports.formats.charts import charts_of, draw_chart
from annotation.reports.wording.cells import Table
from annotation.reports.wording.document import Document
from annotation.reports.wording.export_text import cautions, warnings
from annotation.reports.wording.methods import methods_paragraph

_FOLDED_ABOVE = 70


def single_page(document: Document, *, charts: Mapping[str, bytes] | None = None) -> str:
    """`charts`, each an SVG file by its description, replace those of a listening test."""
    if charts is None:
        offered = charts_of(document).items()
        charts = {chart.description: draw_chart(document, name, "svg") for name, chart in offered}
        charts |= document.own_charts()
    context = {
        "document": document,
        "title": f"Report: {document.title}",
        "tables": document.tables.values(),
        "warnings": [*warnings(document), *cautions(document)],
        "charts": [(description, base64.b64encode(svg).decode()) for description, svg in charts.items()],
        "methods": methods_paragraph(document),
        "folded_above": _FOLDED_ABOVE,
    }
    return _rendered("webpage.html", context)


def table_page(table: Table) -> str:
    return _rendered(
        "webpage.html", {"title": table.title, "tables": [table], "folded_above": len(table.rows)}
    )


def table_html(table: Table) -> str:
    """Its grid alone, for a page that has its own style."""
    return _rendered("table.html", {"table": table})


def _rendered(name: str, context: dict[str, object]) -> str:
    # An engine of its own, so that a file of ratings can be reported on without a site's settings.
    template = Engine(dirs=[str(Path(__file__).parent)]).get_template(name)
    return template.render(Context(context, use_l10n=False))
