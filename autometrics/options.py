"""A user's choices. Each is declared once here, and drives its flag, keyword, form field and API field."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from autometrics.errors import InputError

# OpenAI's successor to GPT-5, which judged Hello-Chat.
DEFAULT_JUDGE = "gpt-6.2-sol"
NORMALISERS = ("seed", "lenient")
PRECISIONS = ("float32", "float16", "bfloat16", "int8")
LONGEST_SET, LONGEST_SYSTEM, LAST_STEP = 100, 200, 10**15


@dataclass(frozen=True)
class Option:
    """How a field of one of the classes below is offered."""

    help: str
    label: str = ""
    """Its name on pages. With no label, only those who run commands can set it: pages and the API cannot."""
    part: str = ""
    """What it configures. This decides which commands take it, and which scores a change of it outdates."""
    metavar: str = "NAME"
    flags: tuple[str, ...] = ()
    """By default, the field's name with dashes."""
    keyword: str = ""
    """In Python and in plans. By default, the field's name."""
    choices: tuple[str, ...] = ()
    least: int = 0
    takes_decimals: bool = False
    """If so, a value must be above `least`."""
    most: int = 500
    """The largest number, or the length of the longest text on a page."""
    is_file_text: bool = False
    """Whether it holds a file's text. Commands take the file's path, and pages take the text."""
    name: str = ""
    """The field's, which `declared` fills in."""
    default: Any = None
    is_text: bool = False
    is_list: bool = False
    is_required: bool = False

    def checked(self, value: object) -> Any:
        """A keyword's value in the form that the field holds. Raises InputError for the wrong shape."""
        if value is None:
            return self.default
        if self.is_list:
            return self._listed(value)
        if isinstance(self.default, bool):
            if value not in (True, False):
                raise self._refusal("True or False", value)
            return bool(value)
        if self.is_text:
            text = self._text(self._as_typed(value))
            if self.choices and text not in self.choices:
                raise InputError(f"There is no {self.name} '{text}'. Choose from: {', '.join(self.choices)}.")
            return text
        if self.takes_decimals:
            if not isinstance(value, Real) or not self.least < float(value) <= self.most:
                raise self._refusal(f"a number above {self.least} and at most {self.most:,}", value)
            return value
        index = getattr(value, "__index__", None)
        if not index or not self.least <= index() <= self.most:
            raise self._refusal(f"a whole number from {self.least} to {self.most:,}", value)
        return index()

    def _as_typed(self, value: object) -> object:
        """Python's natural forms of what a command takes as one text."""
        match self.metavar, value:
            case "NAMES", _:
                return ",".join(self._listed(value))
            case "LOW-HIGH", (low, high):
                return f"{low} to {high}"
            case "ID", Integral():
                return str(value)
        return value

    def _listed(self, value: object) -> tuple[str, ...]:
        match self.metavar, value:
            case "NAME=VALUE", Mapping() as pairs:
                return tuple(f"{name}={json.dumps(each, default=str)}" for name, each in pairs.items())
            case "NAME=PATH", Mapping() as pairs:
                return tuple(f"{name}={Path(self._text(path)).expanduser()}" for name, path in pairs.items())
            case metavar, Mapping() as pairs if "=" in metavar:
                return tuple(f"{name}={each}" for name, each in pairs.items())
            case "[COLUMN=]N", Integral():
                return (str(value),)
            case _, Iterable() as several if not isinstance(several, str | Mapping):
                return tuple(map(self._text, several))
        return (self._text(value),)

    def _text(self, value: object) -> str:
        if not isinstance(value, str | os.PathLike):
            raise self._refusal(
                "a name or a list of names" if self.metavar == "NAMES" else "text or a path", value
            )
        return os.fsdecode(value)

    def _refusal(self, wanted: str, value: object) -> InputError:
        return InputError(f"{self.keyword} must be {wanted}, not {value!r:.60}.")


def _field(*facts: Any, **more: Any) -> Any:
    """A dataclass field that carries its `Option`, whose arguments these are."""
    option = Option(*facts, **more)
    return field(default=option.default, metadata={"option": option})


_text = partial(_field, default="", is_text=True)
_texts = partial(_field, default=(), is_list=True)
_switch = partial(_field, default=False)
_number = partial(_field, default=None)


