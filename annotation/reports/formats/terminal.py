"""A study's report printed as text."""

from annotation.reports.figures.report import Report
from annotation.reports.formats.console import print_parts
from annotation.reports.wording.study_sections import report_text


def print_report(report: Report) -> None:
    print_parts(report_text(report))
