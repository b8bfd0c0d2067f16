"""What is wrong or doubtful in a file's ratings, and keeping its listening tests and test sets apart."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from annotation.ratings_files.columns import MOST_SHOWN, SET_NAMES, Column, RatingColumns, Rows, quoted
from annotation.ratings_files.header import GROUP_NAMES, POOLING_NAMES, SUMMARY_WORDS, TEST_NAMES
from annotation.stats.table import Floats, joint_codes
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import is_blank

_MOST_SYSTEMS = 300
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\s\x00-\x1f\u200b-\u200f]|[.。]\Z")
_NUMBER = r"([+-]?\d{1,9}(?:\.\d+)?)"
_NARROW = ((1, 5), (-3, 3), (1, 7), (1, 10), (0, 10))
_MOST_STRAYS = 0.1
# A column with more values than this is more likely to name items, pages or sittings.
_MOST_TESTS = 12
_MOST_SETS = 50


def without_blanks(read: RatingColumns) -> RatingColumns:
    """The rows that are ratings, with the blank scores counted."""
    names = [read[role] for role in ("rater", "system", "item")]
    empty = sum(column.where(lambda cell: not cell).astype(np.int8) for column in names)
    labels = [column.where(is_summary_word) for column in (*names, read["session_test_id"])]
    is_summary = np.greater(empty, 1) & np.any(labels, axis=0)
    blank = read["score"].where(is_blank) & ~is_summary & np.less(empty, 2)
    no_rating = (read["score"].where(is_blank) | is_summary) & ~blank
    with_blanks, unit = read["system"].select(blank).values, "cell" if "column" in read.columns else "row"
    read = read.leave_out(blank, "with a blank score", unit)
    read = read.leave_out(no_rating[~blank], "holding a total or a remark")
    rated = set(read["system"].values)
    if lost := [f"'{name}'" for name in with_blanks if name and name not in rated]:
        which, verb = ("systems", "they are") if lost[1:] else ("system", "it is")
        read.warnings.append(
            f"Every score of the {which} {', '.join(lost)} is blank, so {verb} missing from the report."
        )
    if not len(read.lines):
        raise InputError(
            f"{read.name} holds no ratings. Each row needs a rater, a system, an item and a score."
        )
    for role in ("rater", "system", "item") if read.has_items else ("rater", "system"):
        _refuse_unnamed(read, role)
    if (systems := len(read["system"].values)) > _MOST_SYSTEMS:
        raise InputError(
            f"{read.name} names {systems:,} systems, and at most {_MOST_SYSTEMS} can be compared. "
            "If that column names clips, choose another with --system."
        )
    return replace(read, blank_scores=int(blank.sum()))


def is_summary_word(cell: str) -> bool:
    return cell.casefold().rstrip(":") in SUMMARY_WORDS


def _refuse_unnamed(read: RatingColumns, role: str) -> None:
    unnamed = read[role].where(lambda cell: not cell)
    read.refuse(unnamed, lambda row: f"has no {role}.", f"Give every rating its {role}, or delete the row.")


def checked_scores(read: RatingColumns, stated_scale: str) -> tuple[Floats, tuple[float, float]]:
    column = read["score"]
    scores = column.numbers()
    numbers = scores[~np.isnan(scores)]
    low, high = (
        parse_scale(stated_scale) if stated_scale else guess_scale(numbers) if len(numbers) else (1, 5)
    )
    scale = f"{low:g} to {high:g}"
    assumed = f"The scale was assumed to be {scale}; if it is another, give it with --scale."

    def fault(row: int) -> str:
        what = "is not a number" if np.isnan(scores[row]) else f"is outside the scale of {scale}"
        where = f" under '{read['column'].at(row)}'" if "column" in read.columns else ""
        return f"the score '{column.at(row)[:40]}'{where} {what}."

    cure = "Correct each score, or leave it blank."
    if read.roles.wide:
        cure += " If a column holds no ratings, delete it or leave it out of the pattern in --wide."
    read.refuse(~((scores >= low) & (scores <= high)), fault, cure if stated_scale else f"{cure} {assumed}")
    if not stated_scale:
        read.notes.append(assumed)
    return scores, (low, high)


def warn_of_lookalikes(read: RatingColumns) -> None:
    for role in ("system", "rater", "item", "question"):
        spellings = defaultdict(list)
        for name in read[role].values:
            spellings[_UNSEEN.sub("", unicodedata.normalize("NFKC", name)).casefold()].append(name)
        if groups := [quoted(names, most=4) for names in spellings.values() if names[1:]]:
            more = f", and {len(groups) - MOST_SHOWN:,} more" if len(groups) > MOST_SHOWN else ""
            read.warnings.append(
                f"These {role}s differ only in case, spacing or a full stop, and were kept apart: "
                f"{'; '.join(groups[:MOST_SHOWN])}{more}. If they are the same, spell them alike."
            )


def parse_scale(text: str) -> tuple[float, float]:
    found = re.fullmatch(rf"\s*{_NUMBER}\s*(?:to|\.\.|[-–:,\s])\s*{_NUMBER}\s*", text.replace("−", "-"))
    if not found or float(found[1]) >= float(found[2]):
        raise InputError(
            f"'{text}' is not a scale. Give the lowest and highest score, as in 1-5 or '-3 to 3'."
        )
    return float(found[1]), float(found[2])


def guess_scale(scores: Floats) -> tuple[float, float]:
    """Strays stay outside the guess, so that a mistyped 55 is refused and does not widen it."""
    if 0 <= scores.min() < 1 and scores.max() <= 1:
        return 0, 1
    if np.count_nonzero(scores > 10) * 2 > len(scores):
        return 0, 100
    for low, high in _NARROW:
        if _are_strays(scores[(scores < low) | (scores > high)], len(scores)):
            is_from_zero = high == 10 and (scores == 0).any()
            return (0, high) if is_from_zero else (low, high)
    # A harshly rated MUSHRA test still spreads over the scale; typing slips repeat a few values.
    return (0, 100) if len(np.unique(scores[scores > 10])) > 10 else (1, 5)


def _are_strays(outside: Floats, total: int) -> bool:
    """Few, or all one value, as when 0, 9 or 99 stands for no answer."""
    is_minority = len(outside) * 2 <= total
    return is_minority and (len(outside) <= max(2, _MOST_STRAYS * total) or outside.min() == outside.max())


def ratings_of_one_test(read: RatingColumns) -> RatingColumns:
    if read.roles.options.test:
        # Another test's blanks are not this report's concern.
        return chosen_set(without_blanks(one_test(read, _column_of_tests(read))))
    # A row of totals must not pass for a second test.
    read = without_blanks(read)
    return chosen_set(one_test(read, _column_of_tests(read)))


def _column_of_tests(read: RatingColumns) -> str:
    """The column that says which listening test a row is from, or nothing."""
    if read.roles.options.test_column:
        return "test_column"
    if any(read["session_test_id"].values):
        return "session_test_id"
    for name in _unclaimed(read, TEST_NAMES):
        tests = _named(read[name])
        if read.roles.options.test in tests or 0 < len(tests) <= _MOST_TESTS:
            return name
    return ""


def one_test(read: RatingColumns, column: str) -> RatingColumns:
    read = read.select(~(read["rater"].where(is_blank) & read["score"].where(is_blank)))
    tests, wanted = _named(read[column]), read.roles.options.test
    if wanted and wanted not in tests:
        known = f"It has {quoted(tests)}." if tests else "Name the column that holds it with --test-column."
        raise InputError(f"{read.name} has no listening test '{wanted}'. {known}")
    if not wanted and len(tests) > 1:
        message = f"{read.name} holds several listening tests ({quoted(tests)}). Choose one with --test."
        otherwise = "means something else, rename it, or name it with --item or --question."
        raise InputError(
            f"{message} If the '{column}' column {otherwise}" if column in TEST_NAMES else message
        )
    if not wanted and tests and (unnamed := np.count_nonzero(read[column].where(lambda test: not test))):
        read.warnings.append(
            f"Rows that name no listening test: {unnamed:,}. They were pooled with '{tests[0]}'. "
            "To leave them out, choose that test with --test."
        )
    return read.select(read[column].where(lambda test: test == wanted)) if wanted else read


def chosen_set(read: RatingColumns) -> RatingColumns:
    sets, wanted = set_column(read), read.roles.options.test_set
    if wanted is None:
        return read
    if wanted not in sets.values:
        known = f"It has {quoted(sets.values)}." if any(sets.values) else "It has no 'set' column."
        raise InputError(f"{read.name} has no test set '{wanted}'. {known}")
    return read.select(sets.where(lambda name: name == wanted))


def test_sets(read: RatingColumns) -> dict[str, Rows]:
    """Each set's rows. Figures are never pooled across sets."""
    sets = set_column(read)
    if len(sets.values) > _MOST_SETS:
        raise InputError(
            f"{read.name} names {len(sets.values):,} test sets, and at most {_MOST_SETS} can be reported. "
            "Choose one with --set. If that column means something else, rename it, or name it with --item."
        )
    return {name: sets.codes == sets.values.index(name) for name in sorted(sets.values, key=natural_order)}


