"""Scoring a batch with no study and no server."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autometrics.audio.sound import decoding_warning, stated_rate
from autometrics.errors import InputError, ModelError
from autometrics.metrics import DEFAULT_METRICS, DIALOGUE_METRICS, find_metrics
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.metrics.base import Metric, Summary
from autometrics.metrics.error_rates import is_code_switched
from autometrics.metrics.judge_score import check_rubrics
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

_Output = tuple[str, ...]  # its system, its item and, if it has one, its take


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
    def _outputs(self) -> dict[tuple[str, str], dict[str, dict[str, _Output]]]:
        """By system and test set, then item, then take."""
        outputs: dict[tuple[str, str], dict[str, dict[str, _Output]]] = defaultdict(lambda: defaultdict(dict))
        for output in self.outcomes:
            system, key, *take = output
            outputs[system, self.batch.items[key].test_set][key]["".join(take)] = output
        return dict(outputs)

    def systems_in(self, test_set: str) -> list[str]:
        """A system may lack a whole set."""
        return sorted((system for system, its_set in self._outputs if its_set == test_set), key=natural_order)

    def name_of(self, output: _Output) -> str:
        """Its file's, if it has one."""
        audio = self.samples[output].audio
        return self.batch.name_of(audio.path) if isinstance(audio, AudioFile) else "/".join(output)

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

    def _summaries(self, metric: Metric, test_set: str) -> dict[str, dict[str, Summary]]:
        """By system and language."""
        keys = defaultdict(set)
        for item in self.batch.items.values():
            if item.test_set == test_set and metric.applies_to(item):
                keys[item.language].add(item.key)

        def summary(system: str, items: set[str]) -> Summary:
            outcomes = {
                key: own
                for key, takes in self._outputs[system, test_set].items()
                if key in items and (own := self._outcomes_of(metric, takes))
            }
            absent = count_absent(outcomes, items=len(items))
            return summarise_takes(metric.estimate, outcomes, average_takes(outcomes), absent)

        return {
            system: {language: summary(system, items) for language, items in keys.items()}
            for system in self.systems_in(test_set)
            if self.batch.synthesis.get(system) or not isinstance(metric, TIMINGS)
        }

    def _outcomes_of(self, metric: Metric, takes: dict[str, _Output]) -> dict[str, Outcome]:
        outcomes = {take: self.outcomes[output].get(metric.key) for take, output in takes.items()}
        return {take: outcome for take, outcome in outcomes.items() if outcome is not None}

    def as_dict(self) -> dict[str, Any]:
        batch, sets = self.batch, self.batch.sets
        summaries = {(name, each.key): self._summaries(each, name) for name in sets for each in self.metrics}

        def figures(systems: Sequence[str], over: Sequence[str]) -> dict[str, Any]:
            return {
                system: {
                    metric.key: _figures([summaries[name, metric.key].get(system, {}) for name in over])
                    for metric in self.metrics
                }
                for system in systems
            }

        extra = {
            "sets": any(sets)
            and {name: {"systems": figures(self.systems_in(name), [name])} for name in sets},
            "checkpoints": {name: checkpoint._asdict() for name, checkpoint in batch.checkpoints.items()},
        }
        return {
            **FORMAT,
            "metrics": {
                metric.key: {name: getattr(metric, name) for name in ("label", "unit", "lower_is_better")}
                for metric in self.metrics
            },
            "systems": figures(sorted(batch.systems, key=natural_order), sets),
            **{name: part for name, part in extra.items() if part},
            "items": [
                self._row(output, in_sets=any(sets))
                for output in sorted(self.outcomes, key=lambda output: [*map(natural_order, output)])
            ],
            "recipes": {
                key: {language: recipe.as_dict() for language, recipe in by_language.items()}
                for key, by_language in self.recipes.items()
            },
            "markup": {"kept": self.keep_markup, **{f"{kind}s": n for kind, n in self.with_markup.items()}},
            "problems": [*self.problems, *map(str, self.batch.problems)],
        }

    def _row(self, output: _Output, *, in_sets: bool) -> dict[str, Any]:
        system, key, *take = output
        item = self.batch.items[key]
        row: dict[str, Any] = {"system": system, **({"set": item.test_set} if in_sets else {})}
        row |= {"item": item.id_in_set, **({"take": "".join(take)} if self.batch.takes else {})}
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
        return {
            **row,
            "details": details,
            "errors": errors,
            "hashes": input_hashes(self.samples[output]),
        }


