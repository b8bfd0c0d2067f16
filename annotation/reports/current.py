"""A study's report and its files as they stand now, each computed once for each state of the data."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from annotation.figure_cache.store import remembered, state_of
from annotation.models import ListeningTest, Study
from annotation.reports.figures.report import Report
from annotation.reports.formats.charts import charts_of
from annotation.reports.formats.charts.drawing import PICTURE_TYPES, draw
from annotation.reports.formats.charts.layout import Spec
from annotation.reports.formats.exports import EXPORT_NAMES, attachment, export, file_prefix
from annotation.reports.wording.document import Document, study_document

_T = TypeVar("_T")


class Page(NamedTuple):
    body: str
    test_set: str | None
    leaves_out_systems: bool


class _Outline(NamedTuple):
    """All that drawing a chart needs, so that the page's charts need not load every figure."""

    file_prefix: str
    charts: dict[str, Spec]


class CurrentReport:
    """For one request. What is made from the document is kept by itself, being far quicker to load."""

    def __init__(self, study: Study, test: ListeningTest | None, test_set: str | None = None) -> None:
        self._study, self._test_id, self._test_set = study, test.pk if test else None, test_set
        self._state = state_of(study)

    @cached_property
    def document(self) -> Document:
        def compute(study: Study) -> Document:
            test = study.tests.get(pk=self._test_id) if self._test_id else None
            document = study_document(study, test, self._test_set)
            _ = document.tables  # laying them out computes the figures that wait to be asked for
            return document

        return self._remembered("document", compute)

    @property
    def figures(self) -> Report:
        assert self.document.report
        return self.document.report

    def made(self, name: object, make: Callable[[Document], _T]) -> _T:
        """`name`'s repr must hold all that `make` depends on besides the study's rows."""
        return self._remembered(name, lambda study: make(self.document))

    def page(self, context: Mapping[str, str | bool]) -> Page:
        """Rendered with no request, so it can differ between readers only by `context`."""

        def render(document: Document) -> Page:
            self._outline()
            report = self.figures
            about = {"study": report.study, "test": document.findings and document.findings.test}
            body = render_to_string("reports/_body.html", {**context, **about, "document": document})
            return Page(body, report.test_set, bool(report.outside_test))

        return self.made(("page", sorted(context.items())), render)

    def download(self, name: str, *, narrow: bool = False) -> HttpResponseBase:
        outline, (chart, _, suffix) = self._outline(), name.partition(".")

        def content() -> bytes | None:
            if name not in EXPORT_NAMES:
                return None
            if suffix not in PICTURE_TYPES:
                return self.made(name, lambda document: export(document, name)[0])
            if chart not in outline.charts:
                return None
            return self._remembered(
                (name, narrow), lambda study: draw(outline.charts[chart], suffix, narrow=narrow)
            )

        return attachment(outline.file_prefix, name, content)

    def _outline(self) -> _Outline:
        def make(document: Document) -> _Outline:
            charts = {name: chart.specify() for name, chart in charts_of(document).items()}
            return _Outline(file_prefix(document), charts)

        return self.made("outline", make)

    def _remembered(self, name: object, compute: Callable[[Study], _T]) -> _T:
        return remembered(self._study, (name, self._test_id, self._test_set), compute, state=self._state)
