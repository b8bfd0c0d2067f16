"""What a metric is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.audio.sound import AudioError, Sound, decode, file_hash
from autometrics.errors import InputError
from autometrics.reading.batches.contents import SpeakerPrompt, Turn

# Bounds the memory that one file can take.
_MAX_SECONDS = 3600


class _Audio(ABC):
    @abstractmethod
    def load(self) -> Sound: ...

    @cached_property
    def was_misread(self) -> bool:
        """Whether what earlier versions computed from it is wrong."""
        try:
            return self.load().was_misread()
        except AudioError:
            return True


@dataclass(frozen=True)
class AudioFile(_Audio):
    path: Path

    @cached_property
    def sha256(self) -> str:
        try:
            return file_hash(self.path)
        except OSError as error:
            raise AudioError(f"cannot be read ({error.strerror})") from error

    def load(self) -> Sound:
        return decode(self.path, max_seconds=_MAX_SECONDS)


@dataclass(frozen=True)
class StoredAudio(_Audio):
    """Audio whose hash is known already, fetched only if a model needs it."""

    sha256: str
    fetch: Callable[[str], Sound]

    def load(self) -> Sound:
        try:
            return self.fetch(self.sha256)
        except OSError as error:
            raise AudioError(f"cannot be read from storage ({error.strerror or error})") from error


Audio = AudioFile | StoredAudio


@contextmanager
def naming_audio(what: str) -> Iterator[None]:
    """Says which clip an AudioError is about, such as "The prompt audio"."""
    try:
        yield
    except AudioError as error:
        raise InputError(f"{what} {error}.") from error


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One output with the facts of its item."""

    language: str
    text: str = ""
    audio: Audio | None = None
    prompt_audio: Audio | None = None
    speaker_prompts: tuple[SpeakerPrompt[Audio], ...] = ()
    """In the speakers' order. Only an item whose text is a script of turns has them."""
    instruction: str = ""
    """How the text was to be said. It is not to be spoken itself."""
    tags: tuple[str, ...] = ()
    """The item's tags. One that came from a column is `name=value`."""
    question: str = ""
    reference: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What a benchmark's rule needs besides the question and the reference."""
    reply: str = ""
    """The output's own text, where the system gave one."""
    prompt_embedding: Mapping[str, Any] | None = None
    """Stands in for the prompt audio: {"model", "revision", "vector"}."""
    transcript: str | None = None
    """What the recipe's recogniser heard, where an earlier score kept it."""
    turns: tuple[Turn[Audio], ...] = ()
    """The conversation so far. A study gives this and the next only to a metric that `listens`."""
    rival_audio: Audio | None = None
    """The same item from the system that the audio judge compares with."""
    synthesis: Mapping[str, Any] = field(default_factory=dict)
    """What `earwitness synth` logged: the times, or the `error` that left the output with no audio."""

    def audio_to(self, purpose: str = "measure") -> Audio:
        """The output's audio. Raises InputError if it has none."""
        if self.audio is None:
            raise InputError(f"The output has no audio to {purpose}.")
        return self.audio


class TimedWord(NamedTuple):
    """What a recogniser heard between two times. `text` keeps any space that stood before it."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Measurement:
    """`details` are JSON values that explain the number, such as the transcript."""

    value: float
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """`details` are JSON values worth keeping all the same, such as a judge's raw reply."""

    reason: str
    details: Mapping[str, Any] = field(default_factory=dict)


Outcome = Measurement | Failure


def with_details(outcome: Outcome, details: Mapping[str, Any]) -> Outcome:
    return replace(outcome, details={**details, **outcome.details})


def outcome_of(value: float | None, details: Mapping[str, Any], error: str = "") -> Outcome:
    """From a stored score, which has no value if it failed."""
    return Failure(error, details) if value is None else Measurement(float(value), details)
