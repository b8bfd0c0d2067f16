"""The models that a scoring run may use."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from autometrics.asr import choose_recogniser, find_recogniser
from autometrics.asr.base import Batcher, Recogniser
from autometrics.cache import Cache
from autometrics.errors import InputError, ModelError
from autometrics.options import Options
from autometrics.recipes import Recipe, fingerprint
from autometrics.samples import AudioFile, StoredAudio, TimedWord
from autometrics.text.markup import spoken


@dataclass
class Toolkit:
    """The user's choice of models, blank for the defaults. Nothing is loaded until the cache misses."""

    cache: Cache
    options: Options = field(default_factory=Options)
    dialogue_languages: Collection[str] = ()
    """Those in which dialogues are scored. There the recogniser is a part of the speaker metrics' recipes."""
    given_up: dict[str, str] = field(default_factory=dict, init=False)
    """By metric, why its endpoint failed, so that later chunks do not wait on it."""
    _batchers: dict[str, Batcher | ModelError] = field(default_factory=dict, init=False)

    def recogniser(self, language: str) -> Recogniser:
        return self._batcher(language).recogniser

    def transcript(self, audio: AudioFile | StoredAudio, language: str) -> str:
        """Cached under the recogniser's recipe alone, so every metric and normaliser shares it."""
        [heard] = self.transcripts([audio], language)
        if isinstance(heard, Exception):
            raise heard
        return heard

    def transcripts(
        self, audios: Sequence[AudioFile | StoredAudio], language: str, texts: Sequence[str] = ()
    ) -> list[str | Exception]:
        """Each clip's transcript, or the error that it raised, made in batches. Raises ModelError.

        `texts` are what the clips were meant to say. They only save time, so they are not in the key."""
        batcher = self._batcher(language)
        recipe = batcher.recogniser.recipe(language)
        heard: dict[str, str | Exception] = {}
        keys, uncached = [], {}
        for index, audio in enumerate(audios):
            try:
                key, cached = self.recall("transcript", audio.sha256, recipe, made_from=[audio])
            except InputError as error:
                keys.append(f"unreadable {index}")
                heard[keys[-1]] = error
                continue
            keys.append(key)
            if cached is None:
                uncached[key] = audio.load, texts[index] if texts else ""
            else:
                heard[key] = cached
        for key, transcript in batcher.transcribe(uncached, language):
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
        made_from: Iterable[AudioFile | StoredAudio],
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

    def timed_words(
        self,
        audio: AudioFile | StoredAudio,
        language: str,
        text: str,
        span: tuple[float, float] | None = None,
        *,
        only_cached: bool = False,
    ) -> list[TimedWord] | None:
        """Of the clip, or of a span of it. None if there are no times.

        The same pass gives the clip's transcript, so ask for this first."""
        recogniser = self.recogniser(language)
        recipe = recogniser.recipe(language)
        key, found = self.recall("timed words", audio.sha256, recipe, *span or (), made_from=[audio])
        if found is None and not only_cached:
            sound = audio.load().part(*span) if span else audio.load()
            transcript, words = recogniser.transcribe_timed(sound, language, spoken(text))
            if not span:
                self.cache.put(self.recall("transcript", audio.sha256, recipe, made_from=())[0], transcript)
            self.cache.put(key, found := {"words": words})
        if not found or found["words"] is None:
            return None
        offset = span[0] if span else 0
        return [TimedWord(word, *(round(offset + at, 2) for at in times)) for word, *times in found["words"]]

    def _batcher(self, language: str) -> Batcher:
        name = choose_recogniser(self.options.asr, language, self.options.asr_zh)
        if name not in self._batchers:
            try:
                self._batchers[name] = Batcher(find_recogniser(name, self.cache, self.options.precision))
            except ModelError as error:
                self._batchers[name] = error
        found = self._batchers[name]
        if isinstance(found, ModelError):
            raise found.with_traceback(None)
        return found
