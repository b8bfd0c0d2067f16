"""The tables of what listeners found."""

import math
from collections.abc import Mapping
from dataclasses import replace

from annotation.results.findings import ANCHOR, HIDDEN_REFERENCE, Findings, Share
from annotation.results.observations import Scale
from annotation.results.rated import RatedResult
from annotation.results.result import counted, limitations, listed
from annotation.stats.analysis import Difference, SystemMean, baseline_second
from annotation.stats.intervals import Estimate
from annotation.stats.pairs import PairAnalysis
from annotation.stats.ranking import Ranking
from autometrics.scoring.tables import ABSENT, Cell, Table, decimal, figure_cell, number_cell

DIFFERENCE_COLUMNS = ("Systems", "Difference", "Reliable", "Adjusted p", "Items")
_ROLE_NOTES = {
    HIDDEN_REFERENCE: "The hidden reference, {}, is the reference itself, so it should score near the top.",
    ANCHOR: "The anchor, {}, is a degraded copy of the reference, so it should score low.",
}
_MOST_CHANGES_NAMED = 4


def scores_table(findings: Findings) -> Table:
    """A row for each system, or for each pair when the answers compare two."""
    if findings.scale.compares:
        return differences_table(findings, findings.headline)
    rows = []
    for name in findings.systems:
        scores = [_mean_cell(findings, result.analysis.systems.get(name)) for result in findings.results]
        if name not in findings.about.roles:
            scores = [
                replace(cell, clips=each.clips(name))
                for cell, each in zip(scores, findings.results, strict=True)
            ]
        system = findings.headline.analysis.systems.get(name)
        counts = (system.raters, system.items, system.n) if system else (0, 0, 0)
        rows.append([_name_cell(findings, name), *scores, *(number_cell(count) for count in counts)])
    return Table(
        title="Listening scores",
        caption=f"Ratings are on a {how_to_read(findings.scale)}. Means with unadjusted 95% intervals.",
        columns=[
            "System",
            *(result.measure.label for result in findings.results),
            "Raters",
            "Items",
            "Ratings",
        ],
        rows=rows,
        notes=[
            *(_ROLE_NOTES[role].format(name) for name, role in findings.about.roles.items()),
            *_limits(*(result.analysis.systems for result in findings.results)),
        ],
        hints={result.measure.label: "↑ higher is better" for result in findings.results},
    )


def differences_table(findings: Findings, result: RatedResult) -> Table:
    if isinstance(result.analysis, PairAnalysis):
        return _pairs_table(findings, result.measure.label, result.analysis)
    pairs = baseline_second(findings.about.baseline, result.analysis.differences)
    span = findings.scale.high - findings.scale.low
    basis = (
        "on the items that both have"
        if result.observed.on_shared_items
        else "on all of both systems' ratings"
    )
    return Table(
        title=f"Differences in {result.measure.label}",
        caption=(
            f"Points on the {findings.scale.phrase}, {basis}, "
            "with unadjusted 95% intervals. Reliable means a Holm-adjusted p under 0.05."
        ),
        columns=list(DIFFERENCE_COLUMNS),
        rows=[difference_row(pair, estimate_cell(pair.estimate, -span, span)) for pair in pairs],
    )


def exclusions_table(findings: Findings) -> Table:
    result = findings.headline
    analyses = (result.analysis, result.everyone.analysis)
    kept, everyone = ({(p.a, p.b) for p in analysis.differences if p.reliable} for analysis in analyses)
    differs = "told from" if findings.scale.tells_apart else "better than"
    notes = [
        *(
            f"{a} is reliably {differs} {b} only with the kept raters alone."
            for a, b in sorted(kept - everyone)
        ),
        *(f"{a} is reliably {differs} {b} only with all raters." for a, b in sorted(everyone - kept)),
    ]
    if len(notes) > _MOST_CHANGES_NAMED:
        notes = [
            f"Pairs that differ reliably: {len(kept & everyone):,} either way, {len(kept - everyone):,} only "
            f"with the kept raters alone, and {len(everyone - kept):,} only with all raters."
        ]
    if kept and not notes:
        notes = ["The same differences are reliable either way."]
    return Table(
        title="With and without excluded raters",
        caption=f"{result.measure.label}, {how_to_read(findings.scale)}. "
        "All raters adds those who are excluded or pending. "
        "A conclusion that holds in both columns does not depend on the screening.",
        columns=[
            "Systems" if findings.scale.compares else "System",
            f"Kept raters ({result.analysis.raters})",
            f"All raters ({result.everyone.analysis.raters})",
        ],
        rows=_side_by_side(findings, result, result.everyone),
        notes=[*notes, *_limits(*(analysis.systems for analysis in analyses))],
    )


