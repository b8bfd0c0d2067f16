"""Scoring a batch with no study and no server."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from autometrics.audio import OPPOSITE_PHASE, is_in_opposite_phase
from autometrics.engine import chunk_size, in_stages, score_chunk, summarise
from autometrics.manifests import Batch
from autometrics.markup import has_markup
from autometrics.metrics import Metric, Summary
from autometrics.ordering import natural_order
from autometrics.recipes import Recipe
from autometrics.samples import AudioFile, Failure, Measurement, Outcome, Sample
from autometrics.score_file import FORMAT, input_hashes
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError

__all__ = ["BatchScores", "score_batch"]

_Pair = tuple[str, str]  # system, item


@dataclass
class BatchScores:
    """`recipes` is by metric and language. `problems` are the reasons why a model could not be used."""

    batch: Batch
    metrics: Sequence[Metric]
    samples: dict[_Pair, Sample]
    outcomes: dict[_Pair, dict[str, Outcome]]
    recipes: dict[str, dict[str, Recipe]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    keep_markup: bool = False

    @property
    def languages(self) -> list[str]:
        return sorted({item.language for item in self.batch.items.values()})

    @property
    def failures(self) -> dict[_Pair, dict[str, str]]:
        reasons = {
            pair: {key: outcome.reason for key, outcome in outcomes.items() if isinstance(outcome, Failure)}
            for pair, outcomes in self.outcomes.items()
        }
        return {pair: by_metric for pair, by_metric in reasons.items() if by_metric}

    @property
    def is_complete(self) -> bool:
        return not self.failures and len(self.outcomes) == len(self.batch.systems) * len(self.batch.items)

    @property
    def with_markup(self) -> dict[str, int]:
        """How many of the items' texts, and of the outputs' transcripts, had markup."""
        heard = (
            {each.details.get("transcript", "") for each in outcomes.values()}
            for outcomes in self.outcomes.values()
        )
        return {
            "text": sum(has_markup(item.text) for item in self.batch.items.values()),
            "transcript": sum(any(map(has_markup, transcripts)) for transcripts in heard),
        }

    def summary(self, system: str, metric: Metric, language: str) -> Summary:
        pairs = [(system, key) for key, item in self.batch.items.items() if item.language == language]
        outcomes = [self.outcomes[pair][metric.key] for pair in pairs if pair in self.outcomes]
        return summarise(metric, outcomes, missing=len(pairs) - len(outcomes))

    def as_dict(self) -> dict[str, Any]:
        return {
            **FORMAT,
            "metrics": {
                metric.key: {name: getattr(metric, name) for name in ("label", "unit", "lower_is_better")}
                for metric in self.metrics
            },
            "systems": {
                system: {metric.key: self._figures(system, metric) for metric in self.metrics}
                for system in sorted(self.batch.systems, key=natural_order)
            },
            "items": [
                self._row(*pair)
                for pair in sorted(self.outcomes, key=lambda pair: [*map(natural_order, pair)])
            ],
            "recipes": {
                key: {language: recipe.as_dict() for language, recipe in by_language.items()}
                for key, by_language in self.recipes.items()
            },
            "markup": {"kept": self.keep_markup, **{f"{kind}s": n for kind, n in self.with_markup.items()}},
            "problems": [*self.problems, *map(str, self.batch.problems)],
        }

    def _figures(self, system: str, metric: Metric) -> dict[str, Any]:
        by_language = {language: self.summary(system, metric, language) for language in self.languages}
        summaries = list(by_language.values())
        # A mean over several languages would mean nothing, so only their counts are added up.
        counts = Summary(
            n=sum(summary.n for summary in summaries),
            missing=sum(summary.missing for summary in summaries),
            failed=sum(summary.failed for summary in summaries),
        )
        return {
            **asdict(summaries[0] if len(summaries) == 1 else counts),
            "languages": {language: asdict(summary) for language, summary in by_language.items()},
        }

    def _row(self, system: str, key: str) -> dict[str, Any]:
        item = self.batch.items[key]
        row: dict[str, Any] = {"system": system, "item": key, "language": item.language, "text": item.text}
        row["transcript"] = None
        details, errors = {}, {}
        for metric, outcome in self.outcomes[system, key].items():
            details[metric] = dict(outcome.details)
            row["transcript"] = details[metric].get("transcript", row["transcript"])
            if isinstance(outcome, Measurement):
                row[metric] = outcome.value
            else:
                row[metric] = None
                errors[metric] = outcome.reason
        return {
            **row,
            "details": details,
            "errors": errors,
            "hashes": input_hashes(self.samples[system, key]),
        }


def score_batch(
    batch: Batch,
    metrics: Sequence[Metric],
    toolkit: Toolkit,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> BatchScores:
    """Score every output. `on_progress` is told how many scores are done, out of how many."""
    samples = _samples(batch)
    scores = BatchScores(
        batch, metrics, samples, {pair: {} for pair in samples}, keep_markup=toolkit.options.keep_markup
    )
    done = 0
    for stage in in_stages(metrics):
        for language in scores.languages:
            pairs = [pair for pair, sample in samples.items() if sample.language == language]
            size = chunk_size(stage, toolkit)
            for start in range(0, len(pairs), size):
                chunk = {pair: samples[pair] for pair in pairs[start : start + size]}
                for metric in stage:
                    _add_chunk(scores, metric, language, chunk, toolkit)
                done += len(chunk) * len(stage)
                on_progress(done, len(samples) * len(metrics))
    return scores


def warn_of_opposite_phase(batch: Batch) -> None:
    paths = [item.prompt_audio for item in batch.items.values() if item.prompt_audio]
    paths += [path for outputs in batch.systems.values() for path in outputs.values()]
    for path in filter(is_in_opposite_phase, dict.fromkeys(paths)):
        batch.add_warning(batch.name_of(path), OPPOSITE_PHASE)


def _samples(batch: Batch) -> dict[_Pair, Sample]:
    samples = {}
    for key, item in batch.items.items():
        prompt = AudioFile(item.prompt_audio) if item.prompt_audio else None
        for system, outputs in batch.systems.items():
            if key in outputs:
                samples[system, key] = Sample(
                    language=item.language,
                    text=item.text,
                    audio=AudioFile(outputs[key]),
                    prompt_audio=prompt,
                    prompt_embedding=item.prompt_embedding,
                    question=item.question,
                    reference=item.reference,
                )
    return samples


def _add_chunk(
    scores: BatchScores, metric: Metric, language: str, chunk: dict[_Pair, Sample], toolkit: Toolkit
) -> None:
    try:
        recipe = metric.recipe(language, toolkit)
        scores.recipes.setdefault(metric.key, {})[language] = recipe
        outcomes = score_chunk(metric, recipe, list(chunk.values()), toolkit)
    except ModelError as error:
        if str(error) not in scores.problems:
            scores.problems.append(str(error))
        outcomes = [Failure(str(error))] * len(chunk)
    for pair, outcome in zip(chunk, outcomes, strict=True):
        scores.outcomes[pair][metric.key] = outcome
