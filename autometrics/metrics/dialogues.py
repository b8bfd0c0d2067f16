"""Who spoke each turn of a dialogue: the recogniser finds the turn, and the nearest prompt its voice."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from autometrics.asr.base import clips_per_chunk
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.metrics.diagnosis.alignment import Turn, find_parts, plain_tokens
from autometrics.metrics.error_rates import WordErrorRate
from autometrics.metrics.word_times import time_words, timed_words
from autometrics.reading.embeddings import cosine
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Measurement, Outcome, Sample, naming_audio
from autometrics.speaker import embed_prompt, find_speaker_model
from autometrics.text.dialogue import Sentence, script_turns, sentences
from autometrics.text.edits import Edits, count_edits, is_unspaced
from autometrics.text.markup import markup_step
from autometrics.toolkit import Toolkit

# Raise this with any change of rule: it tells new scores from stored ones.
_RULES = 1
_SHORTEST_SECONDS = 0.8
# A word's times are off by about this much, and what lies beyond them may be the next voice.
_MARGIN_SECONDS = 0.1
# About ten seconds of speech, at which a long turn is cut.
_PART_WORDS, _PART_CHARACTERS = 25, 40


def with_turns(recipe: Recipe, language: str, toolkit: Toolkit) -> Recipe:
    """A speaker model's recipe, with what else decides a dialogue's value."""
    asr = toolkit.recogniser(language).recipe(language).settings
    timing = {"turns_timed_by": asr.get("weights_sha256") or asr["model"], "turn_rules": _RULES}
    return Recipe(
        {**recipe.settings, **timing},
        f"{recipe.description}; a dialogue's turns are found by {asr['model']}, so its scores are not "
        "comparable with those of papers, which use other tools",
    )


def dialogue_inputs(sample: Sample) -> Sequence[str]:
    if sample.audio is None:
        raise InputError("The output has no audio to compare with the prompts.")
    if not sample.speaker_prompts:
        raise InputError("The item is no dialogue. It needs a script, and a prompt for each speaker.")
    prompts = {}
    for prompt in sample.speaker_prompts:
        with naming_audio(f"The prompt of speaker {prompt.speaker}"):
            prompts[prompt.speaker] = prompt.audio.sha256
    if lacking := sorted({turn.speaker for turn in script_turns(sample.text)} - prompts.keys()):
        raise InputError(
            f"Speaker {lacking[0]} has no voice to compare with. Give prompt_audio_speaker{lacking[0]}."
        )
    return sample.audio.sha256, sample.text, fingerprint(sorted(prompts.items()))


class HeardScript:
    """One output's script as it was heard. A long turn counts as several, cut at its sentences."""

    def __init__(self, sample: Sample, toolkit: Toolkit) -> None:
        words = timed_words(sample, toolkit)
        if words is None:
            raise InputError(
                "The recogniser gives no word times to find turns by. Use Whisper or SeACo-Paraformer."
            )
        self.words = words
        self.parts = script_parts(sample.text, sample.language)
        if not self.parts:
            raise InputError("The item's script has nothing to say.")
        self.places = find_parts(
            [part.text for part in self.parts], [each.text for each in self.words], sample.language
        )
        """For each part, which of the words are its own."""
        self.turns: list[Turn] = [
            {
                "turn": part.turn,
                "speaker": part.speaker,
                "words": len(plain_tokens(part.text, sample.language)),
            }
            for part in self.parts
        ]
        for turn, place in zip(self.turns, self.places, strict=True):
            if place:
                turn["start"], turn["end"] = self.words[place[0]].start, self.words[place[-1]].end
        self._name_voices(sample, toolkit)

    def _name_voices(self, sample: Sample, toolkit: Toolkit) -> None:
        assert sample.audio is not None  # `dialogue_inputs` turns such samples away
        model, prompts = find_speaker_model(toolkit.options.speaker, toolkit.cache), {}
        for prompt in sample.speaker_prompts:
            with naming_audio(f"The prompt of speaker {prompt.speaker}"):
                prompts[prompt.speaker] = embed_prompt(model, prompt.audio, toolkit.cache)
        found = [turn for turn in self.turns if "start" in turn]
        long_enough = [turn for turn in found if turn["end"] - turn["start"] >= _SHORTEST_SECONDS]
        if len(found) == len(self.turns) and not long_enough:
            raise InputError(f"No turn lasts the {_SHORTEST_SECONDS} s that it takes to tell its voice.")
        spans = [(turn["start"] + _MARGIN_SECONDS, turn["end"] - _MARGIN_SECONDS) for turn in long_enough]
        for turn, vector in zip(
            long_enough, model.hear_parts(sample.audio, spans, toolkit.cache), strict=True
        ):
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