@cache
def declared(choices: type) -> dict[str, Option]:
    """The options of one of the classes below, by their fields' names."""
    found = {}
    for each in fields(choices):
        option, name = each.metadata["option"], each.name
        flags = option.flags or (f"--{name.replace('_', '-')}",)
        found[name] = replace(option, name=name, flags=flags, keyword=option.keyword or name)
    return found


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to score. A blank model falls back on its environment variable, then on the protocol's default."""

    asr: str = _text(
        "The speech recogniser, as a hub name or a folder. Default: SeACo-Paraformer for Mandarin, "
        "and otherwise whisper-large-v3.",
        "Recogniser",
        "recogniser",
        "MODEL",
    )
    asr_zh: str = _text(
        "The recogniser for Mandarin alone.", "Recogniser for Mandarin", "recogniser", "MODEL"
    )
    normaliser: str = _text(
        "How texts are tidied before errors are counted: seed, as in Seed-TTS-Eval, or lenient, "
        "which also accepts other spellings, such as 10 for ten.",
        "Normaliser",
        "normaliser",
        choices=NORMALISERS,
        default="seed",
    )
    keep_markup: bool = _switch(
        "Count tags such as [laughter] and <|en|> as speech.", "Keep markup", "markup"
    )
    precision: str = _text(
        "float32, float16, bfloat16 or int8, for the recogniser. All but float32 can change transcripts.",
        "Precision",
        "recogniser",
        choices=PRECISIONS,
        default="float32",
    )
    speaker: str = _text(
        "For speaker similarity: a model's file, folder or hub name. Default: wavlm_large_finetune.pth.",
        "Speaker model",
        "speaker",
        "MODEL",
    )
    utmos: str = _text(
        "UTMOS's weights. Default: the published file, fetched once.", "UTMOS checkpoint", "utmos", "FILE"
    )
    judge_model: str = _text(
        f"The language model that grades text. Default: EARWITNESS_JUDGE_MODEL, or else {DEFAULT_JUDGE}.",
        "Judge model",
        "judge",
    )
    # Addresses and functions have no label: whoever could set one could collect the worker's key.
    judge_url: str = _text(
        "An OpenAI-compatible endpoint. Default: EARWITNESS_JUDGE_URL, OPENAI_BASE_URL, or else OpenAI.",
        part="judge",
        metavar="URL",
    )
    judge_repeats: int = _number(
        "How many times to ask. More than 1 shows the judge's spread.",
        "Judge repeats",
        "judge",
        least=1,
        most=20,
        default=1,
    )
    judge_concurrency: int = _number(
        "The most requests at a time.", "Judge requests at a time", "judge", least=1, most=64, default=8
    )
    judge_rubric: str = _text(
        "Your own rubric, in place of the built-in ones.",
        "Judge rubric",
        "judge",
        flags=("--rubric", "--judge-rubric"),
        keyword="rubric",
        is_file_text=True,
    )
    audio_judge_model: str = _text(
        "The model that listens to clips. Default: EARWITNESS_AUDIO_JUDGE_MODEL.", "Model", "audio_judge"
    )
    audio_judge_url: str = _text(
        "That model's endpoint. Its key is read from EARWITNESS_AUDIO_JUDGE_KEY.",
        part="audio_judge",
        metavar="URL",
    )
    audio_judge_dialect: str = _text(
        "The endpoint's kind of API: openai (the default), qwen-omni, step-audio or vllm-omni.",
        part="audio_judge",
    )
    audio_judge_function: str = _text(
        "A function to call in place of an endpoint.", part="audio_judge", metavar="FILE.py:NAME"
    )
    audio_judge_rubric: str = _text(
        "Your own questions and scale. Default: a study's newest listening test, or the built-in ones.",
        "Rubric",
        "audio_judge",
        is_file_text=True,
    )
    audio_judge_against: str = _text(
        "A system's name. The judge hears each other system beside it, in both orders.",
        "Compare with",
        "audio_judge",
        "SYSTEM",
    )
    timed_at: int | None = _number(
        "Report the times that synth took at this concurrency. Default: the lowest.",
        part="timing",
        least=1,
        most=256,
    )

    def __post_init__(self) -> None:
        for name, option in declared(Options).items():
            if option.choices:
                option.checked(getattr(self, name))

    def chosen(self, name: str) -> str:
        """The user's choice, or else that in the variable of the same name, such as EARWITNESS_UTMOS."""
        given: str = getattr(self, name, "")
        return given.strip() or os.environ.get(f"EARWITNESS_{name.upper()}", "").strip()

    @classmethod
    def of_study(cls, stored: Mapping[str, Any]) -> "Options":
        """A study never decides where a worker's keys go or which code it runs, whatever it has stored."""
        offered = {name for name, option in declared(Options).items() if option.label}
        return cls(**{name: value for name, value in stored.items() if name in offered})


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """How to read a batch, and what to call its system in a study."""

    system: str = _text(
        "A name for the only system. By default, a system is named after its folder or its model.",
        "System name",
        "study",
        most=LONGEST_SYSTEM,
    )
    language: str = _text(
        "The items' language, such as en or zh, if their table does not say.",
        "Language",
        metavar="CODE",
        most=40,
    )
    new_version: bool = _switch(
        "Accept other outputs under an existing system's name. The earlier version keeps its results.",
        "Import as a new version",
        "study",
    )
    table: tuple[str, ...] = _texts("A table of items that is not inside the batch.", metavar="FILE")
    audio: tuple[str, ...] = _texts(
        "A system's name and folder, such as ours=out/wavs. The folder may end in a pattern.",
        metavar="NAME=PATH",
    )
    test_set: str = _text(
        "The test set of the items, such as test-zh. Each set has its own ids and its own figures.",
        "Test set",
        flags=("--set",),
        most=LONGEST_SET,
    )
    run: str = _text(
        "The training run that the system is a checkpoint of.", "Training run", most=LONGEST_SYSTEM
    )
    step: int | None = _number("The checkpoint's step in that run.", "Step", most=LAST_STEP)
    pattern: str = _text(
        "How the audio is named, if not simply after its items: {system}/*/gen_{item}_24k.wav. "
        "It may also hold {set}, {take}, {run} and {step}.",
        "Pattern of the audio's names",
        metavar="PATTERN",
        most=300,
    )
    columns: str = _text(
        "Names for the columns of a table with no header, such as id,_,text, where _ skips one. "
        "With only text, the first line goes with the first file, and so on.",
        "Columns",
        metavar="NAMES",
        most=300,
    )
    encoding: str = _text("The text's encoding, such as cp949, if it comes out garbled.", "Encoding", most=40)

    def on_pages(self) -> dict[str, Any]:
        """Those that pages offer, which name none of this machine's files."""
        return {name: getattr(self, name) for name, option in declared(BatchOptions).items() if option.label}


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How to call the model under test. The parts "chat" and "speech" are for that kind of model alone."""

    model: str = _text("The model's name at the endpoint, or a name of your choice.", part="model")
    url: str = _text(
        "The model's endpoint. Its key is read from EARWITNESS_MODEL_KEY.", part="model", metavar="URL"
    )
    dialect: str = _text("openai, qwen-omni, step-audio or vllm-omni.", part="chat", default="openai")
    function: str = _text("A Python function, in place of an endpoint.", part="model", metavar="FILE.py:NAME")
    command: str = _text("A program, such as 'piper -m v.onnx -f {out}'.", part="speech", metavar="TEMPLATE")
    voice: str = _text("The endpoint's voice.", part="model")
    param: tuple[str, ...] = _texts(
        "Sent with each request, such as temperature=0.", part="model", metavar="NAME=VALUE"
    )
    rate: int | None = _number(
        "The sample rate of audio that does not state one.", part="speech", least=1000, most=768_000
    )
    takes: int = _number(
        "Speak each item with the seeds 0 to N-1.", part="speech", least=1, most=100, default=1
    )
    limit: int | None = _number("Use only the first N items.", part="speech", least=1, most=10**9)
    concurrency: int | None = _number(
        "Requests at a time. Default: 1, or 4 for a chat endpoint.", part="model", least=1, most=256
    )
    per_minute: float | None = _number(
        "The most requests a minute, retries included.", part="model", takes_decimals=True, most=10**6
    )
    tries: int = _number("The most tries for one item.", part="model", least=1, most=10, default=6)
    timeout: float | None = _number(
        "Seconds to wait. Default: 120, or 600 for synth.", part="model", takes_decimals=True, most=86_400
    )

    @property
    def parameters(self) -> dict[str, Any]:
        """Each value is JSON, or else plain text."""
        values = {}
        for name, equals, value in (written.partition("=") for written in self.param):
            if not (name and equals):
                raise InputError("Write each --param as NAME=VALUE, such as temperature=0.")
            values[name] = value
            with suppress(ValueError):
                values[name] = json.loads(value, parse_constant=str)
        return values


@dataclass(frozen=True, kw_only=True)
class RatingsOptions:
    """What a file of ratings does not say itself. Whatever is empty is worked out."""

    scale: str = _text("The lowest and highest score, such as 1-5 or 0-100.", "Scale", metavar="LOW-HIGH")
    rater: str = _text("The column that says who rated.", "Rater", "column")
    system: str = _text("The column that says what made the audio.", "System", "column")
    item: str = _text("The column that names the sentence or other input.", "Item", "column")
    score: str = _text("The column that holds the rating.", "Score", "column")
    question: str = _text(
        "The column that says what was asked, if several things were.", "Question", "column"
    )
    path: str = _text(
        "The column of file names or URLs, if they hold the system and the item.", "Path", "layout"
    )
    pattern: str = _text(
        "How those names end, such as {system}/{item}.wav. A * stands for what does not matter.",
        "Pattern",
        "layout",
        "PATTERN",
    )
    wide: str = _text(
        "If each system has a column, how they are named: {system}, or {system}_{item}.",
        "Wide",
        "layout",
        "PATTERN",
    )
    encoding: str = _text(
        "The text's encoding, such as cp1252 or gb18030, if names come out garbled.", "Encoding"
    )
    sheet: str = _text("A workbook's sheet. Default: the first that has the columns.", "Sheet")
    test: str = _text("The listening test, if the file holds several.", "Test", metavar="ID")
    test_column: str = _text(
        "The column that names the listening test, if not “test”.", "Test column", "column"
    )
    test_set: str | None = _text("Report only this test set.", "Test set", flags=("--set",), default=None)
    all_items: bool = _switch(
        "Compare two systems on all their items, not only on those that both have.",
        "All items",
        flags=("--all-items/--shared-items",),
    )


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """What kind of test `plan` sizes, and what it may cost."""

    against_baseline: bool = _switch("Compare each system with one baseline only.")
    kind: str = _text(
        "One of Earwitness's kinds of test, such as mos or preference. By default, each clip is scored once "
        "from 1 to 5, two to a page."
    )
    clip_seconds: float = _number("How long a clip lasts.", default=5, takes_decimals=True, most=600)
    hourly_rate: float | None = _number(
        "What raters are paid, to give the cost.", takes_decimals=True, most=10**9
    )
    budget: float | None = _number("The most that the test may cost.", takes_decimals=True, most=10**12)


@dataclass(frozen=True, kw_only=True)
class GateOptions:
    """What `compare` checks."""

    new: str = _text("The system that may ship.", "New system", is_required=True)
    against: str = _text("The system that it must not fall behind.", "Against", is_required=True)
    margin: tuple[str, ...] = _texts(
        "How much worse the new system may be, in the metric's units, such as wer=0.3.",
        "Margins",
        metavar="METRIC=AMOUNT",
        is_required=True,
    )
    test_set: tuple[str, ...] = _texts("Check only this test set.", "Test sets", flags=("--set",))
    shared_items: bool = _switch(
        "Allow a pass though the other system lacks over 5% of the new one's items.", "Shared items"
    )


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to lay out the paper's table."""

    rows: tuple[str, ...] = _texts("The systems, in order, with commas.", "Rows", metavar="NAMES")
    columns: tuple[str, ...] = _texts(
        "Metrics, sets or SET/METRIC, in order, with commas.", "Columns", metavar="NAMES"
    )
    reference: tuple[str, ...] | None = _texts(
        "Systems that stand apart, unranked. Give an empty name for none.",
        "References",
        metavar="NAMES",
        default=None,
    )
    rename: tuple[str, ...] = _texts(
        "The name to show for a system, a column or a set, such as f5=F5-TTS.", "Names", metavar="OLD=NEW"
    )
    decimals: tuple[str, ...] = _texts("N for all columns, or COLUMN=N.", "Decimals", metavar="[COLUMN=]N")
    caption: str = _text("The caption's first sentence.", "Caption", metavar="TEXT", most=10_000)
    quoted: str = _text("A CSV file of rows quoted from other papers.", metavar="FILE")


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    """What a page of audio samples shows."""

    items: int = _number(
        "How many to draw at random from each test set.", "Items to draw", default=10, least=1, most=10**6
    )
    table: bool = _switch("Add a table that covers all items, not only those shown.", "Table of results")
    anonymous: bool = _switch(
        "Leave out the study's name and the items' ids. Systems that you do not rename become System 1, "
        "System 2 and so on.",
        "Anonymous, for blind review",
    )
    title: str = _text("The page's title. By default, the study's name.", "Title", metavar="TEXT")
    systems: tuple[str, ...] = _texts(
        "The systems, in order, with commas. By default, all in use.", "Systems", metavar="NAMES"
    )
    rename: tuple[str, ...] = _texts(
        "The name to show for a system or a set, such as run7-40k=Ours.", "Names to show", metavar="OLD=NEW"
    )
    item: tuple[str, ...] = _texts(
        "An item's id. The page then says that you chose its items.",
        "Items to show instead of a draw",
        metavar="ID",
    )
    seed: int = _number("The seed of the draw. The page states it.", "Seed", default=1, most=10**18)
    sets: tuple[str, ...] = _texts("Only this test set.", "Test sets", flags=("--set",))


@dataclass(frozen=True)
class RunFiles:
    """A benchmark's data and a model's responses. With no `data`, the responses are to a study's items."""

    suite: str = ""
    data: Path | None = None
    responses: Path | None = None
    language: str | None = None
    columns: Sequence[str] | None = None
    encodings: Sequence[str] | None = None
    within: Path | None = None
    """For an upload, its folder. No audio outside it is ever opened."""

    def may_open(self, audio: Path) -> bool:
        root = self.within
        return not root or ("\0" not in str(audio) and audio.resolve().is_relative_to(root.resolve()))
