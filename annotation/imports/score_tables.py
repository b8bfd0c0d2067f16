"""Per-output scores from another tool, as a table with a column for each metric."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from annotation.imports.planning import labels_of
from annotation.imports.score_files import Imported, Scores, store_imported
from annotation.models import Output, Study
from annotation.scoring.stored import store_recipe
from autometrics import recipes
from autometrics.errors import InputError
from autometrics.metrics.base import UnusableMetric
from autometrics.reading.batches.files import without_audio_suffix
from autometrics.reading.tables.rows import Row, cell_text, is_blank, parse_number, read_table
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.scoring.system_labels import label_meant

DIRECTIONS = {"higher": False, "lower": True, "neither": None}
_COLUMNS = {
    "system": ["model", "system_name", "system_id", "condition"],
    "item": ["id", "item_id", "utt", "utt_id", "utterance", "key"],
    "file": ["path", "filename", "file_path", "wav", "audio", "deg"],
    "set": ["test_set"],
    "take": [],
}
_LONGEST_NAME = 30
_BY_FILE = ""  # no system has this label
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


def import_score_table(study: Study, path: Path, *, name: str, tool: str, better: str) -> Imported:
    rows = list(read_table(path, columns=_COLUMNS, name=name))
    columns = _score_columns(rows, name)
    doubts = [doubt for column in columns if (doubt := _doubt_about_thousands(rows, column, name))]
    matched, unmatched = _match(study, rows, name)
    scores: Scores = []
    for column in columns:
        metric = UnusableMetric(f"outside:{column}", column, lower_is_better=DIRECTIONS[better])
        settings = {"metric": column, "tool": tool, "better": better}
        made = recipes.Recipe(settings, f"uploaded from {tool or 'another tool'}, not computed here")
        for language in {output.item.language for output in matched}:
            recipe = store_recipe(metric, language, made)
            stored = dict(recipe.scores.filter(output__system__study=study).values_list("output", "value"))
            own = ((output.pk, row) for output, row in matched.items() if output.item.language == language)
            scores.append((recipe, {pk: _outcome(row, column, stored.get(pk), name) for pk, row in own}))
    imported = store_imported(study, scores, unmatched)
    return replace(imported, warnings=[*imported.warnings, *doubts], columns=columns)


def _match(study: Study, rows: Sequence[Row], name: str) -> tuple[dict[Output, Row], list[str]]:
    """Each output's row, and the rows that name no output."""
    outputs, labels = _by_name(study), labels_of(study)
    written = [_names(row, name) for row in rows]
    systems = {system for system, _ in written}
    meant = cache(lambda system: label_meant(system, labels, named_too=systems))
    matched: dict[Output, Row] = {}
    unmatched = []
    for row, (system, item) in zip(rows, written, strict=True):
        if not (found := _by_path(row, outputs)):
            try:
                label = meant(system) or system
            except InputError as error:
                raise InputError(f"{name}, line {row.line}: {error}") from error
            found = outputs.get((label, item)) or outputs.get((label, without_audio_suffix(item)), [])
        if (output := _meant(row, found, name)) is None:
            unmatched.append(f"line {row.line} ({system}/{item})")
        elif (first := matched.setdefault(output, row)).values != row.values:
            raise InputError(f"{name}, line {row.line}: scores the output of line {first.line} again.")
    if not matched:
        example = "/".join(next(iter(outputs), ("system", "item")))
        raise InputError(f"{name} names no output of this study, such as {example}; see {unmatched[0]}.")
    return matched, unmatched


def _by_name(study: Study) -> dict[tuple[str, str], list[Output]]:
    """By system and id and, where paths may hold more than those two, by their files' names."""
    held = Output.objects.filter(system__study=study).select_related("system", "item")
    has_more = any(one.take or one.item.test_set or one.system.run for one in held)
    outputs = defaultdict(list)
    for output in held:
        for item in dict.fromkeys([output.item.id_in_set, output.item.key]):
            outputs[output.system.label, item].append(output)
        if has_more:
            outputs[_BY_FILE, PurePosixPath(output.file_name).name].append(output)
    return dict(outputs)


