"""Whose voice an output has: how like its prompt it is and, in a dialogue, who spoke each turn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple
from statistics import fmean
from typing import Any

import numpy as np

from autometrics.audio.sound import TooLongError
from autometrics.clip_models import XVECTOR, ClipModel
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.metrics.diagnosis.alignment import Turn, find_parts, plain_tokens, script_parts
from autometrics.metrics.error_rates import WordErrorRate
from autometrics.metrics.word_times import time_words, timed_words
from autometrics.ordering import group_values
from autometrics.reading.embeddings import cosine
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Measurement, Outcome, Sample, naming_audio
from autometrics.text.dialogue import script_turns
from autometrics.text.edits import Edits, count_edits
from autometrics.toolkit import Toolkit

_Similarity = Callable[[list[float]], float]

# Raise this with any change of rule: it tells new scores from stored ones.
_RULES = 1
_SHORTEST_SECONDS = 0.8
# A word's times are off by about this much, and what lies beyond them may be the next voice.
_MARGIN_SECONDS = 0.1


class _HeardScript:
    """One output's script as it was heard: the recogniser finds a turn, and the nearest prompt its voice."""

    def __init__(self, sample: Sample, toolkit: Toolkit) -> None:
        if (words := timed_words(sample, toolkit)) is None:
            raise InputError(
                "The recogniser gives no word times to find turns by. Use Whisper or SeACo-Paraformer."
            )
        language = sample.language
        if not (parts := script_parts(sample.text, language)):
            raise InputError("The item's script has nothing to say.")
        self.words = words
        self.places = find_parts([part.text for part in parts], [word.text for word in words], language)
        """For each part, which of the words are its own."""
        self.turns: list[Turn] = []
        for (number, speaker, text), place in zip(parts, self.places, strict=True):
            turn = Turn(turn=number, speaker=speaker, words=len(plain_tokens(text, language)))
            if place:
                turn["start"], turn["end"] = words[place[0]].start, words[place[-1]].end
            self.turns.append(turn)
        self._name_voices(sample, toolkit.clip_model("speaker"))

    def _name_voices(self, sample: Sample, model: ClipModel) -> None:
        prompts = {}
        for prompt in sample.speaker_prompts:
            with naming_audio(f"The prompt of speaker {prompt.speaker}"):
                prompts[prompt.speaker] = model.voice_of(prompt.audio)
        found = [turn for turn in self.turns if "start" in turn]
        long_enough = [turn for turn in found if turn["end"] - turn["start"] >= _SHORTEST_SECONDS]
        if len(found) == len(self.turns) and not long_enough:
            raise InputError(f"No turn lasts the {_SHORTEST_SECONDS} s that it takes to tell its voice.")
        spans = [(turn["start"] + _MARGIN_SECONDS, turn["end"] - _MARGIN_SECONDS) for turn in long_enough]
        for turn, vector in zip(long_enough, model.hear_parts(sample.audio_to(), spans), strict=True):
            cosines = {speaker: cosine(vector, prompt) for speaker, prompt in prompts.items()}
            # Two speakers may share a prompt, and then the turn's own wins.
            voice = max(cosines, key=lambda speaker: (cosines[speaker], speaker == turn["speaker"]))
            turn["voice"], turn["value"], turn["nearest"] = voice, cosines[turn["speaker"]], cosines[voice]

    @property
    def details(self) -> dict[str, Any]:
        return {
            "turns": self.turns,
            "not_found": sum("start" not in turn for turn in self.turns),
            "too_short": sum("start" in turn and "voice" not in turn for turn in self.turns),
        }


