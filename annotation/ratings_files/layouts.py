"""Bringing every layout to one rating in each row, with its rater, system and item."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

import numpy as np

from annotation.ratings_files.checking import is_summary_word
from annotation.ratings_files.columns import Column, RatingColumns, Rows, interleaved, quoted
from annotation.ratings_files.header import BS1116, MTURK_PAGES, QUALTRICS, SCORES, TABLE
from annotation.results.result import counted
from annotation.stats.table import RatingTable
from autometrics.errors import InputError
from autometrics.reading.patterns import Pattern
from autometrics.reading.tables.rows import is_blank, parse_number

# MTurk's template for naturalness answers in ITU-T P.800's words, as in "Good - Mostly natural speech".
_CATEGORIES = {"excellent": "5", "good": "4", "fair": "3", "poor": "2", "bad": "1"}
_CATEGORIES |= {"优": "5", "良": "4", "中": "3", "差": "2", "劣": "1"}
_SCORE = r"([+-]?\d{1,3}(?:\.\d+)?)"
_LABEL = r"[^\W\d_]\D{0,200}"
# With no mark between them, a label must look like one: "4 Very good", but not "4 maybe" or "4th".
_PLAIN_LABEL = rf"(?:[A-Z][a-z]|[一-鿿]|(?i:star|{'|'.join(_CATEGORIES)}))\D*"
_NUMBER_FIRST = re.compile(rf"[(\[]?{_SCORE}(?:\)? ?[-–—:=(、).,_|\]] ?{_LABEL}|\s?{_PLAIN_LABEL})")
_NUMBER_LAST = re.compile(rf"{_LABEL}(?:[(\[\n]|[:=] ?| [-–] ){_SCORE}分?[)\]]?")
_WRAPPED = re.compile(
    r'[\[{\s]+(?:"(?:rating|number|score|value|choices)"\s*:[\[\s]*)?("[^"]*"|[\d.-]+)[\]}\s]+'
)
# As numbers and as words.
_NO_RESPONSE = {"1", "2", "8", "9", "12", "17", "preview", "test", "spam"}
_NO_RESPONSE |= {"survey preview", "survey test", "offline survey preview", "imported spam"}
_NO_REFERENCE = "from the difference grades, for a blank score of the hidden reference"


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
        read = read.leave_out(_lacks_reference(read), _NO_REFERENCE)
    if roles.pattern:
        read = _with_names_from_paths(read, roles.pattern)
    if any(name.startswith(SCORES) for name in read.columns):
        read = _stacked(read)
    return read


def describe_reading(read: RatingColumns, table: RatingTable, layout: str = "") -> str:
    """One line, by which a misreading shows."""
    roles = read.roles
    layout = layout or roles.layout.name
    if roles.wide and roles.layout is TABLE:
        layout = f"a table with a column for each {' and '.join(roles.wide.fields)}"
    if "column" in read.columns:
        score = quoted(read["column"].values, most=4)
    else:
        score = quoted([read.written.get(roles.names_of["score"][0], "score")])
    item = f", item '{table.item_names[table.item[0]]}'" if read.has_items else ""
    file = read.source.file
    form = ", ".join(filter(None, [read.source.form, file.encoding]))
    return (
        f"Read {read.name} as {layout} ({form}), with the score in {score}. First rating: rater "
        f"'{table.rater_names[table.rater[0]]}', system '{table.system_names[table.system[0]]}'{item}, "
        f"score {table.score[0]:g}.{file.doubt}"
    )


def as_differences(read: RatingColumns, table: RatingTable, low: float, high: float) -> RatingTable | None:
    """Of a BS.1116 test: each grade less the one given to the hidden reference on the same trial."""
    roles = read.roles
    if roles.layout is not BS1116 or roles.chosen.get("score", BS1116.score) != BS1116.score:
        return None
    blank = _lacks_reference(read)
    read, table = read.leave_out(blank, _NO_REFERENCE), table.select(~blank)
    column = read["rating_reference_score"]
    hidden = column.numbers()
    read.refuse(
        ~((hidden >= low) & (hidden <= high)),
        lambda row: f"the hidden reference's score '{column.at(row)[:40]}' is not from {low:g} to {high:g}.",
        "Correct it, or delete the row.",
    )
    return replace(table, score=(table.score - hidden).round(9))


def _lacks_reference(read: RatingColumns) -> Rows:
    return read["rating_reference_score"].where(is_blank) & ~read["score"].where(is_blank)


def _without_rejected(read: RatingColumns) -> RatingColumns:
    def with_status(status: str) -> Rows:
        return read["assignment_status"].where(lambda cell: cell.casefold() == status)

    read = read.leave_out(with_status("rejected"), "of rejected work")
    # A requester rejects work by giving a reason in this column and uploading the file.
    marked = with_status("submitted") & ~read["reject"].where(is_blank)
    read = read.leave_out(marked, "marked in the 'Reject' column")
    if waiting := len(np.unique(read.lines[with_status("submitted")])):
        read.notes.append(f"Kept {counted(waiting, 'row')} of work that is not yet approved or rejected.")
    if not len(read.lines):
        raise InputError(f"{read.name} holds only rejected work, so there is nothing to report.")
    return read


def _without_checks(read: RatingColumns) -> RatingColumns:
    """P.808's trapping and gold clips test the rater. As in its toolkit, work that fails one is not used."""
    if any(read["answer_q_order"].values):
        raise InputError(
            f"{read.name} is of a comparison test (CCR), whose answers are no scores of one system. "
            "Use the votes that the P.808 toolkit's result parser writes."
        )
    scores, clips = read["score"].numbers(), read["path"].cells()
    is_check, failed = np.zeros((2, len(clips)), np.bool_)
    for name, tolerance in ("input_tp", 0), ("input_gold_clips", 1):
        is_this = (read[name].cells() == clips) & (clips != "")
        is_check |= is_this
        if np.isnan((right := read[f"{name}_ans"].numbers())[is_this]).any():
            read.warnings.append(f"Work with no right answer in the column {name}_ans was kept unchecked.")
        is_wrong = is_this & (abs(scores - right) > tolerance)
        failed |= np.isin(read.lines, read.lines[is_wrong])
    if checks := int(is_check.sum()):
        read.notes.append(f"Left out {counted(checks, 'rating')} of trapping and gold clips.")
    read = read.select(~is_check)
    return read.leave_out(failed[~is_check], "from work that failed its trapping or gold clip", "rating")


