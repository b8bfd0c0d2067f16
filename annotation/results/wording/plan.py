"""A plan for a test that stops early, as sentences and tables."""

from annotation.listening.planning.history import StoppingPlan
from annotation.results.result import counted
from autometrics.scoring.tables import Cell, Table, number_cell


def plan_text(plan: StoppingPlan) -> list[str | Table]:
    return [
        *plan.notes,
        plan_sentence(plan),
        minutes_table(plan),
        planned_looks_table(plan),
        plan.basis,
    ]


def plan_sentence(plan: StoppingPlan) -> str:
    comparisons = plan.comparisons or 1
    return (
        f"To find a difference of {plan.difference:g} four times in five, in "
        f"{'each of ' * (comparisons > 1)}{counted(comparisons, 'comparison')}, take at most "
        f"{plan.raters} raters. Each hears {counted(plan.items_per_rater, 'item')}, in about "
        f"{plan.minutes['each_rater']:.0f} minutes."
    )


def minutes_table(plan: StoppingPlan) -> Table:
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
    return Table("What it takes", "All raters together, without those who will not count.", columns, rows)


def planned_looks_table(plan: StoppingPlan) -> Table:
    rows = [
        [Cell(str(number)), Cell(str(look.raters)), Cell(f"{look.level:.3g}")]
        for number, look in enumerate(plan.looks, 1)
    ]
    caption = "Each level is two-sided, for each comparison. Together they keep false verdicts under 5%."
    return Table("Looks", caption, ["Look", "Raters", "Level"], rows)
