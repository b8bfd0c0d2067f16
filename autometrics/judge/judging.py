"""Judging many cases at once, under any rubric, without paying twice."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, TypeVar

from autometrics.cache import Cache
from autometrics.calling import Model, RequestError
from autometrics.calling.chat import Answer, TextClient
from autometrics.errors import ModelError
from autometrics.judge import Choices
from autometrics.judge.rubrics import NoVerdictError, Rubric, messages_for, read_verdict
from autometrics.recipes import fingerprint
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.storing import storable
from autometrics.text.placeholders import fill_placeholders

TOKEN_COUNTS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
_Case = TypeVar("_Case", bound="Case")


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


def judge_cases(
    cases: Iterable[Case],
    choices: Choices,
    cache: Cache | None,
    on_reply: Callable[[], object] = lambda: None,
) -> list[Outcome]:
    """One outcome per case, from the text judge. Raises ModelError."""
    url, name = choices.endpoint.public_url, choices.endpoint.model

    def key(case: Case, repeat: int) -> str:
        return fingerprint("judge reply", url, name, case.messages, case.rubric.temperature, repeat)

    def ask(case: Case) -> Answer:
        rubric = case.rubric
        return client.complete(case.messages, max_tokens=rubric.max_tokens, temperature=rubric.temperature)

    with TextClient(choices.endpoint) as client:
        return Judge(client, key, ask, cache, on_reply).outcomes(cases, choices.repeats, choices.concurrency)


@dataclass
class Judge(Generic[_Case]):
    """Asks once for each reply that the cache lacks. A blank response gets the lowest value, unasked."""

    model: Model
    key: Callable[[_Case, int], str]
    """Under which a repeat's reply is cached."""
    ask: Callable[[_Case], Answer]
    """Raises RequestError for this request, or ModelError when none can succeed."""
    cache: Cache | None
    on_reply: Callable[[], object] = lambda: None
    _running: dict[Future[Answer], tuple[str, Case]] = field(default_factory=dict)
    _records: dict[str, dict[str, Any]] = field(default_factory=dict)

    def outcomes(self, cases: Iterable[_Case], repeats: int, concurrency: int) -> list[Outcome]:
        """Requests start while `cases` is still being read. Only this thread touches it and the cache."""
        asked = []
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for case in cases:
                    own = range(repeats if case.response.strip() else 0)
                    asked.append((case, [self._start(case, repeat, pool) for repeat in own]))
                    self._keep(filter(Future.done, list(self._running)))
                self._keep(as_completed(list(self._running)))
            except (ModelError, KeyboardInterrupt):
                # Replies on their way are paid for, so they are kept.
                self.model.stop()
                self._keep(each for each in as_completed(list(self._running)) if not each.exception())
                raise
            finally:
                self.model.stop()
        return [_outcome(case, [self._records[key] for key in keys], self.model.name) for case, keys in asked]

    def _start(self, case: _Case, repeat: int, pool: ThreadPoolExecutor) -> str:
        if (key := self.key(case, repeat)) not in self._records:
            cached = self.cache.get(key) if self.cache else None
            self._records[key] = _record(cached, case) if cached else {}
            if self._records[key].get("value") is None:
                self._running[pool.submit(self.ask, case)] = key, case
        return key

    def _keep(self, finished: Iterable[Future[Answer]]) -> None:
        for future in finished:
            key, case = self._running.pop(future)
            try:
                self._records[key] = _record(reply := _reply(future.result()), case)
            except RequestError as error:
                self._records[key] = {"value": None, "problem": str(error)}
            # A reply with no verdict is left out, so that a retry asks again.
            if self.cache and self._records[key]["value"] is not None:
                self.cache.put(key, reply)
            self.on_reply()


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
