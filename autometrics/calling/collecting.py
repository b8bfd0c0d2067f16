"""Asking a model for every reply that a folder lacks, so that no stop loses one or pays for one twice."""

import fcntl
import hashlib
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.audio.sound import Sound
from autometrics.calling.model import Attempts, Model, NotSentError, Pace, RequestError
from autometrics.errors import InputError, ModelError
from autometrics.options import ModelOptions
from autometrics.storing import append_record, read_log, write_whole

Record = dict[str, Any]

_POLL_SECONDS = 0.1


class Job(NamedTuple):
    """One reply to get. Its line in the log holds `facts` and what `ask` gives, or else an `error`."""

    key: str
    facts: Mapping[str, Any]
    ask: Callable[[Attempts], tuple[Record, Sound | None]]
    audio_name: str


class Watcher(NamedTuple):
    on_progress: Callable[[int, int], object] = lambda done, total: None
    on_interrupt: Callable[[], object] = lambda: None


class ReplyLog:
    """`records` has the latest line for each key. The audio lies beside the log."""

    def __init__(self, file: Path) -> None:
        self.file, self.folder, self.records = file, file.parent, read_log(file)
        self._lock = threading.Lock()

    def has_reply(self, key: str) -> bool:
        return key in self.records and not self.records[key].get("error")

    def save(self, record: Record, sound: Sound | None = None) -> None:
        """The audio is written first, so that a line in the log always has its file."""
        if sound:
            write_whole(self.folder / record["audio"], [wav := sound.to_wav()])
            record = {**record, "audio_sha256": hashlib.sha256(wav).hexdigest()}
        with self._lock:
            append_record(self.file, record)
            self.records[record["id"]] = record


@contextmanager
def holding(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Makes the folder, and keeps other processes out of it until the block ends."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = held.enter_context((folder / ".lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(f"Another process is using {folder}. Wait for it to end, or stop it.") from None
        except OSError as error:
            raise InputError(
                f"Cannot use {folder}: {error.strerror}. Name a new folder with --out."
            ) from None
        yield


@dataclass(frozen=True, kw_only=True)
class Collected:
    """`records` are the replies to the jobs, `kept` of them from before. `problems` stopped the run."""

    jobs: int
    kept: int
    records: Sequence[Record]
    failures: dict[str, str]
    problems: Sequence[str]
    interrupted: bool

    def as_dict(self) -> dict[str, Any]:
        return {
            "collected": len(self.records) - self.kept,
            "kept": self.kept,
            "failed": len(self.failures),
            "not_sent": self.jobs - len(self.records) - len(self.failures),
            "failures": self.failures,
            "problems": list(self.problems),
            "interrupted": self.interrupted,
        }


def collect(
    model: Model[Any, Any],
    log: ReplyLog,
    jobs: Sequence[Job],
    options: ModelOptions,
    watcher: Watcher,
    *,
    warm_up: Callable[[Attempts], object] | None = None,
) -> Collected:
    """At Ctrl-C it sends no more, and waits for the replies in flight. A second one is raised."""
    # Jobs that keep failing go last, where they cannot stop the run before the others are tried.
    waiting = sorted((job for job in jobs if not log.has_reply(job.key)), key=lambda j: j.key in log.records)
    run, kept = _Run(model, log, Pace(options.per_minute), waiting), len(jobs) - len(waiting)

    def show() -> None:
        watcher.on_progress(kept + len(run.tried), len(jobs))

    if waiting and warm_up:
        with suppress(RequestError), run.stopping_at_problems():
            warm_up(Attempts(run.pace))
    concurrency = options.concurrency or model.usual_concurrency
    if model.is_live and concurrency == 1:
        # PyTorch keeps no_grad, autocast and the current device for each thread.
        run.work(show)
    else:
        run.work_in_threads(concurrency, show, watcher.on_interrupt)
    return Collected(
        jobs=len(jobs),
        kept=kept,
        records=[log.records[job.key] for job in jobs if log.has_reply(job.key)],
        failures={key: log.records[key]["error"] for key in run.tried if not log.has_reply(key)},
        problems=run.problems[:1],
        interrupted=run.interrupted,
    )


class _Run:
    """The workers save their own replies, so that nothing which interrupts the main thread can lose one."""

    def __init__(self, model: Model[Any, Any], log: ReplyLog, pace: Pace, waiting: Sequence[Job]) -> None:
        self._model, self._log, self.pace, self._waiting = model, log, pace, deque(waiting)
        self.tried: list[str] = []
        self.problems: list[str] = []
        self.interrupted = False

    def work(self, after_each: Callable[[], object] = lambda: None) -> None:
        while not self.pace.stopped.is_set():
            try:
                job = self._waiting.popleft()
            except IndexError:
                return
            with suppress(NotSentError):
                self._collect(job)
            after_each()

    def work_in_threads(
        self, count: int, show: Callable[[], object], on_interrupt: Callable[[], object]
    ) -> None:
        endings: list[Exception | None] = []
        news: queue.SimpleQueue[None] = queue.SimpleQueue()

        def worker() -> None:
            crash = None
            try:
                self.work()
            except Exception as error:  # such as a full disk: paying for more replies would lose them too
                crash = error
                self._stop()
            finally:
                endings.append(crash)
                news.put(None)

        for _ in range(count):
            threading.Thread(target=worker, daemon=True).start()  # so that a second Ctrl-C need not wait
        while len(endings) < count:
            try:
                show()
                with suppress(queue.Empty):
                    news.get(timeout=_POLL_SECONDS)
            except KeyboardInterrupt:
                self._stop()
                if self.interrupted:
                    raise
                self.interrupted = True
                on_interrupt()
        if crash := next(filter(None, endings), None):
            raise crash

    @contextmanager
    def stopping_at_problems(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            self.problems.append(str(error))
            self._stop()
            raise RequestError(str(error)) from None

    def _stop(self) -> None:
        self.pace.stopped.set()
        self._model.stop()

    def _collect(self, job: Job) -> None:
        attempts = Attempts(self.pace)
        try:
            with self.stopping_at_problems():
                reply, sound = job.ask(attempts)
        except NotSentError:
            raise
        except RequestError as error:
            reply, sound = {"error": str(error)}, None
        record = {"id": job.key, **job.facts, "audio": job.audio_name if sound else None, **reply}
        at = datetime.now(UTC).isoformat(timespec="seconds")
        self._log.save({**record, "attempts": attempts.count, "at": at}, sound)
        self.tried.append(job.key)
