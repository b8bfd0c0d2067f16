"""The commands about models: `doctor`, `models fetch`, `embed` and `check-judge`."""

import itertools
import json
import os
import tempfile
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from autometrics.cache import Cache
from autometrics.errors import InputError, ModelError
from autometrics.options import Options
from autometrics.scoring import tables
from autometrics.scoring.tables import Cell, number_cell
from autometrics.storing import write_whole
from evalsite.cli import flags
from evalsite.cli.output import on_standard_error, progress, show

if TYPE_CHECKING:
    from autometrics.judge.sanity import SanityReport

models = typer.Typer(help="Download the metrics' models ahead of time.", no_args_is_help=True)

_Languages = Annotated[str, typer.Option(metavar="CODE", help="Languages, separated by commas.")]
_MODEL_FLAGS = flags.of_parts("recogniser", "speaker", "utmos")
_STYLES = {"works": "green", "found": "green", "absent": "yellow", "unusable": "red"}
_MISSES_SHOWN = 8


@flags.takes(*_MODEL_FLAGS, "judge_model", "judge_url")
def doctor(
    language: _Languages = "en,zh",
    load: Annotated[bool, typer.Option("--load", help="Also download and run each model.")] = False,
    options: Options = flags.DEFAULTS,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Show which models, devices and endpoints this machine can use."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from autometrics.scoring.doctor import examine
    from autometrics.text.languages import language_code
    from autometrics.toolkit import Toolkit

    languages = [language_code(code) for code in language.split(",")]
    clip = Path(str(files("annotation") / "listening/checks/instructions/en/1.flac")) if load else None
    # An empty cache, or a remembered result would pass for a working model.
    with tempfile.TemporaryDirectory() as scratch:
        cache = Cache(Path(scratch, "cache") if load else None)
        findings = list(examine(Toolkit(cache, options), languages, trial_clip=clip))
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2, ensure_ascii=False))
        return
    table = Table("Part", "Status", Column("Detail", overflow="fold"), box=None, pad_edge=False)
    for finding in findings:
        table.add_row(finding.part, Text(finding.status, _STYLES[finding.status]), finding.detail)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    if not load:
        console.print(
            "\nNo model was downloaded or run: add --load to do both. "
            "An absent model is fetched when it is first needed, or by `earwitness models fetch`."
        )


@models.command()
@flags.takes(*(flag for flag in _MODEL_FLAGS if flag != "precision"))
def fetch(
    metrics: Annotated[str, typer.Option(metavar="NAMES", help="Separated by commas.")] = "cer,wer,ss",
    language: _Languages = "en,zh",
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for machines with no network to use.")
    ] = None,
    options: Options = flags.DEFAULTS,
) -> None:
    """Download all that the metrics need. Exits 1 if a model could not be fetched."""
    from autometrics.metrics import find_metrics
    from autometrics.scoring.doctor import fetch_models
    from autometrics.text.languages import language_code
    from autometrics.toolkit import Toolkit
    from autometrics.weights import models_folder

    chosen = find_metrics(metrics.replace(" ", ",").split(","))
    languages = [language_code(code) for code in language.split(",")]
    into = to.expanduser().resolve() if to else None
    if not to and os.environ.get("EARWITNESS_MODELS"):
        into = models_folder()
    statuses = set()
    for finding in fetch_models(chosen, languages, Toolkit(Cache(), options), into):
        statuses.add(finding.status)
        typer.echo(f"{finding.part} {finding.detail}.", err=finding.status == "unusable")
    if "unusable" in statuses:
        raise typer.Exit(1)
    if not statuses:
        print("These metrics need no download.")
    elif to:
        print(f"On a machine with no network, set EARWITNESS_MODELS={into}")


@flags.takes(*flags.of_parts("speaker"))
def embed(
    audio: Annotated[list[Path], typer.Argument(help="Clips of one speaker. Several are averaged.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .json file to write.")],
    options: Options,
) -> None:
    """Store one speaker's embedding, for a batch's prompt_embedding column."""
    from autometrics.audio.sound import AudioError
    from autometrics.reading.embeddings import Embedding, mean_direction
    from autometrics.samples import AudioFile
    from autometrics.toolkit import Toolkit

    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: a batch can hold an embedding only as a .json file. Give it that suffix.")
    vectors = []
    try:
        model = Toolkit(Cache(), options).clip_model("speaker")
        for path in audio:
            vectors.append(model.voice_of(AudioFile(path)))
    except AudioError as error:
        raise InputError(f"{path}: {error}. Give another clip.") from error
    except ModelError as error:
        raise InputError(str(error)) from error
    weights = model.weights
    embedding = Embedding(
        model=weights.name, revision=weights.sha256 or weights.revision, vector=mean_direction(vectors)
    )
    write_whole(out, [json.dumps(embedding), "\n"])
    print(f"Wrote {out}: {len(audio)} {'clip' if len(audio) == 1 else 'clips'}, embedded by {weights.label}.")


@flags.takes("judge_model", "judge_url", "rubric", "judge_concurrency")
def check_judge(
    options: Options = flags.DEFAULTS,
    task: Annotated[
        Literal["answer", "meaning"] | None,
        typer.Option(help="Only answers to questions, or only plain TTS."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every reply.")] = False,
) -> None:
    """Check that a judge tells right answers from wrong ones, in 40 requests. Exits 1 if it does not."""
    from autometrics.judge import TASKS, sanity

    try:
        with progress("Asking the judge") as advance:
            report = sanity.check_judge(options, [task] if task else TASKS, advance)
    except ModelError as error:
        if as_json:
            print(json.dumps({"passed": False, "problems": [str(error)]}, indent=2))
        on_standard_error(f"Error: {error}")
        raise typer.Exit(1) from None
    if as_json:
        print(json.dumps(report.as_dict(), indent=2))
    else:
        show(_sanity_parts(report))
    if report.problems:
        raise typer.Exit(1)


def _sanity_parts(report: "SanityReport") -> list[str | tables.Table]:
    from autometrics.judge.sanity import KINDS
    from autometrics.text.languages import language_name

    rows = []
    for language, kind in itertools.product(report.languages, KINDS):
        figures = report.figures(language, kind)
        expected = f"{figures['as_expected']} of {figures['n'] + figures['failed']}"
        named = map(Cell, [language_name(language), KINDS[kind]])
        rows.append([*named, number_cell(figures["mean"], 1), Cell(expected), number_cell(figures["failed"])])
    misses, notes = [result for result in report.results if not result.as_expected], []
    for miss in misses[:_MISSES_SHOWN]:
        given = "" if miss.score is None else f"Scored {miss.score:g}. "
        notes.append(f'"{miss.response}" ({KINDS[miss.kind]}): {given}{miss.reason}')
    if len(misses) > _MISSES_SHOWN:
        notes.append(f"And {len(misses) - _MISSES_SHOWN} more; --json lists them all.")
    title = f"{report.judge}, rubric {' and '.join(report.rubrics)}"
    table = tables.Table(
        title, "", ["Language", "Response", "Mean", "As expected", "No verdict"], rows, notes
    )
    passed = "Passed: it tells these apart. The set is easy and model-written, so this is a first check only."
    return [table, f"Failed: {' '.join(report.problems)}" if report.problems else passed]
