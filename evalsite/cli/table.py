"""`earwitness table` and `earwitness compare`, and the sources that they read."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import InputError
from evalsite.cli.output import check_writable, on_standard_error, write_whole
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.results.joining import Results
    from annotation.results.observations import Source
    from annotation.results.paper import PaperTable
    from annotation.results.paper_layout import Choices

_HELP = "A study, or the JSON that score, analyze or bench wrote. SET=SOURCE names its test set."
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_HELP)]
_MARGIN = "How much worse the new system may be, in the metric's units, such as wer=0.3. Repeat it."
_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_SHARED = "Allow a pass though the other system lacks over 5% of the new one's items."
_OUT = "Write to this file: .tex, .md, .csv, .xlsx, .html or .json."
_Texts = list[str] | None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Layout")


def table(
    sources: Sources,
    out: Annotated[Path | None, typer.Option(help=_OUT)] = None,
    rows: Annotated[_Texts, _option("NAMES", "The systems, in order, with commas.")] = None,
    columns: Annotated[
        _Texts, _option("NAMES", "Metrics, sets or SET/METRIC, in order, with commas.")
    ] = None,
    reference: Annotated[_Texts, _option("NAMES", "Systems that stand apart, unranked. '' for none.")] = None,
    rename: Annotated[_Texts, _option("OLD=NEW", "For a system, a column or a set. Repeat it.")] = None,
    decimals: Annotated[_Texts, _option("N", "For all columns, or for some as COLUMN=N. Repeat it.")] = None,
    caption: Annotated[str, _option("TEXT", "The caption's first sentence.")] = "",
    quoted: Annotated[Path | None, _option("FILE", "A CSV file of rows quoted from other papers.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Make a paper's table: a row for each system, with metrics, listening tests and suites by test set."""
    from annotation.results.paper_layout import choices_from

    choices = choices_from(
        rows=rows or (),
        columns=columns or (),
        reference=reference or None,
        rename=rename or (),
        decimals=decimals or (),
        caption=caption,
        quoted=quoted,
    )
    check_outs([out] if out else [], quoted)
    made = make_table(sources, choices, [out] if out else [])
    if as_json or not out:
        print_table(made, as_json=as_json)


def check_outs(outs: Sequence[Path], *inputs: Path | None) -> None:
    from annotation.results.paper import PaperTable
    from annotation.results.writers import format_of

    for out in outs:
        format_of(out, PaperTable.suffixes)
        check_writable(out, *inputs)


def make_table(
    sources: Sequence["str | Source"],
    choices: "Choices",
    outs: Sequence[Path],
    tell: Callable[[str], None] = on_standard_error,
) -> "PaperTable":
    from annotation.results.paper import PaperTable
    from annotation.results.paper_layout import lay_out_paper
    from annotation.results.writers import format_of, write

    check_outs(outs, *(file_of(each) for each in sources if isinstance(each, str)))
    made = PaperTable(lay_out_paper(read_sources(sources), choices))
    for out in outs:
        write_whole(out, [write(made, format_of(out))], tell)
    return made


def print_table(made: "PaperTable", *, as_json: bool) -> None:
    from annotation.results.writers import write
    from annotation.results.writers.text import print_parts

    if as_json:
        print(write(made, "json").decode(), end="")
    else:
        print_parts(made.in_reading_order())


def compare(
    sources: Sources,
    new: Annotated[str, typer.Option(metavar="NAME", help="The system that may ship.")],
    against: Annotated[str, typer.Option(metavar="NAME", help="The system that it must not fall behind.")],
    margin: Annotated[list[str], typer.Option(metavar="METRIC=AMOUNT", help=_MARGIN)],
    test_set: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME", help="Check only this test set. Repeat it.")
    ] = None,
    shared_items: Annotated[bool, typer.Option("--shared-items", help=_SHARED)] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON instead of tables.")] = False,
) -> None:
    """Check that a new system is no worse than another. Exits 0 for pass, 1 for fail, 3 for inconclusive."""
    from annotation.results.gate import run_gate
    from annotation.results.writers.text import print_parts

    try:
        results = read_sources(sources)
        gate = run_gate(results, new, against, margin, sets=test_set or (), shared_items=shared_items)
        if as_json:
            print(json.dumps(gate.as_dict(), indent=2, ensure_ascii=False))
        else:
            print_parts([*gate.tables, gate.sentence])
        sys.stdout.flush()
    except InputError:
        raise
    except Exception as error:
        # Any other error would exit 1, which here means that the new system failed.
        raise InputError(f"The comparison could not be made. {type(error).__name__}: {error}") from error
    raise typer.Exit(_EXIT_CODES[gate.verdict])


def read_sources(sources: Sequence["str | Source"]) -> "Results":
    """Only a study needs the database."""
    from annotation.results.joining import results_of

    if not sources:
        raise InputError(f"Name at least one source. {_HELP}")
    return results_of(*(read_source(each) if isinstance(each, str) else each for each in sources))


def file_of(source: str) -> Path | None:
    """A `bench run` folder stands for its results."""
    for written in (source, source.partition("=")[2]):
        path = Path(written).expanduser()
        if written and (
            found := next((each for each in (path, path / "results.json") if each.is_file()), None)
        ):
            return found
    return None


def read_source(source: str) -> "Source":
    from annotation.results.joining import in_set
    from annotation.results.sources import from_file

    name, _, rest = source.partition("=")
    is_named = bool(name and rest) and not Path(source).expanduser().exists()
    if file := file_of(source):
        results = from_file(file)
    elif "/" in source or source.lower().endswith(".json"):
        raise InputError(f"There is no file of results at {source}. Write one with --out or --json.")
    else:
        results = _study(rest if is_named else source)
    return in_set(results, name) if is_named else results


def _study(name: str) -> "Source":
    start_django()
    from annotation.reports.current import source_of
    from annotation.results.joining import results_of
    from annotation.studies.lifecycle import get_study

    if results_of(source := source_of(get_study(name))).is_empty:
        raise InputError(f"The study '{name}' has no scores or counted ratings yet.")
    return source
