"""Earwitness's own raw export, read back into what the study's report was made from."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from annotation.listening.kinds.base import KINDS
from annotation.ratings_files.checking import checked_scores, refuse_rows, without_blanks
from annotation.ratings_files.columns import Column, RatingColumns
from annotation.ratings_files.pooling import chosen_set, one_test, test_sets
from annotation.results.findings import Asked, Causes, Description, Hearing, Picks, count_causes, count_picks
from annotation.results.observations import FROM_ELSEWHERE, Scale
from annotation.stats.table import Answers, RaterCounts, RatingTable, joint_codes
from autometrics.errors import InputError
from autometrics.options import RatingsOptions

# A CSV export puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"\A'(?='*\s*[=+\-@])")
_NEEDED = ("question", "counts", "scored", "kind", "scale", "sitting", "trial", "position")


def is_own_export(read: RatingColumns) -> bool:
    return any(read["counts"].values) and any(read["scored"].values)


def is_true(cell: str) -> bool:
    return cell.casefold() in ("true", "1", "yes")


def read_own_export(
    read: RatingColumns, options: RatingsOptions
) -> tuple[list[tuple[Answers, Description]], int]:
    """Each test set's answers and their description, and the number of blank scores."""
    if missing := [name for name in _NEEDED if not any(read[name].values)]:
        raise InputError(
            f"{read.name} is an Earwitness export without its '{missing[0]}' column. Export it again."
        )
    if read.has_header:
        columns = {
            name: each.mapped(lambda cell: _GUARD.sub("", cell)) for name, each in read.columns.items()
        }
        read = replace(read, columns=columns)
    whole = one_test(read, "test_column" if options.test_column else "test", options.test)
    scored = whole.select(_flags(whole, "scored"))
    chosen, blanks = without_blanks(chosen_set(scored, options))
    parts = [
        _one_set(chosen.select(rows), scored, whole, options) for rows in test_sets(chosen, options).values()
    ]
    read.notes.append(f"Read as an Earwitness export of the study '{whole.stated('study')}'.")
    return parts, blanks


def _one_set(
    read: RatingColumns, scored: RatingColumns, whole: RatingColumns, options: RatingsOptions
) -> tuple[Answers, Description]:
    others = [name for name in scored["set"].values if name not in read["set"].values]
    scale_name, _, ends = whole.stated("scale").rpartition(", ")
    scores, (low, high) = checked_scores(read, options.scale or ends)
    kind = whole.stated("kind")
    scale = (
        replace(Scale.of(KINDS[kind]), name=scale_name, low=low, high=high)
        if kind in KINDS
        else Scale(FROM_ELSEWHERE, scale_name, low, high)
    )
    compares = scale.compares
    if compares:
        unpaired = read["versus"].where(lambda cell: not cell)
        refuse_rows(read, unpaired, lambda row: "has no 'versus'.", "Name the system on side A.")
    systems = list(dict.fromkeys([*read["system"].values, *(read["versus"].values if compares else ())]))
    table = RatingTable(
        read["rater"].codes,
        read["system"].codes,
        read["item"].codes,
        scores,
        tuple(systems),
        tuple(read["rater"].values),
        tuple(read["item"].values),
        versus=np.array([*map(systems.index, read["versus"].values)])[read["versus"].codes]
        if compares
        else None,
    )
    hearing = table.rater
    for name in ("sitting", "trial", "position", "system", "item"):
        hearing = joint_codes(hearing, read[name].codes)
    questions, headline, listed, baseline = _setup(whole, read["question"], read.stated("set"))
    keys = [question.key for question in questions]
    question = np.array([*map(keys.index, read["question"].values)])[read["question"].codes]
    roles = {system: role for system, role in _distinct(read, "system", "role") if role}
    about = Description(
        title=whole.stated("test"),
        scale=scale,
        questions=questions,
        raters=_rater_counts(whole),
        headline=headline,
        systems=dict.fromkeys(roles, 0) | listed,
        test_set=read.stated("set"),
        other_sets=others,
        roles=roles,
        simulated=any(map(is_true, whole["simulated"].values)),
        provisional=whole.stated("provisional"),
        baseline=baseline,
        causes=_read_causes(read, _flags(read, "counts").tolist(), whole.setup().get("causes")),
        picks=_read_picks(read, whole.setup().get("options")),
    )
    return Answers(table, keys, question, hearing, _flags(read, "counts")), about


