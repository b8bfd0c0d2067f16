"""The flags that choose models, shared by the commands that run them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from autometrics.errors import InputError
from autometrics.judge.default import DEFAULT_JUDGE
from autometrics.options import Options

_MOST = {"judge_repeats": 20, "judge_concurrency": 64}


def _option(text: str, metavar: str | None = None, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Models", **limits)


Asr = Annotated[
    str, _option("A hub name or folder. Default: Paraformer for Mandarin, else whisper-large-v3.", "MODEL")
]
AsrZh = Annotated[str, _option("The recogniser for Mandarin alone.", "MODEL")]
Normaliser = Annotated[str, _option("seed, as in Seed-TTS-Eval, or lenient.")]
Precision = Annotated[str, _option("The recogniser's: float32, float16 or bfloat16.")]
Speaker = Annotated[str, _option("The WavLM + ECAPA checkpoint, a hub name or a folder.", "MODEL")]
JudgeModel = Annotated[str, _option(f"Default: EARWITNESS_JUDGE_MODEL, or else {DEFAULT_JUDGE}.", "NAME")]
JudgeUrl = Annotated[
    str,
    _option(
        "An OpenAI-compatible endpoint. Default: EARWITNESS_JUDGE_URL, OPENAI_BASE_URL, or else OpenAI.",
        "URL",
    ),
]
Rubric = Annotated[
    Path | None,
    _option("A rubric file, in place of the built-in ones.", "FILE", "--rubric", "--judge-rubric"),
]
JudgeRepeats = Annotated[
    int, _option("Ask this often, to show the judge's spread.", min=1, max=_MOST["judge_repeats"])
]
JudgeConcurrency = Annotated[int, _option("Requests at a time.", min=1, max=_MOST["judge_concurrency"])]
Utmos = Annotated[str, _option("UTMOS's checkpoint. Default: the published one, fetched once.", "FILE")]
_KeepMarkup = Annotated[
    bool, _option(r"Count tags such as \[laughter] and <|en|> as speech.", None, "--keep-markup")
]


def _audio_judge(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="The audio judge")


_AUDIO_JUDGE: dict[str, Any] = {
    "audio_judge_model": Annotated[str, _audio_judge("Its name at the endpoint.", "NAME")],
    "audio_judge_url": Annotated[
        str, _audio_judge("Its endpoint. The key is EARWITNESS_AUDIO_JUDGE_KEY.", "URL")
    ],
    "audio_judge_dialect": Annotated[
        str, _audio_judge("openai (the default), qwen-omni or step-audio.", "NAME")
    ],
    "audio_judge_function": Annotated[str, _audio_judge("In place of an endpoint.", "FILE.py:NAME")],
    "audio_judge_rubric": Annotated[Path | None, _audio_judge("Your own questions and scale.", "FILE")],
    "audio_judge_against": Annotated[
        str, _audio_judge("Compare the others with it, in both orders.", "SYSTEM")
    ],
}
_FLAGS: dict[str, Any] = {
    "asr": Asr,
    "asr_zh": AsrZh,
    "normaliser": Normaliser,
    "precision": Precision,
    "speaker": Speaker,
    "judge_model": JudgeModel,
    "judge_url": JudgeUrl,
    "rubric": Rubric,
    "judge_repeats": JudgeRepeats,
    "judge_concurrency": JudgeConcurrency,
    "keep_markup": _KeepMarkup,
    "utmos": Utmos,
    **_AUDIO_JUDGE,
}
# Programs may pass the others by position, so a new flag must not move them.
_BY_KEYWORD = ("keep_markup", "utmos", *_AUDIO_JUDGE)

DEFAULTS = Options()
ALL = tuple(_FLAGS)
FOR_SUITES = tuple(name for name in ALL if name not in ("precision", "speaker", "utmos", *_AUDIO_JUDGE))
FOR_TRANSCRIPTS = ("asr", "asr_zh", "normaliser", "precision", "keep_markup")

_Command = Callable[..., None]


def takes(*names: str) -> Callable[[_Command], _Command]:
    """Offers these flags in place of a command's `options` parameter, which receives what they choose."""

    def decorate(command: _Command) -> _Command:
        own = inspect.signature(command)
        parameters = list(own.parameters.values())
        place = list(own.parameters).index("options")
        parameters[place : place + 1] = map(_parameter, names)
        offered = own.replace(parameters=sorted(parameters, key=lambda parameter: parameter.kind))

        @functools.wraps(command)
        def with_flags(*args: Any, **kwargs: Any) -> None:
            given = offered.bind(*args, **kwargs).arguments
            chosen = {name: given.pop(name) for name in names if name in given}
            command(**given, options=options_from(**chosen))

        # Typer reads both.
        with_flags.__signature__ = offered  # type: ignore[attr-defined]
        with_flags.__annotations__ = {name: each.annotation for name, each in offered.parameters.items()}
        return with_flags

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY if name in _BY_KEYWORD else inspect.Parameter.POSITIONAL_OR_KEYWORD
    default = None if name.endswith("rubric") else getattr(DEFAULTS, name)
    return inspect.Parameter(name, kind, default=default, annotation=_FLAGS[name])


def options_from(
    *, rubric: Path | None = None, audio_judge_rubric: Path | None = None, **chosen: Any
) -> Options:
    """Takes the flags' names as keywords."""
    from autometrics.judge.rubrics import read_rubric_text
    from autometrics.metrics.audio_judge.rubrics import read_audio_rubric_text

    for name, most in _MOST.items():
        if chosen.get(name, 1) not in range(1, most + 1):
            raise InputError(f"{name} must be a whole number from 1 to {most}.")
    if rubric:
        chosen["judge_rubric"] = read_rubric_text(rubric)
    if audio_judge_rubric:
        chosen["audio_judge_rubric"] = read_audio_rubric_text(audio_judge_rubric)
    return Options(**chosen)
