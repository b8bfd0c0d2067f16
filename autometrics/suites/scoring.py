"""The third phase: applying a suite's rule to one model's responses, with no study and no server."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autometrics.errors import ModelError
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.scoring.engine import chunk_size, score_chunk
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.metric import sample_for, suite_metric
from autometrics.suites.responses import Responses
from autometrics.suites.results import BenchResult, summarise_suite
from autometrics.suites.transcribing import Progress, Transcripts
from autometrics.toolkit import Toolkit


@dataclass
class ScoredRun:
    """`texts` and `outcomes` are by item key. `recipes` is by language, for the rule and the recogniser."""

    suite: Suite
    dataset: Dataset
    system: str
    texts: dict[str, str]
    outcomes: dict[str, Outcome]
    recipes: dict[str, dict[str, Any]] = field(default_factory=lambda: {"rule": {}, "asr": {}})
    problems: list[str] = field(default_factory=list)

    @cached_property
    def result(self) -> BenchResult:
        return summarise_suite(self.suite, self.dataset.items, self.outcomes)

    @property
    def failures(self) -> dict[str, str]:
        return {key: each.reason for key, each in self.outcomes.items() if isinstance(each, Failure)}

    def as_dict(self) -> dict[str, Any]:
        return {
            "suite": self.suite.key,
            "system": self.system,
            **self.result.as_dict(),
            "notes": list(self.dataset.notes),
            "recipes": self.recipes,
            "problems": self.problems,
            "items": [self._row(item) for item in self.dataset.items],
        }

    def _row(self, item: BenchItem) -> dict[str, Any]:
        outcome = self.outcomes.get(item.key) or self.suite.missing(item)
        return {
            "item": item.key,
            "language": item.language,
            "groups": dict(item.groups),
            "reference": item.reference,
            "response": self.texts.get(item.key),
            "value": outcome.value if isinstance(outcome, Measurement) else None,
            "missing": item.key not in self.outcomes,
            "error": outcome.reason if isinstance(outcome, Failure) else None,
            "details": dict(outcome.details),
        }


def score_responses(
    suite: Suite,
    dataset: Dataset,
    responses: Responses,
    transcripts: Transcripts,
    toolkit: Toolkit,
    *,
    system: str,
    on_progress: Progress = lambda done, total: None,
) -> ScoredRun:
    """A response that is in `transcripts` is scored by what was heard, and any other by its text."""
    heard = {key: record["transcript"] for key, record in transcripts.records.items()}
    texts = {
        key: heard.get(key, r.text) for key, r in responses.by_item.items() if key not in transcripts.failures
    }
    run = ScoredRun(
        suite, dataset, system, texts, dict(transcripts.failures), problems=list(transcripts.problems)
    )
    metric = suite_metric(suite, spoken=False)
    size = chunk_size([metric], toolkit)
    for language in sorted({item.language for item in dataset.items}):
        items = [item for item in dataset.items if item.language == language and item.key in texts]
        if spoken := next((item.key for item in items if item.key in heard), None):
            run.recipes["asr"][language] = transcripts.records[spoken]["recipe"]
        try:
            recipe = metric.recipe(language, toolkit)
            run.recipes["rule"][language] = recipe.as_dict()
            for start in range(0, len(items), size):
                chunk = {item.key: sample_for(item, texts[item.key]) for item in items[start : start + size]}
                run.outcomes.update(
                    zip(chunk, score_chunk(metric, recipe, list(chunk.values()), toolkit), strict=True)
                )
                on_progress(len(run.outcomes), len(responses.by_item))
        except ModelError as error:
            run.problems = list(dict.fromkeys([*run.problems, str(error)]))
            run.outcomes |= {item.key: Failure(str(error)) for item in items if item.key not in run.outcomes}
    return run
