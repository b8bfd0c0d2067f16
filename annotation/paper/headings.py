"""What a column and its group are called, among the columns that stand with it."""

from collections.abc import Sequence
from pathlib import PurePath

from annotation.paper.columns import Column
from autometrics.text.languages import language_name


def group_of(column: Column, columns: Sequence[Column]) -> str:
    """Its set, with its language if the set has several. A suite with no set has its title."""
    name = column.test_set or (column.subject if column.joins_others else "")
    peers = [each for each in columns if (each.test_set, each.subject) == (column.test_set, column.subject)]
    if column.language and len({each.language for each in peers}) > 1:
        return ", ".join(filter(None, [name, language_name(column.language)]))
    return name


def label_of(column: Column, columns: Sequence[Column]) -> str:
    """With its listening test or its source, if its group has another column of that name."""
    group = group_of(column, columns)
    twins = [each for each in columns if each.label == column.label and group_of(each, columns) == group]
    if len(twins) == 1:
        return column.label
    options = ([each.subject for each in twins], [PurePath(each.source).stem for each in twins])
    names = next((names for names in options if len(set(names)) == len(twins)), [each.id for each in twins])
    return f"{column.label}, {names[twins.index(column)]}"


def with_unit(label: str, unit: str, lower_is_better: bool | None) -> str:
    arrow = {True: "↓", False: "↑", None: ""}[lower_is_better]
    return " ".join(filter(None, [label, unit and f"({unit})", arrow]))
