"""Analysing a file of ratings from elsewhere. Needs no database."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from annotation.listening.planning.pairing import planned_pairs
from annotation.ratings_files.checking import (
    checked_scores,
    pooling_warnings,
    ratings_of_one_test,
    set_column,
    test_sets,
    warn_of_lookalikes,
)
from annotation.ratings_files.columns import Column, RatingColumns, read_columns
from annotation.ratings_files.layouts import as_differences, describe_reading, one_rating_a_row
from annotation.ratings_files.own_export import is_own_export, is_true, read_own_export
from annotation.results.figures import analysis_as_dict, findings_as_dict
from annotation.results.findings import ANCHOR, HIDDEN_REFERENCE, Findings
from annotation.results.observations import FROM_ELSEWHERE, Caveat, Doubt, Measure, Scale
from annotation.results.report import Report, slug_of
from annotation.results.result import caveats_json, gathered, listed
from annotation.stats.analysis import Analysis, analyze
from annotation.stats.looks import Decision, HowItRan, StoppingPlan
from annotation.stats.table import Answers, RaterCounts, RatingTable, joint_codes
from autometrics.errors import InputError
from autometrics.options import RatingsOptions
from autometrics.reading.own_files import checked

_MOST_QUESTIONS = 12
_LARGEST_PLAN = 1_000_000
_MAKE_A_PLAN = "Make one with `earwitness plan --json`."
_WEBMUSHRA_ROLES = {"reference": HIDDEN_REFERENCE, "anchor35": ANCHOR, "anchor70": ANCHOR}


@dataclass(frozen=True)
class Analyzed:
    """`read_as` and `notes` say how the file was read, and `warnings` what its owner should check."""

    by_set: dict[str, Findings]
    blank_scores: int
    notes: list[str]
    warnings: list[str]
    read_as: str = ""
    difference_grades: Mapping[str, Analysis] = field(default_factory=dict)
    """Of a BS.1116 test, by set: each grade minus the hidden reference's."""

    @property
    def report(self) -> Report:
        sets, title = list(self.by_set), next(iter(self.by_set.values())).title
        slug, simulated = slug_of(title) or "ratings", any(each.simulated for each in self.by_set.values())
        return Report(title, slug, self.by_set, None if sets[1:] else sets[0], simulated=simulated, sets=sets)

    def as_dict(self) -> dict[str, Any]:
        """The JSON of `earwitness analyze`. Several sets leave only counts outside `sets`."""
        sets = {name: self._figures(name) for name in self.by_set}
        first, *others = sets.values()
        if not others:
            return first | ({"sets": sets} if any(sets) else {})
        counts: Counter[str] = Counter()
        for each in sets.values():
            counts.update({name: system["n"] for name, system in each["systems"].items()})
        tables = [findings.headline.ratings for findings in self.by_set.values()]
        raters = {table.rater_names[code] for table in tables for code in np.unique(table.rater)}
        results = [each for findings in self.by_set.values() for each in findings.results]
        return {
            **{key: first[key] for key in ("blank_scores", "simulated", "read_as", "notes", "warnings")},
            "ratings": sum(each["ratings"] for each in sets.values()),
            "raters": len(raters),
            "alpha": dict.fromkeys(first["alpha"]),
            "systems": {name: {"n": count} for name, count in counts.items()},
            "differences": [],
            "flagged_raters": sorted({name for each in sets.values() for name in each["flagged_raters"]}),
            "provisional": any(each["provisional"] for each in sets.values()),
            "caveats": caveats_json(gathered(results)),
            "test": None,
            "sets": sets,
        }

    def _figures(self, test_set: str) -> dict[str, Any]:
        """The headline's come first; `test` is what a study's summary has under that key."""
        findings, grades = self.by_set[test_set], self.difference_grades.get(test_set)
        test = findings_as_dict(findings)
        return {
            **analysis_as_dict(findings.headline.analysis),
            **({"difference_grades": analysis_as_dict(grades)["systems"]} if grades else {}),
            **({"decision": test["decision"]} if "decision" in test else {}),
            "flagged_raters": list(test["flagged_raters"]),
            "blank_scores": self.blank_scores,
            "simulated": findings.simulated,
            "provisional": bool(findings.provisional),
            "read_as": self.read_as,
            "notes": self.notes,
            "warnings": self.warnings,
            "caveats": test["caveats"],
            "test": test,
        }


