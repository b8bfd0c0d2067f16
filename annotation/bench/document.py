"""A benchmark study's results in the form that the report's writers take."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version

from annotation.bench.completeness import completeness
from annotation.bench.figures import chart_file, figures_csv, figures_json
from annotation.bench.results import StudyResults
from annotation.bench.tables import report_tables, verdict
from annotation.reports.wording.cells import Table
from annotation.reports.wording.document import Document
from autometrics.errors import InputError

_COMPARED = (
    "Models were compared by a t test paired by item, with a bootstrap standard error for pooled rates and "
    "with Holm's adjustment. An item that failed for either model was left out of that pair."
)


@dataclass(frozen=True, kw_only=True)
class BenchDocument(Document):
    results: StudyResults = field(repr=False)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return report_tables(self.results)

    @property
    def verdict(self) -> list[str]:
        return [*verdict(self.results), *completeness(self.results)]

    def own_figures(self, suffix: str) -> str:
        if suffix == "csv":
            return figures_csv(self.results)
        return figures_json(self.results, self.verdict, with_items=False)

    def own_charts(self) -> dict[str, bytes]:
        with suppress(InputError):  # there is nothing to draw yet
            return {"Each model's figure and interval by category.": chart_file(self.results, "svg")}
        return {}

    @property
    def own_methods(self) -> str:
        results = self.results
        sentences = [
            f"Each model was scored on the {results.suite.key} suite: {'; '.join(results.recipes)}.",
            *results.study.notes,
            *completeness(results),
            "The 95% confidence intervals are over items.",
            *[_COMPARED] * bool(results.differences),
            f"The analysis used Earwitness {version('earwitness')}.",
        ]
        return " ".join(sentences)


def bench_document(results: StudyResults) -> BenchDocument:
    return BenchDocument(results.study.name, results.study.slug, None, results=results)
