"""Judging many cases at once, under any rubric, without paying twice."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from autometrics.cache import Cache
from autometrics.calling import RequestError
from autometrics.calling.chat import Answer, TextClient
from autometrics.errors import ModelError
from autometrics.judge import Choices
from autometrics.judge.rubrics import NoVerdictError, Rubric, messages_for, read_verdict
from autometrics.recipes import fingerprint
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.storing import storable
from autometrics.text.placeholders import fill_placeholders

TOKEN_COUNTS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")


@dataclass(frozen=True)
class Case:
    """The judge sees `context`, such as the question and the reference, and then the response."""

    rubric: Rubric
    response: str
    context: Mapping[str, str]

    @property
    def messages(self) -> list[dict[str, str]]:
        context = {name: text for name, text in self.context.items() if text.strip()}
        return messages_for(self.rubric, {**context, "response": self.response})

    @property
    def cure_for_cut_off(self) -> str:
        return f"Raise max_tokens in the rubric from {self.rubric.max_tokens}."


def filled(rubric: Rubric, values: Mapping[str, str]) -> Rubric:
    """With an item's values in place of its placeholders. Raises InputError if one has none."""
    text = fill_placeholders(rubric.instructions, values, source=f"The rubric {rubric}")
    return replace(rubric, instructions=text)


_Case = TypeVar("_Case", bound=Case, contravariant=True)


class Judge(Protocol[_Case]):
    """Threads share one."""

    name: str

    def key(self, case: _Case, repeat: int) -> str:
        """Under which its reply is cached."""

    def ask(self, case: _Case) -> Answer:
        """Raises RequestError for this request, or ModelError when none can succeed."""

    def stop(self) -> None:
        """Send nothing more."""


class _TextJudge:
    def __init__(self, client: TextClient) -> None:
        self._client = client
        self.name = client.endpoint.model

    def key(self, case: Case, repeat: int) -> str:
        url = self._client.endpoint.public_url
        return fingerprint("judge reply", url, self.name, case.messages, case.rubric.temperature, repeat)

    def ask(self, case: Case) -> Answer:
        rubric = case.rubric
        return self._client.complete(
            case.messages, max_tokens=rubric.max_tokens, temperature=rubric.temperature
        )

    def stop(self) -> None:
        self._client.stop()


def judge_cases(
    cases: Iterable[Case],
    choices: Choices,
    cache: Cache | None,
    on_reply: Callable[[], object] = lambda: None,
) -> list[Outcome]:
    """One outcome per case. Raises ModelError. A blank response gets the lowest value, with no request.

    Requests start while `cases` is still being read. Only the calling thread touches it and the cache."""
    with TextClient(choices.endpoint) as client:
        return judge_with(cases, _TextJudge(client), cache, choices.repeats, choices.concurrency, on_reply)


def judge_with(
    cases: Iterable[_Case],
    judge: Judge[_Case],
    cache: Cache | None,
    repeats: int,
    concurrency: int,
    on_reply: Callable[[], object] = lambda: None,
) -> list[Outcome]:
    """`judge_cases`, for any kind of judge."""
    asked: list[tuple[Case, list[str]]] = []
    with ThreadPoolExecutor(concurrency) as pool:
        requests = _Requests(judge, pool, cache, on_reply)
        try:
            for case in cases:
                count = repeats if case.response.strip() else 0
                asked.append((case, [requests.start(case, repeat) for repeat in range(count)]))
                requests.collect(wait=False)
            requests.collect(wait=True)
        except (ModelError, KeyboardInterrupt):
            # Replies on their way are paid for, so they are kept.
            judge.stop()
            requests.salvage()
            raise
        finally:
            judge.stop()
    return [_outcome(case, [requests.records[key] for key in keys], judge.name) for case, keys in asked]


@dataclass
class _Requests(Generic[_Case]):
    _judge: Judge[_Case]
    _pool: ThreadPoolExecutor
    _cache: Cache | None
    _on_reply: Callable[[], object]
    _running: dict[Future[Answer], tuple[str, Case]] = field(default_factory=dict)
    records: dict[str, dict[str, Any]] = field(default_factory=dict)

    def start(self, case: _Case, repeat: int) -> str:
        key = self._judge.key(case, repeat)
        if key in self.records:
            return key
        cached = self._cache.get(key) if self._cache else None
        self.records[key] = _record(cached, case) if cached else {}
        if self.records[key].get("value") is None:
            self._running[self._pool.submit(self._judge.ask, case)] = key, case
        return key

    def collect(self, *, wait: bool) -> None:
        running = list(self._running)
        for future in as_completed(running) if wait else filter(Future.done, running):
            self._keep(future)

    def salvage(self) -> None:
        for future in as_completed(list(self._running)):
            if not future.exception():
                self._keep(future)

    def _keep(self, future: Future[Answer]) -> None:
        key, case = self._running.pop(future)
        try:
            reply = _reply(future.result())
        except RequestError as error:
            self.records[key] = {"value": None, "problem": str(error)}
        else:
            self.records[key] = _record(reply, case)
            # A reply with no verdict is left out, so that a retry asks again.
            if self._cache and self.records[key]["value"] is not None:
                self._cache.put(key, reply)
        self._on_reply()


def _reply(answer: Answer) -> dict[str, Any]:
    """As it is cached. `model` is the name that the server gave, and `parameters` those that it accepted."""
    usage = answer.details.get("usage") or {}
    usage = {**(usage.get("completion_tokens_details") or {}), **usage}
    reply: dict[str, Any] = storable(
        {
            "text": answer.text,
            "refusal": answer.refusal,
            **{name: str(answer.details.get(name) or "") for name in ("finish_reason", "model")},
            **{name: int(usage.get(name) or 0) for name in TOKEN_COUNTS},
            "parameters": dict(answer.details["parameters"]),
        }
    )
    return reply


def _record(reply: Mapping[str, Any], case: Case) -> dict[str, Any]:
    if reply["refusal"]:
        problem = "The judge refused."
    elif reply["finish_reason"] == "length":
        problem = f"The judge's reply was cut off. {case.cure_for_cut_off}"
    else:
        try:
            return {**reply, **asdict(read_verdict(reply["text"], case.rubric, judged=case.response))}
        except NoVerdictError as error:
            problem = str(error)
    return {**reply, "value": None, "problem": problem}


def _outcome(case: Case, records: Sequence[dict[str, Any]], model: str) -> Outcome:
    rubric = case.rubric
    details = {
        "model": model,
        "rubric": rubric.name,
        "rubric_version": rubric.version,
        "scale": [rubric.lowest, rubric.highest],
        "replies": list(records),
        **{name: sum(record.get(name, 0) for record in records) for name in TOKEN_COUNTS},
    }
    if not records:
        label = min(rubric.labels, key=rubric.labels.__getitem__, default="")
        reason = "The output says nothing, so it gets the lowest score and the judge was not asked."
        return Measurement(rubric.lowest, {**details, "label": label, "reason": reason, "spread": None})
    verdicts = [record for record in records if record["value"] is not None]
    if not verdicts:
        return Failure(f"No verdict. {records[0]['problem']}", details)
    values = [verdict["value"] for verdict in verdicts]
    mean = statistics.fmean(values)
    typical = min(verdicts, key=lambda verdict: abs(verdict["value"] - mean))
    spread = statistics.stdev(values) if len(values) > 1 else None
    return Measurement(
        mean, {**details, "label": typical["label"], "reason": typical["reason"], "spread": spread}
    )
