"""Bringing every layout to one rating in each row, with its rater, system and item."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from annotation.ratings_files.checking import is_summary_word, refuse_rows, warn_of_leaving_out
from annotation.ratings_files.columns import Column, RatingColumns, interleaved
from annotation.ratings_files.header import BS1116, MTURK_PAGES, QUALTRICS, SCORES, TABLE, Roles
from annotation.results.result import counted, listed
from annotation.stats.table import RatingTable
from autometrics.errors import InputError
from autometrics.reading.patterns import Pattern
from autometrics.reading.tables.numbers import is_blank, parse_number

# MTurk's template for naturalness answers in ITU-T P.800's words, as in "Good - Mostly natural speech".
_CATEGORIES = {"excellent": "5", "good": "4", "fair": "3", "poor": "2", "bad": "1"}
_CATEGORIES |= {"优": "5", "良": "4", "中": "3", "差": "2", "劣": "1"}
_SCORE = r"([+-]?\d{1,3}(?:\.\d+)?)"
_LABEL = r"[^\W\d_]\D{0,200}"
_NUMBER_FIRST = re.compile(
    rf"\(?{_SCORE}(?:\)? ?(?:[-–—:=(、)]|\. ) ?{_LABEL}| ?(?:分\D*|stars?|{'|'.join(_CATEGORIES)}))",
    re.IGNORECASE,
)
_NUMBER_LAST = re.compile(rf"{_LABEL}(?:\(|[:=] ?| [-–] ){_SCORE}分?\)?")
_WRAPPED = re.compile(
    r'[\[{\s]+(?:"(?:rating|number|score|value|choices)"\s*:[\[\s]*)?("[^"]*"|[\d.-]+)[\]}\s]+'
)
# As numbers and as words.
_NO_RESPONSE = {"1", "2", "8", "9", "12", "17", "preview", "test", "spam"}
_NO_RESPONSE |= {"survey preview", "survey test", "offline survey preview", "imported spam"}
_MOST_NAMED = 8


def one_rating_a_row(read: RatingColumns) -> RatingColumns:
    if not len(read.lines):
        return read
    roles = read.roles
    if roles.layout is QUALTRICS:
        read = _only_responses(read)
    if roles.is_mturk:
        read = _without_rejected(read)
    elif rejected := np.count_nonzero(read["status"].where(lambda cell: cell.casefold() == "rejected")):
        read.warnings.append(
            f"Rows whose status is 'rejected': {rejected:,}. They were kept. To leave them out, delete them, "
            "or rename that column AssignmentStatus."
        )
    read = _with_labels_as_numbers(read)
    if roles.layout is MTURK_PAGES:
        read = _without_checks(read)
    if roles.wants_differences:
        read = read.select(~_lacks_reference(read))
    if roles.pattern:
        read = _with_names_from_paths(read, roles.pattern)
    if any(name.startswith(SCORES) for name in read.columns):
        read = _stacked(read, roles)
    return read


def describe_reading(read: RatingColumns, table: RatingTable, layout: str = "") -> str:
    """One line, by which a misreading shows."""
    roles = read.roles
    layout = layout or roles.layout.name
    if roles.wide and roles.layout is TABLE:
        layout = f"a table with a column for each {' and '.join(roles.wide.fields)}"
    if "column" in read.columns:
        score = _quoted(read["column"].values, most=4)
    else:
        score = _quoted([read.written.get(roles.names_of["score"][0], "score")])
    item = f", item '{table.item_names[table.item[0]]}'" if read.has_items else ""
    return (
        f"Read {read.name} as {layout} ({read.form}), with the score in {score}. First rating: rater "
        f"'{table.rater_names[table.rater[0]]}', system '{table.system_names[table.system[0]]}'{item}, "
        f"score {table.score[0]:g}.{read.doubt}"
    )


def as_differences(read: RatingColumns, table: RatingTable, low: float, high: float) -> RatingTable | None:
    """Of a BS.1116 test: each grade less the one given to the hidden reference on the same trial."""
    roles = read.roles
    if roles.layout is not BS1116 or roles.chosen.get("score", BS1116.score) != BS1116.score:
        return None
    known = ~_lacks_reference(read)
    column = read["rating_reference_score"]
    hidden = column.numbers()
    refuse_rows(
        read,
        known & ~((hidden >= low) & (hidden <= high)),
        lambda row: f"the hidden reference's score '{column.at(row)[:40]}' is not from {low:g} to {high:g}.",
        "Correct it, or delete the row.",
    )
    return replace(table, score=(table.score - hidden).round(9)).select(known)


def _lacks_reference(read: RatingColumns) -> NDArray[np.bool_]:
    blank = read["rating_reference_score"].where(is_blank) & ~read["score"].where(is_blank)
    warn_of_leaving_out(read, blank, "from the difference grades, for a blank score of the hidden reference")
    return blank


def _without_rejected(read: RatingColumns) -> RatingColumns:
    status = read["assignment_status"].mapped(str.casefold)
    unreviewed = status.where("submitted".__eq__)
    # A requester rejects work by giving a reason in this column and uploading the file.
    marked = unreviewed & ~read["reject"].where(is_blank)
    rejected = status.where("rejected".__eq__)
    warn_of_leaving_out(read, rejected, "of rejected work")
    warn_of_leaving_out(read, marked, "marked in the 'Reject' column")
    if waiting := np.count_nonzero(unreviewed & ~marked):
        read.notes.append(
            f"Kept {counted(int(waiting), 'row')} of work that is not yet approved or rejected."
        )
    if (rejected | marked).all():
        raise InputError(f"{read.name} holds only rejected work, so there is nothing to report.")
    return read.select(~rejected & ~marked)


def _without_checks(read: RatingColumns) -> RatingColumns:
    """P.808's trapping and gold clips test the rater. As in its toolkit, work that fails one is not used."""
    if any(read["answer_q_order"].values):
        raise InputError(
            f"{read.name} is of a comparison test (CCR), whose answers are no scores of one system. "
            "Use the votes that the P.808 toolkit's result parser writes."
        )
    scores, clips = read["score"].numbers(), np.array(read["path"].values)[read["path"].codes]
    is_check, failed = np.zeros((2, len(clips)), np.bool_)
    for name, tolerance in ("input_tp", 0), ("input_gold_clips", 1):
        is_this = (np.array(read[name].values)[read[name].codes] == clips) & (clips != "")
        is_check |= is_this
        failed |= np.isin(
            read.lines, read.lines[is_this & (abs(scores - read[f"{name}_ans"].numbers()) > tolerance)]
        )
    warn_of_leaving_out(read, failed & ~is_check, "from work that failed its trapping or gold clip", "rating")
    if checks := np.count_nonzero(is_check):
        read.notes.append(f"Left out {counted(int(checks), 'rating')} of trapping and gold clips.")
    return read.select(~is_check & ~failed)


