"""A study's report laid out for reading: its findings, and its automatic metrics."""

from annotation.reports.figures.report import Report
from annotation.reports.wording.cells import Table
from annotation.reports.wording.correlation_table import correlations_table
from annotation.reports.wording.metric_tables import (
    metric_differences_table,
    metric_tables,
    outside_note,
    overview_table,
    with_metrics,
)
from annotation.reports.wording.metric_verdict import metrics_verdict
from annotation.reports.wording.sections import Sections, findings_text, lay_out
from annotation.reports.wording.sentences import SIMULATED, set_note


def lay_out_report(report: Report) -> Sections:
    findings = report.findings
    sections = lay_out(findings) if findings else Sections(why_no_scores=_why_no_test(report))
    sections.metrics, sections.scoring_note = metric_tables(report), _scoring_note(report)
    metrics = report.shown_metrics
    if findings and sections.scores and not findings.scale.compares:
        sections.scores = with_metrics(sections.scores, report)
    elif metrics:
        sections.overview = overview_table(report)
    sections.metric_differences = [metric_differences_table(each) for each in metrics if each.differences]
    sections.metric_verdict = metrics_verdict(metrics)
    sections.metric_verdict_note = outside_note(report)
    if comparisons := [each.comparison for each in metrics if each.comparison]:
        sections.correlations = correlations_table(comparisons)
    elif findings and sections.scores and metrics:
        sections.why_no_correlations = (
            "This test compares pairs, so no clip has a score of its own to set beside a metric."
            if findings.scale.compares
            else "No clip has both ratings and an automatic score yet."
        )
    return sections


def report_text(report: Report) -> list[str | Table]:
    """A terminal is too narrow for the metrics beside the ratings, so they follow in tables of their own."""
    study, findings = report.study, report.findings
    parts: list[str | Table]
    if findings:
        parts = [f"{study.name}: {findings.about.title}"]
        for name, each in report.findings_by_set.items():
            parts += [set_note(name, each.about.other_sets), *findings_text(each)]
    else:
        parts = [study.name, SIMULATED if study.simulated else "", _why_no_test(report)]
    metrics = report.shown_metrics
    parts += [_scoring_note(report), *report.scoring.problems, "\n".join(metrics_verdict(metrics))]
    parts += [outside_note(report), *metric_tables(report)]
    if comparisons := [each.comparison for each in metrics if each.comparison]:
        parts.append(correlations_table(comparisons))
    return [part for part in parts if part]


def _why_no_test(report: Report) -> str:
    return "Listening tests are left out here." if report.study.tests.exists() else Sections.why_no_scores


def _scoring_note(report: Report) -> str:
    scoring = report.scoring
    if scoring.is_active and (scoring.pending or not scoring.total):
        return f"Scoring is under way: {scoring.done:,} of {scoring.total:,} scores are in."
    if not report.metrics:
        return "No automatic scores yet."
    return f"{scoring.pending:,} of {scoring.total:,} scores are not computed." if scoring.pending else ""
