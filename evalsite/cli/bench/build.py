"""`earwitness bench build`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError, ModelError
from autometrics.options import Options, RunFiles
from autometrics.storing import whole_folder
from evalsite.cli import flags
from evalsite.cli.asking import Limit
from evalsite.cli.flags import AsJson
from evalsite.cli.output import progress, warn

if TYPE_CHECKING:
    from autometrics.building import NewSet

build = typer.Typer(help="Make a new benchmark set.", no_args_is_help=True)

Data = Annotated[Path, typer.Argument(help="The suite's folder or file, as published.")]
Language = Annotated[str | None, typer.Option(help="For items whose data does not say, such as en or zh.")]
_VOICE_HELP = "A Piper voice's name or file, or the endpoint's voice. Repeat it as LANGUAGE=VOICE."
_Out = Annotated[Path, typer.Argument(help="A new or empty folder for the set.")]
_Voice = Annotated[list[str] | None, typer.Option(help=_VOICE_HELP, rich_help_panel="Speech")]
_SpeechUrl = Annotated[
    str, typer.Option(help="An OpenAI-style speech endpoint, in place of Piper.", rich_help_panel="Speech")
]
_SpeechModel = Annotated[str, typer.Option(help="The endpoint's model.", rich_help_panel="Speech")]


@build.command("paralinguistic")
def _paralinguistic(
    table: Annotated[Path, typer.Argument(help="Labelled clips and questions: CSV, JSONL or Excel.")],
    out: _Out,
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
    out: _Out,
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
    out: _Out,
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
