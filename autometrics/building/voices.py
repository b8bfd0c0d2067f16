"""Speaking text with Piper or an OpenAI-style speech endpoint, once for each sentence."""

import importlib.util
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from autometrics.audio.sound import AudioError, Sound, decode, file_hash
from autometrics.calling import Attempts, BrokenReplyError, RequestError
from autometrics.calling.client import Endpoint
from autometrics.calling.speech import ServedSpeech
from autometrics.errors import InputError, ModelError, first_line
from autometrics.options import ModelOptions
from autometrics.recipes import fingerprint
from autometrics.storing import home_folder, write_whole
from autometrics.text.languages import language_code
from autometrics.weights.published import ask_hugging_face

_PIPER_VOICES = "rhasspy/piper-voices"
_PIPER_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
_SENTENCE_GAP_SECONDS = 0.2
_ANY_LANGUAGE = ""
_KEY_VARIABLE = "EARWITNESS_SPEECH_KEY"
_CURE = f"Check --speech-url (most end in /v1), --speech-model, --voice and the key ({_KEY_VARIABLE})."


class Voice(ABC):
    name: str
    identity: str
    """All that decides the sound besides the text."""
    language = _ANY_LANGUAGE

    def say(self, text: str) -> Sound:
        """Raises InputError if this text cannot be spoken, and ModelError if none can."""
        file = home_folder() / "speech-cache" / f"{fingerprint(self.identity, text)}.wav"
        if not file.exists():
            sound = self._synthesise(text)
            if sound.is_silent:
                raise InputError(f"{self.name} gave only silence for '{text[:60]}'.")
            write_whole(file, [sound.to_wav()])
        try:
            return decode(file)
        except AudioError as error:
            raise InputError(f"the cached speech {file} {error}. It is safe to delete.") from error

    @abstractmethod
    def _synthesise(self, text: str) -> Sound: ...


class Voices(dict[str, Voice]):
    """By language."""

    def find(self, language: str) -> Voice | None:
        return self.get(language) or self.get(_ANY_LANGUAGE)

    def require(self, languages: Iterable[str]) -> None:
        if absent := sorted({language for language in languages if not self.find(language)}):
            flags = " ".join(f"--voice {language}=VOICE" for language in absent)
            raise InputError(f"No voice speaks {' or '.join(absent)}. Pass {flags}.")


def open_voices(chosen: Sequence[str], url: str, model: str, stack: ExitStack) -> Voices:
    """Each choice is `VOICE` or `LANGUAGE=VOICE`. With a `url` they are the endpoint's, or else Piper's."""
    if url and not (model and chosen):
        raise InputError("A speech endpoint needs --speech-model and --voice, as its service names them.")
    if model and not url:
        raise InputError("--speech-model needs --speech-url. For Piper, pass only --voice.")
    voices = Voices()
    for choice in chosen:
        found = re.fullmatch(r"([A-Za-z_-]+)=(.+)", choice)
        stated, name = (language_code(found[1]), found[2]) if found else ("", choice)
        voice = _ServedVoice(url, model, name, stack) if url else _PiperVoice(name)
        if (other := voices.setdefault(stated or voice.language, voice)) is not voice:
            raise InputError(f"{other.name} and {voice.name} speak one language. Keep one.")
    return voices


class _ServedVoice(Voice):
    def __init__(self, url: str, model: str, voice: str, stack: ExitStack) -> None:
        endpoint = Endpoint(url, model, key_variable=_KEY_VARIABLE, role="speech endpoint", cure=_CURE)
        self._model = stack.enter_context(ServedSpeech(endpoint, ModelOptions(voice=voice)))
        self.name, self.identity = f"{voice} ({endpoint})", fingerprint(endpoint.public_url, model, voice)

    def _synthesise(self, text: str) -> Sound:
        try:
            return self._model.speak({"text": text}, Attempts()).sound
        except BrokenReplyError as error:  # it may be billed, and the next is unlikely to be better
            raise self._model.give_up(f"its reply is broken. {error}") from None
        except RequestError as error:
            raise InputError(str(error)) from None


class _PiperVoice(Voice):
    def __init__(self, name: str) -> None:
        if importlib.util.find_spec("piper") is None:
            raise ModelError(
                "Piper is not installed. It is a separate extra because its licence is the GPL: run "
                'pip install ".[piper]" in a clone of Earwitness, or use recordings or --speech-url.'
            )
        from piper import PiperVoice

        model, config = piper_files(name)
        try:
            self._voice = PiperVoice.load(model, config)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"{model} is not a usable Piper voice ({first_line(error)}).") from error
        self.name = f"Piper {model.name.removesuffix('.onnx')}"
        self.identity = fingerprint(file_hash(model), file_hash(config))
        self.language = language_code(self._voice.config.espeak_voice.split("-")[0])

    def _synthesise(self, text: str) -> Sound:
        from piper import SynthesisConfig

        rate = self._voice.config.sample_rate
        gap = np.zeros(round(_SENTENCE_GAP_SECONDS * rate), np.float32)
        # Piper's noise takes no seed, so only without it does a text always give the same sound.
        sentences = self._voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        parts = [part for sentence in sentences for part in (sentence.audio_float_array, gap)]
        return Sound(np.concatenate(parts[:-1] or [gap]), rate)


def piper_files(name: str) -> tuple[Path, Path]:
    if Path(name).is_file():
        if not Path(f"{name}.json").is_file():
            raise ModelError(f"The Piper voice {name} needs its settings beside it, as {name}.json.")
        return Path(name), Path(f"{name}.json")
    if not (found := _PIPER_NAME.fullmatch(name)):
        raise ModelError(
            f"The voice '{name}' is neither an .onnx file nor a name in {_PIPER_VOICES}, such as "
            "en_US-ljspeech-medium. For an endpoint's voice, pass --speech-url."
        )
    locale, language, speaker, quality = found.groups()
    path = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    config = _from_hub(f"{path}.json")
    return _from_hub(path), config


def _from_hub(path: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(_PIPER_VOICES, path), str):
        return Path(cached)
    try:
        ask_hugging_face(_PIPER_VOICES, path)
        return Path(hf_hub_download(_PIPER_VOICES, path))
    except Exception as error:  # the hub client also lets its HTTP library's errors through
        raise ModelError(
            f"{path} did not download from {_PIPER_VOICES}. Check the name, or pass the voice's .onnx file."
        ) from error
