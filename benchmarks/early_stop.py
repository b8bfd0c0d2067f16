"""What stopping early saves, and whether it keeps its error rate, with simulated raters.

The product plans each test, deals out its items and gives the verdicts. Scores are rounded to the scale, and
a true difference is one between the rounded scores. Exits 1 if a target is missed by over 2.5 standard
errors of the simulation.
"""

import argparse
import json
import math
import sys
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np
from scipy import optimize, special

from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.pairing import planned_pairs
from annotation.listening.planning.plans import Playable, Pool, plan_trials
from annotation.listening.planning.question import PlanRequest, answer, typical_load
from annotation.stats.analysis import Verdict
from annotation.stats.looks import ERROR_RATE, Decision, Look, StoppingPlan
from annotation.stats.planner import TYPICAL
from annotation.stats.table import RatingTable

_CLIP_SECONDS = 5
_MIDDLE = 3.0
_DEALS = 4
_AT_WORK_TOGETHER = 5
_MOST_OF_FULL = {0: 0.5, 1: 0.4, 2: 0.25}
_POWER = 0.8
_TOLERANCE = 2.5


@dataclass(frozen=True)
class Case:
    systems: int = 2
    items: int = 1000
    kind: str = "cmos"
    difference: float = 0.25
    lost: float = 0
    """The share of raters who leave or are excluded. Each is charged a whole sitting."""
    variances: float = 1
    """As a multiple of the typical ones, which the plan assumes all the same."""
    truths: tuple[int, ...] = (0, 1)
    """The first system's lead over the others, in margins."""


CASES = {
    "two_systems": Case(truths=(0, 1, 2)),
    "four_against_a_baseline": Case(systems=4),
    "pool_of_100": Case(items=100),
    "preference": Case(kind="preference", difference=0.1),
    "a_fifth_lost": Case(lost=0.2),
    "twice_the_variances": Case(variances=2),
}


def _deal(case: Case, question: PlanRequest, plan: StoppingPlan, seed: int) -> tuple[RatingTable, list[int]]:
    """Who hears what, with no scores yet; and for each rater who counts, how many had joined by then."""
    rng, names, compares = Random(seed), tuple(map(str, range(case.systems))), KINDS[case.kind].compares
    clips = (
        Playable(item * case.systems + system, item, system, _CLIP_SECONDS)
        for item in range(case.items)
        for system in range(case.systems)
    )
    pool = Pool.of(clips, target=1, pace=question.load.pace)
    pool.fresh_items = plan.items_per_rater
    pool.baseline = case.systems - 1 if question.against_baseline else None
    rows: list[tuple[int, int, int, int]] = []
    joined: list[int] = []
    held = []
    arrivals = 0
    while len(joined) < plan.raters:
        arrivals += 1
        trials = plan_trials(pool, rated=set(), rng=rng)
        for trial in trials:
            pool.record(trial)
        if rng.random() < case.lost:
            held += trials
        else:
            for trial in trials:
                heard = [clip for clip, counts in zip(trial.clips, trial.counted, strict=True) if counts]
                rated = trial.clips[1:] if compares else heard
                rows += [(len(joined), clip.system, clip.item, trial.clips[0].system) for clip in rated]
            joined.append(arrivals)
        # A lost rater's items return to the pool only after others have been dealt theirs.
        while held and arrivals % _AT_WORK_TOGETHER == 0:
            pool.record(held.pop(), -1)
    rater, system, item, versus = np.array(rows).T
    table = RatingTable(rater, system, item, np.zeros(len(rows)), names, tuple(map(str, range(len(joined)))))
    return replace(table, versus=versus if compares else None), joined


def _lead(case: Case, wanted: float) -> float:
    """The lead before rounding that gives this one after it."""
    own = case.variances * (TYPICAL.rater_system + TYPICAL.item_system + TYPICAL.noise)

    def rounded(lead: float) -> float:
        if KINDS[case.kind].compares:
            wins, losses = special.ndtr(np.array([lead - 0.5, -lead - 0.5]) / math.sqrt(2 * own))
            return float(wins - losses) / 2
        spread = math.sqrt(own + case.variances * (TYPICAL.rater + TYPICAL.item))
        return float(1 + special.ndtr((_MIDDLE + lead - np.arange(1.5, 5)) / spread).sum() - _MIDDLE)

    return float(optimize.brentq(lambda lead: rounded(lead) - wanted, -1, 4))


