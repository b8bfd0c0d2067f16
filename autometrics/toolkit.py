"""Choosing and finding the models that a scoring run may use."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autometrics.asr.base import Recogniser, unusable
from autometrics.asr.paraformer import PARAFORMER_CLASSES, Paraformer
from autometrics.asr.whisper import Whisper
from autometrics.cache import Cache
from autometrics.clip_models import PURPOSES, ClipModel, find_clip_model
from autometrics.errors import InputError, ModelError, first_line
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import Audio
from autometrics.weights import choose_model, find_weights, require_extra
from autometrics.weights.published import SEACO, protocol_recogniser

_Model = TypeVar("_Model")


@dataclass
class Toolkit:
    """The user's choice of models, blank for the defaults. Nothing is loaded until the cache misses."""

    cache: Cache
    options: Options = field(default_factory=Options)
    dialogue_languages: Collection[str] = ()
    """Those in which dialogues are scored. There the recogniser is a part of the speaker metrics' recipes."""
    given_up: dict[str, str] = field(default_factory=dict, init=False)
    """By metric, why its endpoint failed, so that later chunks do not wait on it."""
    _found: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)

    def model_name(self, purpose: str, language: str = "") -> str:
        """That of the recogniser, for "asr", or else of the model for one of `PURPOSES`."""
        if purpose == "asr":
            return choose_recogniser(self.options.asr, language, self.options.asr_zh)
        return choose_model([self.options.chosen(purpose)], PURPOSES[purpose].default)

    def clip_model(self, purpose: str) -> ClipModel:
        name = self.model_name(purpose)
        return self._found_once(purpose, name, lambda: find_clip_model(purpose, name, self.cache))

    def recogniser(self, language: str) -> Recogniser:
        name, precision = self.model_name("asr", language), self.options.precision
        return self._found_once("asr", name, lambda: find_recogniser(name, self.cache, precision))

    def transcript(self, audio: Audio, language: str) -> str:
        """Cached under the recogniser's recipe alone, so every metric and normaliser shares it."""
        [heard] = self.transcripts([audio], language)
        if isinstance(heard, Exception):
            raise heard
        return heard

    def transcripts(
        self, audios: Sequence[Audio], language: str, texts: Sequence[str] = ()
    ) -> list[str | Exception]:
        """Each clip's transcript, or the error that it raised, made in batches. Raises ModelError.

        `texts` are what the clips were meant to say. They only save time, so they are not in the key."""
        recogniser = self.recogniser(language)
        recipe = recogniser.recipe(language)
        heard: dict[str, str | Exception] = {}
        keys, uncached = [], {}
        for index, audio in enumerate(audios):
            try:
                key, cached = self.recall("transcript", audio.sha256, recipe, made_from=[audio])
            except InputError as error:
                key, cached = f"unreadable {index}", error
            keys.append(key)
            if cached is None:
                uncached[key] = audio.load, texts[index] if texts else ""
            else:
                heard[key] = cached
        for key, transcript in recogniser.transcribe_all(uncached, language):
            heard[key] = transcript
            if isinstance(transcript, str):
                self.cache.put(key, transcript)
        return [heard[key] for key in keys]

    def recall(
        self,
        kind: str,
        subject: str,
        recipe: Recipe,
        *inputs: object,
        made_from: Iterable[Audio],
    ) -> tuple[str, Any]:
        """A value's key in the cache, and the value if there is one.

        Earlier versions had other keys. Their value is taken over, unless they misread its audio.
        """
        key = fingerprint(kind, subject, recipe.fingerprint, *inputs, "of whole audio")
        if (value := self.cache.get(key)) is None:
            former = self.cache.get(fingerprint(kind, subject, recipe.former_fingerprint, *inputs))
            if former is not None and not any(audio.was_misread for audio in made_from):
                self.cache.put(key, value := former)
        return key, value

    def _found_once(self, purpose: str, name: str, find: Callable[[], _Model]) -> _Model:
        """A model that cannot be found is looked for once in a run, and not once per chunk."""
        if (purpose, name) not in self._found:
            try:
                self._found[purpose, name] = find()
            except ModelError as error:
                self._found[purpose, name] = error
        found: _Model | ModelError = self._found[purpose, name]
        if isinstance(found, ModelError):
            raise found.with_traceback(None)
        return found


def choose_recogniser(chosen: str, language: str, chosen_for_mandarin: str = "") -> str:
    """The name of the model for this language: the user's, then the environment's, then the protocol's."""
    from_environment = os.environ.get("EARWITNESS_ASR", "")
    names = [chosen, from_environment]
    if language == "zh":
        names = [chosen_for_mandarin, chosen, os.environ.get("EARWITNESS_ASR_ZH", ""), from_environment]
    return choose_model(names, protocol_recogniser(language))


def find_recogniser(name: str, cache: Cache, precision: str = "float32") -> Recogniser:
    """Pin down a hub name or a folder without loading it. Raises ModelError."""
    require_extra("torch", "transformers")
    try:
        weights = find_weights(name, cache, ("config.json", "config.yaml"))
    except (OSError, ValueError) as error:
        raise unusable(name, first_line(error)) from error
    kind = weights.config.get("model_type") or weights.config.get("model", "unknown")
    if kind == "whisper":
        return Whisper(weights, precision)
    if kind in PARAFORMER_CLASSES or weights.published_as == SEACO:
        require_extra("funasr")
        return Paraformer(weights, precision)
    raise unusable(name, f"models of type '{kind}' are not supported")
