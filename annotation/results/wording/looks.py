"""What a report says of a test with planned looks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from annotation.results.findings import Findings
from annotation.results.observations import Scale
from annotation.results.rated import NO_VERDICT_YET
from annotation.results.result import counted, listed
from annotation.results.wording.rating_tables import answer_columns
from annotation.stats.looks import Ruling, Verdict
from annotation.stats.pairs import PairMean, pairs_as_systems
from annotation.stats.table import joint_codes
from autometrics.scoring.tables import ABSENT, Cell, Table, figure_cell, number_cell

if TYPE_CHECKING:
    from annotation.listening.planning.history import PlannedDecision

_OPEN = (None, Verdict.UNDECIDED)
_MOST_SPELLED_OUT = 6
_TOLD_APART: dict[Verdict | None, str] = {
    Verdict.BETTER: "raters told them apart",
    Verdict.WORSE: "raters did worse than guessing",
}
_FEWEST_SHARED_CLIPS = 30


def basis(findings: Findings, decision: "PlannedDecision") -> str:
    on = f"On {findings.headline.measure.label} ({findings.scale.phrase})"
    if not decision.look:
        return f"{on}:"
    raters = decision.rule.looks[decision.look - 1].raters
    return f"{on}, after look {decision.look} of {len(decision.rule.looks)}, which took {raters} raters:"


def verdict_sentences(decision: "PlannedDecision", scale: Scale) -> list[str]:
    if not decision.look:
        return [f"There is no verdict before the first look, at {decision.rule.looks[0].raters} raters."]
    if len(decision.rulings) <= _MOST_SPELLED_OUT:
        return [_sentence(ruling, decision.rule.margin, scale) for ruling in decision.rulings]
    words = {Verdict.BETTER: "a winner", Verdict.WORSE: "a winner", None: NO_VERDICT_YET}
    words |= (
        {Verdict.BETTER: "an audible difference", Verdict.WORSE: "a share below guessing"}
        if scale.tells_apart
        else {}
    )
    tally = Counter(words.get(each.verdict, f"the verdict {each.verdict}") for each in decision.rulings)
    parts = [f"{count:,} {'has' if count == 1 else 'have'} {what}" for what, count in tally.items()]
    return [f"Of the {len(decision.rulings):,} comparisons, {listed(parts)}."]


def verdict_notes(findings: Findings, decision: "PlannedDecision") -> Iterator[str]:
    if minutes := minutes_of(decision, findings.about.raters.everyone):
        saved = minutes["saved"]
        yield (
            f"At the planned pace, raters spent {minutes['used']:,} minutes. The full design would take "
            f"{minutes['full_design']:,}, so {f'{saved:,}' if saved > 0 else 'none'} were saved."
        )
    if decision.recomputed:
        yield "The looks were recomputed after a rater who was in them was excluded, restored or erased."


def verdicts_table(findings: Findings, decision: "PlannedDecision") -> Table | None:
    if not decision.look:
        return None
    rule, joiner = decision.rule, "over" if findings.scale.compares else "minus"
    words = _TOLD_APART if findings.scale.tells_apart else {}
    rows = [
        [
            Cell(ruling.a, f"{joiner} {ruling.b}"),
            Cell(
                words.get(ruling.verdict, ruling.verdict or NO_VERDICT_YET).capitalize(),
                strong=ruling.verdict not in _OPEN,
            ),
            _estimate_cell(ruling, "†" * decision.is_early(ruling)),
            Cell(value=ruling.look, places=0, note=f"{rule.looks[ruling.look - 1].raters} raters"),
            number_cell(100 * (1 - rule.looks[ruling.look - 1].level), 2, percent=True),
        ]
        for ruling in decision.rulings
    ]
    early = "† It was decided before the last look, so the estimate tends to be slightly too large."
    return Table(
        title="Verdicts",
        caption=(
            f"{findings.headline.measure.label}, on the {findings.scale.phrase}. Each interval is that "
            "of its look, "
            "and allows for all the looks and comparisons. "
            f"Equivalent means within ±{rule.margin:g} of {rule.even:g}."
        ),
        columns=["Systems", "Verdict", "Estimate", "Look", "Interval's level"],
        rows=rows,
        notes=[early] if any(map(decision.is_early, decision.rulings)) else [],
    )


def answers_table(findings: Findings) -> Table:
    """Where answers compare two systems."""
    rows = [
        [
            Cell(pair.a, f"over {pair.b}"),
            *(number_cell(100 * share, percent=True) for share in pair.shares),
            *(number_cell(count) for count in (pair.raters, pair.n)),
        ]
        for pair in findings.headline.analysis.differences
        if isinstance(pair, PairMean)
    ]
    return Table(
        title=f"{findings.headline.measure.label} by pair",
        caption="All the answers that count, whether or not they were in a look. Corrected for side.",
        columns=["Systems", *answer_columns(findings.scale), "Raters", "Ratings"],
        rows=rows,
    )


def few_shared_clips(findings: Findings) -> str:
    table = findings.headline.ratings
    table = pairs_as_systems(table) if findings.scale.compares else table
    clip = joint_codes(table.system, table.item)
    shared = int(np.count_nonzero(np.bincount(clip) > 1))
    if shared >= _FEWEST_SHARED_CLIPS:
        return ""
    return (
        f"Raters hear mostly fresh items, and share {counted(shared, 'clip')} so far: too few for these "
        "figures to be trusted. The verdicts do not rest on them."
    )


def method_sentences(findings: Findings, decision: "PlannedDecision") -> Iterator[str]:
    rule = decision.rule
    sizes, levels = [str(each.raters) for each in rule.looks], [f"{each.level:.3g}" for each in rule.looks]
    yield (
        f"The design was group sequential, with {counted(len(sizes), 'look')} fixed in advance, after "
        f"{listed(sizes, most=len(sizes))} raters who counted had finished. A two-sided error rate of 0.05, "
        f"divided among {counted(len(rule.pairs), 'planned comparison')}, was spent in proportion to the "
        "square of the share of raters (Kim and DeMets, 1987), which gave levels of "
        f"{listed(levels, most=len(levels))}."
    )
    yield (
        "At each look we formed a repeated confidence interval (Jennison and Turnbull, 1989) for each "
        f"comparison of {findings.headline.measure.label}, clustered alike. It was better or worse if "
        "that excluded "
        f"{rule.even:g}, equivalent if it lay within ±{rule.margin:g} of that, and undecided if neither held "
        "at the last look. A comparison's first verdict and interval stood."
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


def _sentence(ruling: Ruling, margin: float, scale: Scale) -> str:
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


def _estimate_cell(ruling: Ruling, mark: str) -> Cell:
    if ruling.estimate is None:
        return ABSENT
    ends = (ruling.interval.low, ruling.interval.high) if ruling.interval else (None, None)
    return replace(figure_cell(ruling.estimate, *ends), words=mark)


def decision_as_dict(decision: "PlannedDecision", raters: int) -> dict[str, Any]:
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
        "plan": decision.plan.as_json(),
    }


def minutes_of(decision: "PlannedDecision", raters: int) -> dict[str, float] | None:
    """At the plan's pace, so that the two designs are measured alike. None until the test has stopped."""
    planned = decision.plan.minutes
    if not (decision.stop and {"each_rater", "full_design"} <= planned.keys()):
        return None
    used, full = round(raters * planned["each_rater"]), round(planned["full_design"])
    return {"used": used, "full_design": full, "saved": full - used}


def _ruling_as_dict(decision: "PlannedDecision", ruling: Ruling) -> dict[str, Any]:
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
