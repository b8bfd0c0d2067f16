"""Asking a model for every reply that a run's folder lacks."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from autometrics.audio.sound import AudioError
from autometrics.calling.model import Attempts, Model, NotSentError, Pace, Request
from autometrics.judge.client import RequestError
from autometrics.suites.collected import RunFolder
from autometrics.suites.data import BenchItem
from autometrics.weights import ModelError

_POLL_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class Plan:
    speech: bool
    concurrency: int
    per_minute: float | None = None


@dataclass(frozen=True, kw_only=True)
class Collected:
    """`records` are the replies to the items, `kept` of them from before. `problems` stopped the run."""

    items: int
    kept: int
    records: Sequence[dict[str, Any]]
    failures: dict[str, str] = field(default_factory=dict)
    problems: Sequence[str] = ()
    interrupted: bool = False

    def as_dict(self) -> dict[str, Any]:
        answered = [record for record in self.records if not record.get("refusal")]
        seconds = [record["latency_seconds"] for record in self.records if "latency_seconds" in record]
        median, slow = np.percentile(seconds, [50, 95]).round(3).tolist() if seconds else (None, None)
        return {
            "items": self.items,
            "collected": len(self.records) - self.kept,
            "kept": self.kept,
            "failed": len(self.failures),
            "not_sent": self.items - len(self.records) - len(self.failures),
            "refused": len(self.records) - len(answered),
            "empty": sum(not (record["audio"] or record["text"].strip()) for record in answered),
            "text_only": sum(bool(record["text"].strip()) and not record["audio"] for record in answered),
            "cut_off": sum(record.get("finish_reason") == "length" for record in self.records),
            "latency_seconds": {"median": median, "p95": slow},
            "failures": self.failures,
            "problems": list(self.problems),
            "interrupted": self.interrupted,
        }


def collect_replies(
    model: Model,
    folder: RunFolder,
    items: Sequence[BenchItem],
    plan: Plan,
    *,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
    on_interrupt: Callable[[], object] = lambda: None,
) -> Collected:
    """At Ctrl-C it sends no more, and waits for the replies in flight. A second one is raised."""
    run = _Run(model, folder, plan, folder.waiting(items))
    kept, interrupted = len(items) - len(run.waiting), False
    # Daemons, so that a second Ctrl-C need not wait for them.
    workers = [threading.Thread(target=run.work, daemon=True) for _ in range(plan.concurrency)]
    for worker in workers:
        worker.start()
    while len(run.ended) < len(workers):
        try:
            on_progress(kept + len(run.tried), len(items))
            run.wait_for_news()
        except KeyboardInterrupt:
            run.stop()
            if interrupted:
                raise
            interrupted = True
            on_interrupt()
    if run.crash:
        raise run.crash
    return Collected(
        items=len(items),
        kept=kept,
        records=[folder.records[item.key] for item in items if folder.has_reply(item.key)],
        failures={key: folder.records[key]["error"] for key in run.tried if not folder.has_reply(key)},
        problems=run.problems[:1],
        interrupted=interrupted,
    )


class _Run:
    """The workers save their own replies, so that nothing which interrupts the main thread can lose one."""

    def __init__(self, model: Model, folder: RunFolder, plan: Plan, waiting: Sequence[BenchItem]) -> None:
        self._model, self._folder, self._plan = model, folder, plan
        self._pace = Pace(plan.per_minute)
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.waiting = deque(waiting)
        self.tried: list[str] = []
        self.problems: list[str] = []
        self.ended: list[int] = []
        self.crash: Exception | None = None

    def stop(self) -> None:
        self._pace.stopped.set()
        self._model.stop()

    def wait_for_news(self) -> None:
        with suppress(queue.Empty):
            self._news.get(timeout=_POLL_SECONDS)

    def work(self) -> None:
        try:
            while item := self._next():
                self._collect(item)
        except Exception as error:  # such as a full disk: paying for more replies would lose them too
            self.crash = error
            self.stop()
        finally:
            self.ended.append(threading.get_ident())
            self._news.put(None)

    def _next(self) -> BenchItem | None:
        try:
            return None if self._pace.stopped.is_set() else self.waiting.popleft()
        except IndexError:
            return None

    def _collect(self, item: BenchItem) -> None:
        attempts, prompt, sound = Attempts(self._pace), self._folder.suite.prompt(item), None
        record: dict[str, Any]
        try:
            request = Request(
                sound=item.sound() if item.audio else None,
                system=prompt.system,
                text=prompt.text,
                wants_speech=self._plan.speech,
            )
            inputs = self._folder.inputs(item)
            answer = self._model.ask(request, attempts)
        except NotSentError:
            return
        except AudioError as error:
            record = {"error": f"Not sent: {item.audio} {error}."}
        except RequestError as error:
            if self._pace.stopped.is_set() and not attempts.count:
                return
            record = {"error": str(error)}
        except ModelError as error:
            self.problems.append(str(error))
            self.stop()
            record = {"error": str(error)}
        else:
            sound = answer.sound
            record = {"text": answer.text, "refusal": answer.refusal, **answer.details, "inputs": inputs}
            record["latency_seconds"] = round(attempts.seconds, 3)
        at = datetime.now(UTC).isoformat(timespec="seconds")
        self._folder.save(item, {**record, "attempts": attempts.count, "at": at}, sound)
        self.tried.append(item.key)
