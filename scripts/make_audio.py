"""Speak the audio that ships: `python scripts/make_audio.py [demo] [dialogues] [instructions]`.

Needs the `dev` and `metrics` extras and espeak-ng. Piper samples noise, so no two runs give the same bytes.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile
import torch
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector, pipeline

from autometrics.audio.sound import Sound, decode

_ANNOTATION = Path(__file__).resolve().parent.parent / "annotation"
_PEAK = 0.5
_SENTENCE_GAP_SECONDS = 0.2
_TAKES = 8
# File name: the words, and a pattern that Whisper's transcript of a good take matches. The words are few,
# because an instruction that is longer than the clip which it cuts gives the check away.
_INSTRUCTIONS = {
    **{
        str(number): (f"Choose number {word}.", rf"choose number ({word}|{number})\b")
        for number, word in enumerate(["one", "two", "three", "four", "five"], start=1)
    },
    "a": ("Choose clip A.", r"choose clip a\b"),
    "b": ("Choose clip B.", r"choose clip b\b"),
    "same": ("Choose no preference.", "choose no preference"),
    "minus3": ("Choose minus three.", r"choose (minus |-)(three|3)\b"),
    "minus2": ("Choose minus two.", r"choose (minus |-)(two|2)\b"),
    "minus1": ("Choose minus one.", r"choose (minus |-)(one|1)\b"),
    "zero": ("Choose zero.", r"choose (zero|0)\b"),
    "plus1": ("Choose plus one.", r"choose (plus |\+)(one|1)\b"),
    **{
        f"slider{number}": (f"Set it to {words}.", rf"set it to ({words}|{number})\b")
        for number, words in {
            20: "twenty",
            40: "forty",
            60: "sixty",
            80: "eighty",
            100: "one hundred",
        }.items()
    },
}


@cache
def _piper_voice(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    path = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", path + end) for end in ["", ".json"]))


def _piper(name: str, text: str) -> Sound:
    voice = _piper_voice(name)
    rate = voice.config.sample_rate
    gap = np.zeros(round(_SENTENCE_GAP_SECONDS * rate), np.float32)
    parts = [part for sentence in voice.synthesize(text) for part in (sentence.audio_float_array, gap)]
    return Sound(np.concatenate(parts[:-1]), rate)


def _espeak(text: str) -> Sound:
    command = ["espeak-ng", "-v", "en-us", "--stdout", text]
    return decode(subprocess.run(command, capture_output=True, check=True).stdout)


def _write(path: Path, sound: Sound) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound.samples * (_PEAK / sound.peak), sound.rate, "PCM_16", compression_level=1)


def _make_instructions() -> None:
    """A rater is excluded for mishearing these, so each is taken again until Whisper hears it right.

    Only missing files are made: delete one to have it spoken again.
    """
    whisper = pipeline("automatic-speech-recognition", "openai/whisper-base")
    for name, (text, expected) in _INSTRUCTIONS.items():
        path = _ANNOTATION / "listening" / "checks" / "instructions" / "en" / f"{name}.flac"
        if path.exists():
            continue
        for _ in range(_TAKES):
            take = _piper("en_US-ljspeech-medium", text)
            heard = whisper(take.resampled(16000).samples, generate_kwargs={"language": "en", "num_beams": 1})
            print(f"{name}.flac:{heard['text']}")
            if re.search(expected, heard["text"].lower()):
                _write(path, take)
                break
        else:
            sys.exit(f"Whisper misheard every take of {text!r}. Reword it.")


def _make_demo() -> None:
    systems: dict[str, Callable[[str], Sound]] = {
        "piper-ljspeech": partial(_piper, "en_US-ljspeech-medium"),
        "piper-john": partial(_piper, "en_US-john-medium"),
        "piper-cori": partial(_piper, "en_GB-cori-high"),
        "espeak-ng": _espeak,
    }
    batch = _ANNOTATION / "demo" / "batch"
    for item in map(json.loads, (batch / "items.jsonl").read_text().splitlines()):
        for system, speak in systems.items():
            _write(batch / system / f"{item['id']}.flac", speak(item["text"]))


def _make_dialogues() -> None:
    """The earlier turns of the demo's items in both voices, and a model that tells the two apart."""
    demo, voices = _ANNOTATION / "demo", {"piper-cori": "en_GB-cori-high", "piper-john": "en_US-john-medium"}
    for item in map(json.loads, (demo / "batch" / "items.jsonl").read_text().splitlines()):
        for place, turn in enumerate(item["context"]):
            for folder, voice in voices.items():
                path = demo / "turns" / folder / f"{item['id']}-{place}.ogg"
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    sound = _piper(voice, turn["text"])
                    soundfile.write(path, sound.samples * (_PEAK / sound.peak), sound.rate)
    speech = [
        np.concatenate([decode(path).resampled(16000).samples for path in sorted(demo.glob(f"*/{folder}/*"))])
        for folder in voices
    ]
    _train_speaker_model(speech, demo / "stand-in-speaker-model")


def _train_speaker_model(speech: list[np.ndarray], folder: Path) -> None:
    """The smallest WavLM that learns these voices. It knows no others."""
    torch.manual_seed(0)
    convolutions = {"conv_dim": (24, 24), "conv_kernel": (200, 8), "conv_stride": (40, 8)}
    encoder = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    positions = {"num_conv_pos_embeddings": 2, "num_conv_pos_embedding_groups": 1}
    head = {"tdnn_dim": (24, 24), "tdnn_kernel": (3, 1), "tdnn_dilation": (1, 1), "xvector_output_dim": 8}
    rest = {"feat_extract_norm": "layer", "mask_time_prob": 0, "layerdrop": 0, "initializer_range": 0.2}
    model = WavLMForXVector(WavLMConfig(**convolutions, **encoder, **positions, **head, **rest)).eval()
    optimiser, random = torch.optim.Adam(model.parameters(), 3e-3), np.random.default_rng(0)
    extractor, labels = Wav2Vec2FeatureExtractor(), torch.arange(32) % len(speech)
    for _ in range(500):
        starts = [random.integers(len(speech[label]) - 12000) for label in labels]
        pieces = [speech[label][start : start + 12000] for label, start in zip(labels, starts, strict=True)]
        vectors = model(**extractor(pieces, sampling_rate=16000, return_tensors="pt")).embeddings
        # Each voice gets an axis of its own, so the same voice has a cosine near 1 and the other near 0.
        loss = 1 - torch.cosine_similarity(vectors, torch.eye(vectors.shape[1])[labels]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print(f"The speaker model's last loss: {loss.item():.3f}")
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)


if __name__ == "__main__":
    makers = {"demo": _make_demo, "dialogues": _make_dialogues, "instructions": _make_instructions}
    for part in sys.argv[1:] or makers:
        makers[part]()
