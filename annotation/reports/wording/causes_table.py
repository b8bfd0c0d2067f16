"""What raters marked as wrong, by system and cause. Needs no database."""

from annotation.reports.figures.causes import Share
from annotation.reports.figures.description import counted
from annotation.reports.figures.findings import Findings
from annotation.reports.wording.cells import Cell, Table, caveats, figure_cell, shown_ends
from annotation.reports.wording.sentences import listed

_FEW_MARKS = 20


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
    if any(0 < share.marked < _FEW_MARKS for share in shares):
        notes.append(
            f"Where a figure rests on under {_FEW_MARKS} marks, the truth may lie above its interval."
        )
    return Table(
        title="What sounded wrong",
        caption="The percentage of hearings in which the rater marked the clip, with unadjusted 95% "
        "intervals that allow for raters and items. A clip can have several causes. Lower is better.",
        columns=["System", "Any mark (%)", *(f"{name} (%)" for name in causes.names), "Hearings"],
        rows=[
            [Cell(name), *(_cell(share) for _, share in system.shares()), Cell(f"{system.n:,}")]
            for name, system in systems.items()
        ],
        notes=[*notes, *caveats(share.estimate for share in shares if share.marked)],
    )


def marks_method(findings: Findings) -> list[str]:
    """For the methods paragraph."""
    if not findings.about.causes:
        return []
    words = "" if findings.test and not findings.test.show_text else "mark the words that sounded wrong and "
    names = [f"“{name}”" for name in findings.about.causes.names]
    return [
        f"After rating a clip, raters could, but did not have to, {words}choose causes from "
        f"{listed(names, most=len(names))}."
    ]


def _cell(share: Share) -> Cell:
    if not share.marked:
        return Cell("0")
    low, high = (100 * end for end in ends) if (ends := shown_ends(share.estimate, 0, 1)) else (None, None)
    return figure_cell(100 * share.estimate.value, low, high, places=1)
