"""Asking a model for every reply that a folder lacks, so that no stop loses one or pays for one twice."""

import fcntl
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from autometrics.audio.sound import Sound
from autometrics.calling import Attempts, Model, NotSentError, RequestError
from autometrics.errors import InputError, ModelError
from autometrics.storing import append_record, read_log, write_whole

Record = dict[str, Any]

NEW_FOLDER = "Name a new folder with --out."
_POLL_SECONDS = 0.1


class Job(NamedTuple):
    """One reply to get. Its line in the log holds `facts` and what `ask` gives, or else an `error`."""

    key: str
    facts: Mapping[str, Any]
    ask: Callable[[Attempts], tuple[Record, Sound | None]]
    audio_name: str


class Watcher(NamedTuple):
    tell: Callable[[str], object]
    warn: Callable[[str], object]
    on_progress: Callable[[int, int], object] = lambda done, total: None


class ReplyLog:
    """`records` has the latest line for each key. The audio lies beside the log."""

    def __init__(self, file: Path) -> None:
        self.file, self.folder, self.records = file, file.parent, read_log(file)
        self._lock = threading.Lock()

    def has_reply(self, key: str) -> bool:
        return key in self.records and not self.records[key].get("error")

    def replies(self, jobs: Sequence[Job]) -> list[Record]:
        return [self.records[job.key] for job in jobs if self.has_reply(job.key)]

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
            raise InputError(f"Cannot use {folder}: {error.strerror}. {NEW_FOLDER}") from None
        yield


class Collected(TypedDict):
    """As `--json` prints it. The replies that were `kept` are from before. `problems` stopped the run."""

    collected: int
    kept: int
    failed: int
    not_sent: int
    failures: dict[str, str]
    problems: list[str]
    interrupted: bool


def collect(model: Model, log: ReplyLog, jobs: Sequence[Job], watcher: Watcher) -> Collected:
    """At Ctrl-C it sends no more, and waits for the replies in flight. A second one is raised."""
    # Jobs that keep failing go last, where they cannot stop the run before the others are tried.
    waiting = sorted((job for job in jobs if not log.has_reply(job.key)), key=lambda j: j.key in log.records)
    kept, remaining, tried, interrupted = len(jobs) - len(waiting), iter(waiting), list[str](), False

    def show() -> None:
        watcher.on_progress(kept + len(tried), len(jobs))

    def work(after_each: Callable[[], None] = lambda: None) -> None:
        with suppress(NotSentError):
            while not model.stopped.is_set() and (job := next(remaining, None)):
                log.save(*_outcome(job))
                tried.append(job.key)
                after_each()

    if model.is_live and model.concurrency == 1:
        work(show)  # PyTorch keeps no_grad, autocast and the current device for each thread
    else:
        interrupted = _in_threads(work, model, show, watcher)
    failures = {key: log.records[key]["error"] for key in tried if not log.has_reply(key)}
    return Collected(
        collected=len(tried) - len(failures),
        kept=kept,
        failed=len(failures),
        not_sent=len(waiting) - len(tried),
        failures=failures,
        problems=model.problems[:1],
        interrupted=interrupted,
    )


def _in_threads(work: Callable[[], None], model: Model, show: Callable[[], None], watcher: Watcher) -> bool:
    """Tells if it was interrupted. The threads save their own replies, so that Ctrl-C cannot lose one."""

    def worker(ending: futures.Future[None]) -> None:
        try:
            work()
            ending.set_result(None)
        except BaseException as error:  # such as a full disk: paying for more replies would lose them too
            model.stop()
            ending.set_exception(error)

    endings, interrupted = [futures.Future[None]() for _ in range(model.concurrency)], False
    for ending in endings:  # with an executor's threads, a second Ctrl-C would have to wait too
        threading.Thread(target=worker, args=[ending], daemon=True).start()
    while not all(ending.done() for ending in endings):
        try:
            show()
            futures.wait(endings, _POLL_SECONDS)
        except KeyboardInterrupt:
            model.stop()
            if interrupted:
                raise
            interrupted = True
            watcher.warn("Stopping: waiting for the replies in flight. Press Ctrl-C again to lose them.")
    for ending in endings:
        ending.result()
    return interrupted


def _outcome(job: Job) -> tuple[Record, Sound | None]:
    try:
        reply, sound = job.ask(attempts := Attempts())
    except NotSentError:
        raise
    except (RequestError, ModelError) as error:
        reply, sound = {"error": str(error)}, None
    record = {"id": job.key, **job.facts, "audio": job.audio_name if sound else None, **reply}
    at = datetime.now(UTC).isoformat(timespec="seconds")
    return {**record, "attempts": attempts.count, "at": at}, sound
