"""How like the prompt's voice an output is."""

from collections.abc import Callable, Sequence
from statistics import fmean

from autometrics.audio.sound import TooLongError
from autometrics.clip_models import ClipModel, mean_of_windows
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.metrics.diagnosis.alignment import Turn
from autometrics.metrics.dialogues import HeardScript, dialogue_inputs, recognise_first, with_turns
from autometrics.reading.embeddings import cosine
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Measurement, Outcome, Sample, naming_audio
from autometrics.speaker import embed_prompt, find_speaker_model, speaker_recipe
from autometrics.toolkit import Toolkit


class SpeakerSimilarity(Metric):
    key = "ss"
    label = "Speaker similarity"
    limits = (-1.0, 1.0)
    stage = "speaker"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = speaker_recipe(find_speaker_model(toolkit.options.speaker, toolkit.cache))
        recipe = Recipe({"metric": self.key, **model.settings}, model.description)
        return with_turns(recipe, language, toolkit) if language in toolkit.dialogue_languages else recipe

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.speaker_prompts:
            return dialogue_inputs(sample)
        if sample.audio is None:
            raise InputError("The output has no audio to compare with the prompt.")
        if sample.prompt_audio:
            with naming_audio("The prompt audio"):
                prompt = sample.prompt_audio.sha256
        elif sample.prompt_embedding:
            prompt = fingerprint(dict(sample.prompt_embedding))
        else:
            raise InputError(
                "The item has no voice to compare with. Give it prompt_audio or prompt_embedding."
            )
        return sample.audio.sha256, prompt

    def measure_all(self, samples: Sequence[Sample], toolkit: Toolkit) -> list[Outcome]:
        recognise_first(samples, toolkit)
        return super().measure_all(samples, toolkit)

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        if sample.speaker_prompts:
            return _by_turn(sample, toolkit)
        model = find_speaker_model(toolkit.options.speaker, toolkit.cache)
        similarity = _similarity_to_prompt(sample, model, toolkit)
        try:
            vector, is_silent = model.hear(sample.audio, toolkit.cache)
        except TooLongError:
            return mean_of_windows(model.hear_windows(sample.audio, toolkit.cache), similarity)
        source = "prompt audio" if sample.prompt_audio else "prompt embedding"
        return Measurement(similarity(vector), {"compared_with": source, "silent": is_silent})


class WorstSimilarity(SpeakerSimilarity):
    """That of the lowest turn or window, which a mean over a long clip hides."""

    key = "ss_worst"
    label = "Worst similarity"

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        if sample.speaker_prompts:
            details = _by_turn(sample, toolkit).details
        else:
            model = find_speaker_model(toolkit.options.speaker, toolkit.cache)
            similarity = _similarity_to_prompt(sample, model, toolkit)
            details = mean_of_windows(model.hear_windows(sample.audio, toolkit.cache), similarity).details
        parts = details.get("turns") or details["windows"]
        return Measurement(min((part["value"] for part in parts if "value" in part), default=0.0), details)


def _by_turn(sample: Sample, toolkit: Toolkit) -> Measurement:
    """An output in which no turn is found has no voice, and scores 0."""

    def mean(turns: Sequence[Turn]) -> float:
        return fmean([turn["value"] for turn in turns], [turn["end"] - turn["start"] for turn in turns])

    heard = HeardScript(sample, toolkit)
    told = [turn for turn in heard.turns if "value" in turn]
    speakers = {
        f"S{speaker}": mean([turn for turn in told if turn["speaker"] == speaker])
        for speaker in sorted({turn["speaker"] for turn in told})
    }
    return Measurement(mean(told) if told else 0.0, {"speakers": speakers, **heard.details})


def _similarity_to_prompt(
    sample: Sample, model: ClipModel, toolkit: Toolkit
) -> Callable[[list[float]], float]:
    reference = _reference(sample, model, toolkit)

    def similarity(vector: list[float]) -> float:
        if len(reference) != len(vector):
            raise InputError(
                f"The prompt embedding has {len(reference)} numbers, and {model.weights.label} gives "
                f"{len(vector)}. Make it again with earwitness embed."
            )
        return cosine(vector, reference)

    return similarity


def _reference(sample: Sample, model: ClipModel, toolkit: Toolkit) -> list[float]:
    if sample.prompt_audio:
        with naming_audio("The prompt audio"):
            return embed_prompt(model, sample.prompt_audio, toolkit.cache)
    stored = sample.prompt_embedding or {}
    # Either identifies the weights, whatever they are called on another machine.
    if stored["revision"] not in (model.weights.sha256, model.weights.revision):
        raise InputError(
            f"The prompt embedding is from {stored['model']} ({stored['revision'][:7]}), so it cannot be "
            f"compared with one from {model.weights.label}. Score with that model, or embed the prompt "
            "with this one."
        )
    return list(stored["vector"])
