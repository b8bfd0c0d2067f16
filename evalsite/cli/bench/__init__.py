"""`earwitness bench`: benchmark suites for audio-language models, with no server."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError, ModelError
from autometrics.options import ModelOptions, Options, RunFiles
from autometrics.storing import whole_folder
from evalsite.cli import flags
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.imports import import_run
from evalsite.cli.output import check_chart, check_json_out, progress, warn

if TYPE_CHECKING:
    from autometrics.building import NewSet

bench = typer.Typer(help="Run benchmark suites on an audio-language model.", no_args_is_help=True)
build = typer.Typer(help="Make a new benchmark set.", no_args_is_help=True)

_SUITES = "asr, qa, translation, mmau, emotion, events, instructions or paralinguistic."
SuiteName = Annotated[str, typer.Argument(metavar="SUITE", help=_SUITES)]
_RESPONSES = "A run's folder, a folder of audio, a table or id-and-text lines. Default: those in the data."
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the first N items.")]
UseText = Annotated[bool, typer.Option("--use-text", help="Score a reply's own text, not its speech.")]
Chart = Annotated[Path | None, typer.Option(help="Draw the categories to this SVG, PNG or PDF file.")]
_Run = Annotated[Path, typer.Option(metavar="RUN", help="The run's folder. Name it again to resume.")]
_Speech = Annotated[bool | None, typer.Option(help="Ask for spoken replies. Default: as the protocol does.")]
Data = Annotated[Path, typer.Argument(help="The suite's folder or file, as published.")]
Language = Annotated[str | None, typer.Option(help="For items whose data does not say, such as en or zh.")]
_VOICE_HELP = "A Piper voice's name or file, or the endpoint's voice. Repeat it as LANGUAGE=VOICE."
_NewFolder = Annotated[Path, typer.Argument(help="A new or empty folder for the set.")]
_Voice = Annotated[list[str] | None, typer.Option(help=_VOICE_HELP, rich_help_panel="Speech")]
_SpeechUrl = Annotated[
    str, typer.Option(help="An OpenAI-style speech endpoint, in place of Piper.", rich_help_panel="Speech")
]
_SpeechModel = Annotated[str, typer.Option(help="The endpoint's model.", rich_help_panel="Speech")]


@bench.command()
@flags.takes(*flags.FOR_COLLECTING, "limit", *flags.FOR_SUITES)
def run(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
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
    report = ModelRun(found, dataset, out, model, speech, use_text).score(options)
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
@flags.takes(*flags.FOR_COLLECTING, "limit")
def collect(
    suite: SuiteName,
    data: Data,
    out: _Run,
    language: Language = None,
    model: ModelOptions = flags.NO_MODEL,
    speech: _Speech = None,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Send each item to a model and save its reply. It resumes, and exits 1 if any item has none."""
    from evalsite.cli.bench.running import ModelRun, open_suite

    found, dataset, _ = open_suite(RunFiles(suite, data, None, language, columns, encoding))
    ModelRun(found, dataset, out, model, speech).collect(as_json=as_json)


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


@build.command("paralinguistic")
def _paralinguistic(
    table: Annotated[Path, typer.Argument(help="Labelled clips and questions: CSV, JSONL or Excel.")],
    out: _NewFolder,
    language: Language = None,
    seed: Annotated[int, typer.Option(help="Decides the order, and where questions and sounds go.")] = 0,
    snr: Annotated[float, typer.Option(help="Decibels of speech above a scene or an event.")] = 10,
    voice: _Voice = None,
    speech_url: _SpeechUrl = "",
    speech_model: _SpeechModel = "",
    as_json: AsJson = False,
) -> None:
    """Mix labelled clips and spoken questions into a set, by StepEval's recipe."""
    from autometrics.building.paralinguistic import build_paralinguistic

    with _new_set(out, voice, speech_url, speech_model, as_json=as_json) as new:
        build_paralinguistic(new, table, language, seed=seed, snr=snr)


@build.command("speak")
def _speak(
    suite: Annotated[str, typer.Argument(help="qa or translation.")],
    data: Data,
    out: _NewFolder,
    language: Language = None,
    limit: Limit = None,
    voice: _Voice = None,
    speech_url: _SpeechUrl = "",
    speech_model: _SpeechModel = "",
    as_json: AsJson = False,
) -> None:
    """Speak the questions or source sentences of a set that is only text."""
    from autometrics.building.text_sets import speak_set
    from evalsite.cli.bench.running import open_suite

    if suite not in ("qa", "translation"):
        raise InputError(f"Only qa and translation sets can be spoken, not '{suite}'.")
    items = open_suite(RunFiles(suite, data, language=language))[1].items[:limit]
    with _new_set(out, voice, speech_url, speech_model, as_json=as_json) as new:
        speak_set(new, items, data)


@build.command("translation")
@flags.takes("judge_model", "judge_url")
def _translation(
    out: _NewFolder,
    sources: Annotated[list[str], typer.Option("--from", help="Source languages, such as en,zh.")],
    targets: Annotated[list[str], typer.Option("--to", help="Target languages, such as en,fr,ja.")],
    count: Annotated[int, typer.Option(min=1, help="Sentences in each direction.")] = 50,
    seed: Annotated[int, typer.Option(help="Another seed asks for other sentences.")] = 0,
    options: Options = flags.DEFAULTS,
    voice: _Voice = None,
    speech_url: _SpeechUrl = "",
    speech_model: _SpeechModel = "",
    as_json: AsJson = False,
) -> None:
    """Have the judge's language model write a translation set, and speak it if a voice is given."""
    from autometrics.building.text_sets import directions_between, write_translations
    from autometrics.calling.chat import TextClient
    from autometrics.judge import find_endpoint

    directions = directions_between(sources, targets)
    with (
        _new_set(out, voice, speech_url, speech_model, as_json=as_json) as new,
        TextClient(find_endpoint(options)) as client,
    ):
        write_translations(new, directions, client, count=count, seed=seed)


@contextmanager
def _new_set(
    out: Path, voice: list[str] | None, url: str, model: str, *, as_json: bool
) -> Iterator["NewSet"]:
    """It takes its name, and is reported, if the block succeeds."""
    from autometrics.building import NewSet
    from autometrics.building.voices import open_voices

    try:
        with ExitStack() as stack, progress("Building") as show:
            voices = open_voices(voice or [], url, model, stack)
            with whole_folder(out) as draft:
                yield (new := NewSet(draft, voices, show))
    except ModelError as error:  # a model that cannot be used is bad input here
        raise InputError(str(error)) from None
    if as_json:
        built = {"folder": str(out), "items": new.items, "balance": new.balance, "warnings": new.warnings}
        print(json.dumps(built, indent=2, ensure_ascii=False))
        return
    print(f"Wrote {new.items:,} item{'s' * (new.items != 1)} to {out}.")
    for group, counts in new.balance.items():
        print(f"\n{group}")
        for label, count in counts.items():
            print(f"{count:>7,} {count / sum(counts.values()):>5.0%}  {label}")
    warn(*new.warnings)


bench.add_typer(build, name="build")
bench.command("import")(import_run)
