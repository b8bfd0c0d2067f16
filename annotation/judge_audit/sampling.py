"""Sending a seeded sample of judged responses to raters, as a test whose stimuli are text."""

from random import Random
from typing import Any

from django.db import transaction
from django.utils import translation

from annotation import clock
from annotation.listening.kinds.audit import AUDIT, CHECK_TEXT, audits_of, verdict_question
from annotation.listening.kinds.base import kind_of
from annotation.listening.kinds.questions import page_language
from annotation.listening.setup.lifecycle import default_cap
from annotation.models import Clip, ListeningTest, Score, Study
from autometrics.errors import InputError
from autometrics.suites import find_suite

_CHECKS_PER_ANSWER = 4


def judged_scores(study: Study) -> list[Score]:
    """The suite's grades in force that a judge gave, and not a rule."""
    in_force = study.metrics.filter(metric=f"bench:{study.suite}").values("recipe")
    scores = Score.objects.filter(output__system__study=study, recipe__in=in_force, value__isnull=False)
    ordered = (
        scores.filter(output__system__retired=False)
        .select_related("output")
        .order_by("output__system__name", "output__item__key", "pk")
    )
    return [score for score in ordered if score.details.get("replies")]


def points_for(study: Study, value: float) -> float:
    """A judge's value on the raters' scale, which counts from 1."""
    suite = find_suite(study.suite)
    return 1 + (len(verdict_question(study.suite, suite.best)["labels"]) - 1) * (value - suite.worst) / (
        suite.best - suite.worst
    )


@transaction.atomic
def open_audit(study: Study, *, size: int, raters: int, seed: int) -> ListeningTest:
    judged = judged_scores(study) if study.suite else []
    if not judged:
        raise InputError("No response in this study has a verdict from a judge yet.")
    rng = Random(seed)
    sample = rng.sample(judged, min(size, len(judged)))
    with translation.override(page_language(study.language)):
        test = study.tests.create(
            name=f"Audit of the judge {audits_of(study).count() + 1}",
            kind=AUDIT,
            status=ListeningTest.Status.OPEN,
            opened_at=clock.now(),
            item_choice={"scores": [score.pk for score in sample]},
            questions=[verdict_question(study.suite, find_suite(study.suite).best)],
            target=raters,
            seed=seed,
            **dict.fromkeys(["volume_step", "training", "gold_checks", "repeats", "show_text"], False),
        )
        instruction = str(CHECK_TEXT)
    test.systems.set({score.output.system_id for score in sample})
    test.items.set({score.output.item_id for score in sample})

    def clip(score: Score, **fields: Any) -> Clip:
        return Clip(test=test, output=score.output, item_id=score.output.item_id, **fields)

    # Raters read what the judge read: for a spoken reply, its transcript.
    clips = [clip(score, text=score.details.get("transcript", score.output.text)) for score in sample]
    clips += [
        clip(score, variant=Clip.Variant.ATTENTION, answer=answer, text=instruction % {"number": answer})
        for answer in kind_of(test).check_answers
        for score in rng.sample(sample, min(_CHECKS_PER_ANSWER, len(sample)))
    ]
    Clip.objects.bulk_create(clips)
    test.open_link_cap = default_cap(test)
    test.save(update_fields=["open_link_cap"])
    return test