def set_column(read: RatingColumns) -> Column:
    named = (read[name] for name in _unclaimed(read, SET_NAMES) if any(read[name].values))
    return next(named, read[""])


def pooling_warnings(read: RatingColumns) -> list[str]:
    """Of columns that may well name listening tests, but not so surely that the file is refused."""
    warnings = []
    sets = set_column(read).codes
    for name in _unclaimed(read, POOLING_NAMES):
        values = _named(read[name])
        # One that has a single value in each test set splits nothing more.
        if len(values) < 2 or joint_codes(sets, read[name].codes).max() == sets.max():
            continue
        if _splits_raters(read[name], read["rater"]):
            found = "splits the raters into separate groups"
        elif name == "test" or (name not in GROUP_NAMES and len(values) <= _MOST_TESTS):
            found = f"has {len(values):,} values"
        else:
            continue
        warnings.append(
            f"The '{name}' column {found} ({quoted(values)}), which were pooled. Ratings from different "
            "listening tests cannot be compared: if these are such, name that column with --test-column and "
            "choose one with --test. If they are different questions, name it with --question."
        )
    return warnings


def _splits_raters(column: Column, rater: Column) -> bool:
    """Into a few groups. A value for each rater is only another name for them, and some may do two tests."""
    groups, raters = len(_named(column)), len(rater.values)
    if groups > _MOST_TESTS or groups >= raters:
        return False
    met = np.zeros((raters, len(column.values)), np.bool_)
    met[rater.codes, column.codes] = True
    return bool(np.count_nonzero(met.sum(axis=1) > 1) * 2 < raters)


def _unclaimed(read: RatingColumns, names: Sequence[str]) -> list[str]:
    options = read.roles.options
    chosen = (options.rater, options.system, options.item, options.score, options.question)
    claimed = {column_key(name) for name in chosen}
    return [name for name in names if name not in claimed]


def _named(column: Column) -> list[str]:
    return [value for value in column.values if value]
