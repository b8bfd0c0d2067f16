"""What is said of a test with planned looks: its plan, and its verdicts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from annotation.results.findings import Findings
from annotation.results.observations import Scale
from annotation.results.rated import NO_VERDICT_YET
from annotation.results.result import counted, listed
from annotation.results.wording.rating_tables import gap_cell
from annotation.stats.analysis import Verdict
from autometrics.scoring.tables import ABSENT, Cell, Table, number_cell

if TYPE_CHECKING:
    from annotation.stats.looks import Decision, Ruling, StoppingPlan

_OPEN = (None, Verdict.UNDECIDED)
_MOST_SPELLED_OUT = 6
_TOLD_APART: dict[Verdict | None, str] = {
    Verdict.BETTER: "raters told them apart",
    Verdict.WORSE: "raters did worse than guessing",
}


def plan_text(plan: "StoppingPlan") -> Iterator[str | Table]:
    yield from plan.notes
    comparisons = plan.comparisons or 1
    yield (
        f"To find a difference of {plan.difference:g} four times in five, in "
        f"{'each of ' * (comparisons > 1)}{counted(comparisons, 'comparison')}, take at most "
        f"{plan.raters} raters. Each hears {counted(plan.items_per_rater, 'item')}, in about "
        f"{plan.minutes['each_rater']:.0f} minutes."
    )
    names = {
        "expected": f"Expected, if the true difference is {plan.difference:g}",
        "expected_if_twice": "If it is twice that",
        "expected_if_equal": "If there is none",
        "most": "At most",
        "full_design": "The full design, with the same power",
    }
    cost = plan.cost
    rows = [
        [Cell(name), number_cell(plan.minutes[key]), *([number_cell(cost[key], 2)] if cost else [])]
        for key, name in names.items()
    ]
    columns = ["Case", "Minutes", *(["Cost"] if cost else [])]
    yield Table("What it takes", "All raters together, without those who will not count.", columns, rows)
    rows = [
        [Cell(str(number)), Cell(str(look.raters)), Cell(f"{look.level:.3g}")]
        for number, look in enumerate(plan.looks, 1)
    ]
    caption = "Each level is two-sided, for each comparison. Together they keep false verdicts under 5%."
    yield Table("Looks", caption, ["Look", "Raters", "Level"], rows)
    yield plan.basis


def verdict_sentences(decision: "Decision", scale: Scale) -> list[str]:
    if not decision.look:
        return [f"There is no verdict before the first look, at {decision.plan.looks[0].raters} raters."]
    if len(decision.rulings) <= _MOST_SPELLED_OUT:
        return [_sentence(ruling, decision.plan.difference, scale) for ruling in decision.rulings]
    words = {Verdict.BETTER: "a winner", Verdict.WORSE: "a winner", None: NO_VERDICT_YET}
    if scale.tells_apart:
        words |= {Verdict.BETTER: "an audible difference", Verdict.WORSE: "a share below guessing"}
    tally = Counter(words.get(each.verdict, f"the verdict {each.verdict}") for each in decision.rulings)
    parts = [f"{count:,} {'has' if count == 1 else 'have'} {what}" for what, count in tally.items()]
    return [f"Of the {len(decision.rulings):,} comparisons, {listed(parts)}."]


def verdict_notes(findings: Findings, decision: "Decision") -> Iterator[str]:
    if minutes := minutes_of(decision, findings.raters.everyone):
        saved = minutes["saved"]
        yield (
            f"At the planned pace, raters spent {minutes['used']:,} minutes. The full design would take "
            f"{minutes['full_design']:,}, so {f'{saved:,}' if saved > 0 else 'none'} were saved."
        )
    if decision.recomputed:
        yield "The looks were recomputed after a rater who was in them was excluded, restored or erased."


def verdicts_table(findings: Findings) -> Table | None:
    decision = findings.decision
    if not (decision and decision.look and findings.is_rated):
        return None
    plan, joiner = decision.plan, "over" if findings.scale.compares else "minus"
    words = _TOLD_APART if findings.scale.tells_apart else {}

    def row(ruling: "Ruling") -> list[Cell]:
        look, estimate = plan.looks[ruling.look - 1], ABSENT
        if ruling.estimate is not None:
            gap = gap_cell(findings.headline.measure, findings.headline.between(ruling.a, ruling.b))
            estimate = replace(gap, words="†" * decision.is_early(ruling))
        verdict = words.get(ruling.verdict, ruling.verdict or NO_VERDICT_YET)
        return [
            Cell(ruling.a, f"{joiner} {ruling.b}"),
            Cell(verdict.capitalize(), strong=ruling.verdict not in _OPEN),
            estimate,
            Cell(value=ruling.look, places=0, note=f"{look.raters} raters"),
            number_cell(100 * (1 - look.level), 2, percent=True),
        ]

    early = "† It was decided before the last look, so the estimate tends to be slightly too large."
    return Table(
        title="Verdicts",
        caption=(
            f"{findings.headline.measure.label}, on the {findings.scale.phrase}. "
            "Each interval is that of its look, and allows for all the looks and comparisons. "
            f"Equivalent means within ±{plan.difference:g} of {decision.even:g}."
        ),
        columns=["Systems", "Verdict", "Estimate", "Look", "Interval's level"],
        rows=[row(ruling) for ruling in decision.rulings],
        notes=[early] if any(map(decision.is_early, decision.rulings)) else [],
    )


def method_sentences(findings: Findings, decision: "Decision") -> Iterator[str]:
    plan = decision.plan
    sizes, levels = [str(each.raters) for each in plan.looks], [f"{each.level:.3g}" for each in plan.looks]
    yield (
        f"The design was group sequential, with {counted(len(sizes), 'look')} fixed in advance, after "
        f"{listed(sizes, most=len(sizes))} raters who counted had finished. A two-sided error rate of 0.05, "
        f"divided among {counted(len(decision.pairs), 'planned comparison')}, was spent in proportion to "
        "the square of the share of raters (Kim and DeMets, 1987), which gave levels of "
        f"{listed(levels, most=len(levels))}."
    )
    yield (
        "At each look we formed a repeated confidence interval (Jennison and Turnbull, 1989) for each "
        f"comparison of {findings.headline.measure.label}, clustered alike. It was better or worse if that "
        f"excluded {decision.even:g}, equivalent if it lay within ±{plan.difference:g} of that, and "
        "undecided if neither held at the last look. A comparison's first verdict and interval stood."
    )
    if decision.stop:
        yield f"Every comparison had its verdict by look {max(each.look for each in decision.rulings)}."
    if decision.to_last_look:
        yield "We chose to go on towards the last look."
    if any(map(decision.is_early, decision.rulings)):
        yield "Differences decided before the last look tend to be slightly overestimated."
    if decision.recomputed:
        yield "The looks were recomputed after later changes in which raters counted."
    yield "Descriptive figures also include the raters who finished after the last look taken."


def _sentence(ruling: "Ruling", margin: float, scale: Scale) -> str:
    a, b = ruling.a, ruling.b
    if scale.tells_apart and ruling.verdict in _TOLD_APART:
        return f"{a} against {b}: {_TOLD_APART[ruling.verdict]}."
    return {
        Verdict.BETTER: f"{a} is better than {b}.",
        Verdict.WORSE: f"{a} is worse than {b}.",
        Verdict.EQUIVALENT: f"{a} and {b} are equivalent, within ±{margin:g}.",
        Verdict.UNDECIDED: f"{a} against {b} is undecided after the last look.",
        None: f"{a} against {b} has no verdict yet.",
    }[ruling.verdict]


def minutes_of(decision: "Decision", raters: int) -> dict[str, float] | None:
    """At the plan's pace, so that the two designs are measured alike. None until the test has stopped."""
    planned = decision.plan.minutes
    if not (decision.stop and {"each_rater", "full_design"} <= planned.keys()):
        return None
    used, full = round(raters * planned["each_rater"]), round(planned["full_design"])
    return {"used": used, "full_design": full, "saved": full - used}
