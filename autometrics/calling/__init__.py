"""Calling someone's model, by HTTP, function or command. `Model` paces, retries and gives up for them all."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from autometrics.audio.sound import AudioError
from autometrics.errors import ModelError
from autometrics.options import ModelOptions

_T = TypeVar("_T")

_FIRST_WAIT_SECONDS = 0.5
_OVER_A_MINUTE = (61.0, 75.0)
# A request that times out may be billed, and is slow to fail, so it gets fewer tries than a 429.
_TRIES_WITH_NO_ANSWER = 2


class RequestError(Exception):
    """One request failed, and others may yet succeed."""


class RejectedError(RequestError):
    """The endpoint will not take the request as it stands."""


class BrokenReplyError(RequestError):
    """A reply came, and may be billed, but cannot be read."""


class NotSentError(RequestError):
    """The run had stopped."""


class PassingError(RequestError):
    """Another try may succeed. `wait` is the seconds that the model asks for."""

    def __init__(
        self, message: str, wait: float = 0.0, is_rate_limit: bool = False, is_unanswered: bool = False
    ) -> None:
        super().__init__(message)
        self.wait, self.is_rate_limit, self.is_unanswered = wait, is_rate_limit, is_unanswered


class Attempts:
    """Counts one item's tries, and times the last of them."""

    count = 0

    def start_clock(self) -> None:
        self._started = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._started


class Model(ExitStack):
    """Use it in a `with` block. Threads share one."""

    name: str
    settings: dict[str, Any]
    """What tells this model from another, as JSON values with no secret."""
    usual_concurrency = 1
    is_live = False
    """Whether it is an object in the caller's memory, which may have changed since any earlier call."""
    _most_failures = 3
    _harmless: tuple[type[RequestError], ...] = (NotSentError, RejectedError)
    """Failures that say nothing of the next request, and so do not count towards `_most_failures`."""

    def __init__(self, options: ModelOptions) -> None:
        super().__init__()
        self.options, self.concurrency = options, options.concurrency or self.usual_concurrency
        self.stopped = threading.Event()
        """Once it is set nothing more is sent, though requests in flight may finish."""
        self.problems: list[str] = []
        """Why it was given up, if it was."""
        self._failed_in_a_row, self._answered_at, self._next_turn = 0, 0.0, 0.0
        self._pacing = threading.Lock()

    def stop(self) -> None:
        self.stopped.set()

    def give_up(self, cause: str) -> ModelError:
        self.problems.append(cause)
        self.stop()
        return ModelError(cause)

    def call(self, once: Callable[[], _T], attempts: Attempts) -> _T:
        """Raises RequestError for this request, or ModelError when none can succeed."""
        try:
            result = self._retried(once, attempts)
        except self._harmless:
            raise
        except RequestError as error:
            self._failed_in_a_row += 1
            if self._failed_in_a_row < self._most_failures:
                raise
            raise self.give_up(f"{self._most_failures} requests in a row failed. {error}") from None
        self._failed_in_a_row, self._answered_at = 0, time.monotonic()
        return result

    def _retried(self, once: Callable[[], _T], attempts: Attempts) -> _T:
        tries, tried, unanswered, since = self.options.tries, 0, 0, time.monotonic()
        while True:
            self._wait_for_turn()
            attempts.count += 1
            attempts.start_clock()
            try:
                return once()
            except AudioError as error:
                raise BrokenReplyError(f"The reply's audio {error}.") from None
            except PassingError as error:
                tried, unanswered = tried + 1, unanswered + error.is_unanswered
                if error.is_rate_limit and tried == tries > 1 and self._answered_at > since:
                    # The limit lets other threads' requests through, so this one's turn will come.
                    tried, since = tried - 1, time.monotonic()
                if tried >= tries or unanswered >= _TRIES_WITH_NO_ANSWER:
                    raise
                wait = error.wait or _FIRST_WAIT_SECONDS * 2 ** (tried - 1) * random.uniform(0.75, 1)
                if error.is_rate_limit and tried == tries - 1:  # most limits are by the minute
                    wait = max(wait, random.uniform(*_OVER_A_MINUTE))
            self.stopped.wait(wait)

    def _wait_for_turn(self) -> None:
        """Spaces the requests of all threads evenly."""
        with self._pacing:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + 60 / self.options.per_minute if self.options.per_minute else turn
        if self.stopped.wait(turn - now):
            raise NotSentError("The request was not sent, because the run had stopped.")
