"""A benchmark study's figures, unrounded, and their chart."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import Any

from annotation.bench.results import StudyResults
from annotation.records import csv_pieces
from annotation.reports.formats.bench_chart import category_chart
from autometrics.errors import InputError
from autometrics.suites.results import Figure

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


def figures_csv(results: StudyResults) -> str:
    def records() -> Iterator[dict[str, Any]]:
        for system, run in results.runs.items():
            yield {"system": system, **asdict(run.result.overall)}
            for by, figures in run.result.groups.items():
                for group, figure in figures.items():
                    yield {"system": system, "by": by, "group": group, **asdict(figure)}

    return _csv(results, ["system", "by", "group", *(each.name for each in fields(Figure))], records())


def _csv(results: StudyResults, columns: list[str], records: Iterable[dict[str, Any]]) -> str:
    """A model that is not scored in full has no rows, so the others' say that the file is provisional."""
    marked = ({**record, "provisional": bool(results.unscored)} for record in records)
    return "".join(csv_pieces([*columns, "provisional"], marked))


def _differences(results: StudyResults) -> Iterator[dict[str, Any]]:
    for scope, pairs in results.differences.items():
        for pair in pairs:
            interval = pair.estimate.interval
            ends = (interval.low, interval.high) if interval else (None, None)
            values = (scope, pair.a, pair.b, pair.estimate.value, *ends, pair.shared_items)
            yield dict(zip(_DIFFERENCE_COLUMNS, (*values, pair.p, pair.p_holm, pair.reliable), strict=True))


def differences_csv(results: StudyResults) -> str:
    return _csv(results, _DIFFERENCE_COLUMNS, _differences(results))


def items_csv(results: StudyResults) -> str:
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
    return _csv(results, [*_ITEM_COLUMNS, "reason"], records)


def figures_json(results: StudyResults, verdict: list[str], *, with_items: bool) -> str:
    systems = [run.as_dict() for run in results.runs.values()]
    whole = {
        "study": results.study.slug,
        "suite": results.suite.key,
        "verdict": verdict,
        "systems": [{k: v for k, v in each.items() if with_items or k != "items"} for each in systems],
        "unscored": results.unscored,
        "differences": list(_differences(results)),
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def chart_file(results: StudyResults, suffix: str, *, narrow: bool = False) -> bytes:
    if not results.runs:
        raise InputError("No model is scored yet, so there is nothing to draw.")
    by_model = {name: run.result for name, run in results.runs.items()}
    return category_chart(results.suite, by_model, suffix, narrow=narrow)
