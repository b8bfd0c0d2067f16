import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from evalsite.cli.output import check_chart_choice, write_whole
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import Study


_OUT = "Write to this file: .csv, .json, .xlsx, .tex, .md, .html, .txt (methods), .svg, .png or .pdf."
_CHART = "The chart for an .svg, .png or .pdf: means (the default), distributions, matrix or metrics."

_OUTPUTS = "Give every output's scores, transcript, tags and mean ratings instead."
_BREAKDOWNS = "Give the results by language, speaker and tag instead."
_CURVES = "Give each metric against training step, and the best checkpoints, instead."


def report(
    study: Annotated[str, typer.Argument(help="The study's name, or the slug in its address.")],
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
    from annotation.evidence.exports import evidence_pieces
    from annotation.reports.current import CurrentReport
    from annotation.reports.figures.report import choose_test
    from annotation.reports.formats.exports import export, file_for
    from annotation.reports.formats.raw import raw_csv, raw_json
    from annotation.reports.formats.terminal import print_report
    from annotation.studies.lifecycle import get_study
    from annotation.studies.sets import choose_set

    instead = _at_most_one(raw=raw, outputs=outputs, breakdowns=breakdowns, curves=curves)
    _check_set_option(test_set, instead)
    _check_curve_options(curves=curves, run=run, test=test, chart=chart)
    if curves:
        _report_curves(get_study(study), run, out, as_json=as_json)
        return
    name = _export_wanted(out, chart, as_json=as_json, records=instead)
    found = get_study(study)
    if outputs or breakdowns:
        _write(evidence_pieces(found, f"{instead}.{'json' if name == 'summary.json' else 'csv'}", test), out)
        return
    if found.suite and not (test or raw):
        _report_benchmark(found, out, chart, as_json=as_json)
        return
    chosen = choose_test(found, test)
    choose_set(found, chosen, test_set)
    if chosen and not test and found.tests.count() > 1:
        print(f"Reporting on test {chosen.pk}, '{chosen.name}'. Choose another with --test.", file=sys.stderr)
    if raw:
        if chosen is None:
            raise InputError(f"'{found.name}' has no listening test yet, so it has no ratings.")
        _write((raw_json if name == "summary.json" else raw_csv)(chosen), out)
    elif as_json:
        _write([export(CurrentReport(found, chosen, test_set).document, name)[0].decode()], out)
    elif out:
        write_whole(out, [file_for(CurrentReport(found, chosen, test_set).document, out, chart)])
    else:
        print_report(CurrentReport(found, chosen, test_set).figures)


def _report_benchmark(study: "Study", out: Path | None, chart: str | None, *, as_json: bool) -> None:
    from annotation.bench.document import bench_document
    from annotation.bench.exports import file_for
    from annotation.bench.results import study_results
    from annotation.reports.formats.console import print_parts

    if chart:
        raise InputError(
            "A benchmark has one chart. Leave out --chart, or name a listening test with --test."
        )
    if study.tests.exists():
        print("Reporting on the benchmark. Choose a listening test with --test.", file=sys.stderr)
    results = study_results(study)
    if out:
        content = file_for(results, out.with_suffix(".json") if as_json else out)
        write_whole(out, [content.encode() if isinstance(content, str) else content])
    elif as_json:
        print(file_for(results, Path("results.json")), end="")
    else:
        document = bench_document(results)
        print_parts([document.title, *document.verdict, *document.tables.values()])


def _check_set_option(test_set: str | None, instead: str) -> None:
    if test_set is not None and instead:
        raise InputError(f"--{instead} gives every test set, each under its name. Leave --set out.")


def _check_curve_options(*, curves: bool, run: str, test: str | None, chart: str | None) -> None:
    if curves and (test or chart):
        raise InputError("--curves has one chart, with every listening test. Leave out --test and --chart.")
    if run and not curves:
        raise InputError("--run chooses among the curves. Add --curves.")


def _report_curves(study: "Study", run: str, out: Path | None, *, as_json: bool) -> None:
    from annotation.checkpoints.curves import study_curves
    from annotation.checkpoints.exports import CURVE_SUFFIXES, curves_file, curves_text
    from annotation.reports.formats.console import print_parts

    suffix = out.suffix.lower().removeprefix(".") if out else "json"
    if suffix not in (allowed := ("json",) if as_json else CURVE_SUFFIXES):
        raise InputError(
            f"The curves cannot be written into {out}. End its name with .{', .'.join(allowed)}."
        )
    found = study_curves(study, run)
    if out:
        write_whole(out, [curves_file(found, suffix)])
    elif as_json:
        print(curves_file(found, suffix).decode(), end="")
    else:
        print_parts(curves_text(found))


def _at_most_one(**flags: bool) -> str:
    given = [name for name, is_on in flags.items() if is_on]
    if len(given) > 1:
        raise InputError(f"--{given[0]} and --{given[1]} each give a file of their own. Choose one.")
    return "".join(given)


def _export_wanted(out: Path | None, chart: str | None, *, as_json: bool, records: str) -> str:
    """Refuses options that do not go together, before any work. Empty when nothing names a format."""
    from annotation.reports.formats.exports import EXPORT_NAMES, export_name

    suffix = out.suffix.lower() if out else ""
    check_chart_choice(chart, out, as_json=as_json)
    if as_json:
        if suffix not in (".json", ".txt") and suffix in {Path(name).suffix for name in EXPORT_NAMES}:
            raise InputError(f"--json would write JSON into {out}. Leave it out, or name a .json file.")
        return "summary.json"
    if records and out and suffix not in (".csv", ".json"):
        what = "Raw ratings" if records == "raw" else f"The {records}"
        raise InputError(f"{what} cannot be written into {out}. End its name with .csv or .json.")
    return export_name(out, chart) if out else ""


def _write(pieces: Iterable[str], out: Path | None) -> None:
    if out is None:
        sys.stdout.writelines(pieces)
    else:
        write_whole(out, pieces)
