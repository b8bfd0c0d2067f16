"""Findings of a test with planned looks, whose verdicts take the place of every p. Needs no database."""

from dataclasses import replace
from typing import Any, TypeVar

from annotation.listening.planning.history import PlannedDecision
from annotation.stats.analysis import Analysis, Difference
from annotation.stats.intervals import Estimate
from annotation.stats.looks import Ruling, Verdict
from annotation.stats.pairs import PairMean

_Analysis = TypeVar("_Analysis", bound=Analysis)

NO_VERDICT_YET = "no verdict yet"
NOT_TESTED = "not tested"


def as_ruled(analysis: _Analysis, decision: PlannedDecision | None) -> _Analysis:
    """Each difference as its look found it. With no decision, each is described but has no interval."""
    rulings = {frozenset((each.a, each.b)): each for each in decision.rulings} if decision else {}
    pairs = [_ruled(pair, rulings.get(frozenset((pair.a, pair.b)))) for pair in analysis.differences]
    return replace(analysis, differences=pairs)


def decision_as_dict(decision: PlannedDecision, raters: int) -> dict[str, Any]:
    """`raters` is all who spent time on the test."""
    rule, following = decision.rule, decision.next_look
    return {
        "look": decision.look,
        "stop": decision.stop,
        "comparisons": [_ruling_as_dict(decision, ruling) for ruling in decision.rulings],
        "margin": rule.margin,
        "tested_against": rule.even,
        "raters": rule.looks[decision.look - 1].raters if decision.look else 0,
        "next_look_raters": following.raters if following and not decision.stop else None,
        "looks": [[_ruling_as_dict(decision, ruling) for ruling in look] for look in decision.history],
        "recomputed": decision.recomputed,
        "minutes": minutes_of(decision, raters),
        "plan": decision.plan,
    }


def minutes_of(decision: PlannedDecision, raters: int) -> dict[str, float] | None:
    """At the plan's pace, so that the two designs are measured alike. None until the test has stopped."""
    planned = decision.plan.get("minutes", {})
    if not (decision.stop and {"each_rater", "full_design"} <= planned.keys()):
        return None
    used, full = round(raters * planned["each_rater"]), round(planned["full_design"])
    return {"used": used, "full_design": full, "saved": full - used}


def _ruling_as_dict(decision: PlannedDecision, ruling: Ruling) -> dict[str, Any]:
    interval = ruling.interval
    return {
        "a": ruling.a,
        "b": ruling.b,
        "estimate": ruling.estimate,
        "low": interval.low if interval else None,
        "high": interval.high if interval else None,
        "verdict": ruling.verdict,
        "look": ruling.look,
        "level": decision.rule.looks[ruling.look - 1].level if ruling.look else None,
        "stopped_early": decision.is_early(ruling),
    }


def _ruled(pair: Difference, ruling: Ruling | None) -> Difference:
    verdict: str = (ruling.verdict or NO_VERDICT_YET) if ruling else NOT_TESTED
    if not ruling or ruling.estimate is None:
        return replace(pair, estimate=Estimate(pair.estimate.value, None, None), p_holm=None, verdict=verdict)
    # A difference names the higher system first, and at its look that may have been the other.
    is_ahead = ruling.estimate >= pair.even
    a, b = (ruling.a, ruling.b) if is_ahead else (ruling.b, ruling.a)
    value = ruling.estimate if is_ahead else 2 * pair.even - ruling.estimate
    if isinstance(pair, PairMean) and a != pair.a:
        pair = replace(pair, shares=pair.shares[::-1])
    return replace(
        pair,
        a=a,
        b=b,
        estimate=Estimate(value, replace(ruling.interval, centre=value) if ruling.interval else None, None),
        shared_items=ruling.items,
        p_holm=None,
        verdict=Verdict.BETTER if verdict == Verdict.WORSE else verdict,
    )
