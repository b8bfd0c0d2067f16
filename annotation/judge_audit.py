"""An audit of the judge: raters check a seeded sample of its verdicts, in a test whose stimuli are text."""

import statistics
from dataclasses import asdict
from random import Random
from typing import Any, NamedTuple

from django.db import transaction

from annotation import clock
from annotation.listening.counted_ratings import counted_ratings
from annotation.listening.coverage import Coverage
from annotation.listening.kinds.audit import AUDIT, CHECK_TEXT, audits_of, verdict_question
from annotation.listening.kinds.base import in_page_language, kind_of
from annotation.listening.setup.lifecycle import default_cap
from annotation.models import Clip, ListeningTest, Output, Score, Study
from annotation.stats.reliability import JudgeAgreement, Share, judge_agreement
from autometrics.errors import InputError
from autometrics.ordering import group_values
from autometrics.scoring.tables import ABSENT, Cell, Table, figure_cell, number_cell
from autometrics.suites import find_suite

_DISPUTES_SHOWN = 15
_CHECKS_PER_ANSWER = 4


def judged_scores(study: Study) -> list[Score]:
    """The suite's grades in force that a judge gave, and not a rule."""
    in_force = study.metrics.filter(metric=f"bench:{study.suite}").values("recipe")
    scores = Score.objects.filter(output__system__study=study, recipe__in=in_force, value__isnull=False)
    in_use = scores.filter(output__system__retired=False).select_related("output")
    ordered = in_use.order_by("output__system__name", "output__item__key", "pk")
    return [score for score in ordered if score.details.get("replies")]


@transaction.atomic
def open_audit(study: Study, *, size: int, raters: int, seed: int) -> ListeningTest:
    judged = judged_scores(study) if study.suite else []
    if not judged:
        raise InputError("No response in this study has a verdict from a judge yet.")
    rng = Random(seed)
    sample = rng.sample(judged, min(size, len(judged)))
    with in_page_language(study.language):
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


class Verdicts(NamedTuple):
    output: Output
    judge: float
    raters: list[int]

    @property
    def distance(self) -> float:
        return abs(self.judge - statistics.fmean(self.raters))


class AuditResult:
    def __init__(self, test: ListeningTest) -> None:
        by_output = group_values(counted_ratings(test).order_by("pk").values_list("clip__output", "value"))
        scores = Score.objects.filter(pk__in=test.item_choice["scores"]).order_by("pk")
        sampled = list(scores.select_related("recipe", "output__system", "output__item"))
        self.test, self.provisional = test, Coverage(test).provisional
        self.recipes = list(dict.fromkeys(score.recipe.description for score in sampled))
        # A judge's value goes on the raters' scale, which counts from 1.
        suite = find_suite(test.study.suite)
        steps = len(verdict_question(test.study.suite, suite.best)["labels"]) - 1
        worst, span = suite.worst, suite.best - suite.worst
        self.verdicts = [
            Verdicts(score.output, 1 + steps * (score.value - worst) / span, by_output[score.output_id])
            for score in sampled
            if score.value is not None and score.output_id in by_output
        ]
        # The mean of a judge's repeats can fall between two points.
        self.tolerance = 1 if kind_of(test).high == 10 else 0.49
        opinions = [(each.judge, each.raters) for each in self.verdicts]
        self.agreement = judge_agreement(opinions, tolerance=self.tolerance)
        self.verdict = verdict_on(self.agreement)

    @property
    def disputes(self) -> list[Verdicts]:
        apart = (each for each in self.verdicts if each.distance > self.tolerance)
        return sorted(apart, key=lambda each: -each.distance)[:_DISPUTES_SHOWN]

    @property
    def table(self) -> Table | None:
        if (found := self.agreement) is None:
            return None
        sides = {"The judge and a rater": found.with_raters, "Two raters": found.among_raters}
        rows = [
            [Cell(name), _cell(side.agree, 100), _cell(side.distance), number_cell(side.alpha, 2)]
            for name, side in sides.items()
        ]
        rows.append([Cell("Difference"), _cell(found.gap, 100), ABSENT, ABSENT])
        lean, high = _cell(found.lean), kind_of(self.test).high
        agreeing = "Within 1 point (%)" if self.tolerance >= 1 else "Same verdict (%)"
        return Table(
            title="Agreement",
            caption=f"On a 1–{high} scale, over {found.responses} responses, with 95% intervals.",
            columns=["Between", agreeing, "Points apart", "Alpha"],
            rows=rows,
            notes=[f"The judge's score minus the raters' mean: {lean.text} ({lean.detail})."],
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "simulated": self.test.study.simulated,
            "provisional": self.provisional,
            "scale": [1, kind_of(self.test).high],
            "recipes": self.recipes,
            "agreement": asdict(self.agreement) if self.agreement else None,
            "responses": [
                {"system": output.system.label, "item": output.item.key, "judge": judge, "raters": raters}
                for output, judge, raters in self.verdicts
            ],
        }


def verdict_on(agreement: JudgeAgreement | None) -> str:
    if agreement is None:
        return "No response has two counted raters yet."
    gap = agreement.gap
    often = "less often" if gap.value < 0 else "more often"
    if gap.low is None or gap.high is None:
        count = agreement.responses
        compared = f"{often} than" if gap.value else "as often as"
        return (
            f"On the {count:,} response{'s' * (count != 1)} compared, the judge agreed with raters "
            f"{compared} they agreed with each other. The gap has no interval, so it may not hold "
            "for other responses."
        )
    if gap.high < 0 or gap.low > 0:
        return f"The judge agrees with raters {often} than they agree with each other."
    return "On this sample, the judge's agreement with raters cannot be told apart from their own."


def _cell(share: Share, times: float = 1) -> Cell:
    return figure_cell(share.value, share.low, share.high, times=times)
