"""Analysing a file of ratings from elsewhere. Needs no database."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePath

import numpy as np

from annotation.listening.planning.question import Plan
from annotation.ratings_files.checking import checked_scores, warn_of_lookalikes, without_blanks
from annotation.ratings_files.columns import Column, RatingColumns, read_columns
from annotation.ratings_files.layouts import as_differences, describe_reading, one_rating_a_row
from annotation.ratings_files.options import Options
from annotation.ratings_files.own_export import is_own_export, is_true, read_own_export
from annotation.ratings_files.plans import carried_plan, with_decision
from annotation.ratings_files.pooling import column_of_tests, one_set, one_test, warn_of_pooling
from annotation.reports.figures.description import (
    ANCHOR,
    HIDDEN_REFERENCE,
    Asked,
    Description,
    RaterCounts,
    Scale,
)
from annotation.reports.figures.findings import Findings, build_findings
from annotation.stats.analysis import Analysis, analyze
from annotation.stats.answers import Answers
from annotation.stats.table import RatingTable, joint_codes
from autometrics.errors import InputError

_MOST_QUESTIONS = 12
_WEBMUSHRA_ROLES = {"reference": HIDDEN_REFERENCE, "anchor35": ANCHOR, "anchor70": ANCHOR}


@dataclass(frozen=True)
class Analyzed:
    """`read_as` and `notes` say how the file was read, and `warnings` what its owner should check."""

    findings: Findings
    blank_scores: int
    notes: list[str]
    warnings: list[str]
    read_as: str = ""
    difference_grades: Analysis | None = None
    """Of a BS.1116 test: each grade less the hidden reference's."""


def analyze_file(
    path: Path, options: Options, *, name: str | None = None, plan: Plan | None = None, baseline: str = ""
) -> Analyzed:
    """`name` stands for the path in messages. `baseline` is the `plan`'s."""
    read = read_columns(path, name or str(path), options)
    if not is_own_export(read):
        return _analyze_plain(one_rating_a_row(read), options, plan, baseline)
    answers, about, blanks = read_own_export(read, options)
    if (carried := carried_plan(read)) and (plan or baseline):
        read.notes.append("The export carries the plan that its test ran by, so that one is used.")
    if used := carried or plan:
        about = with_decision(
            about, answers, used, baseline="" if carried else baseline, on_shared_items=True
        )
    read_as = describe_reading(read, answers.table, "Earwitness's raw ratings")
    return Analyzed(build_findings(answers, about), blanks, read.notes, read.warnings, read_as)


def _analyze_plain(read: RatingColumns, options: Options, plan: Plan | None, baseline: str) -> Analyzed:
    read, blanks = _ratings_of_one_test(read, options)
    scores, (low, high) = checked_scores(read, options.scale)
    warn_of_lookalikes(read)
    rater, system, item, question = read["rater"], read["system"], read["item"], _questions(read, options)
    names = tuple(system.values), tuple(rater.values), tuple(item.values)
    table = RatingTable(rater.codes, system.codes, item.codes, scores, *names)
    read_as = describe_reading(read, table)
    _warn_of_repeats(read, question)
    scale, differences = Scale("ratings", "Score", low, high), as_differences(read, table, low, high)
    if differences and read.roles and read.roles.wants_differences:
        table, scale = differences, Scale("ratings", "Difference grade", low - high, high - low)
        question = question.mapped(lambda cell: "difference grade" if cell == "score" else cell)
    about = _description(read, scale, question, options)
    size = len(table)
    answers = Answers(table, question.values, question.codes, np.arange(size), np.ones(size, np.bool_))
    if plan:
        about = with_decision(about, answers, plan, baseline=baseline, on_shared_items=options.shared_items)
    findings = build_findings(answers, about, on_shared_items=options.shared_items)
    _explain_comparisons(read, findings, options)
    analyzed = Analyzed(findings, blanks, read.notes, read.warnings, read_as)
    return _with_difference_grades(analyzed, differences) if differences else analyzed