def _only_responses(read: RatingColumns) -> RatingColumns:
    """Qualtrics writes two more rows of titles, and exports the author's previews with the rest."""
    read = read.select(~read["start_date"].where(lambda cell: cell == "Start Date" or "ImportId" in cell))
    marks = [read[name].mapped(str.casefold) for name in ("status", "response_type", "distribution_channel")]
    unreal = np.any([mark.where(_NO_RESPONSE.__contains__) for mark in marks], axis=0)
    warn_of_leaving_out(read, unreal, "that Qualtrics marks as a preview, a test or spam")
    if unreal.all():
        raise InputError(
            f"{read.name} holds no responses but previews and tests, so there is nothing to report."
        )
    return read.select(~unreal)


def _with_labels_as_numbers(read: RatingColumns) -> RatingColumns:
    scores = {name: each for name, each in read.columns.items() if name == "score" or name.startswith(SCORES)}
    scores = {name: each.mapped(_unlabelled) for name, each in scores.items()}
    given = [cell.casefold() for each in scores.values() for cell in each.values if not is_blank(cell)]
    # Beside numbers, "Good" is more likely a remark.
    if any(map(_category, given)) and all(parse_number(cell) is None for cell in given):
        read.notes.append("Read Excellent, Good, Fair, Poor and Bad as 5, 4, 3, 2 and 1.")
        scores = {name: each.mapped(lambda cell: _category(cell) or cell) for name, each in scores.items()}
    return replace(read, columns={**read.columns, **scores})


