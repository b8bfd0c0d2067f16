"""A judge that listens: an audio model that answers a listening test's questions, as metrics."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from autometrics.audio.sound import AudioError
from autometrics.errors import InputError, ModelError
from autometrics.judge.rubrics import Rubric, builtin_rubric
from autometrics.metrics.audio_judge.asking import find_listener, judge_samples
from autometrics.metrics.audio_judge.rubrics import AudioRubric, Hears, choose_rubric, parse_audio_rubric
from autometrics.metrics.base import Summary
from autometrics.metrics.judge_score import JudgeScore, placeholder_inputs
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import AudioFile, Failure, Measurement, Outcome, Sample, StoredAudio
from autometrics.text.markup import markup_step, with_markup_step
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
        listener, rubric = find_listener(options), self.rubric(options)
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
        if sample.audio is None:
            raise InputError("The output has no audio to listen to.")
        turns = [(turn.speaker, turn.text, _hash(turn.audio)) for turn in sample.turns]
        others = _hash(sample.prompt_audio), _hash(sample.rival_audio)
        return (
            sample.audio.sha256,
            fingerprint(sample.text, sample.question, turns, *others),
            *placeholder_inputs(sample),
        )

    def _judge(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        options, rubric = toolkit.options, self.rubric(toolkit.options)
        lacks = [_lack(sample, rubric, options.audio_judge_against) for sample in samples]
        judged = judge_samples(
            [sample for sample, lack in zip(samples, lacks, strict=True) if not lack],
            find_listener(options),
            rubric,
            toolkit.cache,
            said=markup_step(options.keep_markup),
            repeats=options.judge_repeats,
            concurrency=options.judge_concurrency,
        )
        rest = iter(judged)
        return [Failure(lack) if lack else next(rest) for lack in lacks]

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
                "win_rate": statistics.fmean(wins),
            }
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


def _hash(audio: AudioFile | StoredAudio | None) -> str:
    try:
        return audio.sha256 if audio else ""
    except AudioError:  # the output fails for it only if the judge is to hear it
        return "unreadable"


def _lack(sample: Sample, rubric: AudioRubric, against: str) -> str:
    if rubric.hears == Hears.PROMPT and not sample.prompt_audio:
        return "The item has no speaker prompt for the audio judge to hear."
    if rubric.needs_another_system and not sample.rival_audio:
        return f"'{against}' has no audio for this item, so the audio judge has nothing to set beside it."
    return ""
