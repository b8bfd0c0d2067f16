"""How well the dialogue metrics find planted faults, in dialogues joined from real clips with no gaps.

python -m benchmarks.dialogues [--asr openai/whisper-base] [--dialogues 32] [--first 0]

A fault is planted in the script, which then asks for other voices or turns than the audio has. So one
recognition serves every fault.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autometrics.audio.sound import Samples, Sound, decode
from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.metrics.diagnosis.alignment import Heard, plain_tokens, voice_turns
from autometrics.metrics.diagnosis.failures import find_failures
from autometrics.options import Options
from autometrics.reading.batches.contents import SpeakerPrompt
from autometrics.samples import AudioFile, Measurement, Sample
from autometrics.scoring.engine import score_chunk
from autometrics.toolkit import Toolkit
from benchmarks.real_data import DATA

_RATE = 16_000
_LONGEST_CLIP_SECONDS = 9
_OVERLAP_SECONDS = 0.3
_PIPERS = {"piper-john": "en_US-john-medium", "piper-ljspeech": "en_US-ljspeech-medium"}
_SINGLE_WORDS = ("Yes.", "Really?", "Right.", "No.", "Exactly.")
_METRICS = ("wer", "speaker_accuracy", "cpwer", "ss")
_FAULTS = ("clean", "swap", "slip", "skip", "short_skip")
_OF_DIALOGUES = {"wrong_voice", "skipped_turn", "voice_drift"}


class Turn(NamedTuple):
    voice: str
    text: str
    speech: Samples


_Script = list[tuple[str, Turn | None, str]]
"""For each turn: the voice that is asked for, what the audio has there, and the text."""


def _trimmed(sound: Sound) -> Samples:
    speech = sound.resampled(_RATE).samples
    loud = np.flatnonzero(np.abs(speech) > 0.04 * np.abs(speech).max())
    return speech[loud[0] : loud[-1]] * np.float32(0.5 / np.abs(speech).max())


def _listed(folder: Path, system: str) -> Iterator[tuple[str, Sound]]:
    for fields in (line.split("|") for line in (folder / "meta.lst").read_text().splitlines()):
        yield fields[-1], decode(next((folder / system).glob(f"{fields[0]}.*")))


def english_voices() -> dict[str, list[Turn]]:
    """Two Piper voices, and LibriSpeech's readers. The first clip of each is its prompt."""
    voices = {
        name: [Turn(name, t, _trimmed(s)) for t, s in _listed(DATA / "tts-en", name)] for name in _PIPERS
    }
    for transcript in sorted((DATA / "librispeech").rglob("*.trans.txt")):
        for key, _, text in (line.partition(" ") for line in transcript.read_text().splitlines()):
            speech, name = _trimmed(decode(transcript.with_name(f"{key}.flac"))), key.partition("-")[0]
            if len(speech) < _LONGEST_CLIP_SECONDS * _RATE:
                voices.setdefault(name, []).append(Turn(name, f"{text.capitalize()}.", speech))
    return {name: turns for name, turns in voices.items() if len(turns) >= 3}


def _mandarin_voices() -> dict[str, list[Turn]]:
    """There is one real voice. Played slower, and so lower, it stands in for a second."""
    turns = [Turn("real", text, _trimmed(sound)) for text, sound in _listed(DATA / "tts-zh", "human")]
    lower = [Turn("lower", text, _trimmed(Sound(speech, 11_000))) for _, text, speech in turns]
    return {"real": turns, "lower": lower}


@cache
def _single_words(name: str) -> list[Turn]:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    locale, speaker, quality = _PIPERS[name].split("-")
    path = f"en/{locale}/{speaker}/{quality}/{_PIPERS[name]}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    always_alike = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    said = ((word, next(iter(voice.synthesize(word, always_alike)))) for word in _SINGLE_WORDS)
    return [Turn(name, word, _trimmed(Sound(its.audio_float_array, its.sample_rate))) for word, its in said]


def _dialogue(voices: dict[str, list[Turn]], number: int) -> list[Turn]:
    """Of two to four voices, and of about 15 to 50 s. In English it has two turns of one word."""
    draw = random.Random(f"dialogue {number}")
    piper = draw.choice(list(_PIPERS)) if voices.keys() >= _PIPERS.keys() else ""
    others = [name for name in voices if name != piper]
    cast = [piper, *draw.sample(others, 1 + number % 3)] if piper else others
    turns: list[Turn] = []
    for name in (draw.sample(cast, len(cast)) * 4)[: draw.randint(5, 9)]:
        if unsaid := [turn for turn in voices[name][1:] if turn.text not in {each.text for each in turns}]:
            turns.append(draw.choice(unsaid))
    for word in draw.sample(_single_words(piper), 2) if piper else ():
        turns.insert(
            draw.choice([place + 1 for place, turn in enumerate(turns) if turn.voice != piper]), word
        )
    return turns


