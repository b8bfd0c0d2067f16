import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.options import RatingsOptions
from evalsite.cli import flags
from evalsite.cli.output import Trouble, check_chart_choice, check_writable, on_standard_error, write_whole

if TYPE_CHECKING:
    from annotation.ratings_files.reading import Analyzed


_PLAN = "A file from `earwitness plan`. Decide at its looks, taking raters in the order that they appear."
_CHART = "The chart for an .svg, .png or .pdf: means (the default), distributions or matrix."


@flags.takes(*flags.FOR_RATINGS)
def analyze(
    ratings: Annotated[
        Path, typer.Argument(help="A CSV, Excel or JSON table, or a webMUSHRA, MTurk or Earwitness export.")
    ],
    as_json: flags.AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="Write to this file: .html, .xlsx, .csv, .json, .tex, .md or a chart.")
    ] = None,
    chart: Annotated[str | None, typer.Option(help=_CHART)] = None,
    plan: Annotated[Path | None, typer.Option(help=_PLAN, metavar="PLAN.json")] = None,
    baseline: Annotated[
        str, typer.Option(help="Compare each system with this one alone.", metavar="NAME")
    ] = "",
    options: RatingsOptions = flags.AS_WRITTEN,
) -> None:
    """Report on a file of ratings from any listening test. Needs no server and no study."""
    check_chart_choice(chart, out, as_json=as_json)
    analyzed = run_analysis(ratings, options, out=out, chart=chart, plan=plan, baseline=baseline)
    if as_json:
        print(json.dumps(analyzed.as_dict()))
    elif not out:
        from annotation.results.writers.text import print_parts

        print_parts(analyzed.report.in_reading_order())


def run_analysis(
    ratings: Path,
    options: RatingsOptions,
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
        from annotation.results.writers import chart_for, format_of, write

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
    if out and format_of(out) == "json":
        write_whole(out, [json.dumps(analyzed.as_dict()), "\n"])
    elif out:
        write_whole(out, [write(analyzed.report, format_of(out), chart_for(out, chart))])
    return analyzed