def _flags(read: RatingColumns, name: str) -> NDArray[np.bool_]:
    column = read[name]
    unclear = column.where(lambda cell: not is_true(cell) and cell.casefold() not in ("false", "0", "no"))
    refuse_rows(read, unclear, lambda row: f"'{name}' is '{column.at(row)[:40]}'.", "Write true or false.")
    return column.where(is_true)


def _distinct(read: RatingColumns, *names: str) -> list[tuple[str, ...]]:
    columns, joint = [read[name] for name in names], np.zeros_like(read.lines)
    for column in columns:
        joint = joint_codes(joint, column.codes)
    return [tuple(column.at(row) for column in columns) for row in np.unique(joint, return_index=True)[1]]


def _setup(
    read: RatingColumns, asked: Column, test_set: str
) -> tuple[list[Asked], list[str], dict[str, int], str]:
    """The questions, the headline's keys, how many items each system lacks, and the set's baseline."""
    try:
        setup = read.setup()
        questions = [
            Asked(str(each["key"]), str(each["name"]), str(each["text"])) for each in setup["questions"]
        ]
        headline = [*map(str, setup["headline"])]
        # An earlier version's export lists the systems of all its sets together.
        of_only_set = {} if len(read["set"].values) > 1 else dict.fromkeys(setup["systems"], 0)
        unplayed = dict(setup.get("unplayed", {})).get(test_set, of_only_set)
        systems = {str(name): int(count) for name, count in dict(unplayed).items()}
        baseline = str(dict(setup.get("baselines", {})).get(test_set, ""))
    except (ValueError, KeyError, TypeError):
        read.warnings.append(
            "The export's 'setup' cell is missing or damaged, so questions go by their keys and any "
            "baseline is treated like the other systems."
        )
        questions, systems, baseline = [], {}, ""
        headline = list(kind.headline) if (kind := KINDS.get(read.stated("kind"))) else []
    known = {question.key for question in questions}
    return (
        questions + [Asked(key, key.capitalize()) for key in asked.values if key not in known],
        headline,
        systems,
        baseline,
    )


def _rater_counts(read: RatingColumns) -> RaterCounts:
    """As in a study, a rater is kept if any of their sittings counts."""
    kept, exclusions = set(), defaultdict(set)
    for rater, counts, standing, exclusion in _distinct(read, "rater", "counts", "standing", "exclusion"):
        if is_true(counts) or standing == "kept":
            kept.add(rater)
        if exclusion:
            exclusions[rater].add(exclusion)
    reasons = Counter(min(reasons) for rater, reasons in exclusions.items() if rater not in kept)
    pending = len(read["rater"].values) - len(kept) - reasons.total()
    return RaterCounts(len(kept), reasons.total(), pending, dict(reasons))


def _read_causes(read: RatingColumns, kept: Sequence[bool], names: object) -> Causes | None:
    """From the scored rows, in which each rater's hearings are in order. None if raters could not mark."""
    if not isinstance(names, list):
        return None
    if not {"marked_places", "causes"} <= read.written.keys():
        read.warnings.append("The export has lost its columns of marks, so their causes are left out.")
        return None
    first: dict[tuple[str, str, str], Hearing | None] = {}
    for row, counts in enumerate(kept):
        for side, prefix in (("system", ""), ("versus", "versus_")):
            if system := read[side].at(row):
                clip = (read["rater"].at(row), system, read["item"].at(row))
                causes, words = (read[prefix + name].at(row) for name in ("causes", "marked_places"))
                hearing = Hearing(*clip, [*filter(None, causes.split("; "))], has_words=bool(words))
                first.setdefault(clip, hearing if counts else None)
    return count_causes([hearing for hearing in first.values() if hearing], [*map(str, names)])


def _read_picks(read: RatingColumns, options: object) -> Picks | None:
    if not isinstance(options, list):
        return None
    system, right, picked = (read[name] for name in ("system", "right_answer", "picked"))
    rows = np.flatnonzero(_flags(read, "counts")).tolist()
    return count_picks(((system.at(n), right.at(n), picked.at(n)) for n in rows), [*map(str, options)])
