"""Scoring a batch with no study and no server."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.audio.sound import decoding_warning, stated_rate
from autometrics.errors import InputError, ModelError
from autometrics.judge.rubrics import check_rubric
from autometrics.metrics import DEFAULT_METRICS, DIALOGUE_METRICS, find_metrics
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.metrics.base import Metric, Summary
from autometrics.metrics.error_rates import is_code_switched
from autometrics.metrics.timing import TIMINGS, timed_like
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Batch
from autometrics.recipes import Recipe
from autometrics.samples import AudioFile, EarlierTurn, Failure, Measurement, Outcome, Sample, SpeakerPrompt
from autometrics.scoring.engine import chunk_size, in_stages, score_chunk
from autometrics.scoring.score_file import FORMAT, input_hashes
from autometrics.scoring.takes import average_takes, count_absent, same_take, summarise_takes, summary_as_dict
from autometrics.text.languages import language_name
from autometrics.text.markup import has_markup
from autometrics.toolkit import Toolkit

_Takes = dict[str, dict[str, Outcome]]  # one system's outcomes for an item, by take and metric


class _Output(NamedTuple):
    system: str
    item: str
    take: str


@dataclass
class BatchScores:
    """`recipes` is by metric and language. `problems` are the reasons why a model could not be used."""

    batch: Batch
    metrics: Sequence[Metric]
    samples: dict[_Output, Sample]
    outcomes: dict[_Output, dict[str, Outcome]]
    recipes: dict[str, dict[str, Recipe]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    keep_markup: bool = False

    def add(self, metric: Metric, language: str, chunk: Sequence[_Output], toolkit: Toolkit) -> None:
        try:
            recipe = metric.recipe(language, toolkit)
            self.recipes.setdefault(metric.key, {})[language] = recipe
            outcomes = score_chunk(metric, recipe, [self.samples[output] for output in chunk], toolkit)
        except ModelError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))
            outcomes = [Failure(str(error))] * len(chunk)
        for output, outcome in zip(chunk, outcomes, strict=True):
            self.outcomes[output][metric.key] = outcome

    @property
    def languages(self) -> list[str]:
        return sorted({item.language for item in self.batch.items.values()})

    @property
    def failures(self) -> dict[_Output, dict[str, str]]:
        reasons = {
            pair: {key: outcome.reason for key, outcome in outcomes.items() if isinstance(outcome, Failure)}
            for pair, outcomes in self.outcomes.items()
        }
        return {pair: by_metric for pair, by_metric in reasons.items() if by_metric}

    @property
    def is_complete(self) -> bool:
        sizes = Counter(item.test_set for item in self.batch.items.values())
        return not self.failures and all(
            len(by_item) == sizes[test_set] and len(set(map(len, by_item.values()))) == 1
            for (_, test_set), by_item in self._outputs.items()
        )

    @cached_property
    def _outputs(self) -> dict[tuple[str, str], dict[str, _Takes]]:
        """By system and test set, then item. A system may lack a whole set."""
        outputs: dict[tuple[str, str], dict[str, _Takes]] = defaultdict(lambda: defaultdict(dict))
        for (system, key, take), outcomes in self.outcomes.items():
            outputs[system, self.batch.items[key].test_set][key][take] = outcomes
        return dict(outputs)

    def name_of(self, output: _Output) -> str:
        """Its file's, if it has one."""
        audio = self.samples[output].audio
        return (
            self.batch.name_of(audio.path) if isinstance(audio, AudioFile) else "/".join(filter(None, output))
        )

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

    def _summaries(self, metric: Metric, system: str) -> dict[tuple[str, str], Summary]:
        """By language and test set."""
        if metric.only_timed and not self.batch.synthesis.get(system):
            return {}
        groups: dict[tuple[str, str], dict[str, dict[str, Outcome]]] = defaultdict(dict)
        for key, item in self.batch.items.items():
            if metric.applies_to(item) and (by_item := self._outputs.get((system, item.test_set))):
                groups[item.language, item.test_set][key] = {
                    take: own[metric.key] for take, own in by_item.get(key, {}).items() if metric.key in own
                }
        return {group: _summary(metric, groups[group]) for group in sorted(groups)}

    def as_dict(self) -> dict[str, Any]:
        batch, sets = self.batch, self.batch.sets
        has_takes = any(output.take for output in self.outcomes)
        summaries = {
            system: {metric.key: self._summaries(metric, system) for metric in self.metrics}
            for system in sorted(batch.systems, key=natural_order)
        }

        def figures(over: Sequence[str], *, of_all: bool = False) -> dict[str, Any]:
            return {
                system: {key: _figures(own, over) for key, own in by_metric.items()}
                for system, by_metric in summaries.items()
                if of_all or (system, *over) in self._outputs
            }

        extra = {
            "sets": {name: {"systems": figures([name])} for name in sets if any(sets)},
            "checkpoints": {name: checkpoint._asdict() for name, checkpoint in batch.checkpoints.items()},
        }
        return {
            **FORMAT,
            "metrics": {
                metric.key: {name: getattr(metric, name) for name in ("label", "unit", "lower_is_better")}
                for metric in self.metrics
            },
            "systems": figures(sets, of_all=True),
            **{name: part for name, part in extra.items() if part},
            "items": [
                self._row(output, in_sets=any(sets), has_takes=has_takes)
                for output in sorted(self.outcomes, key=lambda output: [*map(natural_order, output)])
            ],
            "recipes": {
                key: {language: recipe.as_dict() for language, recipe in by_language.items()}
                for key, by_language in self.recipes.items()
            },
            "markup": {"kept": self.keep_markup, **{f"{kind}s": n for kind, n in self.with_markup.items()}},
            "problems": [*self.problems, *map(str, self.batch.problems)],
        }

    def _row(self, output: _Output, *, in_sets: bool, has_takes: bool) -> dict[str, Any]:
        system, key, take = output
        item = self.batch.items[key]
        row: dict[str, Any] = {"system": system, **({"set": item.test_set} if in_sets else {})}
        row |= {"item": item.id_in_set, **({"take": take} if has_takes else {})}
        row |= {"language": item.language, "text": item.text, "transcript": None}
        row |= dict.fromkeys(metric.key for metric in self.metrics)
        details, errors = {}, {}
        for metric, outcome in self.outcomes[output].items():
            details[metric] = dict(outcome.details)
            row["transcript"] = details[metric].get("transcript", row["transcript"])
            if isinstance(outcome, Measurement):
                row[metric] = outcome.value
            else:
                errors[metric] = outcome.reason
        return row | {"details": details, "errors": errors, "hashes": input_hashes(self.samples[output])}


