"""A benchmark study's files: those of any report, with "results" for "summary", and three of its own."""

from collections.abc import Callable
from pathlib import Path

from annotation.bench.document import bench_document
from annotation.bench.figures import chart_file, differences_csv, figures_json, items_csv
from annotation.bench.results import StudyResults
from annotation.reports.formats.exports import CONTENT_TYPES, WRITERS, export_name

_Write = Callable[[StudyResults], str | bytes]


def _as_any_report(name: str) -> _Write:
    return lambda results: WRITERS[name](bench_document(results))


_OWN: dict[str, _Write] = {
    "differences.csv": differences_csv,
    "items.csv": items_csv,
    "items.json": lambda results: figures_json(results, bench_document(results).verdict, with_items=True),
}
_ALL = {name.replace("summary", "results"): _as_any_report(name) for name in WRITERS} | _OWN
FILES = {name: (write, CONTENT_TYPES[name.partition(".")[2]]) for name, write in _ALL.items()}
NAMES_RESPONSES = {"items.csv", "items.json"}
"""The files that say which model said what, and so would unblind a listening test."""


def file_for(results: StudyResults, path: Path) -> str | bytes:
    """The file whose name `path` ends with, or else the usual one of its format."""
    if own := next((name for name in _OWN if path.name.lower().endswith(name)), None):
        return _OWN[own](results)
    name = export_name(path)
    return _as_any_report(name)(results) if name in WRITERS else chart_file(results, name.partition(".")[2])
