"""The tables of a set of findings. Needs no database."""

from annotation.reports.figures.findings import Findings, Measure
from annotation.reports.wording.cells import ABSENT, Cell, Table, caveats, estimate_cell, reliability_cells
from annotation.reports.wording.sentences import ceiling_note, how_to_read, role_notes, side_bias_note
from annotation.stats.analysis import Analysis, Difference, SystemMean
from annotation.stats.baseline import baseline_second
from annotation.stats.pairs import PairAnalysis

_MOST_CHANGES_NAMED = 4


def scores_table(findings: Findings) -> Table:
    """A row for each system, or for each pair when the answers compare two."""
    if findings.scale.compares:
        return differences_table(findings, findings.headline)
    rows = []
    for name in findings.systems:
        scores = [_mean_cell(findings, measure.kept.systems.get(name)) for measure in findings.measures]
        system = findings.headline.kept.systems.get(name)
        counts = (system.raters, system.items, system.n) if system else (0, 0, 0)
        rows.append([_name_cell(findings, name), *scores, *(Cell(f"{count:,}") for count in counts)])
    estimates = (system.estimate for measure in findings.measures for system in measure.kept.systems.values())
    return Table(
        title="Listening scores",
        caption=f"Ratings are on a {how_to_read(findings.scale)}. Means with unadjusted 95% intervals.",
        columns=["System", *(measure.name for measure in findings.measures), "Raters", "Items", "Ratings"],
        rows=rows,
        notes=[*role_notes(findings), *caveats(estimates), *filter(None, [ceiling_note(findings)])],
        hints={measure.name: "↑ higher is better" for measure in findings.measures},
    )


def differences_table(findings: Findings, measure: Measure) -> Table:
    if isinstance(measure.kept, PairAnalysis):
        return _pairs_table(findings, measure.name, measure.kept)
    pairs = baseline_second(findings.about.baseline, measure.kept.differences)
    notes = caveats(pair.estimate for pair in pairs)
    if any(not pair.shared_items for pair in pairs):
        notes.append("Systems with no item in common are compared on all their ratings.")
    span = findings.scale.high - findings.scale.low
    basis = "on the items that both have" if findings.on_shared_items else "on all of both systems' ratings"
    return Table(
        title=f"Differences in {measure.name}",
        caption=(
            f"Points on the {findings.scale.phrase}, {basis}, "
            "with unadjusted 95% intervals. Reliable means a Holm-adjusted p under 0.05."
        ),
        columns=["Systems", "Difference", "Reliable", "Adjusted p", "Items"],
        rows=[_difference_row(pair, span) for pair in pairs],
        notes=notes,
    )


def exclusions_table(findings: Findings) -> Table:
    measure = findings.headline
    analyses = (measure.kept, measure.everyone)
    kept, everyone = ({(p.a, p.b) for p in analysis.differences if p.reliable} for analysis in analyses)
    notes = [
        *(
            f"{a} is reliably better than {b} only with the kept raters alone."
            for a, b in sorted(kept - everyone)
        ),
        *(f"{a} is reliably better than {b} only with all raters." for a, b in sorted(everyone - kept)),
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
        caption=f"{measure.name}, {how_to_read(findings.scale)}. "
        "All raters adds those who are excluded or pending. "
        "A conclusion that holds in both columns does not depend on the screening.",
        columns=[
            "Systems" if findings.scale.compares else "System",
            f"Kept raters ({measure.kept.raters})",
            f"All raters ({measure.everyone.raters})",
        ],
        rows=_side_by_side(findings, *analyses),
        notes=[*notes, *caveats(s.estimate for analysis in analyses for s in analysis.systems.values())],
    )


def _pairs_table(findings: Findings, name: str, analysis: PairAnalysis) -> Table:
    baseline, scale = findings.about.baseline, findings.scale
    pairs = baseline_second(baseline, analysis.differences)
    rows = [
        [
            Cell(pair.a, f"over {pair.b}"),
            estimate_cell(pair.estimate, *scale.ends),
            *reliability_cells(pair),
            *(Cell(f"{share:.0%}") for share in pair.shares),
            *(Cell(f"{count:,}") for count in (pair.raters, pair.shared_items, pair.n)),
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
            *("Systems", name, "Reliable", "Adjusted p", "For the first", "For neither", "For the second"),
            *("Raters", "Items", "Ratings"),
        ],
        rows=rows,
        notes=[*caveats(pair.estimate for pair in pairs), *filter(None, [side_bias_note(analysis, scale)])],
    )


def _side_by_side(findings: Findings, kept: Analysis, everyone: Analysis) -> list[list[Cell]]:
    if not (isinstance(kept, PairAnalysis) and isinstance(everyone, PairAnalysis)):
        return [
            [
                _name_cell(findings, name),
                *(_mean_cell(findings, each.systems.get(name)) for each in (kept, everyone)),
            ]
            for name in findings.systems
        ]
    unkept = [pair for pair in everyone.differences if not kept.between(pair.a, pair.b)]
    return [
        [
            Cell(pair.a, f"over {pair.b}"),
            *(estimate_cell(each.between(pair.a, pair.b), *findings.scale.ends) for each in (kept, everyone)),
        ]
        for pair in baseline_second(findings.about.baseline, [*kept.differences, *unkept])
    ]


def _name_cell(findings: Findings, system: str) -> Cell:
    return Cell(system, findings.about.roles.get(system, "baseline" * (system == findings.about.baseline)))


def _mean_cell(findings: Findings, system: SystemMean | None) -> Cell:
    return estimate_cell(system.estimate, *findings.scale.ends) if system else ABSENT


def _difference_row(pair: Difference, span: float) -> list[Cell]:
    return [
        Cell(pair.a, f"minus {pair.b}"),
        estimate_cell(pair.estimate, -span, span),
        *reliability_cells(pair),
        Cell(f"{pair.shared_items:,}"),
    ]