def _pairs_table(findings: Findings, name: str, analysis: PairAnalysis) -> Table:
    baseline, scale = findings.about.baseline, findings.scale
    pairs = baseline_second(baseline, analysis.differences)
    rows = [
        [
            Cell(pair.a, f"over {pair.b}"),
            estimate_cell(pair.estimate, *scale.ends),
            *_reliability_cells(pair),
            *(number_cell(100 * share, percent=True) for share in pair.shares),
            *(number_cell(count) for count in (pair.raters, pair.shared_items, pair.n)),
        ]
        for pair in pairs
    ]
    return Table(
        title=f"{name} against {baseline}" if baseline else f"{name} by pair",
        caption=(
            f"Means on the {how_to_read(scale)}. Corrected for side, with unadjusted 95% intervals. "
            "Reliable means a Holm-adjusted p under 0.05."
        ),
        columns=[
            *("Systems", name, "Reliable", "Adjusted p", *answer_columns(scale)),
            *("Raters", "Items", "Ratings"),
        ],
        rows=rows,
        notes=[*filter(None, [_side_bias_note(analysis, scale)])],
    )


def _side_by_side(findings: Findings, kept: RatedResult, everyone: RatedResult) -> list[list[Cell]]:
    if not findings.scale.compares:
        return [
            [
                _name_cell(findings, name),
                *(_mean_cell(findings, each.analysis.systems.get(name)) for each in (kept, everyone)),
            ]
            for name in findings.systems
        ]
    unkept = [pair for pair in everyone.differences if not kept.between(pair.a, pair.b)]
    return [
        [
            Cell(pair.a, f"over {pair.b}"),
            *(
                estimate_cell(found.estimate if found else None, *findings.scale.ends)
                for found in (kept.between(pair.a, pair.b), everyone.between(pair.a, pair.b))
            ),
        ]
        for pair in baseline_second(findings.about.baseline, [*kept.differences, *unkept])
    ]


def _name_cell(findings: Findings, system: str) -> Cell:
    return Cell(system, findings.about.roles.get(system, "baseline" * (system == findings.about.baseline)))


def _mean_cell(findings: Findings, system: SystemMean | None) -> Cell:
    return estimate_cell(system.estimate, *findings.scale.ends) if system else ABSENT


def _ranking_notes(ranking: Ranking) -> list[str]:
    """Why some systems have no figure."""
    if not ranking.systems:
        return ["The answers so far are too few or too one-sided to place any two systems on one scale."]
    reasons = [
        (ranking.above, "No finite figure for {}, which never lost to a ranked system or tied with one."),
        (ranking.below, "No finite figure for {}, which never beat a ranked system or tied with one."),
        (ranking.unlinked, "No figure for {}, which the answers do not link to the ranked systems."),
    ]
    return [reason.format(listed(names)) for names, reason in reasons if names]


def ranking_table(findings: Findings, result: RatedResult, ranking: Ranking) -> Table:
    def unranked(names: list[str], detail: str) -> list[list[Cell]]:
        return [[Cell(name), Cell(ABSENT.text, detail), ABSENT, ABSENT, ABSENT] for name in names]

    rows = [
        [
            Cell(name),
            estimate_cell(system.estimate, -math.inf, math.inf),
            *(number_cell(count) for count in (system.raters, system.items, system.n)),
        ]
        for name, system in ranking.systems.items()
    ]
    figure, unit = "Score", f"Least-squares scores in points of the {findings.scale.phrase}"
    if ranking.is_bradley_terry:
        figure, unit = "Strength", "Bradley–Terry strengths in log odds, with no preference as half a win"
    return Table(
        title=f"Joint ranking on {result.measure.label}",
        caption=f"{unit}, from all pairs at once. The average system is at 0, and higher "
        "is better. The 95% intervals are unadjusted; whether two systems differ is told by their pair.",
        columns=["System", figure, "Raters", "Items", "Ratings"],
        rows=[
            *unranked(ranking.above, "above the rest"),
            *rows,
            *unranked(ranking.below, "below the rest"),
            *unranked(ranking.unlinked, ""),
        ],
        notes=[*_ranking_notes(ranking), *_limits(ranking.systems)],
        hints={figure: "↑ higher is better"},
    )


