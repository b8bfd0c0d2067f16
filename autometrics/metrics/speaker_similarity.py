"""How like the prompt's voice an output is."""

from collections.abc import Sequence

from autometrics.audio.sound import AudioError
from autometrics.clip_models import ClipModel
from autometrics.errors import InputError
from autometrics.metrics.base import Metric
from autometrics.reading.embeddings import cosine
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Measurement, Sample
from autometrics.speaker import embed_prompt, find_speaker_model, speaker_recipe
from autometrics.toolkit import Toolkit


class SpeakerSimilarity(Metric):
    key = "ss"
    label = "Speaker similarity"
    limits = (-1.0, 1.0)
    stage = "speaker"

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        model = speaker_recipe(find_speaker_model(toolkit.options.speaker, toolkit.cache))
        return Recipe({"metric": self.key, **model.settings}, model.description)

    def inputs(self, sample: Sample) -> Sequence[str]:
        if sample.audio is None:
            raise InputError("The output has no audio to compare with the prompt.")
        if sample.prompt_audio:
            try:
                prompt = sample.prompt_audio.sha256
            except AudioError as error:
                raise _prompt_fault(error) from error
        elif sample.prompt_embedding:
            prompt = fingerprint(dict(sample.prompt_embedding))
        else:
            raise InputError(
                "The item has no voice to compare with. Give it prompt_audio or prompt_embedding."
            )
        return sample.audio.sha256, prompt

    def measure(self, sample: Sample, toolkit: Toolkit) -> Measurement:
        assert sample.audio is not None  # `inputs` turns such samples away
        model = find_speaker_model(toolkit.options.speaker, toolkit.cache)
        reference = _reference(sample, model, toolkit)
        vector, is_silent = model.hear(sample.audio, toolkit.cache)
        if len(reference) != len(vector):
            raise InputError(
                f"The prompt embedding has {len(reference)} numbers, and {model.weights.label} gives "
                f"{len(vector)}. Make it again with earwitness embed."
            )
        source = "prompt audio" if sample.prompt_audio else "prompt embedding"
        return Measurement(cosine(vector, reference), {"compared_with": source, "silent": is_silent})


def _reference(sample: Sample, model: ClipModel, toolkit: Toolkit) -> list[float]:
    if sample.prompt_audio:
        try:
            return embed_prompt(model, sample.prompt_audio, toolkit.cache)
        except AudioError as error:
            raise _prompt_fault(error) from error
    stored = sample.prompt_embedding or {}
    # Either identifies the weights, whatever they are called on another machine.
    if stored["revision"] not in (model.weights.sha256, model.weights.revision):
        raise InputError(
            f"The prompt embedding is from {stored['model']} ({stored['revision'][:7]}), so it cannot be "
            f"compared with one from {model.weights.label}. Score with that model, or embed the prompt "
            "with this one."
        )
    return list(stored["vector"])


def _prompt_fault(error: AudioError) -> InputError:
    return InputError(f"The prompt audio {error}.")