def analyze_file(
    path: Path,
    options: RatingsOptions,
    *,
    name: str | None = None,
    plan: StoppingPlan | None = None,
    baseline: str = "",
    reword: Callable[[str], str] = str,
) -> Analyzed:
    """`name` stands for the path in messages. `reword` suits the caveats, which name options, to a page."""
    read = read_columns(path, name or str(path), options)
    pooled, grades = list[str](), dict[str, Analysis]()
    if is_own_export(read):
        carried = _carried_plan(read)
        read, parts = read_own_export(read)
        if carried and (plan or baseline):
            read.notes.append("The export carries the plan that its test ran by, so that one is used.")
        plan, baseline = carried or plan, "" if carried else baseline
        read_as = describe_reading(read, parts[0].answers.table, "Earwitness's raw ratings")
    else:
        read = ratings_of_one_test(one_rating_a_row(read))
        pooled = pooling_warnings(read)
        parts, read_as, grades = _read_plain(read)
    if plan and parts[1:]:
        raise InputError(f"A plan is for one test set, and {read.name} holds several. Choose one with --set.")
    caveats = [Caveat(Doubt.SEVERAL_EXPERIMENTS, reword(text), blocks=True) for text in pooled]
    caveats += [Caveat(Doubt.FROM_SOURCE, reword(text)) for text in read.warnings]
    by_set = {}
    for part in parts:
        found = replace(part, caveats=caveats, source=read.name, on_shared_items=not options.all_items)
        if plan:
            found = _with_decision(found, plan, baseline)
        elif baseline:
            if baseline not in (systems := found.answers.table.system_names):
                choices = listed(systems, "or", 10)
                raise InputError(f"There is no system '{baseline}' to be the baseline. Choose {choices}.")
            found = replace(found, baseline=baseline)
        by_set[found.test_set] = found
    return Analyzed(by_set, read.blank_scores, read.notes, [*pooled, *read.warnings], read_as, grades)


def _read_plain(read: RatingColumns) -> tuple[list[Findings], str, dict[str, Analysis]]:
    """Each test set's findings, how the file was read, and any difference grades."""
    scores, (low, high) = checked_scores(read, read.roles.options.scale)
    warn_of_lookalikes(read)
    question = _questions(read)
    read_as = describe_reading(read, read.table(scores))
    _warn_of_repeats(read, question)
    _warn_of_no_comparison(read)
    parts, grades, sets = [], {}, test_sets(read)
    for name, rows in sets.items():
        own, asked = read.select(rows), question.select(rows)
        table, scale = own.table(scores[rows]), Scale(FROM_ELSEWHERE, "Score", low, high)
        if differences := as_differences(own, table, low, high):
            grades[name] = analyze(differences)
            if read.roles.wants_differences:
                table, scale = differences, Scale(FROM_ELSEWHERE, "Difference grade", low - high, high - low)
                asked = asked.mapped(lambda cell: "difference grade" if cell == "score" else cell)
            else:
                graded = grades[name].systems.items()
                means = ", ".join(f"{system} {each.estimate.value:+.2f}" for system, each in graded)
                read.notes.append(
                    f"As difference grades from the hidden reference, the means are {means}. "
                    "For a report on those, give 'difference' with --score."
                )
        others = [other for other in sets if other != name]
        parts.append(replace(_findings(own, table, scale, asked), test_set=name, other_sets=others))
    return parts, read_as, grades


def _findings(read: RatingColumns, table: RatingTable, scale: Scale, question: Column) -> Findings:
    session = read["session_test_id"].values
    roles = _WEBMUSHRA_ROLES if any(session) else {}
    # A view of one code takes no memory, however long the file.
    codes = question.codes if question.values[1:] else np.broadcast_to(np.int64(0), len(table))
    return Findings(
        title=session[0] or ", ".join(filter(None, [PurePath(read.name).stem, read.roles.options.test])),
        scale=scale,
        questions=[Measure(key=key, label=key[:1].upper() + key[1:]) for key in question.values],
        raters=RaterCounts(len(read["rater"].values)),
        answers=Answers(table, question.values, codes, None, np.ones(len(table), np.bool_)),
        roles={name: role for name, role in roles.items() if name in read["system"].values},
        simulated=any(map(is_true, read["simulated"].values)),
        provisional=max(read["provisional"].values) if any(read["kind"].values) else "",
    )


