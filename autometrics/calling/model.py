"""What a model is sent, what it gives back, and the pace at which it is asked."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autometrics.audio.sound import Sound

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that a model learns of an item. File names can give the answer away, so there is none."""

    sound: Sound | None
    """None for a question that is only text."""
    system: str
    text: str
    wants_speech: bool

    @property
    def wav(self) -> bytes | None:
        """Written afresh from the samples, so that no tag in the file travels with them."""
        return self.sound.to_wav() if self.sound else None


@dataclass(frozen=True, kw_only=True)
class Answer:
    """It may be empty, or a refusal: the request has still succeeded."""

    text: str = ""
    sound: Sound | None = None
    refusal: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)


class NotSentError(Exception):
    """The run stopped while this request waited for its turn."""


class Pace:
    """Spaces the requests of all threads evenly, until it is stopped."""

    def __init__(self, per_minute: float | None = None) -> None:
        self.stopped = threading.Event()
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0
        self._lock = threading.Lock()

    def wait_for_turn(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._gap
        if self.stopped.wait(turn - now):
            raise NotSentError


@dataclass
class Attempts:
    """One item's tries. `seconds` times the last of them, without any wait before it."""

    pace: Pace
    count: int = 0
    seconds: float = 0.0

    def make(self, call: Callable[[], _T]) -> _T:
        self.pace.wait_for_turn()
        self.count += 1
        started = time.perf_counter()
        try:
            return call()
        finally:
            self.seconds = time.perf_counter() - started


class Model(ABC):
    """Threads share one."""

    name: str
    settings: dict[str, Any]
    """What tells this model from another, as JSON values with no secret."""
    usual_concurrency: int

    @abstractmethod
    def ask(self, request: Request, attempts: Attempts) -> Answer:
        """Raises RequestError for this request, or ModelError when none can succeed."""

    @abstractmethod
    def stop(self) -> None:
        """Try nothing again. Requests in flight may finish."""
