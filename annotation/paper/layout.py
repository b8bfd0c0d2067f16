"""Which rows and columns the paper's table has, in what order and under what names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from annotation.paper.columns import Column, Results
from annotation.paper.headings import group_of, label_of
from autometrics.errors import InputError
from autometrics.metrics.diagnosis.humans import is_human
from autometrics.ordering import natural_order

MOST_DECIMALS = 6


@dataclass(frozen=True, kw_only=True)
class Choices:
    """As the user wrote them. A list may hold names joined by commas."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    references: Sequence[str] | None = None
    """None leaves it to the sources and the systems' names."""
    names: Mapping[str, str] = field(default_factory=dict)
    decimals: Mapping[str, str] = field(default_factory=dict)
    """By column. Those under "" are for all the rest."""
    caption: str = ""


def choices_from(
    *,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    reference: Sequence[str] | None = None,
    rename: Iterable[str] = (),
    decimals: Iterable[str] = (),
    caption: str = "",
) -> Choices:
    """From the options of the command and the API."""
    return Choices(
        rows=rows,
        columns=columns,
        references=reference,
        names=dict(map(_old_and_new, rename)),
        decimals={name: places for name, _, places in (each.rpartition("=") for each in decimals)},
        caption=caption,
    )


def _old_and_new(written: str) -> tuple[str, str]:
    # A checkpoint's own name may hold an equals sign, as in step=900.
    old, _, new = written.rpartition("=")
    if not (old and new.strip()):
        raise InputError(f"Write the new name '{written}' as OLD=NEW, such as ckpt-9000=Ours.")
    return old, new


@dataclass(frozen=True)
class Heading:
    column: Column
    group: str
    label: str
    decimals: int


@dataclass(frozen=True)
class Layout:
    """`names` has every row, by system, in order. The `references` are its first."""

    names: dict[str, str]
    references: list[str]
    headings: list[Heading]
    caption: str


def lay_out(results: Results, choices: Choices) -> Layout:
    if results.is_empty:
        raise InputError("There are no scores or counted ratings yet, so there is nothing to put in a table.")
    _check_names(results, choices)
    systems = _systems(results, choices.rows)
    columns = _columns(results, choices.columns, systems or results.systems)
    systems = systems or [
        name
        for name in sorted(results.systems, key=natural_order)
        if name not in results.retired and any(name in column.entries for column in columns)
    ]
    apart = usual_references(results) if choices.references is None else _systems(results, choices.references)
    references = [name for name in systems if name in apart]
    names = {name: choices.names.get(name, name) for name in [*references, *systems]}
    if len(set(names.values())) < len(names):
        raise InputError("Two rows would have the same name. Give each its own.")
    headings = [_heading(column, columns, choices) for column in columns]
    groups = list(dict.fromkeys(heading.group for heading in headings))
    return Layout(
        names, references, sorted(headings, key=lambda each: groups.index(each.group)), choices.caption
    )


def usual_references(results: Results) -> list[str]:
    return [name for name in results.systems if name in results.references or is_human(name)]


def _listed(written: Iterable[str], is_known: Callable[[str], bool]) -> list[str]:
    """A name may have a comma of its own."""
    parts = ([each] if is_known(each) else map(str.strip, each.split(",")) for each in written)
    return list(dict.fromkeys(name for names in parts for name in names if name))


def _systems(results: Results, written: Sequence[str]) -> list[str]:
    names = _listed(written, results.systems.__contains__)
    for name in names:
        results.check_system(name)
    return names


def _called(columns: Sequence[Column], name: str) -> list[Column]:
    """Where there is no set, an id is also a key, and then means that one column."""
    return (
        [each for each in columns if each.id == name and not _is_key_elsewhere(each, columns)]
        or [each for each in columns if each.is_called(name)]
        or [each for each in columns if each.by_default and name in (each.test_set, group_of(each, columns))]
    )


def _is_key_elsewhere(column: Column, columns: Sequence[Column]) -> bool:
    return any(each.key == column.id and each.test_set for each in columns)


def _no_column(name: str, columns: Sequence[Column]) -> InputError:
    return InputError(
        f"There is no column '{name}'. The columns are: {', '.join(each.id for each in columns)}."
    )


def _columns(results: Results, written: Sequence[str], systems: Sequence[str]) -> list[Column]:
    chosen = []
    for name in _listed(written, lambda name: bool(_called(results.columns, name))):
        if not (found := _called(results.columns, name)):
            raise _no_column(name, results.columns)
        chosen += found
    usual = (each for each in results.columns if each.by_default and each.entries.keys() & systems)
    return list(dict.fromkeys(chosen or usual))


def _check_names(results: Results, choices: Choices) -> None:
    columns = results.columns
    for name, places in choices.decimals.items():
        if name and not _called(columns, name):
            raise _no_column(name, columns)
        if places.strip() not in map(str, range(MOST_DECIMALS + 1)):
            raise InputError(f"Decimals are a whole number from 0 to {MOST_DECIMALS}, not '{places}'.")
    for name in choices.names:
        if name not in results.systems and not _called(columns, name):
            known = ", ".join([*results.systems, *(each.id for each in columns)])
            raise InputError(f"There is no row, column or set '{name}' to rename. There are: {known}.")


def _heading(column: Column, columns: Sequence[Column], choices: Choices) -> Heading:
    def chosen(by_name: Mapping[str, str]) -> str | None:
        general = (
            value
            for name, value in by_name.items()
            if name and column in _called(columns, name) and column.is_called(name)
        )
        return by_name.get(column.id) or next(general, None)

    group = group_of(column, columns)
    label = label_of(column, columns)
    if column.baseline:
        label += f" vs. {choices.names.get(column.baseline, column.baseline)}"
    places = chosen(choices.decimals) or choices.decimals.get(group) or choices.decimals.get("")
    return Heading(
        column,
        choices.names.get(group) or choices.names.get(column.test_set, group),
        chosen(choices.names) or label,
        column.decimals if places is None else int(places),
    )
