"""`earwitness bench build`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError, ModelError
from autometrics.options import Options
from evalsite.cli import flags
from evalsite.cli.asking import Limit
from evalsite.cli.flags import AsJson
from evalsite.cli.output import progress, warn

if TYPE_CHECKING:
    from autometrics.building import Built
    from autometrics.building.voices import Voices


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
    from autometrics.building.paralinguistic import SNR_LIMIT, build_paralinguistic

    if not abs(snr) <= SNR_LIMIT:
        raise InputError(f"--snr must be from -{SNR_LIMIT} to {SNR_LIMIT} decibels.")
    with _building("Building", voice, speech_url, speech_model) as (voices, show):
        built = build_paralinguistic(
            table, out, voices, language=language, seed=seed, snr=snr, on_progress=show
        )
    _report(built, out, as_json=as_json)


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
    from evalsite.cli.bench.scoring import open_suite

    if suite not in ("qa", "translation"):
        raise InputError(f"Only qa and translation sets can be spoken, not '{suite}'.")
    items = open_suite(suite, data, language)[1].items[:limit]
    with _building("Speaking", voice, speech_url, speech_model) as (voices, show):
        built = speak_set(items, data, out, voices, on_progress=show)
    _report(built, out, as_json=as_json)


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
    from autometrics.building.translations import build_translations, directions_between
    from autometrics.cache import Cache
    from autometrics.calling.chat import TextClient
    from autometrics.judge import find_endpoint

    directions = directions_between(sources, targets)
    with (
        _building("Writing", voice, speech_url, speech_model) as (voices, show),
        TextClient(find_endpoint(options)) as client,
        Cache() as cache,
    ):
        built = build_translations(
            directions, out, client, cache, voices, count=count, seed=seed, on_progress=show
        )
    _report(built, out, as_json=as_json)


@contextmanager
def _building(
    doing: str, voice: list[str] | None, url: str, model: str
) -> Iterator[tuple["Voices", Callable[..., None]]]:
    """Gives the voices and a progress bar. A model that cannot be used is bad input here."""
    from autometrics.building.voices import open_voices

    try:
        with open_voices(voice or [], url=url, model=model) as voices, progress(doing) as show:
            yield voices, show
    except ModelError as error:
        raise InputError(str(error)) from None


def _report(built: "Built", out: Path, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"folder": str(out), **asdict(built)}, indent=2, ensure_ascii=False))
        return
    print(f"Wrote {built.items:,} item{'s' * (built.items != 1)} to {out}.")
    for group, counts in built.balance.items():
        print(f"\n{group}")
        for label, count in counts.items():
            print(f"{count:>7,} {count / sum(counts.values()):>5.0%}  {label}")
    warn(*built.warnings)
