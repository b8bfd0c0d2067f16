import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalsite.cli.output import Trouble, check_chart_choice, check_writable, on_standard_error, write_whole

if TYPE_CHECKING:
    from annotation.ratings_files.options import Options
    from annotation.ratings_files.reading import Analyzed


_COLUMNS = "Columns, if their names are not the usual ones"
_LAYOUT = "If no column names the system"
_WIDE = "The names of a column for each system: '{system}' or '{system}_{item}'."
_ALL_ITEMS = "Compare two systems on all their items, or only on those that both have."
_PLAN = "From `earwitness plan`: take its looks, with raters in order of first appearance."
_CHART = "The chart for an .svg, .png or .pdf: means (the default), distributions or matrix."


def analyze(
    ratings: Annotated[
        Path, typer.Argument(help="A CSV, Excel or JSON table, or a webMUSHRA, MTurk or Earwitness export.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON instead of tables.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="Write to this file: .html, .xlsx, .csv, .json, .tex, .md or a chart.")
    ] = None,
    chart: Annotated[str | None, typer.Option(help=_CHART)] = None,
    scale: Annotated[str, typer.Option(help="The lowest and highest score, such as 1-5 or 0-100.")] = "",
    sheet: Annotated[str, typer.Option(help="A workbook's sheet. Default: the first with the columns.")] = "",
    test: Annotated[str, typer.Option(help="The listening test, if the file holds several.")] = "",
    all_items: Annotated[bool, typer.Option("--all-items/--shared-items", help=_ALL_ITEMS)] = False,
    rater: Annotated[str, typer.Option(help="Who rated.", rich_help_panel=_COLUMNS)] = "",
    system: Annotated[str, typer.Option(help="What made the audio.", rich_help_panel=_COLUMNS)] = "",
    item: Annotated[str, typer.Option(help="The sentence or other input.", rich_help_panel=_COLUMNS)] = "",
    score: Annotated[str, typer.Option(help="The rating.", rich_help_panel=_COLUMNS)] = "",
    question: Annotated[
        str, typer.Option(help="What was asked, if several things were.", rich_help_panel=_COLUMNS)
    ] = "",
    test_column: Annotated[
        str, typer.Option(help="Which listening test a rating is from.", rich_help_panel=_COLUMNS)
    ] = "",
    path: Annotated[
        str, typer.Option(help="The column of file names or URLs.", metavar="COLUMN", rich_help_panel=_LAYOUT)
    ] = "",
    pattern: Annotated[
        str, typer.Option(help="How they end, such as '{system}/{item}.wav'.", rich_help_panel=_LAYOUT)
    ] = "",
    wide: Annotated[str, typer.Option(help=_WIDE, metavar="PATTERN", rich_help_panel=_LAYOUT)] = "",
    encoding: Annotated[str, typer.Option(help="The file's, such as cp1252.", metavar="NAME")] = "",
    plan: Annotated[Path | None, typer.Option(help=_PLAN, metavar="PLAN.json")] = None,
    baseline: Annotated[
        str, typer.Option(help="Compare each system with this one alone.", metavar="NAME")
    ] = "",
    test_set: Annotated[
        str | None, typer.Option("--set", help="Report only this test set.", metavar="NAME")
    ] = None,
) -> None:
    """Report on a file of ratings from any listening test. Needs no server and no study."""
    from annotation.ratings_files.options import Options

    check_chart_choice(chart, out, as_json=as_json)
    named = (rater, system, item, score, question, scale, sheet, test, all_items, test_column)
    analyzed = run_analysis(
        ratings,
        Options(*named, path, pattern, wide, encoding, test_set),
        out=out,
        chart=chart,
        plan=plan,
        baseline=baseline,
    )
    if as_json:
        print(json.dumps(analyzed.as_dict()))
    elif not out:
        from annotation.results.writers.text import print_parts

        print_parts(analyzed.report.in_reading_order())


def run_analysis(
    ratings: Path,
    options: "Options",
    *,
    out: Path | None,
    chart: str | None,
    name: str | None = None,
    tell: Callable[[str], None] = on_standard_error,
    plan: Path | None = None,
    baseline: str = "",
) -> "Analyzed":
    """All of the command but its printing, for `earwitness.analyze` too."""
    from annotation.ratings_files.plans import read_plan
    from annotation.ratings_files.reading import analyze_file

    check_chart_choice(chart, out, as_json=False)
    if out:
        from annotation.results.writers import chart_for

        chart_for(out, chart)  # before a long file is read
        check_writable(out, ratings, plan)
    analyzed = analyze_file(
        ratings, options, name=name, plan=read_plan(plan) if plan else None, baseline=baseline
    )
    for line in [
        analyzed.read_as,
        *analyzed.notes,
        *(Trouble(f"Warning: {each}") for each in analyzed.warnings),
    ]:
        tell(line)
    if out:
        write_whole(out, [_file(analyzed, out, chart)])
    return analyzed


def _file(analyzed: "Analyzed", out: Path, chart: str | None) -> bytes:
    from annotation.results.writers import chart_for, format_of, write

    if (suffix := format_of(out)) == "json":
        return (json.dumps(analyzed.as_dict()) + "\n").encode()
    return write(analyzed.report, suffix, chart_for(out, chart))
