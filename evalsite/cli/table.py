"""`earwitness table` and `earwitness compare`, and the sources that they read."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import GateOptions, TableOptions
from evalsite.cli import flags
from evalsite.cli.output import check_writable, on_standard_error, show, show_document, write_whole
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.results.gate import Gate
    from annotation.results.joining import Results
    from annotation.results.observations import Source
    from annotation.results.paper import PaperTable
    from annotation.results.paper_layout import Choices

_HELP = "A study, or the JSON that score, analyze or bench wrote. SET=SOURCE names its test set."
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_HELP)]
_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
_OUT = "Write to this file: .tex, .md, .csv, .xlsx, .html or .json."


@flags.takes()
def table(
    sources: Sources,
    out: Annotated[Path | None, typer.Option(help=_OUT)] = None,
    as_json: flags.AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Make a paper's table: a row for each system, with metrics, listening tests and suites by test set."""
    made = run_table(sources, options, out)
    if as_json or not out:
        show_document(made, "json" if as_json else "")


def run_table(
    sources: Sequence["str | Source"],
    options: TableOptions,
    out: Path | None,
    tell: Callable[[str], None] = on_standard_error,
) -> "PaperTable":
    """All of the command but its printing, for `earwitness.table` too."""
    from annotation.results.paper_layout import choices_from

    outs = [out] if out else []
    check_outs(outs, Path(options.quoted).expanduser())
    return make_table(sources, choices_from(options), outs, tell)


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
    from annotation.results.paper_layout import lay_out_paper
    from annotation.results.writers import format_of, write

    check_outs(outs, *(file_of(each) for each in sources if isinstance(each, str)))
    made = lay_out_paper(read_sources(sources), choices)
    for out in outs:
        write_whole(out, [write(made, format_of(out))], tell)
    return made


@flags.takes()
def compare(sources: Sources, as_json: flags.AsJson = False, *, options: GateOptions) -> None:
    """Check that a new system is no worse than another. Exits 0 for pass, 1 for fail, 3 for inconclusive."""
    try:
        gate = run_comparison(sources, options)
        if as_json:
            print(json.dumps(gate.as_dict(), indent=2, ensure_ascii=False))
        else:
            show([*gate.tables, gate.sentence])
        sys.stdout.flush()
    except InputError:
        raise
    except Exception as error:
        # Any other error would exit 1, which here means that the new system failed.
        raise InputError(f"The comparison could not be made. {type(error).__name__}: {error}") from error
    raise typer.Exit(_EXIT_CODES[gate.verdict])


def run_comparison(sources: Sequence["str | Source"], asked: GateOptions) -> "Gate":
    from annotation.results.gate import run_gate

    return run_gate(read_sources(sources), asked)


def read_sources(sources: Sequence["str | Source"]) -> "Results":
    """Only a study needs the database."""
    from annotation.results.joining import results_of

    if not sources:
        raise InputError(f"Name at least one source. {_HELP}")
    return results_of(*(read_source(each) if isinstance(each, str) else each for each in sources))


def file_of(source: str) -> Path | None:
    """A `bench run` folder stands for its results."""
    paths = [Path(written).expanduser() for written in (source, source.partition("=")[2]) if written]
    return next((each for path in paths for each in (path, path / "results.json") if each.is_file()), None)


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
