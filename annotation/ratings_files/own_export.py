"""Earwitness's own raw export, read back into what the study's report was made from."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from annotation.listening.kinds.base import KINDS
from annotation.ratings_files.checking import checked_scores, chosen_set, one_test, test_sets, without_blanks
from annotation.ratings_files.columns import RatingColumns, Rows
from annotation.results.findings import Causes, Findings, Hearing, Picks, count_causes, count_picks
from annotation.results.observations import FROM_ELSEWHERE, Measure, Scale
from annotation.stats.table import Answers, Codes, RaterCounts, first_rows, joint_codes
from autometrics.errors import InputError

# A CSV export puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARD = re.compile(r"\A'(?='*\s*[=+\-@])")
_NEEDED = ("question", "counts", "scored", "kind", "scale", "sitting", "trial", "position")


def is_own_export(read: RatingColumns) -> bool:
    return any(read["counts"].values) and any(read["scored"].values)


def is_true(cell: str) -> bool:
    return cell.casefold() in ("true", "1", "yes")


def read_own_export(read: RatingColumns) -> tuple[RatingColumns, list[Findings]]:
    """The rows that are ratings, and each test set's findings."""
    if missing := [name for name in _NEEDED if not any(read[name].values)]:
        raise InputError(
            f"{read.name} is an Earwitness export without its '{missing[0]}' column. Export it again."
        )
    if read.source.has_header:
        columns = {
            name: each.mapped(lambda cell: _GUARD.sub("", cell)) for name, each in read.columns.items()
        }
        read = replace(read, columns=columns)
    whole = one_test(read, "test_column" if read.roles.options.test_column else "test")
    scored = whole.select(_flags(whole, "scored"))
    chosen, sets = without_blanks(chosen_set(scored)), scored["set"].values
    parts = [_one_set(chosen.select(rows), sets, whole) for rows in test_sets(chosen).values()]
    read.notes.append(f"Read as an Earwitness export of the study '{whole.stated('study')}'.")
    return chosen, parts


def _one_set(read: RatingColumns, sets: Sequence[str], whole: RatingColumns) -> Findings:
    scale_name, _, ends = whole.stated("scale").rpartition(", ")
    scores, (low, high) = checked_scores(read, read.roles.options.scale or ends)
    scale, table = Scale(FROM_ELSEWHERE, scale_name, low, high), read.table(scores)
    if kind := KINDS.get(whole.stated("kind")):
        scale = replace(Scale.of(kind), name=scale_name, low=low, high=high)
    if scale.compares:
        versus = read["versus"]
        unpaired = versus.where(lambda cell: not cell)
        read.refuse(unpaired, lambda row: "has no 'versus'.", "Name the system on side A.")
        systems = tuple(dict.fromkeys([*table.system_names, *versus.values]))
        table = replace(table, system_names=systems, versus=versus.codes_in(systems))
    counts, question = _flags(read, "counts"), read["question"]
    hearing = _joint(read, "rater", "sitting", "trial", "position", "system", "item")
    roles = {system: role for system, role in _distinct(read, "system", "role") if role}
    found = Findings(
        title=whole.stated("test"),
        scale=scale,
        questions=[Measure(key=key, label=key.capitalize()) for key in question.values],
        raters=_rater_counts(whole),
        answers=Answers(table, question.values, question.codes, hearing, counts),
        main_keys=list(kind.headline) if kind else [],
        unplayed=dict.fromkeys(roles, 0),
        test_set=read.stated("set"),
        other_sets=[name for name in sets if name not in read["set"].values],
        roles=roles,
        simulated=any(map(is_true, whole["simulated"].values)),
        provisional=whole.stated("provisional"),
        causes=_read_causes(read, counts.tolist(), whole.setup().get("causes")),
        picks=_read_picks(read.select(counts), whole.setup().get("options")),
    )
    return _with_setup(found, whole)


def _flags(read: RatingColumns, name: str) -> Rows:
    column = read[name]
    unclear = column.where(lambda cell: not is_true(cell) and cell.casefold() not in ("false", "0", "no"))
    read.refuse(unclear, lambda row: f"'{name}' is '{column.at(row)[:40]}'.", "Write true or false.")
    return column.where(is_true)


def _joint(read: RatingColumns, *names: str) -> Codes:
    return reduce(joint_codes, (read[name].codes for name in names))


def _distinct(read: RatingColumns, *names: str) -> list[tuple[str, ...]]:
    return [tuple(read[name].at(row) for name in names) for row in first_rows(_joint(read, *names))]


def _with_setup(found: Findings, whole: RatingColumns) -> Findings:
    """With the questions' wording, the headline, how many items each system lacks, and the baseline."""
    setup = whole.setup()
    try:
        stated = ([str(each[part]) for part in ("key", "name", "text")] for each in setup["questions"])
        asked = [Measure(key=key, label=name, question=text) for key, name, text in stated]
        keys = {question.key for question in asked}
        # An earlier version's export lists the systems of all its sets together.
        of_only_set = {} if len(whole["set"].values) > 1 else dict.fromkeys(setup["systems"], 0)
        unplayed = dict(dict(setup.get("unplayed", {})).get(found.test_set, of_only_set))
        return replace(
            found,
            questions=asked + [question for question in found.questions if question.key not in keys],
            main_keys=[*map(str, setup["headline"])],
            unplayed={**found.unplayed, **{str(name): int(count) for name, count in unplayed.items()}},
            baseline=str(dict(setup.get("baselines", {})).get(found.test_set, "")),
        )
    except (ValueError, KeyError, TypeError):
        whole.warnings.append(
            "The export's 'setup' cell is missing or damaged, so questions go by their keys and any "
            "baseline is treated like the other systems."
        )
        return found


def _rater_counts(read: RatingColumns) -> RaterCounts:
    rows = _distinct(read, "rater", "counts", "standing", "exclusion")
    return RaterCounts.of((who, is_true(counts) or state == "kept", why) for who, counts, state, why in rows)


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
    columns = (read[name].cells() for name in ("system", "right_answer", "picked"))
    return count_picks(zip(*columns, strict=True), [*map(str, options)])
