"""What a model is sent, what it gives back, and the pace at which it is asked."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from autometrics.audio.sound import Sound

_T = TypeVar("_T")
_Asked = TypeVar("_Asked")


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


class RequestError(Exception):
    """One request failed, and others may yet succeed."""


class NotSentError(RequestError):
    def __str__(self) -> str:
        return "The request was not sent, because the run had stopped."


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

    pace: Pace = field(default_factory=Pace)
    count: int = 0
    seconds: float = 0.0
    _started: float = 0.0

    def make(self, call: Callable[[], _T]) -> _T:
        self.pace.wait_for_turn()
        self.count += 1
        self.start_clock()
        try:
            return call()
        finally:
            self.seconds = self.elapsed()

    def start_clock(self) -> None:
        self._started = time.perf_counter()

    def elapsed(self) -> float:
        """Since this try began."""
        return time.perf_counter() - self._started


class Model(ABC, Generic[_Asked, _T]):
    """Threads share one."""

    name: str
    settings: dict[str, Any]
    """What tells this model from another, as JSON values with no secret."""
    usual_concurrency = 1
    is_live = False
    """Whether it is an object in the caller's memory, which may have changed since any earlier call."""

    @abstractmethod
    def ask(self, request: _Asked, attempts: Attempts) -> _T:
        """Raises RequestError for this request, or ModelError when none can succeed."""

    def stop(self) -> None:
        """Try nothing again. Requests in flight may finish."""


ChatModel = Model[Request, Answer]
