"""How far each rater of a test agrees with the others, and with themselves."""

from dataclasses import dataclass

import numpy as np
from django.db.models import F, Q
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from annotation.listening.kinds.base import kind_of, questions_of
from annotation.models import ListeningTest, Rating, Trial
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.table import Codes, Floats, RatingTable, joint_codes


@dataclass(frozen=True)
class Consistency:
    answers: int
    mean_difference: float
    """Between a repeated answer and the first, in points of the scale."""


@dataclass(frozen=True, eq=False)
class _Answers:
    rater: Codes
    unit: Codes
    """The clip or, in a kind that compares, the pair of clips whichever way round."""
    question: Codes
    score: Floats
    repeated: NDArray[np.bool_]


def agreement_and_consistency(test: ListeningTest) -> tuple[dict[int, Agreement], dict[int, Consistency]]:
    """By rater id. Excluded raters take part, so that excluding one never raises a flag on the next."""
    keys = [question.key for question in questions_of(test)]
    answers = _load(test, keys)
    headline = [code for code, key in enumerate(keys) if key in kind_of(test).headline] or [0]
    one_system = np.zeros_like(answers.unit)
    table = RatingTable(answers.rater, one_system, answers.unit, answers.score, system_names=("",))
    scored = ~answers.repeated & np.isin(answers.question, headline)
    return flag_raters(table.select(scored)), _consistency(answers)


def _load(test: ListeningTest, keys: list[str]) -> _Answers:
    wanted = Q(counted=True) | Q(trial__purpose=Trial.Purpose.REPEAT)
    stored = Rating.objects.filter(wanted, clip__test=test).annotate(other=Coalesce(F("versus"), F("clip")))
    rows = stored.values_list("trial__sitting__rater", "clip", "other", "value", "counted", "question")
    coded = ((*row[:-1], keys.index(row[-1])) for row in rows.iterator(10_000))
    rater, clip, other, value, counted, question = np.fromiter(coded, dtype=np.dtype((np.int64, 6))).T
    unit = joint_codes(np.minimum(clip, other), np.maximum(clip, other))
    score = value.astype(np.float64)
    if kind_of(test).compares:
        # Every second pair faces the other way. If all faced one way, a rater who rightly preferred
        # the better system every time would have scores that are all equal.
        score *= np.where((clip > other) == (unit % 2 == 0), 1, -1)
    return _Answers(rater, unit, question, score, repeated=counted == 0)


def _consistency(answers: _Answers) -> dict[int, Consistency]:
    asked = joint_codes(joint_codes(answers.rater, answers.unit), answers.question)
    first = np.full(len(asked), np.nan)
    first[asked[~answers.repeated]] = answers.score[~answers.repeated]
    again = answers.repeated & ~np.isnan(first[asked])
    raters, rater, counts = np.unique(answers.rater[again], return_inverse=True, return_counts=True)
    totals = np.bincount(rater, np.abs(answers.score[again] - first[asked[again]]))
    return {
        int(pk): Consistency(int(count), float(total / count))
        for pk, count, total in zip(raters, counts, totals, strict=True)
    }
