"""Findings laid out as sentences and tables, for a page or a terminal."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from annotation.results.findings import Findings
from annotation.results.result import caveat_lines
from annotation.results.wording import looks
from annotation.results.wording.rating_tables import (
    causes_table,
    differences_table,
    exclusions_table,
    picks_table,
    ranking_table,
    scores_table,
)
from annotation.results.wording.reliability_tables import (
    agreement_table,
    flags_note,
    flags_table,
    repeatability_table,
)
from annotation.results.wording.verdicts import basis, listeners_verdict
from autometrics.scoring.tables import Table

if TYPE_CHECKING:
    from annotation.listening.planning.history import PlannedDecision

_MOST_PAIRS_PRINTED = 66


@dataclass
class Sections:
    """A part that has nothing to show yet is empty."""

    provisional: str = ""
    why_no_scores: str = "No listening test yet."
    verdict_basis: str = ""
    verdict: list[str] = field(default_factory=list)
    verdict_notes: list[str] = field(default_factory=list)
    scores: Table | None = None
    metric_verdict: list[str] = field(default_factory=list)
    overview: Table | None = None
    """Every system's metrics, where `scores` has no row for each system to put them in."""
    differences: list[Table] = field(default_factory=list)
    exclusions: Table | None = None
    agreement: Table | None = None
    repeatability: Table | None = None
    flags: Table | None = None
    flags_note: str = ""
    correlations: Table | None = None
    why_no_correlations: str = ""
    metric_differences: list[Table] = field(default_factory=list)
    metrics: list[Table] = field(default_factory=list)
    scoring_note: str = ""
    verdicts: Table | None = None
    """Of a test with planned looks, in place of `differences`."""
    rankings: list[Table] = field(default_factory=list)
    causes: Table | None = None
    picks: Table | None = None


def verdict_of(findings: Findings) -> list[str]:
    if not len(findings.headline.ratings):
        return []
    decision = findings.about.decision
    return looks.verdict_sentences(decision, findings.scale) if decision else listeners_verdict(findings)


def lay_out(findings: Findings) -> Sections:
    kept, everyone = findings.headline.analysis, findings.headline.everyone.analysis
    sections = Sections(why_no_scores=_why_no_scores(findings))
    if kept.ratings:
        sections.provisional = findings.about.provisional
        sections.verdict_basis = basis(findings)
        sections.verdict = verdict_of(findings)
        sections.scores = scores_table(findings)
        sections.rankings = [
            ranking_table(findings, each, each.joint) for each in findings.results if each.joint
        ]
        sections.causes, sections.picks = causes_table(findings), picks_table(findings)
    if kept.differences:
        # When answers compare, the headline's pairs are already the table of scores.
        measures = findings.results[1:] if findings.scale.compares else findings.results
        sections.differences = [differences_table(findings, each) for each in measures]
    if everyone.ratings > kept.ratings:
        sections.exclusions = exclusions_table(findings)
    if everyone.raters > 1:
        sections.agreement = agreement_table(findings)
        sections.repeatability = repeatability_table(findings)
    if kept.raters > 1:
        sections.flags = flags_table(findings)
        sections.flags_note = flags_note(findings)
    if findings.about.decision and kept.ratings:
        _with_looks(sections, findings, findings.about.decision)
    return sections


def _with_looks(sections: Sections, findings: Findings, decision: "PlannedDecision") -> None:
    sections.verdict_basis = looks.basis(findings, decision)
    sections.verdict_notes = list(looks.verdict_notes(findings, decision))
    sections.verdicts, sections.differences = looks.verdicts_table(findings, decision), []
    if findings.scale.compares:
        sections.scores = looks.answers_table(findings)
    if sections.exclusions:
        # Only the raters who count are in a look, so there is no second set of verdicts to set beside them.
        sections.exclusions = None if findings.scale.compares else replace(sections.exclusions, notes=[])
    if sections.agreement and (note := looks.few_shared_clips(findings)):
        sections.agreement.notes.append(note)


def findings_text(findings: Findings) -> list[str | Table]:
    """The findings in reading order, as paragraphs and tables."""
    sections = lay_out(findings)
    parts = [
        sections.why_no_scores,
        "\n".join(filter(None, [sections.verdict_basis, *sections.verdict, *sections.verdict_notes])),
        "\n".join(filter(None, [*caveat_lines(findings.results), sections.provisional])),
        sections.verdicts,
        *sections.rankings,
        sections.scores,
        *map(_if_short, sections.differences if findings.scale.compares else sections.differences[:1]),
        sections.picks,
        sections.causes,
        _raters_paragraph(findings),
        sections.exclusions,
        sections.agreement,
        sections.repeatability,
        sections.flags or sections.flags_note,
    ]
    return [part for part in parts if isinstance(part, str | Table) and part]


def _if_short(table: Table) -> Table | str:
    if len(table.rows) <= _MOST_PAIRS_PRINTED:
        return table
    return f"{table.title}: the {len(table.rows):,} pairs are in the summary, which --out or --json gives."


def _raters_paragraph(findings: Findings) -> str:
    raters = findings.about.raters
    counts = f"Raters: {raters.kept} kept, {raters.excluded} excluded, {raters.pending} pending."
    return "\n".join([counts, *(f"  {reason}: {count}" for reason, count in raters.reasons.items())])


def _why_no_scores(findings: Findings) -> str:
    if findings.headline.analysis.ratings:
        return ""
    if findings.headline.everyone.analysis.ratings:
        return "No ratings count yet: every rater so far is excluded, or has yet to pass the checks."
    if findings.about.test and not findings.about.test.has_opened:
        return "No ratings yet: this listening test has not opened."
    return "No ratings yet."