def _doubt_about_thousands(rows: Sequence[Row], column: str, name: str) -> str:
    """1,089 or 1.089 can be a little over one, or over a thousand. Other cells may show which."""
    cells = {row.line: row.values.get(column, "") for row in rows}
    written = {line: cell.strip() for line, cell in cells.items() if isinstance(cell, str)}
    for mark, word in (",", "comma"), (".", "point"):
        marked = {line: cell for line, cell in written.items() if mark in cell}
        if not marked or not all(map(_THOUSANDS.fullmatch, marked.values())):
            continue
        line, cell = next(iter(marked.items()))
        others = [other for at, other in cells.items() if at not in marked]
        numbers = {str(other): number for other in others if (number := parse_number(other)) is not None}
        has_large = any(abs(number) >= 100 for number in numbers.values())
        if mark == "," and (has_large or any("." in text for text in numbers)):
            raise InputError(
                f"{name}, line {line}: {column} is '{cell}', and its comma seems to mark thousands. "
                "Save the table with no thousands separators."
            )
        if mark == "," or has_large:
            return f"In {column}, '{cell}' was read as {parse_number(cell)}, with a decimal {word}."
    return ""


def _score_columns(rows: Sequence[Row], name: str) -> list[str]:
    """Those that hold a number anywhere. Other columns are remarks."""
    if not rows:
        raise InputError(f"{name} has no rows under its header.")
    numeric = dict.fromkeys(
        column
        for row in rows
        for column, cell in row.values.items()
        if column not in _COLUMNS and not column.startswith("unnamed") and parse_number(cell) is not None
    )
    if not numeric:
        raise InputError(f"{name} has no column of numbers. Add one for each metric, named after it.")
    if long := [column for column in numeric if len(column) > _LONGEST_NAME]:
        raise InputError(f"{name}: shorten the column name '{long[0]}' to {_LONGEST_NAME} characters.")
    return list(numeric)


def _names(row: Row, name: str) -> tuple[str, str]:
    path = _path(row)
    system, item = row.values.get("system") or path.parent.name, row.values.get("item", path.name)
    if not system or item == "":
        raise InputError(
            f"{name}, line {row.line}: names no output. Give 'system' and 'item' columns, "
            "or a 'file' column that ends in system/item.wav."
        )
    return cell_text(system), cell_text(item)


def _path(row: Row) -> PurePosixPath:
    return PurePosixPath(cell_text(row.values.get("file")).replace("\\", "/"))


def _by_path(row: Row, outputs: Mapping[tuple[str, str], list[Output]]) -> list[Output]:
    """With sets, takes or steps in a path, its last folder is not its system. It ends as it was imported."""
    if row.values.get("system"):
        return []
    parts = _path(row).parts
    return [
        output
        for output in outputs.get((_BY_FILE, _path(row).name), [])
        if len(own := PurePosixPath(output.file_name).parts) > 1 and own[-len(parts) :] == parts[-len(own) :]
    ]


def _meant(row: Row, outputs: list[Output], name: str) -> Output | None:
    """Of a system's outputs for an id, the one in the row's test set and take."""
    test_set, take = (cell_text(row.values.get(column)) for column in ("set", "take"))
    if test_set and any(one.item.test_set for one in outputs):
        outputs = [one for one in outputs if one.item.test_set == test_set]
    if take and any(one.take for one in outputs):
        outputs = [one for one in outputs if one.take == take]
    if len(outputs) > 1:
        outputs = [one for one in outputs if one.item.test_set in _path(row).parts] or outputs
    if len(outputs) > 1:
        column = "take" if len({one.item_id for one in outputs}) == 1 else "set"
        cure = f"Say which in a '{column}' column."
        if len(systems := {f"'{one.system.name} (v{one.system.version})'" for one in outputs}) > 1:
            cure = f"Say which in a 'system' column: {', '.join(sorted(systems))}."
        raise InputError(f"{name}, line {row.line}: fits several outputs. {cure}")
    return outputs[0] if outputs else None


def _outcome(row: Row, column: str, stored: float | None, name: str) -> Outcome:
    cell = row.values.get(column, "")
    if is_blank(cell):
        return Failure("The uploaded table has no value for it.")
    if (value := parse_number(cell)) is None:
        raise InputError(f"{name}, line {row.line}: {column} is '{cell}'. Write a number, or leave it blank.")
    if stored not in (None, value):
        raise InputError(
            f"{name}, line {row.line}: {column} is {value:g}, but the study has {stored:g} from the same "
            "tool. Name the tool differently, with its version, to keep both."
        )
    return Measurement(value)