def _rate(case: Case, table: RatingTable, lead: float, rng: np.random.Generator) -> RatingTable:
    def effects(variance: float, *shape: int) -> Any:
        return rng.normal(0, math.sqrt(case.variances * variance), shape)

    raters = int(table.rater.max()) + 1
    by_rater = effects(TYPICAL.rater, raters, 1) + effects(TYPICAL.rater_system, raters, case.systems)
    by_item = effects(TYPICAL.item, case.items, 1) + effects(TYPICAL.item_system, case.items, case.systems)

    def felt(system: Any) -> Any:
        noise = effects(TYPICAL.noise, len(table))
        return lead * (system == 0) + by_rater[table.rater, system] + by_item[table.item, system] + noise

    if table.versus is not None:
        return replace(table, score=np.rint(felt(table.system) - felt(table.versus)).clip(-1, 1))
    return replace(table, score=np.rint(_MIDDLE + felt(table.system)).clip(1, 5))


def _simulate(
    case: Case, deals: list[tuple[RatingTable, list[int]]], rule: Decision, truth: int, runs: int
) -> dict[str, float]:
    rng, lead = np.random.default_rng(truth), _lead(case, truth * case.difference)
    outcomes = []
    for run in range(runs):
        table, joined = deals[run % len(deals)]
        decision = rule.after(_rate(case, table, lead, rng), table.rater_names)
        first, *rest = (ruling.verdict for ruling in decision.rulings)
        among_equals = rest if truth else [first, *rest]
        is_false = first == Verdict.WORSE or any(v in (Verdict.BETTER, Verdict.WORSE) for v in among_equals)
        raters = joined[rule.plan.looks[decision.look - 1].raters - 1]
        outcomes.append((raters, is_false, first == Verdict.BETTER, first == Verdict.EQUIVALENT))
    means = np.mean(outcomes, axis=0).round(4).tolist()
    return dict(zip(("raters", "false_verdicts", "better", "equivalent"), means, strict=True))


def _run(name: str, runs: int) -> dict[str, Any]:
    case = CASES[name]
    kind, has_baseline = KINDS[case.kind], case.systems > 2
    load = typical_load(kind, case.systems, _CLIP_SECONDS, against_baseline=has_baseline)
    question = PlanRequest(case.systems, case.difference, case.items, load, has_baseline)
    plan = answer(question)
    deals = [_deal(case, question, plan, seed) for seed in range(_DEALS)]
    names = deals[0][0].system_names
    rules = {"with_looks": Decision(plan, planned_pairs(names, names[-1]), kind.is_share)}
    if name == "two_systems":
        each, reach = plan.items_per_rater, question.planner.reach
        enough = (n for n in range(2, plan.raters) if reach(question.variance(n, each), n) <= 0.25)
        once = plan.model_copy(update={"looks": [Look(raters=next(enough), level=ERROR_RATE)]})
        rules["one_look"] = replace(rules["with_looks"], plan=once)
    full = plan.minutes["full_design"]
    figures: dict[str, Any] = {"looks": [look.raters for look in plan.looks], "full_minutes": full}
    for design, rule in rules.items():
        figures[design] = {}
        for truth in case.truths:
            found = _simulate(case, deals, rule, truth, runs)
            minutes = found["raters"] * question.sitting_minutes[plan.items_per_rater]
            figures[design][f"{truth}D"] = found | {
                "minutes": round(minutes),
                "of_full": round(minutes / full, 3),
            }
    return figures | {"passed": _passed(name, figures["with_looks"], runs)}


def _passed(name: str, found: dict[str, dict[str, float]], runs: int) -> dict[str, bool]:
    def error(rate: float) -> float:
        return _TOLERANCE * math.sqrt(rate * (1 - rate) / runs)

    # Calling systems equivalent is false too where they differ by the margin.
    wrong = [*(each["false_verdicts"] for each in found.values()), found["1D"]["equivalent"]]
    passed = {"error_rate": max(wrong) <= ERROR_RATE + error(ERROR_RATE)}
    if name == "two_systems":
        passed["power"] = found["1D"]["better"] >= _POWER - error(_POWER)
        passed["minutes"] = all(
            found[f"{times}D"]["of_full"] <= most for times, most in _MOST_OF_FULL.items()
        )
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--case", choices=CASES, action="append", help="By default, all of them.")
    arguments = parser.parse_args()
    results = {name: _run(name, arguments.runs) for name in arguments.case or CASES}
    print(json.dumps({"simulated": True, "runs": arguments.runs, **results}, indent=2))
    sys.exit(not all(passed for each in results.values() for passed in each["passed"].values()))


if __name__ == "__main__":
    main()
