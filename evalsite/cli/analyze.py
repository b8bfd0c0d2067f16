"""Listening tests with no server: `earwitness plan` before one, and `earwitness analyze` after it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import PlanOptions, RatingsOptions
from evalsite.cli import flags
from evalsite.cli.output import (
    check_chart_choice,
    check_json_out,
    check_writable,
    on_standard_error,
    show,
    warning,
    write_whole,
)

if TYPE_CHECKING:
    from annotation.ratings_files.reading import Analyzed
    from annotation.stats.looks import StoppingPlan


_PLAN = "A file from `earwitness plan`. Decide at its looks, taking raters in the order that they appear."
_CHART = "The chart for an .svg, .png or .pdf: means (the default), distributions or matrix."


@flags.takes()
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
    *,
    options: RatingsOptions,
) -> None:
    """Report on a file of ratings from any listening test. Needs no server and no study."""
    check_chart_choice(chart, out, as_json=as_json)
    analyzed = run_analysis(ratings, options, out, chart, plan, baseline)
    if as_json:
        print(json.dumps(analyzed.as_dict()))
    elif not out:
        show(analyzed.report.in_reading_order())


def run_analysis(
    ratings: Path,
    options: RatingsOptions,
    out: Path | None,
    chart: str | None,
    plan: "Path | StoppingPlan | None",
    baseline: str,
    *,
    name: str | None = None,
    tell: Callable[[str], None] = on_standard_error,
) -> "Analyzed":
    """All of the command but its printing, for `earwitness.analyze` too."""
    from annotation.ratings_files.reading import analyze_file, read_plan

    check_chart_choice(chart, out, as_json=False)
    if out:
        from annotation.results.writers import chart_for, format_of, write

        chart_for(out, chart)  # before a long file is read
        check_writable(out, ratings, plan if isinstance(plan, Path) else None)
    planned = read_plan(plan) if isinstance(plan, Path) else plan
    analyzed = analyze_file(ratings, options, name=name, plan=planned, baseline=baseline)
    for line in (analyzed.read_as, *analyzed.notes, *map(warning, analyzed.warnings)):
        tell(line)
    if out and format_of(out) == "json":
        write_whole(out, [json.dumps(analyzed.as_dict()), "\n"], tell)
    elif out:
        write_whole(out, [write(analyzed.report, format_of(out), chart_for(out, chart))], tell)
    return analyzed


@flags.takes()
def plan(
    systems: Annotated[int, typer.Option(help="How many systems are compared.", metavar="K")],
    difference: Annotated[float, typer.Option(help="The smallest difference that matters.", metavar="D")],
    items: Annotated[int, typer.Option(help="How many items there are to choose from.", metavar="N")],
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON, which `analyze --plan` reads.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write that JSON to this file.")] = None,
    *,
    options: PlanOptions,
) -> None:
    """Size a listening test that stops as soon as it knows. Needs no server and no study."""
    from annotation.results.wording.looks import plan_text

    made = run_planning(systems, difference, items, options, out)
    if as_json:
        print(json.dumps(made.as_json()))
    else:
        show(plan_text(made))


def run_planning(
    systems: int, difference: float, items: int, options: PlanOptions, out: Path | None
) -> "StoppingPlan":
    """All of the command but its printing, for `earwitness.plan` too."""
    from annotation.listening.kinds.base import KINDS
    from annotation.listening.kinds.scored import CMOS
    from annotation.listening.planning.question import PlanRequest, answer, typical_load

    if (kind := options.kind) and kind not in KINDS:
        raise InputError(f"There is no kind of test '{kind}'. Choose one of: {', '.join(KINDS)}.")
    if out:
        check_json_out(out)
    chosen = KINDS.get(kind, CMOS)
    against_baseline = options.against_baseline or chosen.replays_one
    on_every_page = against_baseline and bool(kind)
    load = typical_load(chosen, systems, options.clip_seconds, against_baseline=on_every_page)
    pay = options.hourly_rate, options.budget
    made = answer(PlanRequest(systems, difference, items, load, against_baseline, None, *pay))
    if against_baseline and not kind and systems > 2:
        made.notes.append("If the baseline is on every page, as in a CMOS test here, add --kind cmos.")
    if out:
        write_whole(out, [json.dumps(made.as_json(), indent=2), "\n"])
    return made
