"""A listening test's stored ratings, as the tables that the statistics read."""

from collections.abc import Sequence

import numpy as np
from django.db.models import Case, F, IntegerField, When
from django.db.models.functions import Coalesce

from annotation.listening.counted_ratings import counting
from annotation.listening.kinds.base import kind_of
from annotation.models import Clip, ListeningTest, Rating, Sitting
from annotation.reports.figures.description import ANCHOR, HIDDEN_REFERENCE
from annotation.stats.answers import Answers
from annotation.stats.table import RatingTable, joint_codes

# The anchor is made from the reference system's audio, but is no system. No row has this id.
_ANCHOR_ID = 0


class SystemNames:
    """What a test's reports call each system, and MUSHRA's anchor."""

    def __init__(self, test: ListeningTest) -> None:
        self.by_id = {system.pk: system.label for system in test.study.systems.all()}
        self.anchor = "3.5 kHz low-pass"
        while self.anchor in self.by_id.values():
            self.anchor += "′"
        self.by_id[_ANCHOR_ID] = self.anchor
        self.roles: dict[str, str] = {}
        if kind_of(test).hidden_reference and test.reference_system_id:
            self.roles = {self.by_id[test.reference_system_id]: HIDDEN_REFERENCE, self.anchor: ANCHOR}


def load_answers(
    test: ListeningTest, question_keys: Sequence[str], names: SystemNames, test_set: str | None = None
) -> Answers:
    stored = Rating.objects.filter(clip__test=test, counted=True, question__in=question_keys)
    if test_set is not None:
        stored = stored.filter(clip__output__item__test_set=test_set)
    rated = Case(
        When(clip__variant=Clip.Variant.ANCHOR, then=_ANCHOR_ID),
        default=F("clip__output__system"),
        output_field=IntegerField(),
    )
    other = Coalesce("versus__output__system", rated, output_field=IntegerField())
    fields = stored.annotate(rated=rated, other=other).values_list(
        "trial__sitting", "trial", "slot", "rated", "other", "clip__output__item", "value", "question"
    )
    codes = {key: code for code, key in enumerate(question_keys)}
    coded = ((*row[:-1], codes[row[-1]]) for row in fields.iterator(10_000))
    columns = np.fromiter(coded, dtype=np.dtype((np.int64, 8)))
    sitting_id, trial, slot, system_id, other_id, item_id, value, question = columns.T

    # Read after the ratings, so that a sitting begun meanwhile is not missing.
    sittings = Sitting.objects.filter(rater__test=test)
    pseudonyms = {each.pk: each.rater.pseudonym for each in sittings.select_related("rater")}
    kept = np.isin(sitting_id, list(sittings.filter(counting()).values_list("pk", flat=True)))
    item_keys = dict(test.study.items.values_list("pk", "key"))
    sitting_ids, sitting = np.unique(sitting_id, return_inverse=True)
    raters, rater = np.unique([pseudonyms[pk] for pk in sitting_ids.tolist()], return_inverse=True)
    system_ids = np.union1d(system_id, other_id)
    item_ids, item = np.unique(item_id, return_inverse=True)
    table = RatingTable(
        rater=rater[sitting],
        system=np.searchsorted(system_ids, system_id),
        item=item,
        score=value.astype(np.float64),
        system_names=tuple(names.by_id[pk] for pk in system_ids.tolist()),
        rater_names=tuple(raters.tolist()),
        item_names=tuple(item_keys[pk] for pk in item_ids.tolist()),
        versus=np.searchsorted(system_ids, other_id) if kind_of(test).compares else None,
    )
    return Answers(table, question_keys, question.copy(), joint_codes(trial, slot), kept)
