"""What a study gives its readers: `earwitness report` and `earwitness samples`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import SampleOptions
from autometrics.storing import whole_folder
from evalsite.cli import flags
from evalsite.cli.output import check_chart_choice, on_standard_error, show_document, write_whole
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import Study


_OUT = "Write to this file: .csv, .json, .xlsx, .tex, .md, .html, .txt (methods), .svg, .png or .pdf."
_CHART = "The chart for an .svg, .png or .pdf: means (the default), distributions, matrix or metrics."

_OUTPUTS = "Give every output's scores, transcript, tags and mean ratings instead."
_BREAKDOWNS = "Give the results by language, speaker and tag instead."
_CURVES = "Give each metric against training step, and the best checkpoints, instead."


def report(
    study: flags.StudyName,
    test: Annotated[
        str | None, typer.Option(help="A test's id or name, or none. Default: the newest with ratings.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON instead of tables.")] = False,
    out: Annotated[Path | None, typer.Option(help=_OUT)] = None,
    chart: Annotated[str | None, typer.Option(help=_CHART)] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Give every rating instead of the summary.")] = False,
    outputs: Annotated[bool, typer.Option("--outputs", help=_OUTPUTS)] = False,
    breakdowns: Annotated[bool, typer.Option("--breakdowns", help=_BREAKDOWNS)] = False,
    curves: Annotated[bool, typer.Option("--curves", help=_CURVES)] = False,
    run: Annotated[str, typer.Option(help="With --curves: one training run. Default: all.")] = "",
    test_set: Annotated[
        str | None, typer.Option("--set", help="A test set. Default: the first that the test plays.")
    ] = None,
) -> None:
    """Print a study's report, or export its tables, charts or raw ratings."""
    start_django()
    from annotation.reports.current import CurrentReport, current_benchmark, current_curves
    from annotation.reports.listening import choose_test
    from annotation.reports.raw import raw_csv, raw_json
    from annotation.reports.records import evidence_pieces
    from annotation.results.writers import chart_for
    from annotation.studies.lifecycle import get_study
    from annotation.studies.sets import choose_set

    instead = _at_most_one(raw=raw, outputs=outputs, breakdowns=breakdowns, curves=curves)
    if test_set is not None and instead:
        raise InputError(f"--{instead} gives every test set, each under its name. Leave --set out.")
    if curves and (test or chart):
        raise InputError("--curves has one chart, with every listening test. Leave out --test and --chart.")
    if run and not curves:
        raise InputError("--run chooses among the curves. Add --curves.")
    suffix = _format_wanted(out, chart, as_json=as_json, instead=instead)
    found = get_study(study)
    if curves:
        show_document(current_curves(found, run), suffix, "", out)
    elif outputs or breakdowns:
        _write(evidence_pieces(found, f"{instead}.{suffix or 'csv'}", {"test": test or ""}), out)
    elif found.suite and not (test or raw):
        show_document(current_benchmark(found), suffix, _part_of_benchmark(found, out, chart), out)
    else:
        chosen = choose_test(found, test)
        choose_set(found, chosen, test_set)
        if chosen and not test and found.tests.count() > 1:
            on_standard_error(f"Reporting on test {chosen.pk}, '{chosen.name}'. Choose another with --test.")
        if not raw:
            part = chart_for(out, chart) if out and not as_json else ""
            show_document(CurrentReport(found, chosen, test_set).report, suffix, part, out)
        elif chosen:
            _write((raw_json if suffix == "json" else raw_csv)(chosen), out)
        else:
            raise InputError(f"'{found.name}' has no listening test yet, so it has no ratings.")


def _part_of_benchmark(study: "Study", out: Path | None, chart: str | None) -> str:
    """The one that the file's name ends with."""
    if chart:
        raise InputError(
            "A benchmark has one chart. Leave out --chart, or name a listening test with --test."
        )
    if study.tests.exists():
        on_standard_error("Reporting on the benchmark. Choose a listening test with --test.")
    parts = ("differences.csv", "items.csv", "items.json")
    return next((name.partition(".")[0] for name in parts if out and out.name.lower().endswith(name)), "")


def _at_most_one(**flags: bool) -> str:
    given = [name for name, is_on in flags.items() if is_on]
    if len(given) > 1:
        raise InputError(f"--{given[0]} and --{given[1]} each give a file of their own. Choose one.")
    return "".join(given)


def _format_wanted(out: Path | None, chart: str | None, *, as_json: bool, instead: str) -> str:
    """Refuses options that do not go together, before any work. Empty when nothing names a format."""
    from annotation.results.curves import Curves
    from annotation.results.document import Document
    from annotation.results.writers import chart_for, format_of

    suffix = out.suffix.lower().removeprefix(".") if out else ""
    check_chart_choice(chart, out, as_json=as_json)
    if as_json:
        if suffix not in ("json", "txt") and suffix in Document.suffixes:
            raise InputError(f"--json would write JSON into {out}. Leave it out, or name a .json file.")
        return "json"
    if not out:
        return ""
    allowed = Curves.suffixes if instead == "curves" else ("csv", "json")
    if instead and suffix not in allowed:
        what = "Raw ratings" if instead == "raw" else f"The {instead}"
        raise InputError(f"{what} cannot be written into {out}. End its name with .{' or .'.join(allowed)}.")
    chart_for(out, chart)
    return format_of(out)


def _write(pieces: Iterable[str], out: Path | None) -> None:
    if out is None:
        sys.stdout.writelines(pieces)
    else:
        write_whole(out, pieces)


@flags.takes()
def samples(
    study: flags.StudyName,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new or empty folder for the page and its audio.")
    ],
    options: SampleOptions,
) -> None:
    """Write a web page of audio samples for a paper: a row for each item, and a player for each system."""
    start_django()
    from annotation.pages.samples import SamplePage
    from annotation.studies.lifecycle import get_study

    page = SamplePage(get_study(study), options)
    with whole_folder(out) as folder:
        (folder / "audio").mkdir()
        for path, content in page.files():
            (folder / path).write_bytes(content)
    typer.echo(f"Wrote {out / 'index.html'}. Items: {len(page.items):,}. Systems: {len(page.systems):,}.")
    if options.anonymous:
        for name, shown in page.names.items():
            typer.echo(f"  {name} is shown as {shown}")
        typer.echo("Use --rename OLD=NEW to show other names. Check that no text or voice gives you away.")
