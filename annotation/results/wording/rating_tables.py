"""The tables of what listeners found."""

from collections.abc import Iterable
from dataclasses import replace

from annotation.results.findings import ANCHOR, HIDDEN_REFERENCE, Findings
from annotation.results.observations import Measure, Scale
from annotation.results.rated import RatedResult
from annotation.results.result import counted, listed
from annotation.stats.analysis import Difference, SystemMean, baseline_second
from annotation.stats.intervals import Estimate
from annotation.stats.pairs import PairAnalysis, PairMean, Ranking
from autometrics.scoring.tables import ABSENT, NO_LIMITS, Cell, Table, decimal, figure_cell, number_cell

DIFFERENCE_COLUMNS = ("Systems", "Difference", "Reliable", "Adjusted p", "Items")
WITH_INTERVALS = "with unadjusted 95% intervals. Reliable means a Holm-adjusted p under 0.05."
_ROLE_NOTES = {
    HIDDEN_REFERENCE: "The hidden reference, {}, is the reference itself, so it should score near the top.",
    ANCHOR: "The anchor, {}, is a degraded copy of the reference, so it should score low.",
}


def scores_table(findings: Findings) -> Table | None:
    """A row for each system, or for each pair when the answers compare two."""
    if not findings.is_rated:
        return None
    if findings.scale.compares:
        return _pairs_table(findings, findings.headline)
    results, roles, rows = findings.results, findings.roles, []
    for name in findings.systems:
        scores = [
            replace(mean_cell(each, name), clips=None if name in roles else each.clips(name))
            for each in results
        ]
        system = findings.headline.analysis.systems.get(name)
        counts = (system.raters, system.items, system.n) if system else (0, 0, 0)
        rows.append([name_cell(findings, name), *scores, *map(number_cell, counts)])
    labels = [each.measure.label for each in results]
    return Table(
        title="Listening scores",
        caption=f"Ratings are on a {how_to_read(findings.scale)}. Means with unadjusted 95% intervals.",
        columns=["System", *labels, "Raters", "Items", "Ratings"],
        rows=rows,
        notes=[
            *(_ROLE_NOTES[role].format(name) for name, role in roles.items()),
            *limit_notes(mean for each in results for mean in each.analysis.systems.values()),
        ],
        hints=dict.fromkeys(labels, "↑ higher is better"),
    )


def differences_tables(findings: Findings) -> list[Table]:
    """A test with planned looks has its table of verdicts instead."""
    if findings.decision or not findings.headline.differences:
        return []
    if findings.scale.compares:
        # The headline's pairs are already the table of scores.
        return [_pairs_table(findings, each) for each in findings.results[1:]]
    basis = "the items that both have" if findings.on_shared_items else "all of both systems' ratings"
    how = f"Points on the {findings.scale.phrase}, on {basis}"
    pairs = [(each.measure, baseline_second(each.baseline, each.differences)) for each in findings.results]
    return [differences_table(measure.label, measure, own, how) for measure, own in pairs]


def differences_table(name: str, measure: Measure, pairs: Iterable[Difference], how: str) -> Table:
    rows = [difference_row(pair, gap_cell(measure, pair)) for pair in pairs]
    return Table(f"Differences in {name}", f"{how}, {WITH_INTERVALS}", list(DIFFERENCE_COLUMNS), rows)


def _pairs_table(findings: Findings, result: RatedResult) -> Table:
    analysis, name, scale, baseline = result.analysis, result.measure.label, result.scale, result.baseline
    assert isinstance(analysis, PairAnalysis)
    # By their place in a pair's `shares`. An answer that is right or wrong is never a tie.
    preferences = {0: "For the first", 1: "For neither", 2: "For the second"}
    answers = {0: "Right", 2: "Wrong"} if scale.tells_apart else preferences

    def shares(pair: PairMean) -> list[Cell]:
        return [number_cell(100 * pair.shares[place], percent=True) for place in answers]

    if findings.decision:
        # Only a look may estimate or test a pair.
        rows = [
            [pair_cell(pair), *shares(pair), number_cell(pair.raters), number_cell(pair.n)]
            for pair in analysis.differences
        ]
        caption = "All the answers that count, whether or not they were in a look. Corrected for side."
        return Table(f"{name} by pair", caption, ["Systems", *answers.values(), "Raters", "Ratings"], rows)
    rows = []
    for pair in baseline_second(baseline, analysis.differences):
        tested = [gap_cell(result.measure, pair), *_reliability_cells(pair)]
        counts = map(number_cell, (pair.raters, pair.shared_items, pair.n))
        rows.append([pair_cell(pair), *tested, *shares(pair), *counts])
    return Table(
        title=f"{name} against {baseline}" if baseline else f"{name} by pair",
        caption=f"Means on the {how_to_read(scale)}. Corrected for side, {WITH_INTERVALS}",
        columns=["Systems", name, "Reliable", "Adjusted p", *answers.values(), "Raters", "Items", "Ratings"],
        rows=rows,
        notes=[*filter(None, [_side_bias_note(analysis, scale)])],
    )