def _questions(read: RatingColumns) -> Column:
    """Answers to different questions are analysed apart."""
    question = read["question"].mapped(lambda cell: cell or "score")
    if len(question.values) <= _MOST_QUESTIONS:
        if len(question.values) > 1:
            read.notes.append(
                f"Each question is analysed apart, and '{question.values[0]}' leads the report."
            )
        return question
    found = f"The question column has {len(question.values):,} different values"
    if read.roles.options.question:
        raise InputError(
            f"{read.name}: {found}, and at most {_MOST_QUESTIONS} can be analysed. Split the file."
        )
    read.warnings.append(f"{found}, so it was taken for the items' text and ignored.")
    return question.mapped(lambda cell: "score")


def _warn_of_repeats(read: RatingColumns, question: Column) -> None:
    item = joint_codes(set_column(read).codes, read["item"].codes)
    clip = joint_codes(joint_codes(read["system"].codes, question.codes), item)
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


def _warn_of_no_comparison(read: RatingColumns) -> None:
    system, item, options = read["system"], read["item"], read.roles.options
    if len(system.values) == 1 and "{system}" in options.pattern + options.wide:
        read.warnings.append(
            f"The pattern gave only one system, '{system.values[0]}'. If there are more, correct it: "
            "a field takes as little as it can."
        )
    elif len(system.values) > 1 and joint_codes(item.codes, system.codes).max() < len(item.values):
        is_from_pattern = "{item}" in options.pattern + options.wide
        cure = "check the pattern" if is_from_pattern else "name the sentences' column with --item"
        read.warnings.append(
            "No two systems share an item, which widens the intervals of differences. "
            f"If they spoke the same sentences, {cure}."
        )


def read_plan(path: Path) -> StoppingPlan:
    try:
        if path.stat().st_size > _LARGEST_PLAN:
            raise InputError(f"{path} is too large to be a plan. {_MAKE_A_PLAN}")
        return checked(StoppingPlan, json.loads(path.read_bytes()), str(path), _MAKE_A_PLAN)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_MAKE_A_PLAN}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {_MAKE_A_PLAN}") from None


def _carried_plan(read: RatingColumns) -> StoppingPlan | None:
    """An export's. A damaged 'setup' cell is reported where the rest of it is read."""
    setup, source = read.setup(), f"The plan in {read.name}"
    return checked(StoppingPlan, setup["plan"], source, _MAKE_A_PLAN) if "plan" in setup else None


def _with_decision(findings: Findings, plan: StoppingPlan, baseline: str) -> Findings:
    """An export's plan also says how its test ran. Otherwise raters are taken as they first appear."""
    table, scale = findings.headline.ratings, findings.scale
    ran = plan.ran or HowItRan()
    systems = ran.systems or _systems(findings, table)
    against = _baseline(plan, baseline or findings.baseline, systems)
    pairs = planned_pairs(systems, against)
    if plan.comparisons not in (None, len(pairs)) or not pairs:
        raise InputError(
            f"The plan is for {plan.systems or 'at least 2'} systems, and the ratings have "
            f"{len(systems)}: {', '.join(systems[:10])}. Its levels hold only for the comparisons it planned."
        )
    if plan.difference > scale.ends[1] - scale.ends[0]:
        raise InputError(f"The plan's difference, {plan.difference:g}, is too large for a {scale.phrase}.")
    raters = dict.fromkeys(table.rater_names[code] for code in dict.fromkeys(table.rater.tolist()))
    order = [name for name in (ran.finished if plan.ran else raters) if name in raters]
    unseen = Decision(plan, pairs, scale.is_share, (), ran.to_last_look, ran.recomputed)
    decision = replace(unseen, on_shared_items=findings.on_shared_items).after(table, order)
    why = ""
    if (look := decision.next_look) and not decision.stop:
        why = f"Look {decision.look + 1} needs {look.raters} raters, and the file has {len(order)}."
    provisional = (findings.provisional if plan.ran else "") or why
    return replace(findings, baseline=against or "", decision=decision, provisional=provisional)


def _systems(findings: Findings, table: RatingTable) -> list[str]:
    """In order of first appearance, without MUSHRA's anchors."""
    codes = table.system if table.versus is None else np.concatenate([table.system, table.versus])
    names = (table.system_names[code] for code in dict.fromkeys(codes.tolist()))
    return [name for name in names if findings.roles.get(name) != ANCHOR]


def _baseline(plan: StoppingPlan, named: str, systems: Sequence[str]) -> str | None:
    if not (named or plan.against_baseline):
        return None
    if not named and len(systems) == 2 and "baseline" not in systems:
        return None
    if (named or "baseline") not in systems:
        fault = f"There is no system '{named}'" if named else "The plan is against a baseline"
        raise InputError(f"{fault}. Name the baseline with --baseline: one of {', '.join(systems[:10])}.")
    return named or "baseline"
