"""The models that a scoring run may use."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autometrics.asr import choose_recogniser, find_recogniser
from autometrics.asr.base import Recogniser
from autometrics.asr.batching import Batcher
from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.options import Options
from autometrics.recipes import fingerprint
from autometrics.samples import AudioFile, StoredAudio
from autometrics.weights import ModelError


@dataclass
class Toolkit:
    """The user's choice of models, blank for the defaults. Nothing is loaded until the cache misses."""

    cache: Cache
    options: Options = field(default_factory=Options)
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
        recipe = batcher.recogniser.recipe(language).fingerprint
        heard: dict[str, str | Exception] = {}
        keys, uncached = [], {}
        for index, audio in enumerate(audios):
            try:
                keys.append(fingerprint("transcript", audio.sha256, recipe))
            except InputError as error:
                keys.append(f"unreadable {index}")
                heard[keys[-1]] = error
                continue
            if (cached := self.cache.get(keys[-1])) is None:
                uncached[keys[-1]] = audio.load, texts[index] if texts else ""
            else:
                heard[keys[-1]] = cached
        for key, transcript in batcher.transcribe(uncached, language):
            heard[key] = transcript
            if isinstance(transcript, str):
                self.cache.put(key, transcript)
        return [heard[key] for key in keys]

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
