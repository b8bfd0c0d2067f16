"""Which rows and columns the paper's table has, in what order and under what names."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from annotation.results.joining import Results
from annotation.results.observations import Measure
from annotation.results.paper import Heading, PaperTable, Quoted
from annotation.results.rated import RatedResult
from annotation.results.result import Result
from autometrics.errors import InputError
from autometrics.options import TableOptions
from autometrics.ordering import natural_order
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Table, cell_text, is_blank, parse_number
from autometrics.reading.tables.text import InputFile
from autometrics.scoring.system_labels import is_human
from autometrics.scoring.tables import ABSENT, Cell
from autometrics.text.languages import language_name

MOST_DECIMALS = 6
_QUOTED_COLUMNS = Columns(
    {"system": ["model", "name", "method"], "source": ["paper", "citation", "from"]}, ["system"]
)
_MOST_QUOTED = 200


def read_quoted(path: Path) -> list[Quoted]:
    """A row for each system: its name, perhaps its source, and a column for each figure."""
    table = Table(InputFile(path, most_rows=_MOST_QUOTED), _QUOTED_COLUMNS)
    rows, titles = list(table.rows()), table.written
    found = []
    for line, values in rows:
        texts = {column: cell_text(value) for column, value in values.items()}
        name, source = texts.pop("system", ""), texts.pop("source", "")
        cells = {
            titles[column].strip(): _quoted_cell(text, f"{path}, line {line}")
            for column, text in texts.items()
        }
        if not name:
            raise InputError(f"{path}, line {line}: the system has no name.")
        found.append(Quoted(name, source, cells))
    if not any(each.cells for each in found):
        raise InputError(
            f"{path} has no figures. Write a header such as system,source,wer and then a row for each system."
        )
    return found


def _quoted_cell(text: str, where: str) -> Cell:
    """With the decimals that its paper printed."""
    if is_blank(text) or text in "–—":
        return ABSENT
    parts = [part.strip(" %％") for part in re.split(r"±|\+/?-", text, maxsplit=1)]
    numbers = [
        number for part in parts if (number := parse_number(part)) is not None and math.isfinite(number)
    ]
    if len(numbers) < len(parts):
        raise InputError(
            f"{where}: '{text}' is not a number. Write 1.83 or 1.83 ± 0.05, or leave the cell empty."
        )
    places = min(MOST_DECIMALS, max(len(part.replace(",", ".").partition(".")[2]) for part in parts))
    low, high = (numbers[0] - numbers[1], numbers[0] + numbers[1]) if numbers[1:] else (None, None)
    return Cell(value=numbers[0], low=low, high=high, places=places, plus_minus=True)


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
    quoted: Sequence[Quoted] = ()


def choices_from(options: TableOptions) -> Choices:
    return Choices(
        rows=options.rows,
        columns=options.columns,
        references=options.reference,
        names=renames_from(options.rename),
        decimals={name: places for name, _, places in (each.rpartition("=") for each in options.decimals)},
        caption=options.caption,
        quoted=read_quoted(Path(options.quoted).expanduser()) if options.quoted else (),
    )


def renames_from(pairs: Iterable[str]) -> dict[str, str]:
    """From OLD=NEW. A checkpoint's own name may hold an equals sign, as in step=900."""
    names = {}
    for written in pairs:
        old, _, new = map(str.strip, written.rpartition("="))
        if not (old and new):
            raise InputError(f"Write the new name '{written}' as OLD=NEW, such as ckpt-9000=Ours.")
        names[old] = new
    return names


def lay_out_paper(results: Results, choices: Choices, slug: str = "") -> PaperTable:
    if results.is_empty:
        raise InputError("There are no scores or counted ratings yet, so there is nothing to put in a table.")
    _check_names(results, choices)
    systems = _systems(results, choices.rows)
    columns = _columns(results, choices.columns, systems or results.systems)
    systems = systems or [
        name
        for name in sorted(results.systems, key=natural_order)
        if name not in results.retired and any(name in each.systems for each in columns)
    ]
    apart = usual_references(results) if choices.references is None else _systems(results, choices.references)
    references = [name for name in systems if name in apart]
    names = {name: choices.names.get(name, name) for name in [*references, *systems]}
    if len(set(names.values())) < len(names):
        raise InputError("Two rows would have the same name. Give each its own.")
    columns = [each.among(names) for each in columns]
    headings = [_heading(each, columns, choices) for each in columns]
    groups = list(dict.fromkeys(heading.group for heading in headings))
    headings.sort(key=lambda each: groups.index(each.group))
    quoted = [_placed(each, columns, results.results) for each in choices.quoted]
    return PaperTable(names, references, headings, choices.caption, quoted, slug)


