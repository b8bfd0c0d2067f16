"""FunASR's Paraformer for Mandarin, with no dither and no voice-activity or punctuation model.

The parts come from FunASR's registry. Its `AutoModel` would reseed the process, reset torch's threads,
obey any option in the model's config, and leave missing weights random.
"""

import contextlib
import copy
import io
import json
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from autometrics.asr.base import RATE, WINDOW, Recogniser, unusable
from autometrics.audio.sound import Samples, Sound
from autometrics.devices import inference, torch_device, tune_for_cpu
from autometrics.recipes import Recipe
from autometrics.samples import TimedWord
from autometrics.text.languages import language_name
from autometrics.weights import read_config
from autometrics.weights.published import SEACO

PARAFORMER_CLASSES = ("Paraformer", "BiCifParaformer", "SeacoParaformer")

_COMPONENTS = ("encoder", "decoder", "predictor", "seaco_decoder", "normalize")
_FRAME = RATE // 40
_PAUSE = RATE // 5
_SHORTEST_PIECE = 20 * RATE


class Paraformer(Recogniser):
    def recipe(self, language: str) -> Recipe:
        self._check_language(language)
        recipe = self._recipe(language, long_audio="split at pauses", dither=0)
        if self._weights.published_as == SEACO:
            return recipe
        return replace(recipe, description=f"{recipe.description}; not Seed-TTS-Eval's SeACo-Paraformer")

    def batch_size(self) -> int:
        # With no step-by-step decoder, a CPU would gain nothing and still pay for the padding.
        return 32 if torch_device() == "cuda" else 1

    def transcribe_batch(self, sounds: Sequence[Sound], language: str, texts: Sequence[str]) -> list[str]:
        if len(sounds) == 1:
            return [self.transcribe_timed(sounds[0], language, "")[0]]
        clips = [sound.resampled(RATE).samples for sound in sounds]
        return [text for text, _ in _infer(self._hold(_read_folder), clips)]

    def transcribe_timed(self, sound: Sound, language: str, text: str) -> tuple[str, list[TimedWord] | None]:
        self._check_language(language)
        infer, offset, texts, words = self._hold(_read_folder), 0.0, [], []
        for piece in _pieces(sound.resampled(RATE).samples):
            [(heard, times)] = _infer(infer, [piece])
            texts.append(heard)
            # Where there are times, the text has a space between its characters.
            for word, (start, end) in zip(heard.split(), times, strict=False):
                words.append(TimedWord(f" {word}", *(round(offset + at / 1000, 2) for at in (start, end))))
            offset += len(piece) / RATE
        transcript = " ".join(texts).strip()
        return transcript, words if words or not transcript else None

    def _check_language(self, language: str) -> None:
        if language != "zh":
            cause = f"it does not transcribe {language_name(language)}, only Mandarin"
            raise unusable(self._weights.name, cause)


def _pieces(clip: Samples) -> Iterator[Samples]:
    """Pieces of at most one window, cut where the audio is quietest so that no syllable is split."""
    while len(clip) > WINDOW:
        loudness = np.square(clip[_SHORTEST_PIECE:WINDOW]).reshape(-1, _PAUSE).sum(axis=1)
        cut = _SHORTEST_PIECE + int(loudness.argmin()) * _PAUSE + _PAUSE // 2
        yield clip[:cut]
        clip = clip[cut:]
    yield clip


def _infer(infer: Callable[..., Any], clips: list[Samples]) -> list[tuple[str, list[list[int]]]]:
    """Each clip's text, and its words' starts and ends in milliseconds. A plain Paraformer gives no times."""
    import torch

    # The filter bank needs one whole frame.
    padded = [torch.from_numpy(np.pad(clip, (0, max(0, _FRAME - len(clip))))) for clip in clips]
    with inference():
        answer = infer(padded, key=[str(index) for index in range(len(clips))])
    # The answer is empty when nothing was heard in any clip.
    by_key = {result["key"]: result for result in (answer[0] if answer else [])}
    results = (by_key.get(str(index), {}) for index in range(len(clips)))
    return [(result.get("text", "").strip(), result.get("timestamp", [])) for result in results]


