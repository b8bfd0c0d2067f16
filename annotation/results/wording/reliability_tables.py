"""How far raters agree, and how repeatable their scores are."""

from collections.abc import Callable

from annotation.results.findings import Findings
from annotation.results.rated import RatedResult
from annotation.results.result import counted
from annotation.stats.flags import FEWEST_CLIPS
from autometrics.scoring.tables import ABSENT, Cell, Table, number_cell


def agreement_table(findings: Findings) -> Table:
    rows = _rows(
        findings, lambda result: [result.reliability.alpha.ordinal, result.reliability.alpha.interval]
    )
    unit = "a pair of systems on one item" if findings.scale.compares else "single clips"
    notes = [
        f"1 is full agreement about {unit}, and 0 is chance. Real listening tests score about "
        "0.3 to 0.6, and less when the systems are alike, so there is no pass mark."
    ]
    if any(ABSENT in row for row in rows):
        notes.append("Alpha needs clips with two or more raters, and scores that are not all equal.")
    caption = f"Krippendorff's alpha on the {findings.scale.phrase}{_exclusions_phrase(findings)}."
    return Table("Agreement between raters", caption, ["Measure", "Ordinal", "Interval"], rows, notes)


def repeatability_table(findings: Findings) -> Table:
    ranks = not findings.scale.compares

    def figures(result: RatedResult) -> list[float | None]:
        icc = result.reliability.icc
        of_clips: list[float | None] = [icc.single, icc.average, icc.k] if icc else [None] * 3
        return [*of_clips, result.reliability.split_half] if ranks else of_clips

    rows, unit = _rows(findings, figures), "clip" if ranks else "pair on an item"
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
    judged = findings.rater_agreement
    if not judged:
        return f"No rater can be checked against the others yet: that takes {FEWEST_CLIPS} shared clips."
    flagged = sum(each.flagged for each in judged.values())
    return (
        f"Of {counted(len(judged), 'kept rater')} with {FEWEST_CLIPS} or more shared clips, "
        f"{flagged or 'none'} gave one score throughout or agreed with the others far less than usual."
    )


def _has_exclusions(findings: Findings) -> bool:
    return findings.headline.everyone.analysis.ratings > findings.headline.analysis.ratings


def _exclusions_phrase(findings: Findings) -> str:
    return ", after and before exclusions" if _has_exclusions(findings) else ""


def _rows(findings: Findings, figures: Callable[[RatedResult], list[float | None]]) -> list[list[Cell]]:
    return [
        [Cell(result.measure.label, panel), *(number_cell(value, 2) for value in figures(of_panel))]
        for result in findings.results
        for panel, of_panel in (
            {"kept raters": result, "all raters": result.everyone}
            if _has_exclusions(findings)
            else {"": result}
        ).items()
    ]
