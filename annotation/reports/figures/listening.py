"""The findings of one of a study's listening tests."""

from dataclasses import asdict, replace

from annotation.figure_cache.store import remembered
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage, coverage
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.listening.looks import decision_of
from annotation.listening.planning import design_of
from annotation.models import ListeningTest, Output, Study, System
from annotation.reports.figures.curves import baselines_among
from annotation.reports.figures.description import Asked, Description, RaterCounts, Scale, counted
from annotation.reports.figures.findings import Findings, build_findings
from annotation.reports.figures.marks import causes_of
from annotation.reports.figures.ratings import SystemNames, load_answers
from annotation.studies.sets import sets_played


def findings_by_set(test: ListeningTest) -> dict[str, Findings]:

    def compute(study: Study) -> dict[str, Findings]:
        stored = study.tests.get(pk=test.pk)
        return {name: findings_of(stored, name) for name in sets_played(stored)}

    return remembered(test.study, ("findings", test.pk), compute)


def findings_of(test: ListeningTest, test_set: str | None = None) -> Findings:
    """On one of the test's sets, by default its first: sets are never pooled."""
    sets = sets_played(test)
    test_set = sets[0] if test_set is None else test_set
    others = [name for name in sets if name != test_set]
    systems = _systems_in(test, test_set)
    kind, questions, names, reached = kind_of(test), questions_of(test), SystemNames(test), coverage(test)
    about = Description(
        title=test.name,
        scale=Scale(kind.key, kind.name, kind.low, kind.high, kind.compares),
        questions=[Asked(question.key, question.name, question.text) for question in questions],
        raters=RaterCounts(**asdict(rater_tally(test))),
        headline=kind.headline,
        systems=list(dict.fromkeys([*(system.label for system in systems), *names.roles])),
        roles=names.roles,
        simulated=test.study.simulated,
        provisional=why_provisional(test, reached),
        decision=decision_of(test),
        baseline=reported_baseline(test, test_set),
        test_set=test_set,
        causes=causes_of(test, names, test_set),
        other_sets=others,
    )
    answers = load_answers(
        test, [question.key for question in questions], names, test_set if others else None
    )
    return replace(build_findings(answers, about), test=test, coverage=reached)


def reported_baseline(test: ListeningTest, test_set: str) -> str:
    """The test's own, or else what a long run of checkpoints is compared with."""
    baseline = test.baseline
    if not (baseline or design_of(test).has_looks or kind_of(test).compares):
        baseline = next(iter(baselines_among(_systems_in(test, test_set))), None)
    return baseline.label if baseline else ""


def _systems_in(test: ListeningTest, test_set: str) -> list[System]:
    if sets_played(test) == [""]:
        return list(test.systems.all())
    played = Output.objects.filter(item__tests=test, item__test_set=test_set)
    return list(test.systems.filter(pk__in=played.values("system")))


def why_provisional(test: ListeningTest, reached: Coverage) -> str:
    if not reached.provisional:
        return ""
    if why := design_of(test).why_unfinished():
        return why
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