def pair_cell(pair: Difference) -> Cell:
    return Cell(pair.a, f"over {pair.b}")


def name_cell(findings: Findings, system: str) -> Cell:
    return Cell(system, findings.roles.get(system, "baseline" * (system == findings.baseline)))


def mean_cell(result: RatedResult, system: str) -> Cell:
    mean = result.analysis.systems.get(system)
    return estimate_cell(mean.estimate, result.scale.ends) if mean else ABSENT


def ranking_tables(findings: Findings) -> list[Table]:
    return [_ranking_table(each, each.joint) for each in findings.results if each.joint]


def _ranking_table(result: RatedResult, ranking: Ranking) -> Table:
    def unranked(names: list[str], detail: str) -> list[list[Cell]]:
        return [[Cell(name), Cell(ABSENT.text, detail), ABSENT, ABSENT, ABSENT] for name in names]

    rows = [
        [Cell(name), estimate_cell(each.estimate), *map(number_cell, (each.raters, each.items, each.n))]
        for name, each in ranking.systems.items()
    ]
    rows += [*unranked(ranking.below, "below the rest"), *unranked(ranking.unlinked, "")]
    reasons = [
        (ranking.above, "No finite figure for {}, which never lost to a ranked system or tied with one."),
        (ranking.below, "No finite figure for {}, which never beat a ranked system or tied with one."),
        (ranking.unlinked, "No figure for {}, which the answers do not link to the ranked systems."),
    ]
    notes = [reason.format(listed(names)) for names, reason in reasons if names]
    if not ranking.systems:
        notes = ["The answers so far are too few or too one-sided to place any two systems on one scale."]
    figure, unit = "Score", f"Least-squares scores in points of the {result.scale.phrase}"
    if ranking.is_bradley_terry:
        figure, unit = "Strength", "Bradley–Terry strengths in log odds, with no preference as half a win"
    return Table(
        title=f"Joint ranking on {result.measure.label}",
        caption=f"{unit}, from all pairs at once. The average system is at 0, and higher "
        "is better. The 95% intervals are unadjusted; whether two systems differ is told by their pair.",
        columns=["System", figure, "Raters", "Items", "Ratings"],
        rows=[*unranked(ranking.above, "above the rest"), *rows],
        notes=[*notes, *limit_notes(ranking.systems.values())],
        hints={figure: "↑ higher is better"},
    )


def causes_table(findings: Findings) -> Table | None:
    causes = findings.causes
    if not causes or not causes.systems:
        return None
    systems = {name: causes.systems[name] for name in findings.systems if name in causes.systems}
    marked = (share for shares in systems.values() for share in shares.values() if share.estimate.value)
    note = (
        f"{causes.marking_raters:,} of {counted(causes.raters, 'rater')} marked something. Marking was "
        "optional, so compare the systems with each other: faults are commoner than these figures say."
    )
    return Table(
        title="What sounded wrong",
        caption="The percentage of hearings in which the rater marked the clip, with unadjusted 95% "
        "intervals that allow for raters and items. A clip can have several causes. Lower is better.",
        columns=["System", "Any mark (%)", *(f"{name} (%)" for name in causes.names), "Hearings"],
        rows=[
            [Cell(name), *(_share_cell(each.estimate) for each in shares.values()), number_cell(shares[""].n)]
            for name, shares in systems.items()
        ],
        notes=[note, *limit_notes(marked)],
    )


def _share_cell(share: Estimate) -> Cell:
    if not share.value:
        return number_cell(0)
    return figure_cell(share.value, *share.ends, places=1, within=(0, 1), times=100)


def picks_table(findings: Findings) -> Table | None:
    picks = findings.picks or {}
    found = [(name, right, row) for name in findings.systems for right, row in picks.get(name, {}).items()]
    if not found:
        return None
    has_key, options = any("" not in rows for rows in picks.values()), found[0][2]
    rows = []
    for system, right, row in found:
        total = sum(row.values())
        shares = (
            Cell(value=100 * row[o] / total, places=0, percent=True, strong=o == right) for o in options
        )
        rows.append([Cell(system), *[Cell(right)] * has_key, *shares, number_cell(total)])
    return Table(
        title="Confusion matrix" if has_key else "Options picked",
        caption="The share of answers that picked each option." + " The right ones are bold." * has_key,
        columns=["System", *["Right answer"] * has_key, *(f"“{each}”" for each in options), "Answers"],
        rows=rows,
    )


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


def limit_notes(means: Iterable[SystemMean]) -> list[str]:
    """Why some of these have no interval, or a limited one."""
    return list(dict.fromkeys(mean.estimate.caveat.value for mean in means if mean.estimate.caveat))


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


def gap_cell(measure: Measure, pair: Difference | None) -> Cell:
    if not pair:
        return ABSENT
    limits = (pair.even - measure.widest_gap, pair.even + measure.widest_gap)
    return figure_cell(pair.estimate.value, *pair.estimate.ends, measure.places, within=limits)


def estimate_cell(estimate: Estimate, limits: tuple[float, float] = NO_LIMITS) -> Cell:
    return figure_cell(estimate.value, *estimate.ends, within=limits)