def _summary(metric: Metric, by_item: Mapping[str, Mapping[str, Outcome]]) -> Summary:
    present = {key: takes for key, takes in by_item.items() if takes}
    absent = count_absent(present, items=len(by_item))
    return summarise_takes(metric.estimate, present, average_takes(present), absent)


def _figures(summaries: Mapping[tuple[str, str], Summary], sets: Sequence[str]) -> dict[str, Any]:
    """Over these test sets. A mean over several sets or languages would mean nothing, so they get counts."""

    def combined(parts: Sequence[Summary]) -> dict[str, Any]:
        return summary_as_dict(parts[0] if len(sets) == len(parts) == 1 else _counted(parts))

    languages = defaultdict(list)
    for (language, test_set), summary in summaries.items():
        if test_set in sets:
            languages[language].append(summary)
    return {
        **combined([summary for own in languages.values() for summary in own]),
        "languages": {language: combined(own) for language, own in languages.items()},
    }


def _counted(summaries: Sequence[Summary]) -> Summary:
    return Summary(
        n=sum(summary.n for summary in summaries),
        missing=sum(summary.missing for summary in summaries),
        failed=sum(summary.failed for summary in summaries),
    )


def score_batch(
    batch: Batch,
    metrics: Sequence[Metric],
    toolkit: Toolkit,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> BatchScores:
    """Score every output. `on_progress` is told how many scores are done, out of how many."""
    against = toolkit.options.audio_judge_against if any(metric.listens for metric in metrics) else ""
    if against and against not in batch.systems:
        raise InputError(
            f"There is no system '{against}' to judge against. Choose from: {', '.join(batch.systems)}."
        )
    samples = _samples(batch, against)
    items = [(item.instruction, item.tags) for item in batch.items.values()]
    for key in (metric.key for metric in metrics if metric.key in ("judge", "audio_judge")):
        check_rubric(key, getattr(toolkit.options, f"{key}_rubric"), items)
    toolkit.options = timed_like(
        toolkit.options, (each.synthesis.get("concurrency") for each in samples.values())
    )
    scores = BatchScores(
        batch, metrics, samples, {pair: {} for pair in samples}, keep_markup=toolkit.options.keep_markup
    )
    _check_that_each_applies(metrics, scores)
    toolkit.dialogue_languages = batch.dialogue_languages
    done, total = 0, sum(metric.applies_to(each) for each in samples.values() for metric in metrics)
    for stage, language in itertools.product(in_stages(metrics), scores.languages):
        outputs = [output for output, sample in samples.items() if sample.language == language]
        size = chunk_size(stage, toolkit)
        for start in range(0, len(outputs), size):
            for metric in stage:
                own = [each for each in outputs[start : start + size] if metric.applies_to(samples[each])]
                if own:
                    scores.add(metric, language, own, toolkit)
                done += len(own)
            on_progress(done, total)
    return scores


def _check_that_each_applies(metrics: Sequence[Metric], scores: BatchScores) -> None:
    batch = scores.batch
    for metric in metrics:
        if metric.only_language and metric.only_language not in scores.languages and not batch.is_shard:
            raise InputError(
                f"'{metric.key}' is for {language_name(metric.only_language)}, and no item is in it."
            )
        if metric.only_dialogues and not batch.dialogue_languages:
            raise InputError(
                f"'{metric.key}' is for dialogues, and no item is one. A dialogue's text is a script, such "
                "as [S1]Hello.[S2]Hi., and it has the columns prompt_audio_speaker1 and so on."
            )
        if metric.only_instructed and not (
            batch.is_shard or any(map(metric.applies_to, batch.items.values()))
        ):
            raise InputError(f"'{metric.key}' needs an 'instruction' column, and no item has an instruction.")
        if metric.only_timed and not any(batch.synthesis.values()):
            raise InputError(
                f"'{metric.key}' needs the times that `earwitness synth` takes, and there are none."
            )


def default_metrics(batch: Batch) -> list[Metric]:
    metrics = find_metrics([*DEFAULT_METRICS, *(DIALOGUE_METRICS if batch.dialogue_languages else ())])
    has_voices = all(item.all_prompt_audio or item.prompt_embedding for item in batch.items.values())
    metrics = [each for each in metrics if has_voices or each.only_dialogues or each.key in DEFAULT_METRICS]
    if is_code_switched(item.text for item in batch.items.values() if item.language == "zh"):
        metrics += find_metrics(["mer"])
    # Times count only if all were taken under one load, or some outputs would fail for that alone.
    loads = {facts.get("concurrency") for own in batch.synthesis.values() for facts in own.values()} - {None}
    return metrics + find_metrics(each.key for each in TIMINGS) if len(loads) == 1 else metrics


def warn_of_poor_audio(batch: Batch) -> None:
    """That which must be repaired, and that with a low sample rate."""
    paths = [path for item in batch.items.values() for path in item.all_prompt_audio]
    paths += [path for outputs in batch.systems.values() for path in outputs.values()]
    for path in dict.fromkeys(paths):
        if warning := decoding_warning(path):
            batch.add_warning(batch.name_of(path), warning)
    for system, outputs in batch.systems.items():
        if low := low_rate_warning(filter(None, map(stated_rate, outputs.values()))):
            batch.add_warning(system, low)


def _samples(batch: Batch, against: str) -> dict[_Output, Sample]:
    by_item: dict[str, dict[_Output, AudioFile | None]] = defaultdict(dict)
    for system in batch.systems:
        for (key, take), path in (dict.fromkeys(batch.failed(system)) | batch.systems[system]).items():
            by_item[key][_Output(system, key, take)] = _audio(path)
    samples = {}
    for key, item in batch.items.items():
        of_item = Sample(
            language=item.language,
            text=item.text,
            prompt_audio=_audio(item.prompt_audio),
            prompt_embedding=item.prompt_embedding,
            speaker_prompts=tuple(
                SpeakerPrompt(each.speaker, each.text, AudioFile(each.audio)) for each in item.speaker_prompts
            ),
            instruction=item.instruction,
            tags=tuple(item.tags),
            question=item.question,
            reference=item.reference,
            turns=tuple(EarlierTurn(turn.speaker, turn.text, _audio(turn.audio)) for turn in item.turns),
        )
        rivals = {
            each.take: audio for each, audio in by_item[key].items() if audio and each.system == against
        }
        for output, audio in by_item[key].items():
            synthesis = batch.synthesis.get(output.system, {}).get((key, output.take), {})
            rival = same_take(rivals, output.take)
            samples[output] = replace(of_item, audio=audio, synthesis=synthesis, rival_audio=rival)
    return samples


def _audio(path: Path | None) -> AudioFile | None:
    return AudioFile(path) if path else None
