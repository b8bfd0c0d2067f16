"""Import a batch, and one ten times its size, while another connection keeps writing as raters do.

    python -m benchmarks.large_import [--clips 20000]

Fails if memory grows with the audio, or if a writer waits for more than a small share of the import.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from autometrics.audio.sound import Sound

_SYSTEMS = 4
_CLIP_SAMPLES = 16_000
_MOST_MEMORY_PER_AUDIO_BYTE = 0.15
_LONGEST_WAIT_SHARE = 0.05


class _Run(NamedTuple):
    seconds: float
    peak_bytes: int
    longest_wait: float


def make_batch(folder: Path, clips: int) -> Path:
    """One-second clips of noise, each different."""
    random = np.random.default_rng(clips)
    keys = [f"utt{number}" for number in range(clips // _SYSTEMS)]
    for system in range(_SYSTEMS):
        (folder / f"system{system}").mkdir(parents=True)
        for key in keys:
            sound = Sound(random.random(_CLIP_SAMPLES, dtype=np.float32) - 0.5, _CLIP_SAMPLES)
            (folder / f"system{system}" / f"{key}.wav").write_bytes(sound.to_wav())
    (folder / "meta.lst").write_text("".join(f"{key}|This is the sentence called {key}.\n" for key in keys))
    return folder


def _import(batch: Path, home: Path) -> _Run:
    command = [sys.executable, "-m", "evalsite", "import", batch.name, str(batch)]
    started, longest = time.monotonic(), 0.0
    environment = {**os.environ, "EARWITNESS_HOME": str(home), "DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    has_database = (home / "earwitness.sqlite3").exists()
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if has_database:
            longest = max(longest, _wait_for_lock(home / "earwitness.sqlite3"))
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        sys.exit("The import failed.")
    peak = ended[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return _Run(time.monotonic() - started, peak, longest)


def _wait_for_lock(database: Path) -> float:
    with closing(sqlite3.connect(database, timeout=120, isolation_level=None)) as connection:
        asked = time.monotonic()
        connection.execute("BEGIN IMMEDIATE")
        return time.monotonic() - asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20_000)
    clips = parser.parse_args().clips
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = _import(make_batch(folder / "small", clips // 10), folder / "home")
        large = _import(make_batch(folder / "large", clips), folder / "home")
    growth = (large.peak_bytes - small.peak_bytes) / ((clips - clips // 10) * _CLIP_SAMPLES * 2)
    share = large.longest_wait / large.seconds
    for count, run in ((clips // 10, small), (clips, large)):
        print(f"{count:,} clips: {run.seconds:.1f} s, peak memory {run.peak_bytes / 1e6:.0f} MB")
    print(f"Memory per further byte of audio: {growth:.3f} (at most {_MOST_MEMORY_PER_AUDIO_BYTE})")
    print(
        f"Longest wait: {large.longest_wait:.2f} s, {share:.1%} of the run (limit {_LONGEST_WAIT_SHARE:.0%})"
    )
    sys.exit(growth > _MOST_MEMORY_PER_AUDIO_BYTE or share > _LONGEST_WAIT_SHARE)


if __name__ == "__main__":
    main()