class _OfVoices(Metric):
    stage = "speaker"
    option_parts: Sequence[str] = ("speaker",)

    def inputs(self, sample: Sample) -> Sequence[str]:
        """Those of a dialogue."""
        audio, prompts = sample.audio_to("compare with the prompts"), {}
        if not sample.speaker_prompts:
            raise InputError("The item is no dialogue. It needs a script, and a prompt for each speaker.")
        for prompt in sample.speaker_prompts:
            with naming_audio(f"The prompt of speaker {prompt.speaker}"):
                prompts[prompt.speaker] = prompt.audio.sha256
        if lacking := sorted({turn.speaker for turn in script_turns(sample.text)} - prompts.keys()):
            raise InputError(
                f"Speaker {lacking[0]} has no voice to compare with. Give prompt_audio_speaker{lacking[0]}."
            )
        return audio.sha256, sample.text, fingerprint(sorted(prompts.items()))

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        # One model is held at a time, so the recogniser hears every dialogue before the speaker model does.
        time_words([sample for sample in samples if sample.speaker_prompts], toolkit)
        return Metric.measure_all(self, samples, toolkit)


class SpeakerSimilarity(_OfVoices):
    key = "ss"
    label = "Speaker similarity"
    limits = (-1.0, 1.0)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = toolkit.clip_model(self.stage)
        description = f"{model.weights.label}, {model.architecture.name}, float32, cosine with the prompt"
        if model.architecture == XVECTOR:
            description += "; on another scale than the official model, so not comparable with papers"
        elif model.weights.published_as != model.purpose.default:
            description += "; not the official checkpoint, so not comparable with papers"
        recipe = Recipe({"metric": self.key, **model.settings}, description)
        return _with_turns(recipe, language, toolkit) if language in toolkit.dialogue_languages else recipe

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.speaker_prompts:
            return super().inputs(sample)
        audio = sample.audio_to("compare with the prompt").sha256
        if sample.prompt_audio:
            with naming_audio("The prompt audio"):
                return audio, sample.prompt_audio.sha256
        if sample.prompt_embedding:
            return audio, fingerprint(dict(sample.prompt_embedding))
        raise InputError("The item has no voice to compare with. Give it prompt_audio or prompt_embedding.")

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        if sample.speaker_prompts:
            return _by_turn(_HeardScript(sample, toolkit))
        model = toolkit.clip_model(self.stage)
        return self._of_one_voice(sample, model, _similarity_to_prompt(sample, model))

    def _of_one_voice(self, sample: Sample, model: ClipModel, similarity: _Similarity) -> Measurement:
        try:
            vector, is_silent = model.hear(sample.audio_to())
        except TooLongError:
            return model.mean_of_windows(sample.audio_to(), similarity)
        source = "prompt audio" if sample.prompt_audio else "prompt embedding"
        return Measurement(similarity(vector), {"compared_with": source, "silent": is_silent})


class WorstSimilarity(SpeakerSimilarity):
    """That of the lowest turn or window, which a mean over a long clip hides."""

    key = "ss_worst"
    label = "Worst similarity"

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        details = super().measure(sample, toolkit).details
        parts = details.get("turns") or details["windows"]
        return Measurement(min((part["value"] for part in parts if "value" in part), default=0.0), details)

    def _of_one_voice(self, sample: Sample, model: ClipModel, similarity: _Similarity) -> Measurement:
        return model.mean_of_windows(sample.audio_to(), similarity)


class SpeakerAccuracy(_OfVoices):
    key = "speaker_accuracy"
    label = "Speaker accuracy"
    limits = (0.0, 1.0)
    only_dialogues = True

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = toolkit.clip_model(self.stage)
        description = f"{model.weights.label}, the share of words in the voice of their speaker's prompt"
        return _with_turns(Recipe({"metric": self.key, **model.settings}, description), language, toolkit)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        heard = _HeardScript(sample, toolkit)
        counted = [turn for turn in heard.turns if "voice" in turn or "start" not in turn]
        right = sum(turn["words"] for turn in counted if turn.get("voice") == turn["speaker"])
        return Measurement(right / sum(turn["words"] for turn in counted), heard.details)


