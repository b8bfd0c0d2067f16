"""Words and figures that several formats write alike."""

import re

from annotation.reports.wording.document import Document
from annotation.reports.wording.sentences import SIMULATED

NUMBER = r"[−+-]?\d+(?:,\d{3})*(?:\.\d+)?%?"
INTERVAL = re.compile(f"({NUMBER}) to ({NUMBER})", re.ASCII)
_SPACE = re.compile("[\\s\x00-\x1f\x7f\ufffe\uffff]+")


def warnings(document: Document) -> list[str]:
    """What must travel with any part of the report."""
    marks = [SIMULATED] if document.simulated else []
    if document.test_set_note:
        marks.append(document.test_set_note)
    if document.findings and document.findings.about.provisional:
        marks.append("Provisional: more ratings are needed.")
    if document.report and document.report.unfinished_scoring:
        marks.append(document.report.unfinished_scoring)
    return marks


def cautions(document: Document) -> list[str]:
    """Said once, at the top: they are too long for every caption."""
    return [f"Warning: {one_line(caution)}" for caution in document.cautions]


def bracketed(detail: str) -> str:
    """A cell's detail, with its interval written as papers do."""
    found = INTERVAL.match(detail)
    return f"[{found[1]}, {found[2]}]{detail[found.end() :]}" if found else detail


def full_stopped(title: str) -> str:
    return title if title.endswith("?") else f"{title}."


def one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip()