def _figures(sets: Sequence[dict[str, Summary]]) -> dict[str, Any]:
    """From each set's summaries by language. A mean over several of either would mean nothing."""

    def combine(summaries: Sequence[Summary]) -> Summary:
        return summaries[0] if len(sets) == len(summaries) == 1 else _counted(summaries)

    languages = {
        language: combine([summaries[language] for summaries in sets if language in summaries])
        for language in sorted({language for summaries in sets for language in summaries})
    }
    return {
        **summary_as_dict(combine(list(languages.values()))),
        "languages": {language: summary_as_dict(summary) for language, summary in languages.items()},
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
    check_rubrics(metrics, toolkit.options, ((item.instruction, item.tags) for item in batch.items.values()))
    toolkit.options = timed_like(
        toolkit.options, (each.synthesis.get("concurrency") for each in samples.values())
    )
    scores = BatchScores(
        batch, metrics, samples, {pair: {} for pair in samples}, keep_markup=toolkit.options.keep_markup
    )
    _check_that_each_applies(metrics, scores)
    toolkit.dialogue_languages = batch.dialogue_languages
    done, total = 0, sum(metric.applies_to(each) for each in samples.values() for metric in metrics)
    for whole_stage in in_stages(metrics):
        for language in scores.languages:
            if not (stage := [metric for metric in whole_stage if metric.covers(language)]):
                continue
            pairs = [pair for pair, sample in samples.items() if sample.language == language]
            size = chunk_size(stage, toolkit)
            for start in range(0, len(pairs), size):
                chunk = {pair: samples[pair] for pair in pairs[start : start + size]}
                for metric in stage:
                    if own := {pair: sample for pair, sample in chunk.items() if metric.applies_to(sample)}:
                        _add_chunk(scores, metric, language, own, toolkit)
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
        if isinstance(metric, TIMINGS) and not any(batch.synthesis.values()):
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
    paths += [path for system in batch.systems for path in batch.outputs(system).values()]
    for path in dict.fromkeys(paths):
        if warning := decoding_warning(path):
            batch.add_warning(batch.name_of(path), warning)
    for system in batch.systems:
        if low := low_rate_warning(filter(None, map(stated_rate, batch.outputs(system).values()))):
            batch.add_warning(system, low)


def _samples(batch: Batch, against: str) -> dict[_Output, Sample]:
    by_item = defaultdict(list)
    for system in batch.systems:
        for (key, take), path in (dict.fromkeys(batch.failed(system)) | batch.outputs(system)).items():
            by_item[key].append(((system, key, take) if take else (system, key), path))
    samples: dict[_Output, Sample] = {}
    for key, item in batch.items.items():
        prompt = AudioFile(item.prompt_audio) if item.prompt_audio else None
        voices = tuple(SpeakerPrompt(p.speaker, p.text, AudioFile(p.audio)) for p in item.speaker_prompts)
        turns = tuple(
            EarlierTurn(t.speaker, t.text, AudioFile(t.audio) if t.audio else None) for t in item.turns
        )
        rivals = {
            "".join(output[2:]): AudioFile(path)
            for output, path in by_item[key]
            if path and output[0] == against
        }
        for output, path in by_item[key]:
            samples[output] = Sample(
                language=item.language,
                text=item.text,
                audio=AudioFile(path) if path else None,
                prompt_audio=prompt,
                prompt_embedding=item.prompt_embedding,
                speaker_prompts=voices,
                instruction=item.instruction,
                tags=tuple(item.tags),
                question=item.question,
                reference=item.reference,
                turns=turns,
                synthesis=batch.synthesis.get(output[0], {}).get((key, "".join(output[2:])), {}),
                rival_audio=same_take(rivals, "".join(output[2:])),
            )
    return samples


def _add_chunk(
    scores: BatchScores, metric: Metric, language: str, chunk: dict[_Output, Sample], toolkit: Toolkit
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