def _joined(turns: list[Turn], overlap: float) -> Sound:
    speech = turns[0].speech
    for turn in turns[1:]:
        shared = min(round(overlap * _RATE), len(turn.speech) // 2)
        speech = np.pad(speech, (0, len(turn.speech) - shared))
        speech[-len(turn.speech) :] += turn.speech
    return Sound(np.pad(speech, (0, _RATE // 4)), _RATE)  # or it would seem cut off


def _scripts(turns: list[Turn], voices: dict[str, list[Turn]], number: int) -> dict[str, _Script]:
    draw, cast = random.Random(number), list(dict.fromkeys(turn.voice for turn in turns))
    following = dict(zip(cast, [*cast[1:], cast[0]], strict=True))
    clean: _Script = [(turn.voice, turn, turn.text) for turn in turns]
    swapped: _Script = [(following[turn.voice], turn, turn.text) for turn in turns]
    at = draw.choice([place for place, turn in enumerate(turns) if turn.text not in _SINGLE_WORDS])
    unsaid = sorted({turn.text for own in voices.values() for turn in own} - {turn.text for turn in turns})
    absent = draw.choice(unsaid)
    words = turns[at].text.split(" ") if " " in turns[at].text else list(turns[at].text)
    words.insert(draw.randrange(len(words)), _few_words(absent))
    return {
        "clean": clean,
        "swap": swapped,
        "slip": [*clean[:at], swapped[at], *clean[at + 1 :]],
        "skip": [*clean[:at], (following[turns[at].voice], None, absent), *clean[at:]],
        "short_skip": [*clean[:at], (turns[at].voice, turns[at], " ".join(words)), *clean[at + 1 :]],
    }


def _few_words(text: str) -> str:
    """Its first four words, or six characters."""
    return " ".join(text.split()[:4]) if " " in text else text[:6]


def _planted_accuracy(script: _Script, language: str) -> float:
    """Over every word, those of one-word turns too."""
    is_right = [turn is not None and turn.voice == voice for voice, turn, _ in script]
    return statistics.fmean(is_right, [len(plain_tokens(text, language)) for _, _, text in script])


def _mean(values: Iterable[float]) -> float:
    return round(statistics.fmean(values), 3)


def _measure(
    toolkit: Toolkit,
    voices: dict[str, list[Turn]],
    language: str,
    numbers: range,
    overlap: float,
    scratch: Path,
) -> dict[str, Any]:
    def saved(name: str, sound: Sound) -> AudioFile:
        (path := scratch / f"{language}-{overlap}-{name}.wav").write_bytes(sound.to_wav())
        return AudioFile(path)

    prompts = {name: saved(name, Sound(turns[0].speech, _RATE)) for name, turns in voices.items()}
    samples, planted = {}, {}
    for number in numbers:
        turns = _dialogue(voices, number)
        audio = saved(f"dialogue-{number}", _joined(turns, overlap))
        cast = {name: n for n, name in enumerate(dict.fromkeys(turn.voice for turn in turns), 1)}
        own = tuple(SpeakerPrompt(speaker, "", prompts[name]) for name, speaker in cast.items())
        for fault, script in _scripts(turns, voices, number).items():
            text = "".join(f"[S{cast[voice]}]{text}" for voice, _, text in script)
            samples[fault, number] = Sample(language=language, text=text, audio=audio, speaker_prompts=own)
            planted[fault, number] = _planted_accuracy(script, language)
    scores: dict[tuple[str, int], dict[str, Measurement]] = {key: {} for key in samples}
    for metric in find_metrics(_METRICS):
        outcomes = score_chunk(metric, metric.recipe(language, toolkit), list(samples.values()), toolkit)
        for key, outcome in zip(samples, outcomes, strict=True):
            assert isinstance(outcome, Measurement), outcome
            scores[key][metric.key] = outcome

    def figures(fault: str) -> dict[str, Any]:
        own = [scores[fault, number] for number in numbers]
        details = [{key: score.details for key, score in each.items()} for each in own]
        flags = find_failures(
            [
                Heard(
                    fault,
                    n,
                    language,
                    samples[fault, n].text,
                    its["wer"],
                    {"markup": ""},
                    voices=voice_turns(its),
                )
                for n, its in zip(numbers, details, strict=True)
            ]
        )
        errors = [
            each["speaker_accuracy"].value - planted[fault, n] for n, each in zip(numbers, own, strict=True)
        ]
        return {
            "planted_accuracy": _mean(planted[fault, number] for number in numbers),
            **{key: _mean(each[key].value for each in own) for key in _METRICS},
            "dialogues_within_3_points": sum(abs(error) <= 0.03 for error in errors),
            "flagged_for_a_turn_or_voice": sum(not _OF_DIALOGUES.isdisjoint(its) for its in flags),
            "flagged_under_any_name": sum(map(bool, flags)),
            "flags": Counter(failure for its in flags for failure in its),
        }

    return {"dialogues": len(numbers), **{fault: figures(fault) for fault in _FAULTS}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default="openai/whisper-base")
    parser.add_argument("--speaker", default=str(DATA / "speaker-tiny"))
    parser.add_argument(
        "--dialogues", type=int, default=32, help="a quarter as many overlap, or are Mandarin"
    )
    parser.add_argument("--first", type=int, default=0, help="each dialogue is drawn from its number")
    given = parser.parse_args()
    numbers = range(given.first, given.first + given.dialogues)
    with tempfile.TemporaryDirectory() as folder:
        toolkit = Toolkit(
            Cache(), Options(asr=given.asr, asr_zh=given.asr, speaker=given.speaker), ("en", "zh")
        )
        english, few = english_voices(), numbers[: max(given.dialogues // 4, 1)]
        result = {
            "english": _measure(toolkit, english, "en", numbers, 0, Path(folder)),
            "english_overlapping": _measure(toolkit, english, "en", few, _OVERLAP_SECONDS, Path(folder)),
            "mandarin": _measure(toolkit, _mandarin_voices(), "zh", few, 0, Path(folder)),
        }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