def _unlabelled(cell: str) -> str:
    """The number in `4 - Good`, `Good (4)` or Label Studio's `[{"rating": 4}]`. Any other cell stays."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1].strip('"')
    if labelled := _NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text):
        return labelled[1]
    return text if wrapped else cell


def _category(cell: str) -> str:
    return _CATEGORIES.get(re.sub(r" +[-–] \D+", "", cell).casefold(), "")


def _with_names_from_paths(read: RatingColumns, pattern: Pattern) -> RatingColumns:
    paths = read["path"]
    found = {path: pattern.match_ending(_without_url_parts(path)) or {} for path in paths.values}
    # Totals, remarks and blanks are left out or refused later, like any table's.
    is_rating = ~paths.where(lambda path: not path or is_summary_word(path))
    if "score" in read.columns:
        is_rating &= ~read["score"].where(is_blank)
    refuse_rows(
        read,
        is_rating & paths.where(lambda path: not found[path]),
        lambda row: f"'{paths.at(row)[-120:]}' does not fit the pattern.",
        "Describe how every name ends with --pattern, such as '{system}/{item}.wav', "
        "or delete the rows that rate no system.",
    )
    if len(pattern.fields) > 1:
        _warn_of_merged_files(read, found)

    def part(field: str) -> Column:
        return paths.mapped(lambda path: found[path].get(field, path if field == "item" else ""))

    return replace(read, columns={**read.columns, **{field: part(field) for field in pattern.fields}})


def _without_url_parts(path: str) -> str:
    """A link's query and escapes are no part of the file's name."""
    return unquote(re.sub(r"[?#].*", "", path)) if "://" in path else path


def _warn_of_merged_files(read: RatingColumns, found: Mapping[str, Mapping[str, str]]) -> None:
    files: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for path, fields in found.items():
        if fields:
            files[tuple(fields.values())][_without_url_parts(path)] = None
    if merged := next((list(paths) for paths in files.values() if len(paths) > 1), None):
        read.warnings.append(
            f"Different files, such as {_quoted(merged[:2])}, were read as one system and item. "
            "If they are of different systems, items or tests, change the pattern or split the file. "
            "A field may be repeated, as in '{system}/{system}/{item}.wav', to take several folders."
        )


def _stacked(read: RatingColumns, roles: Roles) -> RatingColumns:
    """A row for each cell of the columns of scores."""
    if roles.wide:
        read = _with_raters(_without_totals(read), roles)
    scores = _columns_of_scores(read)
    if roles.wide:
        _note_unread(read, roles)
    size, width = len(read.lines), len(scores)
    title = Column(np.tile(np.arange(width), size), list(scores))
    columns = {
        name: column.repeated(width) for name, column in read.columns.items() if not name.startswith(SCORES)
    }
    columns |= {"column": title, "score": interleaved(list(scores.values()))}
    if wide := roles.wide:
        fields = {name: wide.match(name) or {} for name in scores}
        for field in wide.fields:
            columns[field] = title.mapped({name: fields[name][field].strip() for name in scores}.__getitem__)
    else:
        columns["question"] = title
    return replace(read, lines=np.repeat(read.lines, width), columns=columns, has_items="item" in columns)


def _without_totals(read: RatingColumns) -> RatingColumns:
    names = [read[role] for role in ("rater", "system", "item") if role in read.columns]
    blanks = [column.where(is_blank) for name, column in read.columns.items() if name.startswith(SCORES)]
    no_rating = np.all(blanks, axis=0) & (sum(~name.where(is_blank) for name in names) < 2)
    for name in (*names, read[next(iter(read.written))]):
        no_rating |= name.where(is_summary_word)
    warn_of_leaving_out(read, no_rating, "holding a total or a remark")
    return read.select(~no_rating)


def _with_raters(read: RatingColumns, roles: Roles) -> RatingColumns:
    if roles.names_of["rater"][0] in read.written:
        return read
    read.warnings.append(
        "No column names the rater, so each row was taken for one rater. If that is wrong, use --rater."
    )
    rater = Column(np.arange(len(read.lines)), [f"line {line}" for line in read.lines])
    return replace(read, columns={**read.columns, "rater": rater})


def _columns_of_scores(read: RatingColumns) -> dict[str, Column]:
    """By title. An empty one stays, so that its system is reported as missing."""
    scores = {
        name.removeprefix(SCORES): each for name, each in read.columns.items() if name.startswith(SCORES)
    }
    words = [
        title
        for title, column in scores.items()
        if not all(map(is_blank, column.values)) and all(parse_number(cell) is None for cell in column.values)
    ]
    if len(words) == len(scores):
        raise InputError(f"{read.name} has no number under {_quoted(words, 'or')}. Scores must be numbers.")
    if words:
        read.warnings.append(f"There is no number under {_quoted(words, 'or')}, which was not read.")
    return {title: column for title, column in scores.items() if title not in words}


def _note_unread(read: RatingColumns, roles: Roles) -> None:
    unread = [cell for key, cell in read.written.items() if key not in roles.spellings and SCORES not in key]
    if unread and roles.layout is TABLE:
        read.notes.append(f"No scores were read from {_quoted(unread, 'or')}.")


def _quoted(names: Sequence[str], conjunction: str = "and", most: int = _MOST_NAMED) -> str:
    return listed([f"'{name}'" for name in names], conjunction, most)
