"""A study's summary export: its findings and its automatic metrics."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from annotation.records import Record, csv_pieces
from annotation.reports.figures.findings_summary import (
    difference_as_dict,
    findings_as_dict,
    findings_records,
    summary_columns,
)
from annotation.reports.figures.metric_findings import MetricFindings
from annotation.reports.figures.report import Report
from autometrics.metrics.base import TakeSpread
from autometrics.scoring.takes import summary_as_dict


def summary_json(report: Report) -> str:
    study = report.study
    summary = {
        "study": study.name,
        "language": study.language,
        "simulated": study.simulated,
        "unfinished_scoring": bool(report.unfinished_scoring),
        "test": findings_as_dict(report.findings) if report.findings else None,
        "metrics": [_metric_as_dict(report, metric) for metric in report.metric_findings],
    }
    if report.has_sets:
        summary["sets"] = {
            name: {"test": findings_as_dict(findings) if findings else None}
            for name in report.sets
            for findings in [report.findings_by_set.get(name)]
        }
    return json.dumps(summary, ensure_ascii=False, indent=2, allow_nan=False) + "\n"


def summary_csv(report: Report) -> str:
    about = {"study": report.study.name, "simulated": report.study.simulated}
    heard = (record for findings in report.findings_by_set.values() for record in findings_records(findings))
    records = [*heard, *_metric_records(report)]
    columns = summary_columns(records, in_sets=report.has_sets)
    return "".join(csv_pieces(columns, ({**record, **about} for record in records)))


def _metric_as_dict(report: Report, metric: MetricFindings) -> dict[str, Any]:
    result = metric.result
    return {
        "metric": result.key,
        "unit": result.unit,
        "lower_is_better": result.lower_is_better,
        **({"set": result.test_set} if report.has_sets else {}),
        "language": result.language,
        "current": result.is_current,
        "recipe": result.recipe,
        "systems": {
            report.system_labels[pk]: summary_as_dict(summary) for pk, summary in result.systems.items()
        },
        "heard": {system: summary_as_dict(summary) for system, summary in metric.heard.items()},
        "differences": [difference_as_dict(pair) for pair in metric.differences],
        **({"baselines": metric.baselines} if metric.baselines else {}),
        "correlations": _correlations_as_dict(metric),
    }


def _correlations_as_dict(metric: MetricFindings) -> dict[str, Any] | None:
    if not (compared := metric.comparison):
        return None
    return {
        "clip": {**asdict(compared.by_clip), "ceiling": compared.clip_ceiling},
        "system": {**asdict(compared.by_system), "ceiling": compared.system_ceiling},
    }


def _take_records(takes: TakeSpread | None) -> Iterator[Record]:
    if takes:
        yield from (
            {"row": "take_mean", "estimate": mean, "note": take} for take, mean in takes.means.items()
        )
        yield {"row": "sd_between_takes", "estimate": takes.sd, "n": takes.count}
        yield {"row": "sd_within_items", "estimate": takes.item_sd, "n": takes.count}


def _metric_records(report: Report) -> Iterator[Record]:
    for metric in report.metric_findings:
        result = metric.result
        about = {
            "measure": result.key,
            "scale": result.unit,
            "language": result.language,
            "set": result.test_set,
            "provisional": bool(report.unfinished_scoring),
        }
        row = "metric" if result.is_current else "earlier_metric"
        summaries = [(row, report.system_labels[pk], summary) for pk, summary in result.systems.items()]
        summaries += [("heard_metric", system, summary) for system, summary in metric.heard.items()]
        for row, system, summary in summaries:
            figures = {**asdict(summary), "estimate": summary.mean}
            yield {**figures, **about, "row": row, "system": system, "note": result.description}
            yield from ({**about, "system": system, **each} for each in _take_records(summary.takes))
        for pair in metric.differences:
            names = {"system": pair.a, "versus": pair.b}
            yield {**difference_as_dict(pair), **about, **names, "row": "metric_difference"}
        for level, figures in (_correlations_as_dict(metric) or {}).items():
            of_level = {**about, "scale": None, "n": figures["n"]}
            for name in ("spearman", "pearson"):
                found = figures[name] or {}
                yield {**found, **of_level, "row": f"{name}_by_{level}", "estimate": found.get("value")}
            yield {**of_level, "row": f"ceiling_by_{level}", "estimate": figures["ceiling"]}
