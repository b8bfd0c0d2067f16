"""The findings of all of a study's listening tests, side by side and never pooled."""

from annotation.listening.kinds.base import KINDS
from annotation.models import Study
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.listening import findings_by_set
from annotation.reports.figures.report import choose_test


def rated_findings(study: Study, wanted: str | None = None) -> list[Findings]:
    """One for each test and set with ratings that count. `wanted` is one test's id or name."""
    opened = study.tests.filter(kind__in=KINDS).exclude(opened_at=None).order_by("pk")
    tests = filter(None, [choose_test(study, wanted)]) if wanted else opened
    return [each for test in tests for each in findings_by_set(test).values() if each.headline.kept.ratings]
