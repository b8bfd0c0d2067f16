"""What an audit found."""

import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from annotation.judge_audit.sampling import points_for
from annotation.listening.counted_ratings import counted_ratings
from annotation.listening.coverage import coverage
from annotation.listening.kinds.base import kind_of
from annotation.models import ListeningTest, Output, Score
from annotation.stats.judge_agreement import JudgeAgreement, Share, judge_agreement
from autometrics.scoring.tables import ABSENT, Cell, Table, figure_cell, number_cell

_DISPUTES_SHOWN = 15


@dataclass(frozen=True)
class Verdicts:
    output: Output
    judge: float
    raters: list[int]

    @property
    def distance(self) -> float:
        return abs(self.judge - statistics.fmean(self.raters))


@dataclass(frozen=True)
class AuditResult:
    test: ListeningTest
    verdicts: list[Verdicts]
    tolerance: float
    agreement: JudgeAgreement | None
    provisional: bool
    recipes: list[str]

    @property
    def disputes(self) -> list[Verdicts]:
        apart = (each for each in self.verdicts if each.distance > self.tolerance)
        return sorted(apart, key=lambda each: -each.distance)[:_DISPUTES_SHOWN]

    @property
    def verdict(self) -> str:
        if self.agreement is None:
            return "No response has two counted raters yet."
        gap = self.agreement.gap
        often = "less often" if gap.value < 0 else "more often"
        if gap.low is None or gap.high is None:
            count = self.agreement.responses
            compared = f"{often} than" if gap.value else "as often as"
            return (
                f"On the {count:,} response{'s' * (count != 1)} compared, the judge agreed with raters "
                f"{compared} they agreed with each other. The gap has no interval, so it may not hold "
                "for other responses."
            )
        if gap.high < 0 or gap.low > 0:
            return f"The judge agrees with raters {often} than they agree with each other."
        return "On this sample, the judge's agreement with raters cannot be told apart from their own."

    @property
    def table(self) -> Table | None:
        if (found := self.agreement) is None:
            return None
        sides = {"The judge and a rater": found.with_raters, "Two raters": found.among_raters}
        rows = [
            [
                Cell(name),
                _cell(side.agree, 100),
                _cell(side.distance),
                number_cell(side.alpha, 2),
            ]
            for name, side in sides.items()
        ]
        rows.append([Cell("Difference"), _cell(found.gap, 100), ABSENT, ABSENT])
        lean = _cell(found.lean)
        return Table(
            title="Agreement",
            caption=f"On a 1–{kind_of(self.test).high} scale, over {found.responses} responses, "
            "with 95% intervals.",
            columns=[
                "Between",
                "Within 1 point (%)" if self.tolerance >= 1 else "Same verdict (%)",
                "Points apart",
                "Alpha",
            ],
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
                {
                    "system": v.output.system.label,
                    "item": v.output.item.key,
                    "judge": v.judge,
                    "raters": v.raters,
                }
                for v in self.verdicts
            ],
        }


def audit_result(test: ListeningTest) -> AuditResult:
    by_output = defaultdict(list)
    for output, value in counted_ratings(test).order_by("pk").values_list("clip__output", "value"):
        by_output[output].append(value)
    scores = Score.objects.filter(pk__in=test.item_choice["scores"]).order_by("pk")
    sampled = list(scores.select_related("recipe", "output__system", "output__item"))
    verdicts = [
        Verdicts(score.output, points_for(test.study, score.value), by_output[score.output_id])
        for score in sampled
        if score.value is not None and score.output_id in by_output
    ]
    # The mean of a judge's repeats can fall between two points.
    tolerance = 1 if kind_of(test).high == 10 else 0.49
    agreement = judge_agreement([(each.judge, each.raters) for each in verdicts], tolerance=tolerance)
    recipes = list(dict.fromkeys(score.recipe.description for score in sampled))
    return AuditResult(test, verdicts, tolerance, agreement, coverage(test).provisional, recipes)


def _cell(share: Share, factor: float = 1) -> Cell:
    value, low, high = (each and factor * each for each in (share.value, share.low, share.high))
    return figure_cell(value, low, high)