def _description(read: RatingColumns, scale: Scale, question: Column, options: Options) -> Description:
    session = read["session_test_id"].values
    return Description(
        title=session[0] or ", ".join(filter(None, [PurePath(read.name).stem, options.test])),
        scale=scale,
        questions=[Asked(key, key[:1].upper() + key[1:]) for key in question.values],
        raters=RaterCounts(len(read["rater"].values)),
        test_set=options.test_set or "",
        roles={
            name: role
            for name, role in _WEBMUSHRA_ROLES.items()
            if any(session) and name in read["system"].values
        },
        simulated=any(map(is_true, read["simulated"].values)),
        provisional=max(read["provisional"].values) if any(read["kind"].values) else "",
    )


def _with_difference_grades(analyzed: Analyzed, differences: RatingTable) -> Analyzed:
    grades = analyze(differences)
    if analyzed.findings.scale.name == "Score":
        means = ", ".join(f"{name} {each.estimate.value:+.2f}" for name, each in grades.systems.items())
        analyzed.notes.append(
            f"As difference grades from the hidden reference, the means are {means}. "
            "For a report on those, give 'difference' with --score."
        )
    return replace(analyzed, difference_grades=grades)


def _ratings_of_one_test(read: RatingColumns, options: Options) -> tuple[RatingColumns, int]:
    if options.test:
        # Another test's blanks are not this report's concern.
        read, blanks = without_blanks(one_test(read, column_of_tests(read, options), options.test))
    else:
        # A row of totals must not pass for a second test.
        read, blanks = without_blanks(read)
        read = one_test(read, column_of_tests(read, options), "")
    read = one_set(read, options, is_export=False)
    warn_of_pooling(read, options)
    return read, blanks


def _questions(read: RatingColumns, options: Options) -> Column:
    """Answers to different questions are analysed apart."""
    question = read["question"].mapped(lambda cell: cell or "score")
    if len(question.values) <= _MOST_QUESTIONS:
        if len(question.values) > 1:
            read.notes.append(
                f"Each question is analysed apart, and '{question.values[0]}' leads the report."
            )
        return question
    found = f"The question column has {len(question.values):,} different values"
    if options.question:
        raise InputError(
            f"{read.name}: {found}, and at most {_MOST_QUESTIONS} can be analysed. Split the file."
        )
    read.warnings.append(f"{found}, so it was taken for the items' text and ignored.")
    return question.mapped(lambda cell: "score")


def _warn_of_repeats(read: RatingColumns, question: Column) -> None:
    clip = joint_codes(joint_codes(read["system"].codes, question.codes), read["item"].codes)
    keys = np.sort(clip * len(read["rater"].values) + read["rater"].codes)
    repeats = np.count_nonzero(keys[1:] == keys[:-1])
    if not read.has_items:
        cure = " If a column names the sentences, give it with --item." if repeats else ""
        read.warnings.append(f"The file names no items, so each interval allows for raters only.{cure}")
    elif repeats:
        read.warnings.append(
            f"Ratings of a clip that the same rater had already rated: {repeats:,}. They were kept. "
            "If they answer different questions, name that column with --question."
        )


def _explain_comparisons(read: RatingColumns, findings: Findings, options: Options) -> None:
    kept = findings.headline.kept
    if len(read["system"].values) == 1 and "{system}" in options.pattern + options.wide:
        read.warnings.append(
            f"The pattern gave only one system, '{read['system'].values[0]}'. If there are more, correct it: "
            "a field takes as little as it can."
        )
    elif kept.differences and not any(pair.shared_items for pair in kept.differences):
        is_from_pattern = "{item}" in options.pattern + options.wide
        cure = "check the pattern" if is_from_pattern else "name the sentences' column with --item"
        read.warnings.append(
            "No two systems share an item, which widens the intervals of differences. "
            f"If they spoke the same sentences, {cure}."
        )
    elif not options.shared_items and any(
        pair.shared_items < max(kept.systems[pair.a].items, kept.systems[pair.b].items)
        for pair in kept.differences
    ):
        read.notes.append(
            "The systems were not all rated on the same items, and each difference uses all of both systems' "
            "ratings. To compare on the items that both have, use --shared-items."
        )