def causes_table(findings: Findings) -> Table | None:
    causes = findings.about.causes
    if not causes or not causes.systems:
        return None
    systems = {name: causes.systems[name] for name in findings.systems if name in causes.systems}
    shares = [share for system in systems.values() for _, share in system.shares()]
    notes = [
        f"{causes.marking_raters:,} of {counted(causes.raters, 'rater')} marked something. Marking was "
        "optional, so compare the systems with each other: faults are commoner than these figures say."
    ]
    return Table(
        title="What sounded wrong",
        caption="The percentage of hearings in which the rater marked the clip, with unadjusted 95% "
        "intervals that allow for raters and items. A clip can have several causes. Lower is better.",
        columns=["System", "Any mark (%)", *(f"{name} (%)" for name in causes.names), "Hearings"],
        rows=[
            [Cell(name), *(_share_cell(share) for _, share in system.shares()), number_cell(system.n)]
            for name, system in systems.items()
        ],
        notes=[
            *notes,
            *(each.text for each in limitations(((), share.estimate) for share in shares if share.marked)),
        ],
    )


def picks_table(findings: Findings) -> Table | None:
    picks = findings.about.picks
    if not picks or not picks.counts:
        return None
    has_key = any("" not in rows for rows in picks.counts.values())
    rows = [
        [
            Cell(system),
            *[Cell(right)] * has_key,
            *(
                replace(number_cell(100 * count / sum(row.values()), percent=True), strong=option == right)
                for option, count in row.items()
            ),
            number_cell(sum(row.values())),
        ]
        for system in findings.systems
        for right, row in picks.counts.get(system, {}).items()
    ]
    return Table(
        title="Confusion matrix" if has_key else "Options picked",
        caption="The share of answers that picked each option." + " The right ones are bold." * has_key,
        columns=["System", *["Right answer"] * has_key, *(f"“{each}”" for each in picks.options), "Answers"],
        rows=rows,
    )


def answer_columns(scale: Scale) -> tuple[str, str, str]:
    """Of a pair's `shares`."""
    return (
        ("Right", "Neither", "Wrong")
        if scale.tells_apart
        else ("For the first", "For neither", "For the second")
    )


def _share_cell(share: Share) -> Cell:
    if not share.marked:
        return number_cell(0)
    low, high = (end and 100 * end for end in shown_ends(share.estimate.ends, 0, 1))
    return figure_cell(100 * share.estimate.value, low, high, places=1)


def how_to_read(scale: Scale) -> str:
    if scale.tells_apart:
        return f"{scale.phrase}, where guessing gives 0.5"
    if scale.is_share:
        return f"{scale.phrase}, where no preference counts half and over 0.5 favours the first system"
    if scale.compares:
        return f"{scale.phrase}, where over 0 favours the first system"
    return f"{scale.phrase}, higher is better"


def _side_bias_note(analysis: PairAnalysis, scale: Scale) -> str:
    if scale.tells_apart or not analysis.side_bias or not (interval := analysis.side_bias.interval):
        return ""
    lean = f"{decimal(interval.centre)} ({decimal(interval.low)} to {decimal(interval.high)})"
    figure = f"Side bias: the lean towards B on the {scale.phrase} is {lean}"
    if interval.low <= 0 <= interval.high:
        return f"{figure}, so neither side was clearly favoured."
    return (
        f"{figure}, so raters favoured side {'B' if interval.centre > 0 else 'A'}, whatever it held. "
        "This cancels out as far as each system was heard equally often on both sides."
    )


def _limits(*means: Mapping[str, SystemMean]) -> list[str]:
    """Why some of these have no interval, or a limited one."""
    return [
        each.text for each in limitations(((), mean.estimate) for some in means for mean in some.values())
    ]


def difference_row(pair: Difference, figure: Cell, where: str = "") -> list[Cell]:
    return [Cell(pair.a, f"minus {pair.b}{where}"), figure, *_reliability_cells(pair), items_cell(pair)]


def items_cell(pair: Difference) -> Cell:
    of_more = f"of {pair.of_items:,}" if pair.shared_items < pair.of_items else ""
    return replace(number_cell(pair.shared_items), note=of_more)


def _reliability_cells(pair: Difference) -> list[Cell]:
    """Whether the difference is reliable, and its adjusted p."""
    if pair.p_holm is None:
        return [Cell("Cannot say"), ABSENT]
    p = Cell("< 0.001") if pair.p_holm < 0.001 else number_cell(pair.p_holm, 3)
    return [Cell("Yes" if pair.reliable else "No", strong=pair.reliable), p]


def estimate_cell(estimate: Estimate | None, low: float, high: float) -> Cell:
    return figure_cell(estimate.value, *shown_ends(estimate.ends, low, high)) if estimate else ABSENT


def shown_ends(
    ends: tuple[float | None, float | None], low: float, high: float
) -> tuple[float | None, float | None]:
    """Clipped to what the scale allows."""
    return (None, None) if ends[0] is None or ends[1] is None else (max(ends[0], low), min(ends[1], high))
