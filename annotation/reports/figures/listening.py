"""The findings of one of a study's listening tests."""

from dataclasses import asdict, replace

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage, coverage
from annotation.listening.kinds import kind_of, questions_of
from annotation.models import ListeningTest
from annotation.reports.figures.description import Asked, Description, RaterCounts, Scale, counted
from annotation.reports.figures.findings import Findings, build_findings
from annotation.reports.figures.ratings import SystemNames, load_answers

__all__ = ["findings_of", "why_provisional"]


def findings_of(test: ListeningTest) -> Findings:
    kind, questions, names, reached = kind_of(test), questions_of(test), SystemNames(test), coverage(test)
    about = Description(
        title=test.name,
        scale=Scale(kind.key, kind.name, kind.low, kind.high, kind.compares),
        questions=[Asked(question.key, question.name, question.text) for question in questions],
        raters=RaterCounts(**asdict(rater_tally(test))),
        headline=kind.headline,
        systems=list(dict.fromkeys([*(system.label for system in test.systems.all()), *names.roles])),
        roles=names.roles,
        simulated=test.study.simulated,
        provisional=why_provisional(test, reached),
        baseline=test.baseline.label if test.baseline else "",
    )
    answers = load_answers(test, [question.key for question in questions], names)
    return replace(build_findings(answers, about), test=test, coverage=reached)


def why_provisional(test: ListeningTest, reached: Coverage) -> str:
    if not reached.provisional:
        return ""
    clips = (
        f"{reached.complete:,} of {counted(reached.clips, 'clip')} have reached the target of "
        f"{counted(reached.target, 'counted rater')}; the least-rated clip has {reached.fewest}."
    )
    if not reached.system_target:
        return clips
    return (
        f"Each system needs {counted(reached.system_target, 'counted rater')}; "
        f"the least-rated system has {reached.fewest_on_a_system}. {clips}"
    )
