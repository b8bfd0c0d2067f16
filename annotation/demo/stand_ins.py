"""Audio that stands in for systems, made from the shipped voices: a training run, and dialogues."""

import json
import shutil
from pathlib import Path

import numpy as np

from autometrics.audio.sound import Sound, decode

PATTERN = "{set}/{system}/{item}.*"
RUN = "mock-run"
SIGNAL_TO_NOISE_DB = {100: -5, 300: -2, 600: 2, 1000: 8, 1500: 20}

_VOICES = {"us-speaker": "piper-ljspeech", "uk-speaker": "piper-cori"}
_BASELINE = "espeak-ng"
_CAST = {"Maya": "piper-cori", "Sam": "piper-john"}
_PAUSE_SECONDS = 0.3


def write_mock_run(voices: Path, folder: Path) -> None:
    """A voice under noise that fades from step to step, in two sets with the same ids, beside a baseline."""
    items = [json.loads(line) for line in (voices / "items.jsonl").read_text().splitlines()]
    rows = [json.dumps({**item, "set": name}) for name in _VOICES for item in items]
    folder.mkdir()
    (folder / "items.jsonl").write_text("\n".join(rows))
    random = np.random.default_rng(0)
    for name, voice in _VOICES.items():
        shutil.copytree(voices / _BASELINE, folder / name / _BASELINE)
        for file in sorted((voices / voice).iterdir()):
            clean = decode(file.read_bytes())
            for step, decibels in SIGNAL_TO_NOISE_DB.items():
                noise = random.normal(0, clean.samples.std() * 10 ** (-decibels / 20), len(clean.samples))
                noisy = folder / name / f"{RUN}-{step}" / f"{file.stem}.wav"
                noisy.parent.mkdir(exist_ok=True)
                mixed = (0.7 * (clean.samples + noise)).astype(np.float32)
                noisy.write_bytes(Sound(mixed, clean.rate).to_wav())


def write_dialogues(demo: Path, folder: Path) -> None:
    """Each item's conversation, turn by turn. One system gives the last turn to the wrong voice."""
    voices, rows = list(_CAST.values()), []
    for item in map(json.loads, (demo / "batch" / "items.jsonl").read_text().splitlines()):
        speakers = [list(_CAST).index(turn["speaker"]) for turn in item["context"]]
        speakers.append(1 - speakers[-1])
        texts = [*(turn["text"] for turn in item["context"]), item["text"]]
        files = [
            *(f"turns/{{}}/{item['id']}-{place}.ogg" for place in range(len(texts) - 1)),
            f"batch/{{}}/{item['id']}.flac",
        ]
        systems = {
            "right-voices": speakers,
            "mixes-up-voices": [*speakers[:-1], speakers[-2]],
            "one-voice": [0] * len(speakers),
        }
        for system, heard in systems.items():
            turns = [decode(demo / file.format(voices[n])) for file, n in zip(files, heard, strict=True)]
            pause = np.zeros(round(_PAUSE_SECONDS * turns[0].rate), np.float32)
            speech = np.concatenate([part for turn in turns for part in (turn.samples, pause)])
            (folder / system).mkdir(parents=True, exist_ok=True)
            (folder / system / f"{item['id']}.wav").write_bytes(Sound(speech, turns[0].rate).to_wav())
        script = "".join(f"[S{n + 1}]{text}" for n, text in zip(speakers, texts, strict=True))
        prompts = {f"prompt_audio_speaker{n}": f"prompts/{voice}.flac" for n, voice in enumerate(voices, 1)}
        rows.append(json.dumps({"id": item["id"], "text": script, **prompts}))
    (folder / "items.jsonl").write_text("\n".join(rows))
    (folder / "prompts").mkdir()
    for voice in voices:
        shutil.copy(demo / "batch" / voice / "dog.flac", folder / "prompts" / f"{voice}.flac")
