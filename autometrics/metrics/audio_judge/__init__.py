"""A judge that listens: an audio model that answers a listening test's questions, as metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import Any

from autometrics.audio.sound import AudioError
from autometrics.errors import InputError, ModelError
from autometrics.intervals import pooled_interval, wilson_interval
from autometrics.judge.judging import TOKEN_COUNTS
from autometrics.judge.rubrics import Rubric, builtin_rubric
from autometrics.metrics.audio_judge.asking import AudioCase, Listener, audio_cases
from autometrics.metrics.audio_judge.rubrics import AudioRubric, Hears, choose_rubric, parse_audio_rubric
from autometrics.metrics.base import Summary
from autometrics.metrics.judge_score import JudgeScore, placeholder_inputs
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Audio, Failure, Measurement, Outcome, Sample
from autometrics.text.markup import with_markup_step
from autometrics.toolkit import Toolkit

# Part of the recipe: raise it with any change to the prompt, the recording or how replies are read.
_PROMPT_VERSION = 2


class AudioJudgeScore(JudgeScore):
    key = "audio_judge"
    label = "Audio judge (a model)"
    stage = "audio_judge"
    listens = True

    def rubric(self, options: Options) -> AudioRubric:
        """Raises ModelError, since a bad choice fails the metric for every output."""
        try:
            return choose_rubric(options.audio_judge_rubric, options.audio_judge_against)
        except InputError as error:
            raise ModelError(str(error)) from error

    def templates(self, options: Options) -> list[Rubric]:
        text = options.audio_judge_rubric.strip()
        return list(parse_audio_rubric(text).questions.values()) if text else []

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        options = toolkit.options
        if min(options.judge_repeats, options.judge_concurrency) < 1:
            raise ModelError("The judge's repeats and concurrency must each be 1 or more.")
        listener, rubric = Listener(options), self.rubric(options)
        against = options.audio_judge_against if rubric.needs_another_system else ""
        settings = {
            "metric": self.key,
            **listener.settings,
            "rubric": rubric.identity,
            "hears": rubric.hears.value,
            "against": against,
            "prompt": _PROMPT_VERSION,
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
        return audio, fingerprint(sample.text, sample.question, turns, *others), *placeholder_inputs(sample)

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

    def templates(self, options: Options) -> list[Rubric]:
        return []


def _hash(audio: Audio | None) -> str:
    try:
        return audio.sha256 if audio else ""
    except AudioError:  # the output fails for it only if the judge is to hear it
        return "unreadable"


def _outcome(answers: Sequence[Outcome], model: str, rubric: AudioRubric) -> Outcome:
    """One score from the answers to `audio_cases`."""
    is_pair, first = rubric.hears == Hears.PAIR, rubric.first
    by_question = {key: answers[place :: len(rubric.questions)] for place, key in enumerate(rubric.questions)}
    details: dict[str, Any] = {
        "model": model,
        "rubric": first.name,
        "rubric_version": first.version,
        "scale": [first.lowest, first.highest],
        **{name: sum(answer.details[name] for answer in answers) for name in TOKEN_COUNTS},
        "replies": [
            {"question": key, **({"played_as": "BA"[order]} if is_pair else {}), **reply}
            for key, own in by_question.items()
            for order, answer in enumerate(own)
            for reply in answer.details["replies"]
        ],
    }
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
