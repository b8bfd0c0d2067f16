"""A report as a file, by name: "summary.xlsx", "tables.tex", "means.svg" and so on."""

from collections.abc import Callable
from pathlib import Path

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotation.reports.formats.charts import CHART_NAMES, charts_of, draw_chart
from annotation.reports.formats.charts.drawing import PICTURE_TYPES, MissingFontError
from annotation.reports.formats.latex import latex_tables
from annotation.reports.formats.markdown import markdown_tables
from annotation.reports.formats.summary import figures_csv, figures_json
from annotation.reports.formats.webpage import single_page
from annotation.reports.wording.document import Document
from annotation.reports.wording.export_text import cautions
from annotation.reports.wording.methods import methods_paragraph
from autometrics.errors import InputError


def _workbook(document: Document) -> bytes:
    # openpyxl is slow to import, and no rater's request should wait for it.
    from annotation.reports.formats.excel import workbook

    return workbook(document)


def _methods_text(document: Document) -> str:
    return "\n\n".join([*cautions(document), methods_paragraph(document)]) + "\n"


WRITERS: dict[str, Callable[[Document], str | bytes]] = {
    "summary.csv": figures_csv,
    "summary.json": figures_json,
    "summary.xlsx": _workbook,
    "tables.tex": latex_tables,
    "tables.md": markdown_tables,
    "report.html": single_page,
    "methods.txt": _methods_text,
}
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "tex": "application/x-tex; charset=utf-8",
    "md": "text/markdown; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "txt": "text/plain; charset=utf-8",
    **PICTURE_TYPES,
}
EXPORT_NAMES = (*WRITERS, *(f"{chart}.{suffix}" for chart in CHART_NAMES for suffix in PICTURE_TYPES))


def export(document: Document, name: str, *, narrow: bool = False) -> tuple[bytes, str]:
    """The file and its content type. KeyError if this report has no file of that name."""
    chart, _, suffix = name.partition(".")
    is_chart = suffix in PICTURE_TYPES
    content = draw_chart(document, chart, suffix, narrow=narrow) if is_chart else WRITERS[name](document)
    return content.encode() if isinstance(content, str) else content, CONTENT_TYPES[suffix]


def download_response(document: Document, name: str, *, narrow: bool = False) -> HttpResponseBase:
    def content() -> bytes | None:
        return export(document, name, narrow=narrow)[0] if _offers(document, name) else None

    return attachment(file_prefix(document), name, content)


def file_prefix(document: Document) -> str:
    test = document.findings.test if document.findings else None
    test_set = slugify(document.report.test_set or "", allow_unicode=True) if document.report else ""
    words = [document.slug, f"test{test.pk}" if test else "", test_set, "simulated" * document.simulated]
    return "-".join(filter(None, words))


def attachment(prefix: str, name: str, content: Callable[[], bytes | None]) -> HttpResponseBase:
    """`content` gives None if the report has no such file."""
    try:
        made = content()
    except MissingFontError as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=409)
    if made is None:
        raise Http404("This report has no such file.")
    headers = {"Content-Disposition": content_disposition_header(True, f"{prefix}-{name}".lstrip("-")) or ""}
    return StreamingHttpResponse([made], content_type=CONTENT_TYPES[name.partition(".")[2]], headers=headers)


def export_name(path: Path, chart: str | None = None) -> str:
    """What belongs in a file of this suffix. A picture is `chart`, or the one its name says, or the means."""
    suffix = path.suffix.lower().removeprefix(".")
    if chart and chart not in CHART_NAMES:
        raise InputError(f"There is no chart called '{chart}'. Choose one of {', '.join(CHART_NAMES)}.")
    if suffix in PICTURE_TYPES:
        named = (name for name in CHART_NAMES if path.stem.lower().endswith(name))
        return f"{chart or next(named, 'means')}.{suffix}"
    if chart:
        raise InputError(f"A chart cannot be written into {path}. End its name with .svg, .png or .pdf.")
    by_suffix = {name.partition(".")[2]: name for name in WRITERS}
    if suffix not in by_suffix:
        known = ", ".join(f".{each}" for each in (*by_suffix, *PICTURE_TYPES))
        raise InputError(f"Cannot tell which format {path} should have. End its name with one of {known}.")
    return by_suffix[suffix]


def file_for(document: Document, path: Path, chart: str | None = None) -> bytes:
    name = export_name(path, chart)
    if not _offers(document, name):
        offered = ", ".join(charts_of(document))
        cure = f"It has: {offered}." if offered else "Charts need ratings that count, or automatic scores."
        raise InputError(f"This report has nothing to show in the chart '{name.partition('.')[0]}'. {cure}")
    return export(document, name)[0]


def _offers(document: Document, name: str) -> bool:
    return name in WRITERS or (name in EXPORT_NAMES and name.partition(".")[0] in charts_of(document))
