"""The report's sentences, shared by the page, the command and the exports."""

from collections.abc import Sequence

from annotation.reports.figures.description import ANCHOR, HIDDEN_REFERENCE, Scale
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.cells import decimal
from annotation.stats.pairs import PairAnalysis

SIMULATED = "Simulated ratings: a program gave them, and no person listened."
# 4.5 on a scale of 1 to 5.
_NEAR_THE_TOP = 0.875
_ROLE_NOTES = {
    HIDDEN_REFERENCE: "The hidden reference, {}, is the reference itself, so it should score near the top.",
    ANCHOR: "The anchor, {}, is a degraded copy of the reference, so it should score low.",
}


def how_to_read(scale: Scale) -> str:
    if scale.is_share:
        return f"{scale.phrase}, where no preference counts half and over 0.5 favours the first system"
    if scale.compares:
        return f"{scale.phrase}, where over 0 favours the first system"
    return f"{scale.phrase}, higher is better"


def side_bias_note(analysis: PairAnalysis, scale: Scale) -> str:
    if not analysis.side_bias or not (interval := analysis.side_bias.interval):
        return ""
    lean = f"{decimal(interval.centre)} ({decimal(interval.low)} to {decimal(interval.high)})"
    figure = f"Side bias: the lean towards B on the {scale.phrase} is {lean}"
    if interval.low <= 0 <= interval.high:
        return f"{figure}, so neither side was clearly favoured."
    return (
        f"{figure}, so raters favoured side {'B' if interval.centre > 0 else 'A'}, whatever it held. "
        "This cancels out as far as each system was heard equally often on both sides."
    )


def role_notes(findings: Findings) -> list[str]:
    return [_ROLE_NOTES[role].format(name) for name, role in findings.about.roles.items()]


def why_no_scores(findings: Findings) -> str:
    if findings.headline.kept.ratings:
        return ""
    if findings.headline.everyone.ratings:
        return "No ratings count yet: every rater so far is excluded, or has yet to pass the checks."
    if findings.test and findings.test.opened_at is None:
        return "No ratings yet: this listening test has not opened."
    return "No ratings yet."


def ceiling_note(findings: Findings) -> str:
    low, high = findings.scale.ends
    limit = low + _NEAR_THE_TOP * (high - low)
    estimates = (system.estimate for measure in findings.measures for system in measure.kept.systems.values())
    if not any(estimate.interval and estimate.value > limit for estimate in estimates):
        return ""
    return (
        f"Means above {limit:g} press against the top of the scale, so their intervals are somewhat too "
        "narrow. Differences between systems are not affected."
    )


def listed(names: Sequence[str], conjunction: str = "and", most: int = 5) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def set_note(test_set: str, others: Sequence[str]) -> str:
    if not (test_set or others):
        return ""
    names = [name or "the unnamed set" for name in others]
    rest = f" The ratings of {listed(names)} are reported apart." if others else ""
    return f"Test set: {test_set or 'the unnamed one'}.{rest}"
