"""The judges as metrics: one that reads, and one that listens and answers a listening test's questions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import Any

from autometrics.audio.sound import AudioError
from autometrics.calling.client import EndpointError
from autometrics.errors import InputError, ModelError
from autometrics.intervals import pooled_interval, wilson_interval
from autometrics.judge import TASKS, TOKEN_COUNTS, Case, TextJudge, judged_details
from autometrics.judge.listener import AudioCase, Listener, audio_cases
from autometrics.judge.rubrics import AudioRubric, Hears, builtin_rubric, choose_audio_rubric
from autometrics.metrics.base import BatchedMetric, Summary, failure_from
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Audio, Failure, Measurement, Outcome, Sample, with_details
from autometrics.text.markup import markup_step, with_markup_step
from autometrics.text.placeholders import item_values
from autometrics.toolkit import Toolkit

# A chunk ends by waiting for its slowest request, so it holds several rounds of them.
_ROUNDS_PER_CHUNK = 4
# Part of the recipe: raise it with any change to the prompt, the recording or how replies are read.
_AUDIO_PROMPT_VERSION = 2


class JudgeScore(BatchedMetric):
    key = "judge"
    label = "Judge"
    stage = "judge"
    option_parts = ("judge", "recogniser", "markup")
    calls_api = True

    def chunk_size(self, toolkit: Toolkit) -> int:
        return _ROUNDS_PER_CHUNK * max(toolkit.options.judge_concurrency, 1)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        judge = TextJudge(toolkit.options)
        try:
            asr = toolkit.recogniser(language).recipe(language)
        except ModelError:  # outputs that have text of their own can still be judged
            asr = None
        settings = {"metric": self.key, **judge.settings(TASKS), "asr": dict(asr.settings) if asr else None}
        rubric, repeats = judge.rubric("answer"), toolkit.options.judge_repeats
        rubrics = " or ".join(dict.fromkeys(str(judge.rubric(task)) for task in TASKS))
        parts = [
            f"{judge.endpoint}, rubric {rubrics}, from {rubric.lowest:g} to {rubric.highest:g}",
            f"mean of {repeats} repeats" if repeats > 1 else "",
            f"speech transcribed by {asr.description}" if asr else "no recogniser, so text only",
        ]
        return with_markup_step(Recipe(settings, "; ".join(filter(None, parts))), toolkit.options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if _task(sample) == "meaning" and not sample.text.strip():
            raise InputError("The item has no question, reference answer or text to judge the output by.")
        audio = sample.audio.sha256 if sample.audio and not sample.reply.strip() else ""
        return audio, sample.reply, sample.question, sample.reference, sample.text, *_filling(sample)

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
        judge, said = TextJudge(toolkit.options), markup_step(toolkit.options.keep_markup)
        sources: list[dict[str, str] | Failure] = []  # for each sample, the text that is judged

        def cases() -> Iterator[Case]:
            for sample in samples:
                task = _task(sample)
                try:
                    rubric = judge.rubric(task).filled(item_values(sample.instruction, sample.tags))
                    source, response = _response(sample, toolkit)
                except Exception as error:  # whatever one file does to a model, the others are still judged
                    sources.append(_unheard(error, samples))
                    continue
                sources.append({source: response})
                context = {"question": sample.question, "reference": sample.reference}
                if task == "meaning" or judge.own_rubric:
                    context["text"] = said(sample.text)
                # In a written answer, such as one about HTML, a tag can be the point.
                is_spoken = source == "transcript" or task == "meaning"
                yield Case(rubric, said(response) if is_spoken else response, context)

        judged = iter(judge.grade(cases(), toolkit.cache))
        return [each if isinstance(each, Failure) else with_details(next(judged), each) for each in sources]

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
            totals["spread"] = math.sqrt(fmean(variances))
        lowest, highest = details[0]["scale"]
        return replace(
            summary,
            low=None if summary.low is None else max(summary.low, lowest),
            high=None if summary.high is None else min(summary.high, highest),
            totals=totals,
        )


class AudioJudgeScore(JudgeScore):
    key = "audio_judge"
    label = "Audio judge (a model)"
    stage = "audio_judge"
    option_parts = ("audio_judge", "judge_repeats", "markup")
    listens = True

    def rubric(self, options: Options) -> AudioRubric:
        """Raises ModelError, since a bad choice fails the metric for every output."""
        try:
            return choose_audio_rubric(options.audio_judge_rubric, options.audio_judge_against)
        except InputError as error:
            raise ModelError(str(error)) from error

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        options = toolkit.options
        listener, rubric = Listener(options), self.rubric(options)
        against = options.audio_judge_against if rubric.needs_another_system else ""
        settings = {
            "metric": self.key,
            **listener.settings,
            "rubric": rubric.identity,
            "hears": rubric.hears.value,
            "against": against,
            "prompt": _AUDIO_PROMPT_VERSION,
            "repeats": options.judge_repeats,
        }
        first = rubric.first
        other = {
            Hears.PROMPT: "beside the speaker prompt",
            Hears.REFERENCE: f"beside {against} as the reference",
            Hears.PAIR: f"against {against}, which is 0, in both orders",
        }
        parts = [
            f"Rated by a model, not by people: {listener}, rubric {first}",
            "the share of yes"
            if first.labels
            else f"{' and '.join(rubric.headline)} from {first.lowest:g} to {first.highest:g}",
            other.get(rubric.hears, ""),
            f"mean of {options.judge_repeats} repeats" if options.judge_repeats > 1 else "",
        ]
        return with_markup_step(Recipe(settings, "; ".join(filter(None, parts))), options.keep_markup)

    def inputs(self, sample: Sample) -> Sequence[str]:
        audio = sample.audio_to("listen to").sha256
        turns = [(turn.speaker, turn.text, _hash(turn.audio)) for turn in sample.turns]
        others = _hash(sample.prompt_audio), _hash(sample.rival_audio)
        return audio, fingerprint(sample.text, sample.question, turns, *others), *_filling(sample)

    def _judge(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        options, rubric = toolkit.options, self.rubric(toolkit.options)
        listener = Listener(options)
        asked: list[int | Failure] = []  # for each sample, how many cases it has

        def cases() -> Iterator[AudioCase]:
            for sample in samples:
                try:
                    own = audio_cases(sample, rubric, options)
                except InputError as error:
                    asked.append(Failure(str(error)))
                else:
                    asked.append(len(own))
                    yield from own

        answers = iter(listener.judge(cases(), rubric.parameters, toolkit.cache))
        return [
            each if isinstance(each, Failure) else _outcome([*islice(answers, each)], listener.name, rubric)
            for each in asked
        ]

    def estimate(self, measurements: Sequence[Measurement]) -> Summary:
        summary = super().estimate(measurements)
        totals = dict(summary.totals)
        if rivals := sum(each.details.get("is_rival", 0) for each in measurements):
            totals["empty"] = max(totals["empty"] - rivals, 0)
        if pairs := [each for each in measurements if "order_changed" in each.details]:
            # As in EmergentTTS-Eval, a tie is half a win. A clip that equals the other system's is one too.
            wins = [0.5 if each.value == 0 else float(each.value > 0) for each in measurements]
            totals |= {
                "pairs": len(pairs),
                "order_changed": sum(each.details["order_changed"] for each in pairs),
                "wins": wins.count(1),
                "ties": wins.count(0.5),
                "losses": wins.count(0),
                "win_rate": fmean(wins),
            }
            # As for a benchmark's accuracy: Wilson's interval, or the bootstrap where some get half credit.
            is_mixed = 0.5 in wins and len(set(wins)) > 1
            low, high = (
                pooled_interval(wins, [1] * len(wins)) if is_mixed else wilson_interval(sum(wins), len(wins))
            )
            if low is not None and high is not None:
                totals |= {"win_rate_low": low, "win_rate_high": high}
        return replace(summary, totals=totals)


class InstructionFollowing(AudioJudgeScore):
    """The share of outputs that the audio judge hears as spoken the way that their instruction asks."""

    key = "instruction_following"
    label = "Instruction following (a model)"
    only_instructed = True
    limits = (0.0, 1.0)

    def rubric(self, options: Options) -> AudioRubric:
        questions = {self.key: builtin_rubric(self.key)}
        return AudioRubric(questions=questions, headline=(self.key,), hears=Hears.CLIP, parameters={})


def _filling(sample: Sample) -> list[str]:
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


def _hash(audio: Audio | None) -> str:
    try:
        return audio.sha256 if audio else ""
    except AudioError:  # the output fails for it only if the judge is to hear it
        return "unreadable"


def _outcome(answers: Sequence[Outcome], model: str, rubric: AudioRubric) -> Outcome:
    """One score from the answers to `audio_cases`."""
    is_pair, first = rubric.hears == Hears.PAIR, rubric.first
    by_question = {key: answers[place :: len(rubric.questions)] for place, key in enumerate(rubric.questions)}
    replies = [
        {"question": key, **({"played_as": "BA"[order]} if is_pair else {}), **reply}
        for key, own in by_question.items()
        for order, answer in enumerate(own)
        for reply in answer.details["replies"]
    ]
    details = judged_details(first, model, replies)
    if not answers and is_pair:
        reason = "This is the clip that others are compared with, so it is 0 and the judge was not asked."
        return Measurement(0.0, details | {"spread": None, "reason": reason, "is_rival": True})
    if not answers:
        reason = "The output is silent, so it gets the lowest score and the judge was not asked."
        return Measurement(first.lowest, details | {"spread": None, "reason": reason})
    # Half of a score would be another measure, and one order alone would keep the judge's bias.
    counted = [answer for key in rubric.headline for answer in by_question[key]]
    if failures := [answer for answer in counted if isinstance(answer, Failure)]:
        return Failure(failures[0].reason, details)
    # A positive answer favours B, which the output is only in the first order.
    values = {
        key: [-answer.value if order else answer.value for order, answer in enumerate(verdicts)]
        for key, own in by_question.items()
        if len(verdicts := [answer for answer in own if isinstance(answer, Measurement)]) == len(own)
    }
    by_order = [fmean(each) for each in zip(*(values[key] for key in rubric.headline), strict=True)]
    spreads = [answer.details["spread"] for answer in counted if answer.details["spread"] is not None]
    details |= {
        "questions": {key: fmean(each) for key, each in values.items()},
        "reason": " ".join(dict.fromkeys(by_question[key][0].details["reason"] for key in rubric.headline)),
        "spread": fmean(spread**2 for spread in spreads) ** 0.5 if spreads else None,
    }
    if is_pair:
        details["order_changed"] = len({(value > 0) - (value < 0) for value in by_order}) > 1
    return Measurement(fmean(by_order), details)
