"""A study's summary export: its findings and its automatic metrics."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from annotation.records import Record, csv_pieces
from annotation.reports.figures.findings_summary import (
    SUMMARY_COLUMNS,
    difference_as_dict,
    findings_as_dict,
    findings_records,
)
from annotation.reports.figures.metric_findings import MetricFindings
from annotation.reports.figures.report import Report

__all__ = ["summary_csv", "summary_json"]


def summary_json(report: Report) -> str:
    study = report.study
    summary = {
        "study": study.name,
        "language": study.language,
        "simulated": study.simulated,
        "test": findings_as_dict(report.findings) if report.findings else None,
        "metrics": [_metric_as_dict(report, metric) for metric in report.metric_findings],
    }
    return json.dumps(summary, ensure_ascii=False, indent=2, allow_nan=False) + "\n"


def summary_csv(report: Report) -> str:
    about = {"study": report.study.name, "simulated": report.study.simulated}
    records = [*(findings_records(report.findings) if report.findings else ()), *_metric_records(report)]
    return "".join(csv_pieces(SUMMARY_COLUMNS, ({**record, **about} for record in records)))


def _metric_as_dict(report: Report, metric: MetricFindings) -> dict[str, Any]:
    result = metric.result
    return {
        "metric": result.key,
        "unit": result.unit,
        "lower_is_better": result.lower_is_better,
        "language": result.language,
        "current": result.is_current,
        "recipe": result.recipe,
        "systems": {report.system_labels[pk]: asdict(summary) for pk, summary in result.systems.items()},
        "heard": {system: asdict(summary) for system, summary in metric.heard.items()},
        "differences": [difference_as_dict(pair) for pair in metric.differences],
        "correlations": _correlations_as_dict(metric),
    }


def _correlations_as_dict(metric: MetricFindings) -> dict[str, Any] | None:
    if not (compared := metric.comparison):
        return None
    return {
        "clip": {**asdict(compared.by_clip), "ceiling": compared.clip_ceiling},
        "system": {**asdict(compared.by_system), "ceiling": compared.system_ceiling},
    }


def _metric_records(report: Report) -> Iterator[Record]:
    for metric in report.metric_findings:
        result = metric.result
        about = {"measure": result.key, "scale": result.unit, "language": result.language}
        row = "metric" if result.is_current else "earlier_metric"
        summaries = [(row, report.system_labels[pk], summary) for pk, summary in result.systems.items()]
        summaries += [("heard_metric", system, summary) for system, summary in metric.heard.items()]
        for row, system, summary in summaries:
            figures = {**asdict(summary), "estimate": summary.mean}
            yield {**figures, **about, "row": row, "system": system, "note": result.description}
        for pair in metric.differences:
            names = {"system": pair.a, "versus": pair.b}
            yield {**difference_as_dict(pair), **about, **names, "row": "metric_difference"}
        for level, figures in (_correlations_as_dict(metric) or {}).items():
            of_level = {**about, "scale": None, "n": figures["n"]}
            for name in ("spearman", "pearson"):
                found = figures[name] or {}
                yield {**found, **of_level, "row": f"{name}_by_{level}", "estimate": found.get("value")}
            yield {**of_level, "row": f"ceiling_by_{level}", "estimate": figures["ceiling"]}
