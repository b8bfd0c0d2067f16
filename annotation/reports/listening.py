"""A listening test's stored ratings and marks, as findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Count, Q, QuerySet

from annotation.figure_cache.store import remembered
from annotation.listening.counted_ratings import counted_ratings, counting, load_answers, rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.kinds.base import KINDS, kind_of, questions_of
from annotation.listening.kinds.choice import option_names, right_option
from annotation.listening.looks import decision_of, why_undecided
from annotation.listening.marks import Mark, cause_names
from annotation.listening.planning.plans import ANCHORS
from annotation.models import Clip, ListeningTest, Output, Rating, Study, Trial
from annotation.results.findings import (
    ANCHOR,
    HIDDEN_REFERENCE,
    Causes,
    Findings,
    Hearing,
    OwnTest,
    Picks,
    count_causes,
    count_picks,
)
from annotation.results.observations import Measure, Scale
from annotation.results.result import counted
from annotation.studies.sets import sets_played
from autometrics.errors import InputError
from autometrics.reading.layouts.sets import id_in_set

NO_TEST = "none"
"""Asks for the automatic metrics alone, in which all of a study's systems are compared."""
_ANCHOR_NAMES = {Clip.Variant.ANCHOR: "3.5 kHz low-pass", Clip.Variant.MID_ANCHOR: "7 kHz low-pass"}


class SystemNames:
    """What a test's reports call each system, and MUSHRA's anchors, which take ids that no row has."""

    def __init__(self, test: ListeningTest) -> None:
        self.by_id = {system.pk: system.label for system in test.study.systems.all()}
        for variant, name in _ANCHOR_NAMES.items():
            while name in self.by_id.values():
                name += "′"
            self.by_id[ANCHORS[variant]] = name
        self.roles: dict[str, str] = {}
        if kind_of(test).hidden_reference and test.reference_system_id:
            played = list(_ANCHOR_NAMES)[: 1 + test.mid_anchor]
            self.roles = {self.by_id[test.reference_system_id]: HIDDEN_REFERENCE}
            self.roles |= {self.by_id[ANCHORS[variant]]: ANCHOR for variant in played}

    def of_clip(self, variant: str, system: int) -> str:
        return self.by_id[ANCHORS.get(variant, system)]


def usual_test(newest_first: Sequence[ListeningTest]) -> ListeningTest | None:
    """The newest that has ratings, or else the newest."""
    rated = (test for test in newest_first if _ratings_of(test).exists())
    return next(rated, newest_first[0] if newest_first else None)


def choose_test(study: Study, wanted: str | None = None) -> ListeningTest | None:
    """The test with this id or name, or else the usual one."""
    tests = list(study.tests.filter(kind__in=KINDS).order_by("-pk"))
    if not wanted:
        return usual_test(tests)
    found = [test for test in tests if str(test.pk) == wanted] or [t for t in tests if t.name == wanted]
    if len(found) == 1:
        return found[0]
    if not found and wanted == NO_TEST:
        return None
    problem = "several listening tests called" if found else "no listening test"
    known = ", ".join(f"{test.pk} ({test.name})" for test in reversed(tests))
    cure = f"Choose one by its id: {known}." if tests else "It has none yet."
    raise InputError(f"'{study.name}' has {problem} '{wanted}'. {cure}")


def rated_findings(study: Study, wanted: str | None = None) -> list[Findings]:
    """One for each test and set with ratings that count. `wanted` is one test's id or name."""
    tests = filter(None, [choose_test(study, wanted)]) if wanted else opened_tests(study)
    return [each for test in tests for each in findings_by_set(test).values() if each.is_rated]


def opened_tests(study: Study) -> list[ListeningTest]:
    return list(study.tests.filter(kind__in=KINDS).exclude(opened_at=None).order_by("pk"))


def findings_by_set(test: ListeningTest) -> dict[str, Findings]:
    """Computed once for each state of the study."""
    return remembered(
        test.study, ("findings", test.pk), lambda study: read_findings(study.tests.get(pk=test.pk))
    )


