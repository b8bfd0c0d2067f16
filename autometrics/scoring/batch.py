"""Scoring a batch with no study and no server."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.audio.decoders import read_header
from autometrics.audio.sound import decoding_warning
from autometrics.errors import InputError, ModelError
from autometrics.judge.rubrics import check_rubric
from autometrics.metrics import DIALOGUE_METRICS, default_keys, find_metrics
from autometrics.metrics.acoustics import low_rate_warning
from autometrics.metrics.base import Metric, facts_of
from autometrics.metrics.timing import timed_like
from autometrics.options import Options
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Batch, SpeakerPrompt, Turn
from autometrics.recipes import Recipe
from autometrics.samples import AudioFile, Failure, Measurement, Outcome, Sample
from autometrics.scoring.engine import chunk_size, in_stages, same_take, score_chunk
from autometrics.scoring.score_file import FORMAT, input_hashes
from autometrics.text.languages import language_name
from autometrics.text.markup import has_markup
from autometrics.toolkit import Toolkit


class _Output(NamedTuple):
    system: str
    item: str
    take: str


class BatchScores:
    """`recipes` is by metric and language. `problems` are the reasons why a model could not be used."""

    def __init__(self, batch: Batch, metrics: Sequence[Metric], options: Options) -> None:
        self.batch, self.metrics, self.keep_markup = batch, metrics, options.keep_markup
        self.languages = sorted({item.language for item in batch.items.values()})
        self.samples = _samples(batch, options.audio_judge_against if any(m.listens for m in metrics) else "")
        self.outcomes: dict[_Output, dict[str, Outcome]] = {output: {} for output in self.samples}
        self.recipes: dict[str, dict[str, Recipe]] = {}
        self.problems: list[str] = []
        self.answered = {(system, batch.items[key].test_set) for system, key, _ in self.samples}
        """Each system with each test set that it has outputs for. It may lack a whole set."""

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

    def failures(self) -> Iterator[tuple[str, str]]:
        """Each reason, after the name of its output's file if it has one."""
        for output, outcomes in self.outcomes.items():
            for reason in dict.fromkeys(one.reason for one in outcomes.values() if isinstance(one, Failure)):
                audio, name = self.samples[output].audio, "/".join(filter(None, output))
                yield self.batch.name_of(audio.path) if isinstance(audio, AudioFile) else name, reason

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

    def as_dict(self, figures: Mapping[str, Any]) -> dict[str, Any]:
        """The score file. `figures` are the systems' means, which `annotation.results` computes."""
        steps = {name: checkpoint._asdict() for name, checkpoint in self.batch.checkpoints.items()}
        in_sets, has_takes = any(self.batch.sets), any(output.take for output in self.outcomes)
        return {
            **FORMAT,
            "metrics": {metric.key: facts_of(metric) for metric in self.metrics},
            **figures,
            **({"checkpoints": steps} if steps else {}),
            "items": [
                self._row(output, in_sets=in_sets, has_takes=has_takes)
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


def score_batch(
    batch: Batch,
    metrics: Sequence[Metric],
    toolkit: Toolkit,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> BatchScores:
    """Score every output. `on_progress` is told how many scores are done, out of how many."""
    toolkit.options = timed_like(toolkit.options, _loads(batch))
    scores = BatchScores(batch, metrics, toolkit.options)
    samples = scores.samples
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


def check_choices(batch: Batch, metrics: Sequence[Metric], options: Options) -> None:
    """Refuses what would score nothing. Give it the whole batch, since a shard may lack a kind of item."""
    items, against = batch.items.values(), options.audio_judge_against
    for metric in metrics:
        if metric.listens and against and against not in batch.systems:
            raise InputError(
                f"There is no system '{against}' to judge against. Choose from: {', '.join(batch.systems)}."
            )
        if metric.key in ("judge", "audio_judge"):
            rubric = getattr(options, f"{metric.key}_rubric")
            check_rubric(metric.key, rubric, [(item.instruction, item.tags) for item in items])
        if need := _unmet_need(metric, batch):
            raise InputError(f"'{metric.key}' {need}")


def _unmet_need(metric: Metric, batch: Batch) -> str:
    if metric.only_timed and not any(batch.synthesis.values()):
        return "needs the times that `earwitness synth` takes, and there are none."
    if any(map(metric.applies_to, batch.items.values())):
        return ""
    if metric.only_dialogues:
        return (
            "is for dialogues, and no item is one. A dialogue's text is a script, such as [S1]Hello.[S2]Hi., "
            "and it has the columns prompt_audio_speaker1 and so on."
        )
    if metric.only_instructed:
        return "needs an 'instruction' column, and no item has an instruction."
    return metric.only_language and f"is for {language_name(metric.only_language)}, and no item is in it."


def default_metrics(batch: Batch) -> list[Metric]:
    of_voices = find_metrics(DIALOGUE_METRICS) if batch.dialogue_languages else []
    has_prompts = all(item.all_prompt_audio or item.prompt_embedding for item in batch.items.values())
    keys = [each.key for each in of_voices if has_prompts or each.only_dialogues]
    mandarin = [item.text for item in batch.items.values() if item.language == "zh"]
    # Times count only if all were taken under one load, or some outputs would fail for that alone.
    return find_metrics(default_keys(mandarin, keys, is_timed=len(_loads(batch)) == 1))


def _loads(batch: Batch) -> set[int | None]:
    return {facts.get("concurrency") for own in batch.synthesis.values() for facts in own.values()} - {None}


def warn_of_poor_audio(batch: Batch) -> None:
    """That which must be repaired, and that with a low sample rate."""
    paths = [path for item in batch.items.values() for path in item.all_prompt_audio]
    paths += [path for outputs in batch.systems.values() for path in outputs.values()]
    for path, header in (headers := {path: read_header(path) for path in dict.fromkeys(paths)}).items():
        if warning := decoding_warning(path, header):
            batch.add_warning(batch.name_of(path), warning)
    for system, outputs in batch.systems.items():
        if low := low_rate_warning(header.rate for header in map(headers.get, outputs.values()) if header):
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
            turns=tuple(Turn(turn.speaker, turn.text, _audio(turn.audio)) for turn in item.turns),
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