class ConcatenatedWordErrorRate(_OfVoices, WordErrorRate):
    """Each voice's words are joined, and held against the speaker's words that they fit best."""

    key = "cpwer"
    label = "cpWER"
    option_parts = ("speaker", "recogniser", "normaliser", "markup")
    only_dialogues = True

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        errors, weights = super().recipe(language, toolkit), toolkit.clip_model(self.stage).weights
        settings = {**errors.settings, "voices_told_by": weights.sha256 or weights.revision}
        description = f"{errors.description}; voices by {weights.label}"
        return _with_turns(Recipe(settings, description), language, toolkit)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        from scipy.optimize import linear_sum_assignment  # slow to import

        heard = _HeardScript(sample, toolkit)
        scripts: dict[int, str] = defaultdict(str)
        for speaker, text in script_turns(sample.text):
            scripts[speaker] += f" {text}"
        transcripts: dict[int, str] = defaultdict(str)
        for word, voice in zip(heard.words, _voices_of_words(heard), strict=True):
            transcripts[voice] += word.text

        def edits(script: str, transcript: str) -> Edits:
            said, spoken = self._compared(script, transcript, sample.language, toolkit.options)
            return count_edits(said, spoken) if said else Edits(0, 0, len(spoken), 0)

        # A speaker whom no voice fits is matched with silence, and so is a voice that fits no speaker.
        speakers = sorted({*scripts, *transcripts})
        table = np.array([[astuple(edits(scripts[a], transcripts[b])) for b in speakers] for a in speakers])
        best = Edits(*table[linear_sum_assignment(table[..., :3].sum(axis=2))].sum(axis=0).tolist())
        return Measurement(best.rate, {**asdict(best), **heard.details})


def _with_turns(recipe: Recipe, language: str, toolkit: Toolkit) -> Recipe:
    """A speaker model's recipe, with what else decides a dialogue's value."""
    asr = toolkit.recogniser(language).recipe(language).settings
    timing = {"turns_timed_by": asr.get("weights_sha256") or asr["model"], "turn_rules": _RULES}
    return Recipe(
        {**recipe.settings, **timing},
        f"{recipe.description}; a dialogue's turns are found by {asr['model']}, so its scores are not "
        "comparable with those of papers, which use other tools",
    )


def _by_turn(heard: _HeardScript) -> Measurement:
    """An output in which no turn is found has no voice, and scores 0."""

    def mean(turns: Sequence[Turn]) -> float:
        return fmean([turn["value"] for turn in turns], [turn["end"] - turn["start"] for turn in turns])

    told = [turn for turn in heard.turns if "value" in turn]
    by_speaker = group_values((turn["speaker"], turn) for turn in told)
    speakers = {f"S{speaker}": mean(by_speaker[speaker]) for speaker in sorted(by_speaker)}
    return Measurement(mean(told) if told else 0.0, {"speakers": speakers, **heard.details})


def _similarity_to_prompt(sample: Sample, model: ClipModel) -> _Similarity:
    weights, stored = model.weights, sample.prompt_embedding or {}
    if sample.prompt_audio:
        with naming_audio("The prompt audio"):
            reference = model.voice_of(sample.prompt_audio)
    # Either identifies the weights, whatever they are called on another machine.
    elif stored["revision"] in (weights.sha256, weights.revision):
        reference = list(stored["vector"])
    else:
        raise InputError(
            f"The prompt embedding is from {stored['model']} ({stored['revision'][:7]}), so it cannot be "
            f"compared with one from {weights.label}. Score with that model, or embed the prompt "
            "with this one."
        )

    def similarity(vector: list[float]) -> float:
        if len(reference) != len(vector):
            raise InputError(
                f"The prompt embedding has {len(reference)} numbers, and {weights.label} gives "
                f"{len(vector)}. Make it again with earwitness embed."
            )
        return cosine(vector, reference)

    return similarity


def _voices_of_words(heard: _HeardScript) -> list[int]:
    """A turn too short to tell gets its speaker's usual voice, and a word in no turn gets the last one's."""
    tallies: dict[int, Counter[int]] = defaultdict(Counter)
    for turn in heard.turns:
        tallies[turn["speaker"]][turn.get("voice", turn["speaker"])] += turn["words"] * ("voice" in turn)
    voices: list[int] = []
    for turn, place in zip(heard.turns, heard.places, strict=True):
        if place:
            voice = turn.get("voice") or tallies[turn["speaker"]].most_common(1)[0][0]
            voices += (voices[-1:] or [voice]) * (place.start - len(voices))
            voices += [voice] * (place.stop - len(voices))
    return voices + (voices[-1:] or [1]) * (len(heard.words) - len(voices))
