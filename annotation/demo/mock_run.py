"""Audio that stands in for a training run: a shipped voice under noise that fades from step to step."""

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


def write_mock_run(voices: Path, folder: Path) -> None:
    """Two sets with the same ids, each with a folder for the baseline and for every step."""
    items = [json.loads(line) for line in (voices / "items.jsonl").read_text().splitlines()]
    rows = [json.dumps({**item, "set": name}) for name in _VOICES for item in items]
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
                noisy.write_bytes(
                    Sound((0.7 * (clean.samples + noise)).astype(np.float32), clean.rate).to_wav()
                )