def _placed(quoted: Quoted, shown: Sequence[Result], known: Sequence[Result]) -> Quoted:
    """A heading may also be written as the table prints it, such as "test-en: WER (%) ↓"."""
    cells: dict[str, Cell] = {}
    for written, cell in quoted.cells.items():
        plain = re.sub(r"\s*(\(%\)|[↑↓])", "", written).replace(": ", "/")
        name = written if _called(known, written) else plain
        if not _called(known, name):
            raise InputError(f"In the quoted rows: {_no_column(written, known)}")
        fitting = _called(shown, name)
        if len(fitting) > 1 or any(each.id in cells for each in fitting):
            ids = ", ".join(each.id for each in fitting)
            raise InputError(f"In the quoted rows, '{written}' must name one column, once. It fits: {ids}.")
        cells |= {each.id: cell for each in fitting}
    return replace(quoted, cells=cells)


def usual_references(results: Results) -> list[str]:
    return [name for name in results.systems if name in results.references or is_human(name)]


def split_names(written: Iterable[str], is_known: Callable[[str], bool]) -> list[str]:
    """A name may have a comma of its own."""
    parts = ([each] if is_known(each) else map(str.strip, each.split(",")) for each in written)
    return list(dict.fromkeys(name for names in parts for name in names if name))


def _systems(results: Results, written: Sequence[str]) -> list[str]:
    return [results.system_called(name) for name in split_names(written, results.systems.__contains__)]


def _called(columns: Sequence[Result], name: str) -> list[Result]:
    """Where there is no set, an id is also a key, and then means that one column."""
    is_key_elsewhere = any(each.measure.called == name and each.test_set for each in columns)
    return (
        [each for each in columns if each.id == name and not is_key_elsewhere]
        or [each for each in columns if each.is_called(name)]
        or [each for each in columns if each.by_default and name in (each.test_set, group_of(each, columns))]
    )


def _no_column(name: str, columns: Sequence[Result]) -> InputError:
    known = ", ".join(each.id for each in columns)
    return InputError(f"There is no column '{name}'. The columns are: {known}.")


def _columns(results: Results, written: Sequence[str], systems: Sequence[str]) -> list[Result]:
    chosen = []
    for name in split_names(written, lambda name: bool(_called(results.results, name))):
        if not (found := _called(results.results, name)):
            raise _no_column(name, results.results)
        chosen += found
    usual = (
        each for each in results.results if each.by_default and not set(each.systems).isdisjoint(systems)
    )
    return list(dict.fromkeys(chosen or usual))


def _check_names(results: Results, choices: Choices) -> None:
    columns = results.results
    for name, places in choices.decimals.items():
        if name and not _called(columns, name):
            raise _no_column(name, columns)
        if places.strip() not in map(str, range(MOST_DECIMALS + 1)):
            raise InputError(f"Decimals are a whole number from 0 to {MOST_DECIMALS}, not '{places}'.")
    for name in choices.names:
        if name not in results.systems and not _called(columns, name):
            known = ", ".join([*results.systems, *(each.id for each in columns)])
            raise InputError(f"There is no row, column or set '{name}' to rename. There are: {known}.")


def _heading(result: Result, columns: Sequence[Result], choices: Choices) -> Heading:
    def chosen(by_name: Mapping[str, str]) -> str | None:
        own = (name for name in by_name if name and result.is_called(name))
        general = (by_name[name] for name in own if result in _called(columns, name))
        return by_name.get(result.id) or next(general, None)

    group = group_of(result, columns)
    label = label_of(result, columns)
    if isinstance(result, RatedResult) and result.versus:
        label += f" vs. {choices.names.get(result.versus, result.versus)}"
    elif isinstance(result, RatedResult) and result.joint:
        label += " (Bradley–Terry)" if result.joint.is_bradley_terry else " (least squares)"
    places = chosen(choices.decimals) or choices.decimals.get(group) or choices.decimals.get("")
    return Heading(
        result,
        choices.names.get(group) or choices.names.get(result.test_set, group),
        chosen(choices.names) or label,
        paper_places(result.measure) if places is None else int(places),
    )


def group_of(result: Result, among: Sequence[Result]) -> str:
    """Its set, with its language if the set has several. A suite with no set has its title."""
    measure = result.measure
    name = result.test_set or (measure.subject if measure.suite else "")
    peers = [
        each for each in among if (each.test_set, each.measure.subject) == (result.test_set, measure.subject)
    ]
    if measure.language and len({each.measure.language for each in peers}) > 1:
        return ", ".join(filter(None, [name, language_name(measure.language)]))
    return name


def label_of(result: Result, among: Sequence[Result]) -> str:
    """With its listening test or its source, if its group has another column of that name."""
    label, group = result.measure.heading, group_of(result, among)
    twins = [each for each in among if each.measure.heading == label and group_of(each, among) == group]
    if len(twins) == 1:
        return label
    options = (
        [each.measure.subject for each in twins],
        [PurePath(each.observed.source).stem for each in twins],
    )
    names = next((names for names in options if len(set(names)) == len(twins)), [each.id for each in twins])
    return f"{label}, {names[twins.index(result)]}"


def paper_places(measure: Measure) -> int:
    is_long_scale = measure.scale and measure.scale.high - measure.scale.low > 20
    if measure.is_fraction or measure.is_failure or is_long_scale:
        return 1
    return 3 if measure.key in ("ss", "ss_worst", "speaker_accuracy", "ttfa", "rtf") else 2