def recognise_first(samples: Sequence[Sample], toolkit: Toolkit) -> None:
    """One model is held at a time, so the recogniser hears every dialogue before the speaker model does."""
    time_words([sample for sample in samples if sample.speaker_prompts], toolkit)


def script_parts(text: str, language: str) -> list[Sentence]:
    """They depend on the script alone, so they are the same for every system."""
    size, parts = _PART_CHARACTERS if is_unspaced(language) else _PART_WORDS, []
    for (turn, speaker), own in itertools.groupby(sentences(text), key=lambda sentence: sentence[:2]):
        texts = [sentence.text for sentence in own]
        lengths = [len(plain_tokens(each, language)) for each in texts]
        start = 0
        for end in range(1, len(texts) + 1):
            taken, left = sum(lengths[start:end]), sum(lengths[end:])
            if taken and (end == len(texts) or (taken >= size and 2 * left >= size)):
                parts.append(Sentence(turn, speaker, " ".join(texts[start:end])))
                start = end
    return parts


class _OfDialogues(Metric):
    stage = "speaker"
    only_dialogues = True

    def inputs(self, sample: Sample) -> Sequence[str]:
        return dialogue_inputs(sample)

    def chunk_size(self, toolkit: Toolkit) -> int:
        return clips_per_chunk()

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        recognise_first(samples, toolkit)
        return Metric.measure_all(self, samples, toolkit)


class SpeakerAccuracy(_OfDialogues):
    key = "speaker_accuracy"
    label = "Speaker accuracy"
    limits = (0.0, 1.0)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = find_speaker_model(toolkit.options.speaker, toolkit.cache)
        description = f"{model.weights.label}, the share of words in the voice of their speaker's prompt"
        return with_turns(Recipe({"metric": self.key, **model.settings}, description), language, toolkit)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        heard = HeardScript(sample, toolkit)
        counted = [turn for turn in heard.turns if "voice" in turn or "start" not in turn]
        right = sum(turn["words"] for turn in counted if turn.get("voice") == turn["speaker"])
        return Measurement(right / sum(turn["words"] for turn in counted), heard.details)


class ConcatenatedWordErrorRate(_OfDialogues, WordErrorRate):
    """Each voice's words are joined, and held against the speaker's words that they fit best."""

    key = "cpwer"
    label = "cpWER"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        errors = super().recipe(language, toolkit)
        weights = find_speaker_model(toolkit.options.speaker, toolkit.cache).weights
        settings = {**errors.settings, "voices_told_by": weights.sha256 or weights.revision}
        return with_turns(
            Recipe(settings, f"{errors.description}; voices by {weights.label}"), language, toolkit
        )

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        from scipy.optimize import linear_sum_assignment  # slow to import

        heard, options = HeardScript(sample, toolkit), toolkit.options
        scripts: dict[int, str] = defaultdict(str)
        for speaker, text in script_turns(sample.text):
            scripts[speaker] += f" {text}"
        transcripts: dict[int, str] = defaultdict(str)
        for word, voice in zip(heard.words, _voices_of_words(heard), strict=True):
            transcripts[voice] += word.text

        def edits(script: str, transcript: str) -> Edits:
            bare = markup_step(options.keep_markup)
            said, spoken = self._tokens(bare(script), bare(transcript), sample.language, options.normaliser)
            return count_edits(said, spoken) if said else Edits(0, 0, len(spoken), 0)

        # A speaker whom no voice fits is matched with silence, and so is a voice that fits no speaker.
        speakers = sorted({*scripts, *transcripts})
        table = np.array([[astuple(edits(scripts[a], transcripts[b])) for b in speakers] for a in speakers])
        best = Edits(*table[linear_sum_assignment(table[..., :3].sum(axis=2))].sum(axis=0).tolist())
        return Measurement(best.rate, {**asdict(best), **heard.details})


def _voices_of_words(heard: HeardScript) -> list[int]:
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