def _read_folder(folder: Path, precision: str) -> Callable[..., Any]:
    from unittest.mock import patch  # slow to import

    if absent := [name for name in ("tokens.json", "model.pt") if not (folder / name).is_file()]:
        raise OSError(f"the folder has no {absent[0]}")
    config = read_config(folder / "config.yaml")
    tokens = json.loads((folder / "tokens.json").read_bytes())
    state = _read_state(folder / "model.pt")
    # Importing FunASR imports all of its scripts. Some print or warn, and one would set up the program's log.
    quiet = contextlib.redirect_stdout(io.StringIO())
    with quiet, warnings.catch_warnings(action="ignore"), patch("logging.basicConfig"):
        model, frontend, tokenizer = _build(config, tokens, folder / "am.mvn")
    if missing := model.load_state_dict(state, strict=False).missing_keys:
        raise ValueError(f"its weights lack {min(missing)}")
    model.calc_predictor = partial(_predict, copy.deepcopy(model.predictor).eval())
    model.to(torch_device()).eval()
    if precision in ("float16", "bfloat16"):
        model.encode = partial(_encode, model.encode, precision)
    else:
        tune_for_cpu(model, in_int8=precision == "int8")
    return partial(model.inference, tokenizer=tokenizer, frontend=frontend, device=torch_device())


def _read_state(path: Path) -> dict[str, Any]:
    import torch

    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, EOFError, RuntimeError, KeyError, IndexError) as error:
        raise ValueError("model.pt is damaged, or holds more than weights") from error
    for wrapper in ("state_dict", "model_state_dict", "model"):
        state = state.get(wrapper, state)
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}


def _build(config: dict[str, Any], tokens: list[str], cmvn: Path) -> tuple[Any, Any, Any]:
    from funasr.frontends.wav_frontend import WavFrontend
    from funasr.register import tables
    from funasr.tokenizer.char_tokenizer import CharTokenizer

    fixed = {"dither": 0.0, "cmvn_file": str(cmvn) if cmvn.is_file() else None}
    frontend = WavFrontend(**{**config.get("frontend_conf", {}), **fixed})
    if frontend.fs != RATE:
        raise ValueError(f"it listens at {frontend.fs} Hz, and only 16 kHz models are supported")
    components = {key: value for key, value in config.items() if key.removesuffix("_conf") in _COMPONENTS}
    sizes = {"input_size": frontend.output_size(), "vocab_size": len(tokens)}
    model = tables.model_classes[config["model"]](**{**config.get("model_conf", {}), **components, **sizes})
    return model, frontend, CharTokenizer(token_list=tokens)


def _encode(encode: Callable[..., Any], precision: str, speech: Any, lengths: Any) -> tuple[Any, Any]:
    import torch

    # Only the encoder is narrowed: the predictor counts characters with a running sum, which would drift.
    with torch.autocast(speech.device.type, getattr(torch, precision)):
        states, lengths = encode(speech, lengths)
    return states.float(), lengths


def _predict(predictor: Callable[..., Any], states: Any, lengths: Any) -> tuple[Any, Any, None, None]:
    """Each clip's characters as vectors, and how many it has. The other two values serve only timestamps.

    FunASR's predictor gets one clip at a time, on the CPU. In a batch it reads the padding, and indexes out
    of bounds if the last clip is empty, which on CUDA spoils the process. And MPS lacks its float64."""
    import torch

    clips = [clip[None, :length] for clip, length in zip(states.cpu(), lengths.tolist(), strict=True)]
    heard = [predictor(clip, None, torch.ones(1, 1, clip.shape[1], dtype=torch.bool)) for clip in clips]
    vectors = torch.nn.utils.rnn.pad_sequence([each[0][0] for each in heard], batch_first=True)
    return vectors.to(states.device), torch.cat([each[1] for each in heard]).to(states.device), None, None
