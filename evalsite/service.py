"""Child processes: keeping them running, ending them together, and what each one does.

Each is started as `python -m evalsite.service web FD | worker QUEUE | sweeper`.
"""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from evalsite.startup import collect_garbage_rarely, set_up_django

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 6
_POLL_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 30
_MODEL_NICENESS = 10
_WEB_THREADS = 8
# A proxy answers 502 if we close a connection just as it reuses it. Caddy keeps one for 120 s.
_PROXY_IDLE_SECONDS = 130
_BROWSER_IDLE_SECONDS = 2


@dataclass
class Service:
    """A process to run: `arguments` go to `_main`."""

    name: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    _process: subprocess.Popen[bytes] | None = None
    _start_at: float = field(default_factory=time.monotonic)
    _pause: int = 0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self._process is None and now >= self._start_at:
            # -P: a folder called `annotation` in the current directory must not shadow ours.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evalsite.service", *self.arguments],
                stdin=subprocess.PIPE,
                pass_fds=self.descriptors,
                env={**os.environ, **self.environment},
                process_group=0,
            )
        elif self._process and (status := self._process.poll()) is not None:
            self.end(by=now)
            ran_well = now - self._start_at > _LONGEST_PAUSE_SECONDS
            self._pause = 0 if ran_well else min(2 * self._pause + 1, _LONGEST_PAUSE_SECONDS)
            self._start_at = now + self._pause
            _log.warning("The %s ended with status %s. Starting it again.", self.name, status)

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


def supervise(services: Sequence[Service]) -> None:
    """Run the services, and restart any that ends, until Ctrl-C, SIGTERM or SIGHUP."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, lambda got, _: received.append(got))
    try:
        while not received:
            for service in services:
                service.keep_running()
            time.sleep(_POLL_SECONDS)
    finally:
        for service in services:
            service.ask_to_stop()
        deadline = time.monotonic() + _GRACE_SECONDS
        for service in services:
            service.end(by=deadline)


def _end_with_parent() -> None:
    # Only the supervisor holds the other end of standard input, so the read ends however that process dies.
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def _run_web(descriptor: str) -> None:
    from gunicorn.app.wsgiapp import run

    from evalsite import settings

    processes = os.environ.get("EARWITNESS_WEB_PROCESSES") or min(4, max(2, os.cpu_count() or 1))
    sys.argv = [
        "gunicorn",
        f"--bind=fd://{descriptor}",
        "--config=python:evalsite",  # no settings there; keeps a stray ./gunicorn.conf.py from being read
        f"--workers={processes}",
        "--preload",  # the web processes share one copy of the code
        "--worker-class=gthread",
        f"--threads={_WEB_THREADS}",
        f"--graceful-timeout={_GRACE_SECONDS - 2}",
        "--timeout=120",
        f"--keep-alive={_PROXY_IDLE_SECONDS if settings.PROXY_COUNT else _BROWSER_IDLE_SECONDS}",
        "--log-level=warning",
        "--no-control-socket",
        "evalsite.wsgi:application",
    ]
    run()


def _make_embedded_broker() -> None:
    """One process at a time, or they race to make its tables. The sweeper reports a broker that fails."""
    from django.conf import settings

    from annotation.backups.upgrading import schema_lock
    from annotation.jobs.queue import Queue
    from evalsite.celery import app

    if settings.CELERY_BROKER_URL.startswith("sqla"):
        broker = app.connection_for_write(transport_options={"max_retries": 0})
        with contextlib.suppress(Exception), schema_lock(), broker:
            for queue in Queue:
                broker.default_channel.queue_declare(str(queue))


def _run_worker(queue: str) -> None:
    from celery import signals
    from celery.exceptions import SecurityWarning, WorkerTerminate

    from evalsite.celery import app

    def stop(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise WorkerTerminate(0)

    _make_embedded_broker()
    # Celery would wait for the job, which can take hours. Interrupting it hands it back to the queue.
    signals.worker_ready.connect(lambda **_: signal.signal(signal.SIGTERM, stop), weak=False)
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about root and pickle; messages are JSON
    # The solo pool runs jobs in this very process, so a loaded model stays loaded and CUDA is never forked.
    worker = app.Worker(
        pool_cls="solo",
        concurrency=1,
        queues=[queue],
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    )
    worker.start()
    sys.exit(worker.exitcode)


def _run_sweeper() -> None:
    set_up_django()
    from annotation.jobs.runner import sweep_forever

    _make_embedded_broker()
    sweep_forever()


def _main(arguments: list[str]) -> None:
    if arguments == ["worker", "models"]:
        os.nice(_MODEL_NICENESS)
        # At low priority, threads that spin while they wait starve each other on a busy machine.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    collect_garbage_rarely()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    roles: dict[str, Callable[..., None]] = {"web": _run_web, "worker": _run_worker, "sweeper": _run_sweeper}
    roles[arguments[0]](*arguments[1:])


if __name__ == "__main__":
    _main(sys.argv[1:])