def _only_responses(read: RatingColumns) -> RatingColumns:
    """Qualtrics writes two more rows of titles, in any language, and exports previews with the rest."""
    titles = read["start_date"].where(lambda cell: bool(re.fullmatch(r"\D{4,}|\{.*", cell)))
    read = read.select(~titles & ~read["status"].where(lambda cell: cell == "Response Type" or "{" in cell))
    marks = [read[name].mapped(str.casefold) for name in ("status", "response_type", "distribution_channel")]
    unreal = np.any([mark.where(_NO_RESPONSE.__contains__) for mark in marks], axis=0)
    if unreal.all():
        raise InputError(
            f"{read.name} holds no responses but previews and tests, so there is nothing to report."
        )
    return read.leave_out(unreal, "that Qualtrics marks as a preview, a test or spam")


def _with_labels_as_numbers(read: RatingColumns) -> RatingColumns:
    scores = {name: each for name, each in read.columns.items() if name == "score" or name.startswith(SCORES)}
    scores = {name: each.mapped(_unlabelled) for name, each in scores.items()}
    numbered = {name for name, each in scores.items() if set(map(parse_number, each.values)) - {None}}
    worded = {name for name, each in scores.items() if any(map(_category, each.values))} - numbered
    # Beside numbers, one column with "Good" is more likely a remark.
    if len(worded) > bool(numbered):
        read.notes.append("Read Excellent, Good, Fair, Poor and Bad as 5, 4, 3, 2 and 1.")
        scores |= {name: scores[name].mapped(lambda cell: _category(cell) or cell) for name in worded}
    return replace(read, columns={**read.columns, **scores})


def _unlabelled(cell: str) -> str:
    """The number in `4 - Good`, `Good (4)` or Label Studio's `[{"rating": 4}]`. Any other cell stays."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if wrapped := _WRAPPED.fullmatch(text.replace("'", '"')):  # pandas writes Python's quotes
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
    read.refuse(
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
            f"Different files, such as {quoted(merged[:2])}, were read as one system and item. "
            "If they are of different systems, items or tests, change the pattern or split the file. "
            "A field may be repeated, as in '{system}/{system}/{item}.wav', to take several folders."
        )


def _stacked(read: RatingColumns) -> RatingColumns:
    """A row for each cell of the columns of scores."""
    roles = read.roles
    if roles.wide:
        read = _with_raters(_without_totals(read))
    scores = _columns_of_scores(read)
    unread = [cell for key, cell in read.written.items() if key not in roles.spellings and SCORES not in key]
    if unread and roles.wide and roles.layout is TABLE:
        read.notes.append(f"No scores were read from {quoted(unread, 'or')}.")
    size, width = len(read.lines), len(scores)
    title = Column(np.tile(np.arange(width), size), list(scores))
    others = {name: column for name, column in read.columns.items() if not name.startswith(SCORES)}
    columns = {name: replace(column, codes=column.codes.repeat(width)) for name, column in others.items()}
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
    return read.leave_out(no_rating, "holding a total or a remark")


def _with_raters(read: RatingColumns) -> RatingColumns:
    if read.roles.names_of["rater"][0] in read.written:
        return read
    read.warnings.append(
        "No column names the rater, so each row was taken for one rater. If that is wrong, use --rater."
    )
    rater = Column(np.arange(len(read.lines)), [f"line {line}" for line in read.lines])
    return replace(read, columns={**read.columns, "rater": rater})


def _columns_of_scores(read: RatingColumns) -> dict[str, Column]:
    """By title. An empty one stays, so that its system is reported as missing."""
    scores = {name.removeprefix(SCORES): read[name] for name in read.columns if name.startswith(SCORES)}
    words = [
        title
        for title, column in scores.items()
        if not all(map(is_blank, column.values)) and all(parse_number(cell) is None for cell in column.values)
    ]
    if len(words) == len(scores):
        raise InputError(f"{read.name} has no number under {quoted(words, 'or')}. Scores must be numbers.")
    if words:
        read.warnings.append(f"There is no number under {quoted(words, 'or')}, which was not read.")
    return {title: column for title, column in scores.items() if title not in words}
