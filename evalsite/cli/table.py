"""`earwitness table`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalsite.cli.output import check_writable, write_whole
from evalsite.cli.sources import Sources, file_of, read_sources
from evalsite.startup import set_up_django

if TYPE_CHECKING:
    from annotation.paper.columns import Results
    from annotation.paper.layout import Choices
    from annotation.paper.table import PaperTable

_OUT = "Write to this file: .tex, .md, .csv, .xlsx, .html or .json."
_PRINTED_AT_ONCE = 5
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
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Make a paper's table: a row for each system, with metrics, listening tests and suites by test set."""
    from annotation.paper.layout import choices_from

    choices = choices_from(
        rows=rows or (),
        columns=columns or (),
        reference=reference or None,
        rename=rename or (),
        decimals=decimals or (),
        caption=caption,
    )
    made = make_table(sources, choices, [out] if out else [])
    if as_json or not out:
        print_table(made, as_json=as_json)


def check_outs(outs: Sequence[Path], *inputs: Path | None) -> None:
    if outs:
        # The report's writers import the models, though they ask them nothing.
        set_up_django()
        from annotation.paper.files import format_of

        for out in outs:
            format_of(out)
            check_writable(out, *inputs)


def make_table(sources: Sequence["str | Results"], choices: "Choices", outs: Sequence[Path]) -> "PaperTable":
    from annotation.paper.layout import lay_out
    from annotation.paper.table import PaperTable

    check_outs(outs, *(file_of(each) for each in sources if isinstance(each, str)))
    made = PaperTable(lay_out(read_sources(sources), choices))
    for out in outs:
        from annotation.paper.files import format_of, table_file

        write_whole(out, [table_file(made, format_of(out))])
    return made


def print_table(made: "PaperTable", *, as_json: bool) -> None:
    from annotation.reports.formats.console import print_parts

    if as_json:
        print(json.dumps(made.as_dict(), indent=2, ensure_ascii=False))
        return
    shown = made.shown
    # Bold does not survive a pipe or a log.
    rows = [[replace(each, text="*" * each.strong + each.text) for each in row] for row in shown.rows]
    flat = replace(shown, columns=shown.full_headings, rows=rows, notes=[], title="", caption="")
    places = list(range(1, len(shown.columns)))
    parts = [
        flat.part([0, *places[n : n + _PRINTED_AT_ONCE]]) for n in range(0, len(places), _PRINTED_AT_ONCE)
    ]
    caption = f"{shown.title}. {shown.caption.replace('Bold marks', '* marks')}"
    print_parts([caption, *parts, *shown.notes])
