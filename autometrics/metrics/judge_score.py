"""The judge as a metric."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from autometrics.calling.client import EndpointError
from autometrics.errors import InputError, ModelError
from autometrics.judge import read_choices
from autometrics.judge.judging import TOKEN_COUNTS, Case, filled, judge_cases
from autometrics.judge.rubrics import Rubric, parse_rubric
from autometrics.metrics.base import BatchedMetric, Metric, Summary, failure_from
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Failure, Measurement, Outcome, Sample
from autometrics.text.markup import markup_step, with_markup_step
from autometrics.text.placeholders import check_placeholders, item_values, placeholders_in
from autometrics.toolkit import Toolkit

# A chunk ends by waiting for its slowest request, so it holds several rounds of them.
_ROUNDS_PER_CHUNK = 4


class JudgeScore(BatchedMetric):
    key = "judge"
    label = "Judge"
    stage = "judge"
    calls_api = True

    def chunk_size(self, toolkit: Toolkit) -> int:
        return _ROUNDS_PER_CHUNK * max(toolkit.options.judge_concurrency, 1)

    def templates(self, options: Options) -> list[Rubric]:
        """The user's own rubrics, which may hold placeholders. Raises InputError."""
        return [parse_rubric(options.judge_rubric)] if options.judge_rubric.strip() else []

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        choices = read_choices(toolkit.options)
        try:
            asr = toolkit.recogniser(language).recipe(language)
        except ModelError:  # outputs that have text of their own can still be judged
            asr = None
        heard_by = dict(asr.settings) if asr else None
        settings = {"metric": self.key, **choices.settings(choices.rubrics), "asr": heard_by}
        rubric = choices.rubrics["answer"]
        rubrics = " or ".join(dict.fromkeys(map(str, choices.rubrics.values())))
        parts = [
            f"{choices.endpoint}, rubric {rubrics}, from {rubric.lowest:g} to {rubric.highest:g}",
            f"mean of {choices.repeats} repeats" if choices.repeats > 1 else "",
            f"speech transcribed by {asr.description}" if asr else "no recogniser, so text only",
        ]
        return with_markup_step(Recipe(settings, "; ".join(filter(None, parts))), toolkit.options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if _task(sample) == "meaning" and not sample.text.strip():
            raise InputError("The item has no question, reference answer or text to judge the output by.")
        audio = sample.audio.sha256 if sample.audio and not sample.reply.strip() else ""
        return (
            audio,
            sample.reply,
            sample.question,
            sample.reference,
            sample.text,
            *placeholder_inputs(sample),
        )

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        if not samples:
            return []
        if self.key in toolkit.given_up:
            raise ModelError(toolkit.given_up[self.key])
        try:
            return self._judge(samples, toolkit)
        except EndpointError as error:
            toolkit.given_up[self.key] = str(error)
            raise

    def _judge(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        choices, said = read_choices(toolkit.options), markup_step(toolkit.options.keep_markup)
        outcomes: dict[int, Outcome] = {}
        sources: dict[int, dict[str, str]] = {}

        def cases() -> Iterator[Case]:
            for index, sample in enumerate(samples):
                try:
                    rubric = filled(
                        choices.rubrics[_task(sample)], item_values(sample.instruction, sample.tags)
                    )
                    source, response = _response(sample, toolkit)
                except Exception as error:  # whatever one file does to a model, the others are still judged
                    outcomes[index] = _unheard(error, samples)
                    continue
                sources[index] = {source: response}
                context = {"question": sample.question, "reference": sample.reference}
                if _task(sample) == "meaning" or toolkit.options.judge_rubric.strip():
                    context["text"] = said(sample.text)
                # In a written answer, such as one about HTML, a tag can be the point.
                if source == "transcript" or _task(sample) == "meaning":
                    response = said(response)
                yield Case(rubric, response, context)

        judged = judge_cases(cases(), choices, toolkit.cache)
        for (index, source), outcome in zip(sources.items(), judged, strict=True):
            outcomes[index] = replace(outcome, details={**source, **outcome.details})
        return [outcomes[index] for index in range(len(samples))]

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        # Scores uploaded from another tool may come with no details.
        details = [measurement.details for measurement in measurements if "replies" in measurement.details]
        if not details:
            return summary
        replies = [reply for each in details for reply in each["replies"]]
        totals: dict[str, Any] = {name: sum(each[name] for each in details) for name in TOKEN_COUNTS}
        totals["empty"] = sum(not each["replies"] for each in details)
        totals["repeats_without_verdict"] = sum(reply["value"] is None for reply in replies)
        if variances := [each["spread"] ** 2 for each in details if each["spread"] is not None]:
            totals["spread"] = math.sqrt(statistics.fmean(variances))
        lowest, highest = details[0]["scale"]
        return replace(
            summary,
            low=None if summary.low is None else max(summary.low, lowest),
            high=None if summary.high is None else min(summary.high, highest),
            totals=totals,
        )


def check_rubrics(
    metrics: Iterable[Metric], options: Options, items: Iterable[tuple[str, Sequence[str]]]
) -> None:
    """Refuses a placeholder that none of the items fills in. Each item is its instruction and its tags."""
    rubrics = [
        each for metric in metrics if isinstance(metric, JudgeScore) for each in metric.templates(options)
    ]
    if rubrics := [rubric for rubric in rubrics if placeholders_in(rubric.instructions)]:
        known = {name for instruction, tags in items for name in item_values(instruction, tags)}
        for rubric in rubrics:
            check_placeholders(rubric.instructions, known, source=f"The rubric {rubric}")


def placeholder_inputs(sample: Sample) -> list[str]:
    """For the cache. An item that has nothing to fill in has none, so its old entries still count."""
    return [fingerprint(values)] if (values := item_values(sample.instruction, sample.tags)) else []


def _task(sample: Sample) -> str:
    return "answer" if sample.question.strip() or sample.reference.strip() else "meaning"


def _response(sample: Sample, toolkit: Toolkit) -> tuple[str, str]:
    """Where the judged text comes from, and the text."""
    if sample.reply.strip() or sample.audio is None:
        return "reply", sample.reply
    # Recognisers invent words for silence.
    if sample.audio.load().is_silent:
        return "response", ""
    return "transcript", toolkit.transcript(sample.audio, sample.language)


def _unheard(error: Exception, samples: Sequence[Sample]) -> Failure:
    if not isinstance(error, ModelError):
        return failure_from(error)
    if any(sample.reply.strip() for sample in samples):
        return Failure(str(error))
    raise error
