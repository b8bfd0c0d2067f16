"""Keeping a file's listening tests and test sets apart: raters stretch the scale over whatever they hear."""

from collections.abc import Sequence

import numpy as np

from annotation.ratings_files.checking import without_blanks
from annotation.ratings_files.columns import SET_NAMES, Column, RatingColumns, Rows
from annotation.ratings_files.header import GROUP_NAMES, POOLING_NAMES, TEST_NAMES
from annotation.stats.table import joint_codes
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import some_of
from autometrics.reading.tables.header import column_key
from autometrics.reading.tables.rows import is_blank

# A column with more values than this is more likely to name items, pages or sittings.
_MOST_TESTS = 12
_MOST_SETS = 50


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
        known = f"It has {_listed(tests)}." if tests else "Name the column that holds it with --test-column."
        raise InputError(f"{read.name} has no listening test '{wanted}'. {known}")
    if not wanted and len(tests) > 1:
        message = f"{read.name} holds several listening tests ({_listed(tests)}). Choose one with --test."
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
        known = f"It has {_listed(sets.values)}." if any(sets.values) else "It has no 'set' column."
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
            f"The '{name}' column {found} ({_listed(values)}), which were pooled. Ratings from different "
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


def _listed(values: Sequence[str]) -> str:
    return some_of([f"'{value}'" for value in values], limit=_MOST_TESTS)
