"""Keeping child processes running, and ending them together."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

GRACE_SECONDS = 6

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 30


@dataclass(frozen=True)
class Service:
    """A process to run: `arguments` go to `evalsite.service`."""

    name: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


def supervise(services: Sequence[Service]) -> None:
    """Run the services, and restart any that ends, until Ctrl-C, SIGTERM or SIGHUP."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda got, _: received.append(got))
    children = [_Child(service) for service in services]
    try:
        while not received:
            for child in children:
                child.keep_running()
            time.sleep(_POLL_SECONDS)
    finally:
        for child in children:
            child.ask_to_stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            child.end(by=deadline)


class _Child:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._process: subprocess.Popen[bytes] | None = None
        self._start_at = time.monotonic()
        self._pause = 0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._process is None:
            if now >= self._start_at:
                self._process = self._spawn()
        elif (status := self._process.poll()) is not None:
            self.end(by=now)
            ran_well = now - self._start_at > _LONGEST_PAUSE_SECONDS
            self._pause = 0 if ran_well else min(2 * self._pause + 1, _LONGEST_PAUSE_SECONDS)
            self._start_at = now + self._pause
            _log.warning("The %s ended with status %s. Starting it again.", self._service.name, status)

    def ask_to_stop(self) -> None:
        if self._process is not None:
            self._process.terminate()

    def end(self, *, by: float) -> None:
        """Wait for the process until the deadline, then kill whatever is left of its group."""
        if self._process is None:
            return
        with self._process as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0, by - time.monotonic()))
            # macOS answers with a PermissionError when only zombies are left.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        self._process = None

    def _spawn(self) -> subprocess.Popen[bytes]:
        # -P: a folder called `annotation` in the current directory must not shadow ours.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "evalsite.service", *self._service.arguments],
            stdin=subprocess.PIPE,
            pass_fds=self._service.descriptors,
            env={**os.environ, **self._service.environment},
            process_group=0,
        )
