"""A benchmark study's results as files, by name."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from annotation.bench.document import bench_document
from annotation.bench.results import StudyResults
from annotation.records import csv_pieces
from annotation.reports.formats.bench_chart import category_chart
from annotation.reports.formats.charts.drawing import PICTURE_TYPES
from annotation.reports.formats.latex import latex_tables
from annotation.reports.formats.markdown import markdown_tables
from annotation.reports.formats.webpage import single_page
from autometrics.errors import InputError
from autometrics.suites.results import Figure

__all__ = ["FILES", "NAMES_RESPONSES", "chart_file", "file_for"]

_DIFFERENCE_COLUMNS = [
    "scope",
    "system",
    "versus",
    "difference",
    "low",
    "high",
    "items",
    "p",
    "p_holm",
    "reliable",
]
_ITEM_COLUMNS = [
    "system",
    "item",
    "language",
    "question",
    "reference",
    "response",
    "value",
    "missing",
    "error",
]


def _figures_csv(results: StudyResults) -> str:
    def records() -> Iterator[dict[str, Any]]:
        for system, run in results.runs.items():
            yield {"system": system, **asdict(run.result.overall)}
            for by, figures in run.result.groups.items():
                for group, figure in figures.items():
                    yield {"system": system, "by": by, "group": group, **asdict(figure)}

    return "".join(csv_pieces(["system", "by", "group", *(each.name for each in fields(Figure))], records()))


def _differences(results: StudyResults) -> Iterator[dict[str, Any]]:
    for scope, pairs in results.differences.items():
        for pair in pairs:
            interval = pair.estimate.interval
            ends = (interval.low, interval.high) if interval else (None, None)
            values = (scope, pair.a, pair.b, pair.estimate.value, *ends, pair.shared_items)
            yield dict(zip(_DIFFERENCE_COLUMNS, (*values, pair.p, pair.p_holm, pair.reliable), strict=True))


def _items_csv(results: StudyResults) -> str:
    records = (
        {
            **row,
            **{name: getattr(item, name) for name in ("language", "question", "reference")},
            "system": system,
            "reason": row["details"].get("reason"),
        }
        for system, run in results.runs.items()
        for item, row in zip(run.dataset.items, run.as_dict()["items"], strict=True)
    )
    return "".join(csv_pieces([*_ITEM_COLUMNS, "reason"], records))


def _json(results: StudyResults, *, with_items: bool) -> str:
    systems = [run.as_dict() for run in results.runs.values()]
    whole = {
        "study": results.study.slug,
        "suite": results.suite.key,
        "verdict": bench_document(results).verdict,
        "systems": [{k: v for k, v in each.items() if with_items or k != "items"} for each in systems],
        "unscored": results.unscored,
        "differences": list(_differences(results)),
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def _workbook(results: StudyResults) -> bytes:
    from annotation.reports.formats.excel import workbook

    return workbook(bench_document(results), figures=_figures_csv(results))


def _web_page(results: StudyResults) -> str:
    charts = {}
    with suppress(InputError):  # there is nothing to draw yet
        charts["Each model's figure and interval by category."] = chart_file(results, "svg")
    return single_page(bench_document(results), charts=charts)


def chart_file(results: StudyResults, suffix: str) -> bytes:
    if not results.runs:
        raise InputError("No model is scored yet, so there is nothing to draw.")
    return category_chart(results.suite, {name: run.result for name, run in results.runs.items()}, suffix)


_CSV = "text/csv; charset=utf-8"
FILES: dict[str, tuple[Callable[[StudyResults], str | bytes], str]] = {
    "results.csv": (_figures_csv, _CSV),
    "differences.csv": (
        lambda results: "".join(csv_pieces(_DIFFERENCE_COLUMNS, _differences(results))),
        _CSV,
    ),
    "results.json": (lambda results: _json(results, with_items=False), "application/json"),
    "results.xlsx": (_workbook, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "items.csv": (_items_csv, _CSV),
    "items.json": (lambda results: _json(results, with_items=True), "application/json"),
    "tables.md": (lambda results: markdown_tables(bench_document(results)), "text/markdown; charset=utf-8"),
    "tables.tex": (lambda results: latex_tables(bench_document(results)), "application/x-tex; charset=utf-8"),
    "report.html": (_web_page, "text/html; charset=utf-8"),
    "methods.txt": (lambda results: bench_document(results).own_methods + "\n", "text/plain; charset=utf-8"),
}
NAMES_RESPONSES = {"items.csv", "items.json"}
"""The files that say which model said what, and so would unblind a listening test."""


def file_for(results: StudyResults, path: Path) -> str | bytes:
    """The file whose name `path` ends with, or else the first of its format."""
    suffix = path.suffix.lower()
    if suffix[1:] in PICTURE_TYPES:
        return chart_file(results, suffix[1:])
    fitting = [name for name in FILES if name.endswith(suffix)]
    name = next((name for name in fitting if path.name.lower().endswith(name)), fitting[0])
    return FILES[name][0](results)
