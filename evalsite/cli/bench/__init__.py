"""`earwitness bench`: benchmark suites for audio-language models, with no server."""

from pathlib import Path
from typing import Annotated

import typer

from autometrics.options import ModelOptions, Options, RunFiles
from evalsite.cli import flags
from evalsite.cli.asking import Limit
from evalsite.cli.bench.build import Data, Language, build
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.imports import import_run
from evalsite.cli.output import check_chart, check_json_out

bench = typer.Typer(help="Run benchmark suites on an audio-language model.", no_args_is_help=True)

_SUITES = "asr, qa, translation, mmau, emotion, events, instructions or paralinguistic."
SuiteName = Annotated[str, typer.Argument(metavar="SUITE", help=_SUITES)]
_RESPONSES = "A run's folder, a folder of audio, a table or id-and-text lines. Default: those in the data."
UseText = Annotated[bool, typer.Option("--use-text", help="Score a reply's own text, not its speech.")]
Chart = Annotated[Path | None, typer.Option(help="Draw the categories to this SVG, PNG or PDF file.")]
_Run = Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. Name it again to resume.")]
_Speech = Annotated[bool | None, typer.Option(help="Ask for spoken replies. Default: as the protocol does.")]


@bench.command()
@flags.takes(*flags.FOR_COLLECTING, *flags.FOR_SUITES)
def run(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
    limit: Limit = None,
    model: ModelOptions = flags.NO_MODEL,
    speech: _Speech = None,
    use_text: UseText = False,
    chart: Chart = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Collect a model's replies, transcribe them and score them. It resumes where it stopped."""
    from evalsite.cli.bench.running import ModelRun, open_suite, report_run

    if chart:
        check_chart(chart)
    found, dataset, _ = open_suite(RunFiles(suite, data, None, language, columns, encoding))
    report = ModelRun(found, dataset, out, model, limit, speech, use_text).score(options)
    report_run(report, as_json=as_json, chart=chart)


@bench.command("all")
def all_suites(
    plan: Annotated[Path, typer.Argument(metavar="PLAN.toml", help="The models, the suites and the table.")],
    limit: Limit = None,
    out: Annotated[Path | None, typer.Option(help="The table's file, in place of the plan's.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Run several suites on several models, and make one table of them. It resumes where it stopped."""
    from evalsite.cli.bench.paper_plan import PaperPlan

    PaperPlan(plan).run(limit, out, as_json=as_json)


@bench.command()
@flags.takes(*flags.FOR_COLLECTING)
def collect(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
    limit: Limit = None,
    model: ModelOptions = flags.NO_MODEL,
    speech: _Speech = None,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Send each item to a model and save its reply. It resumes, and exits 1 if any item has none."""
    from evalsite.cli.bench.running import ModelRun, open_suite

    found, dataset, _ = open_suite(RunFiles(suite, data, None, language, columns, encoding))
    ModelRun(found, dataset, out, model, limit, speech).collect(as_json=as_json)


@bench.command()
@flags.takes(*flags.FOR_TRANSCRIPTS)
def transcribe(
    suite: SuiteName,
    data: Data,
    responses: Annotated[Path, typer.Argument(help="A run's folder, or any folder of spoken replies.")],
    language: Language = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Turn spoken replies into text, stored beside them in transcripts.jsonl. It resumes where it stopped."""
    from evalsite.cli.bench.running import transcribe_run

    transcribe_run(RunFiles(suite, data, responses, language, columns, encoding), options, as_json=as_json)


@bench.command()
@flags.takes(*flags.FOR_SUITES)
def score(
    suite: SuiteName,
    data: Data,
    responses: Annotated[Path | None, typer.Argument(help=_RESPONSES)] = None,
    language: Language = None,
    name: Annotated[str, typer.Option(help="What the tables call the model.")] = "",
    use_text: UseText = False,
    out: Annotated[Path | None, typer.Option(help="Also write the JSON to this file.")] = None,
    chart: Chart = None,
    options: Options = flags.DEFAULTS,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Apply a suite's rule to a model's responses. Exits 1 if any is missing or could not be scored."""
    from autometrics.suites.scoring import ScoredRun
    from evalsite.cli.bench.running import open_responses, open_suite, report_run, score_run

    if out:
        check_json_out(out, data, responses)
    if chart:
        check_chart(chart)
    found, dataset, hints = open_suite(RunFiles(suite, data, responses, language, columns, encoding))
    scored = ScoredRun(found, dataset, name or (responses or data).resolve().stem)
    report = score_run(scored, open_responses(responses, dataset, hints, use_text=use_text), options)
    report_run(report, as_json=as_json, out=out, chart=chart)


bench.add_typer(build, name="build")
bench.command("import")(import_run)
