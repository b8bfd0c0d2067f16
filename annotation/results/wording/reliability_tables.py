"""How far raters agree, how repeatable their scores are, and what excluding some of them changed."""

from collections.abc import Callable, Sequence

import numpy as np

from annotation.results.findings import Findings
from annotation.results.observations import Scale
from annotation.results.rated import RatedResult, Reliability
from annotation.results.result import counted
from annotation.results.wording.rating_tables import (
    gap_cell,
    how_to_read,
    limit_notes,
    mean_cell,
    name_cell,
    pair_cell,
)
from annotation.stats.analysis import baseline_second
from annotation.stats.flags import FEWEST_CLIPS
from annotation.stats.table import joint_codes
from autometrics.scoring.tables import ABSENT, Cell, Table, number_cell

_MOST_CHANGES_NAMED = 4
_FEWEST_SHARED_CLIPS = 30


def agreement_table(findings: Findings) -> Table | None:
    if not _has_several_raters(findings.headline.everyone):
        return None
    rows = _rows(findings, lambda own: [own.alpha.ordinal, own.alpha.interval])
    unit = "a pair of systems on one item" if findings.scale.compares else "single clips"
    notes = [
        f"1 is full agreement about {unit}, and 0 is chance. Real listening tests score about "
        "0.3 to 0.6, and less when the systems are alike, so there is no pass mark."
    ]
    if any(ABSENT in row for row in rows):
        notes.append("Alpha needs clips with two or more raters, and scores that are not all equal.")
    if findings.decision and findings.is_rated:
        table = findings.headline.by_clip
        shared = int(np.count_nonzero(np.bincount(joint_codes(table.system, table.item)) > 1))
        if shared < _FEWEST_SHARED_CLIPS:
            notes.append(
                f"Raters hear mostly fresh items, and share {counted(shared, 'clip')} so far: too few for "
                "these figures to be trusted. The verdicts do not rest on them."
            )
    caption = f"Krippendorff's alpha on the {findings.scale.phrase}{_exclusions_phrase(findings)}."
    return Table("Agreement between raters", caption, ["Measure", "Ordinal", "Interval"], rows, notes)


def repeatability_table(findings: Findings) -> Table | None:
    if not _has_several_raters(findings.headline.everyone):
        return None
    ranks = not findings.scale.compares
    rows = _rows(findings, lambda r: [r.icc_2_1, r.icc_2_k, r.raters_per_clip, *[r.split_half] * ranks])
    unit = "clip" if ranks else "pair on an item"
    notes = [
        f"ICC(2,1) is how far one rater's score of a {unit} can be trusted, and ICC(2,k) how far the mean of "
        "its k raters can. If ICC(2,k) is low, do not judge by single clips; "
        "a system's mean may still be sound."
    ]
    if ranks:
        notes.append(
            "Split-half is how well another panel of this size would repeat the ranking of systems on these "
            "items. Near 1, the order would hardly change. It needs 3 systems and 4 raters."
        )
    if any(row[1] == ABSENT for row in rows):
        notes.append("The ICCs need clips with two or more raters, and scores that are not all equal.")
    return Table(
        title="Would other raters say the same?",
        caption=f"From 0, not at all, to 1, exactly{_exclusions_phrase(findings)}.",
        columns=["Measure", "ICC(2,1)", "ICC(2,k)", "k", *["Split-half"] * ranks],
        rows=rows,
        notes=notes,
    )


def flags_table(findings: Findings) -> Table | None:
    rows = [
        [
            Cell(name),
            Cell("Always the same score" if each.all_equal else "Disagrees with the others"),
            number_cell(each.correlation, 2),
            number_cell(each.clips),
        ]
        for name, each in findings.rater_agreement.items()
        if each.flagged
    ]
    if not rows:
        return None
    return Table(
        title="Flagged raters",
        caption=flags_note(findings),
        columns=["Rater", "Why", "Correlation with the others", "Shared clips"],
        rows=rows,
        notes=["A flag is advice: these raters still count. Disagreeing is not proof of carelessness."],
    )


def flags_note(findings: Findings) -> str:
    if not _has_several_raters(findings.headline):
        return ""
    if not (judged := findings.rater_agreement):
        return f"No rater can be checked against the others yet: that takes {FEWEST_CLIPS} shared clips."
    flagged = sum(each.flagged for each in judged.values())
    return (
        f"Of {counted(len(judged), 'kept rater')} with {FEWEST_CLIPS} or more shared clips, "
        f"{flagged or 'none'} gave one score throughout or agreed with the others far less than usual."
    )


def _has_several_raters(result: RatedResult) -> bool:
    return len(np.unique(result.ratings.rater)) > 1


def _exclusions_phrase(findings: Findings) -> str:
    return ", after and before exclusions" if findings.has_exclusions else ""


def _rows(findings: Findings, figures: Callable[[Reliability], list[float | None]]) -> list[list[Cell]]:
    rows = []
    for result in findings.results:
        panels = {"kept raters": result, "all raters": result.everyone}
        for panel, own in (panels if findings.has_exclusions else {"": result}).items():
            cells = (number_cell(each, 2) for each in figures(own.reliability))
            rows.append([Cell(result.measure.label, panel), *cells])
    return rows


def exclusions_table(findings: Findings) -> Table | None:
    # Only the raters who count are in a look, so there is no second set of verdicts to set beside them.
    has_looks, scale = findings.decision and findings.is_rated, findings.scale
    if not findings.has_exclusions or (has_looks and scale.compares):
        return None
    panels = kept, everyone = findings.headline, findings.headline.everyone
    if scale.compares:
        unkept = [pair for pair in everyone.differences if not kept.between(pair.a, pair.b)]
        rows = [
            [pair_cell(pair), *(gap_cell(each.measure, each.between(pair.a, pair.b)) for each in panels)]
            for pair in baseline_second(kept.baseline, [*kept.differences, *unkept])
        ]
    else:
        rows = [[name_cell(findings, s), *(mean_cell(each, s) for each in panels)] for s in findings.systems]
    raters = f"Kept raters ({kept.analysis.raters})", f"All raters ({everyone.analysis.raters})"
    limits = limit_notes(mean for each in panels for mean in each.analysis.systems.values())
    return Table(
        title="With and without excluded raters",
        caption=f"{kept.measure.label}, {how_to_read(scale)}. "
        "All raters adds those who are excluded or pending. "
        "A conclusion that holds in both columns does not depend on the screening.",
        columns=["Systems" if scale.compares else "System", *raters],
        rows=rows,
        notes=[] if has_looks else [*_changed_verdicts(panels, scale), *limits],
    )


def _changed_verdicts(panels: Sequence[RatedResult], scale: Scale) -> list[str]:
    kept, everyone = ({(p.a, p.b) for p in each.differences if p.reliable} for each in panels)
    if kept == everyone:
        return ["The same differences are reliable either way."] if kept else []
    if len(kept ^ everyone) > _MOST_CHANGES_NAMED:
        return [
            f"Pairs that differ reliably: {len(kept & everyone):,} either way, {len(kept - everyone):,} only "
            f"with the kept raters alone, and {len(everyone - kept):,} only with all raters."
        ]
    differs = "told from" if scale.tells_apart else "better than"
    return [
        f"{a} is reliably {differs} {b} only with {who}."
        for who, pairs in (("the kept raters alone", kept - everyone), ("all raters", everyone - kept))
        for a, b in sorted(pairs)
    ]