def read_findings(test: ListeningTest) -> dict[str, Findings]:
    """One for each of the test's sets, which are never pooled."""
    kind, questions, names, reached = kind_of(test), questions_of(test), SystemNames(test), Coverage(test)
    sets, raters, decision = sets_played(test), rater_tally(test), decision_of(test)
    own = OwnTest(test.pk, test.status, bool(test.opened_at), test.raters_language, test.show_text, reached)
    provisional, keys = why_provisional(test, reached), [question.key for question in questions]
    return {
        name: Findings(
            title=test.name,
            scale=Scale.of(kind),
            questions=[Measure(key=each.key, label=each.name, question=each.text) for each in questions],
            raters=raters,
            answers=load_answers(test, _ratings_of(test, name if sets[1:] else None), keys, names.by_id),
            main_keys=kind.headline,
            unplayed=dict.fromkeys(names.roles, 0) | unplayed_items(test, name, is_only_set=len(sets) == 1),
            roles=names.roles,
            simulated=test.study.simulated,
            provisional=provisional,
            baseline=test.baseline.label if test.baseline else "",
            test_set=name,
            other_sets=[other for other in sets if other != name],
            decision=decision,
            causes=_causes_of(test, names, name),
            picks=_picks_of(test, names, name),
            test=own,
            source=test.study.slug,
        )
        for name in sets
    }


def unplayed_items(test: ListeningTest, test_set: str, *, is_only_set: bool) -> dict[str, int]:
    """For each of the test's systems in this set, how many of the set's items it has nothing to play for."""
    items = test.items.filter(test_set=test_set)
    made = Output.objects.filter(item__in=items, system__tests=test).order_by().values_list("system")
    # A failed output has no audio, and one that came after the test opened has no clip.
    is_played = Q(clips__test=test) if test.opened_at else Q(audio__isnull=False)
    spoken = Count("item", distinct=True, filter=is_played)
    counts, wanted = dict(made.annotate(count=spoken)), items.count()
    return {
        each.label: wanted - counts.get(each.pk, 0)
        for each in test.systems.all()
        if is_only_set or each.pk in counts
    }


def outputs_played(test: ListeningTest, field: str, **only: str) -> dict[str, dict[tuple[str, str], Any]]:
    """One field of each, by set and then by system and item. A test plays one take of each."""
    labels, clips = SystemNames(test).by_id, test.clips.filter(variant=Clip.Variant.PLAIN, **only)
    rows = clips.values_list("output__system", "item__test_set", "item__key", f"output__{field}")
    found: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
    for system, test_set, key, value in rows:
        found[test_set][labels[system], id_in_set(key, test_set)] = value
    return found


def why_provisional(test: ListeningTest, reached: Coverage) -> str:
    if not reached.provisional:
        return ""
    if test.plan:
        return why_undecided(test)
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


def _ratings_of(test: ListeningTest, test_set: str | None = None) -> QuerySet[Rating]:
    """Found through the sittings, which is the order that they are stored in."""
    in_set = Q() if test_set is None else Q(clip__output__item__test_set=test_set)
    return Rating.objects.filter(in_set, trial__sitting__rater__test=test)


def counted_marks(test: ListeningTest, which: Q) -> Iterator[tuple[int, int, Mark | None]]:
    """The rater's number, the clip and any mark, for each first hearing on these of the scored pages."""
    trials = Trial.objects.filter(
        which,
        counting("sitting__"),
        sitting__rater__test=test,
        purpose=Trial.Purpose.SCORED,
        submitted_at__isnull=False,
    )
    for rater, stimuli, marks in trials.values_list("sitting__rater__number", "stimuli", "marks").iterator():
        by_slot = {mark["slot"]: mark for mark in marks or ()}
        for slot, stimulus in enumerate(stimuli):
            if stimulus["counted"]:
                yield rater, stimulus["clip"], by_slot.get(slot)


def _causes_of(test: ListeningTest, names: SystemNames, test_set: str) -> Causes | None:
    if not test.allow_marks:
        return None
    causes = cause_names(test.causes)
    rated = test.clips.filter(variant__in=[Clip.Variant.PLAIN, *ANCHORS])
    clips = {
        clip: (names.of_clip(variant, system), str(item))
        for clip, variant, system, item in rated.values_list("pk", "variant", "output__system", "item")
    }
    hearings = [
        Hearing(
            str(rater),
            *clips[clip],
            causes=[causes[place] for place in mark["causes"]] if mark else (),
            has_words=bool(mark and mark["words"]),
        )
        for rater, clip, mark in counted_marks(test, Q(item__test_set=test_set))
    ]
    return count_causes(hearings, causes)


def _picks_of(test: ListeningTest, names: SystemNames, test_set: str) -> Picks | None:
    if not kind_of(test).has_options:
        return None
    options, items = option_names(test), test.items.filter(test_set=test_set)
    right = {pk: right_option(test, *facts) for pk, *facts in items.values_list("pk", "instruction", "tags")}
    ratings = counted_ratings(test).filter(clip__item__in=items)
    rows = ratings.values_list("clip__output__system", "clip__item", "choice")
    return count_picks(
        ((names.by_id[system], right[item], options[choice - 1]) for system, item, choice in rows if choice),
        options,
    )
