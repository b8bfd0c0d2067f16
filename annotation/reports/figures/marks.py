"""A listening test's stored marks, as far as they count."""

from collections.abc import Iterator

from django.db.models import Q

from annotation.listening.counted_ratings import counting
from annotation.listening.marks import Mark, cause_names
from annotation.models import Clip, ListeningTest, Trial
from annotation.reports.figures.causes import Causes, Hearing, count_causes
from annotation.reports.figures.ratings import SystemNames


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


def causes_of(test: ListeningTest, names: SystemNames, test_set: str) -> Causes | None:
    if not test.allow_marks:
        return None
    causes = cause_names(test.causes)
    rated = test.clips.filter(variant__in=[Clip.Variant.PLAIN, Clip.Variant.ANCHOR])
    clips = {
        clip: (names.anchor if variant == Clip.Variant.ANCHOR else names.by_id[system], str(item))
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
