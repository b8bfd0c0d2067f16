"""The speed and memory of `earwitness score`, beside plain loops that take one file or pair at a time.

Every figure is of a whole process, from its start to its exit. Exits 1 if a target is missed.
faster-whisper is timed too if it is installed: pip install faster-whisper.
"""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

_ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(_ROOT))

from benchmarks.real_data import DATA  # noqa: E402

_SOURCE = DATA / "tts-en"
_AUDIOBOX = "audiobox_ce,audiobox_cu,audiobox_pc,audiobox_pq"
_SHARE_OF_LOOP = {"float32": 0.6, "bfloat16": 0.4, "int8": 1.0}
_PEER_PRECISIONS = {"float32": "float32", "bfloat16": "int8", "int8": "int8"}
_Results = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class _Run:
    wall: float
    cpu: float
    peak_mb: float
    result: dict[str, Any]

    def column(self, name: str) -> dict[str, Any]:
        return {key: row[name] for key, row in self.result["items"].items()}

    @property
    def precision(self) -> str:
        return str(self.result["recipes"]["wer"]["en"]["precision"])

    def same_transcripts(self, other: "_Run") -> int:
        return len(self.column("transcript").items() & other.column("transcript").items())

    def beside(self, other: "_Run", name: str) -> dict[str, float]:
        return {
            "wall_s": round(self.wall, 2),
            "cpu_s": round(self.cpu, 2),
            f"{name}_wall_s": round(other.wall, 2),
            f"{name}_cpu_s": round(other.cpu, 2),
            "wall_ratio": round(self.wall / other.wall, 3),
            "cpu_ratio": round(self.cpu / other.cpu, 3),
        }


def _run(work: Path, function: str, *arguments: object) -> _Run:
    result, log = work / "result.json", work / "log.txt"
    command = [sys.executable, "-m", "benchmarks.scoring_runs", function, str(result), *map(str, arguments)]
    environment = {**os.environ, "EARWITNESS_HOME": str(work / "home")}
    started = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=_ROOT, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    print(f"{wall:.1f} s:", function, *arguments, file=sys.stderr)
    if status:
        sys.exit(log.read_text())
    peak_mb = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return _Run(wall, usage.ru_utime + usage.ru_stime, peak_mb, json.loads(result.read_text()))


def _copy_batch(work: Path, items: int) -> Path:
    batch = work / "batch"
    lines = (_SOURCE / "meta.lst").read_text().splitlines()[:items]
    shutil.copytree(_SOURCE / "prompts", batch / "prompts", copy_function=shutil.copyfile)
    (batch / "prompts").chmod(0o700)
    (batch / "meta.lst").write_text("\n".join(lines))
    for line in lines:
        for audio in _SOURCE.glob(f"*/{line.split('|')[0]}.*"):
            (batch / audio.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(audio, batch / audio.parent.name / audio.name)
    return batch


def _add_copies(batch: Path, copies: int) -> None:
    """More systems, each at a gain of its own, or the cache would spare the work."""
    for audio in sorted(batch.glob("*/*")):
        for copy in range(1, copies) if audio.parent.name != "prompts" else ():
            _write_quieter(audio, batch / f"{audio.parent.name}-{copy}/{audio.stem}.wav", 1 - copy / 100)


def _write_quieter(source: Path, target: Path, gain: float) -> None:
    samples, rate = soundfile.read(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, samples * gain, rate)


def _error_rates(work: Path, chosen: argparse.Namespace) -> _Results:
    from autometrics.cache import Cache
    from autometrics.weights import find_weights

    # Downloaded first, so that neither side is timed on it.
    weights = find_weights(chosen.asr, Cache(work / "cache"))
    weights.load(lambda folder: (folder / "model.safetensors").stat())
    batch = _copy_batch(work, chosen.items)
    _add_copies(batch, chosen.copies)
    score = ("earwitness_score", batch, "--metrics", "cer,wer", "--asr", chosen.asr)
    cold = _run(work, *score)
    loop = _run(work, "loop_error_rates", batch, weights.path)
    ours = {"float32": cold}
    for precision in ("bfloat16", "int8"):
        run = _run(work, *score, "--precision", precision)
        # A machine that lacks the precision computes in float32, and so finds the cold run in its cache.
        ours[precision] = run if run.precision == precision else cold
    peers = _faster_whisper(work, batch, weights.path)
    repeated = _run(work, *score)
    lenient = _run(work, *score, "--normaliser", "lenient")
    for audio in (batch / "human").iterdir():
        _write_quieter(audio, batch / "new-system" / f"{audio.stem}.wav", 0.9)
    extended = _run(work, *score)
    expected, same = loop.column("transcript"), cold.same_transcripts(loop)
    new_clips = len(extended.result["items"]) - len(expected)
    return {
        "cold": {
            **cold.beside(loop, "loop"),
            "clips": len(expected),
            "same_transcripts": same,
            "met": cold.wall <= 1.1 * loop.wall and same == len(expected),
        },
        **{precision: _speed(precision, run, loop, peers) for precision, run in ours.items()},
        "repeated": {
            **repeated.beside(cold, "cold"),
            "times_as_fast": round(cold.wall / repeated.wall, 1),
            "imported_torch": repeated.result["imported_torch"],
            "met": cold.wall >= 20 * repeated.wall and not repeated.result["imported_torch"],
        },
        "new_normaliser": {
            **lenient.beside(cold, "cold"),
            "clips_transcribed": lenient.result["clips_loaded"],
            "met": not lenient.result["clips_loaded"] and not lenient.result["imported_torch"],
        },
        "new_system": {
            **extended.beside(cold, "cold"),
            "new_clips": new_clips,
            "clips_transcribed": extended.result["clips_loaded"],
            "met": extended.result["clips_loaded"] == new_clips,
        },
    }


def _faster_whisper(work: Path, batch: Path, folder: Path) -> dict[str, _Run]:
    """Its run in each of its precisions. Converting the model is not timed."""
    if not importlib.util.find_spec("faster_whisper"):
        return {}
    _run(work, "make_faster_whisper", folder, work / "converted")
    return {
        precision: _run(work, "loop_faster_whisper", batch, work / "converted", precision)
        for precision in dict.fromkeys(_PEER_PRECISIONS.values())
    }


def _speed(precision: str, run: _Run, loop: _Run, peers: dict[str, _Run]) -> dict[str, Any]:
    figures = {
        **run.beside(loop, "loop"),
        "computed_in": run.precision,
        "same_transcripts": run.same_transcripts(loop),
    }
    met = run.wall <= _SHARE_OF_LOOP[precision] * loop.wall
    if not (peer := peers.get(_PEER_PRECISIONS[precision])):
        return {**figures, "met": met}
    return {
        **figures,
        "faster_whisper_precision": _PEER_PRECISIONS[precision],
        "faster_whisper_wall_s": round(peer.wall, 2),
        "faster_whisper_wall_ratio": round(peer.wall / loop.wall, 3),
        "faster_whisper_same_transcripts": peer.same_transcripts(loop),
        "met": met and run.wall < peer.wall,
    }


def _similarity(work: Path, chosen: argparse.Namespace) -> _Results:
    batch, model = _copy_batch(work, chosen.items), work / "random-wavlm-base"
    _run(work, "make_wavlm", model)
    ours = _run(work, "earwitness_score", batch, "--metrics", "ss", "--speaker", model)
    loop = _run(work, "loop_similarity", batch, model)
    expected = loop.column("ss")
    difference = max(abs(value - expected[key]) for key, value in ours.column("ss").items())
    figures = {"pairs": len(expected), "times_as_fast": round(loop.wall / ours.wall, 2)}
    met = loop.wall >= 1.5 * ours.wall and difference < 1e-4
    return {"ss": {**ours.beside(loop, "loop"), **figures, "largest_difference": difference, "met": met}}


def _audiobox(work: Path, chosen: argparse.Namespace) -> _Results:
    from huggingface_hub import snapshot_download

    folder = snapshot_download("facebook/audiobox-aesthetics", allow_patterns=["*.json", "*.safetensors"])
    batch = _copy_batch(work, chosen.items)
    ours = _run(work, "earwitness_score", batch, "--metrics", _AUDIOBOX)
    loop = _run(work, "loop_audiobox", batch, folder)
    expected = loop.column("audiobox_pq")
    difference = max(abs(value - expected[key]) for key, value in ours.column("audiobox_pq").items())
    figures = {"clips": len(expected), "largest_difference": difference}
    met = ours.wall <= 1.1 * loop.wall and difference < 1e-3
    return {"audiobox": {**ours.beside(loop, "loop"), **figures, "met": met}}


def _long_clip(work: Path, chosen: argparse.Namespace) -> _Results:
    speech, rate = soundfile.read(min((_SOURCE / "human").iterdir()))
    peaks = {}
    for seconds in (20, 300):
        batch = work / str(seconds)
        (batch / "system").mkdir(parents=True)
        soundfile.write(batch / "system/long.wav", np.resize(speech, seconds * rate), rate)
        (batch / "meta.lst").write_text("long|Some words.\n")
        peaks[seconds] = _run(work, "earwitness_score", batch, "--metrics", _AUDIOBOX).peak_mb
    ratio = peaks[300] / peaks[20]
    figures = {f"peak_mb_at_{seconds}_s": round(peak) for seconds, peak in peaks.items()}
    return {"long_clip": {**figures, "ratio": round(ratio, 3), "met": ratio <= 1.1}}


def _memory(work: Path, chosen: argparse.Namespace) -> _Results:
    model, peaks = work / "small-whisper", {}
    _run(work, "make_small_whisper", model)
    sources = sorted((_SOURCE / "human").iterdir())
    for clips in (100, 1000):
        batch = work / str(clips) / "batch"
        for number in range(clips):  # each at a gain of its own, or the cache would spare the work
            _write_quieter(sources[number % len(sources)], batch / f"system/{number}.wav", 1 - number / 2000)
        (batch / "meta.lst").write_text("".join(f"{number}|Some words.\n" for number in range(clips)))
        run = _run(batch.parent, "earwitness_score", batch, "--metrics", "cer,wer", "--asr", model)
        if run.result["clips_loaded"] != clips:
            sys.exit(f"{run.result['clips_loaded']} of {clips} clips were transcribed.")
        peaks[clips] = run.peak_mb
    ratio = peaks[1000] / peaks[100]
    figures = {f"peak_mb_at_{clips}": round(peak) for clips, peak in peaks.items()}
    return {"memory": {**figures, "ratio": round(ratio, 3), "met": ratio <= 1.1}}


def _main() -> int:
    parts = {
        "asr": _error_rates,
        "ss": _similarity,
        "audiobox": _audiobox,
        "long_clip": _long_clip,
        "memory": _memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="run only this part")
    parser.add_argument("--items", type=int, default=20, help="fewer items make start-up weigh more")
    parser.add_argument("--copies", type=int, default=1, help="take each clip this often in the asr part")
    parser.add_argument("--asr", default="openai/whisper-base", help="a Whisper model with safetensors")
    parser.add_argument("--json", action="store_true")
    chosen = parser.parse_args()
    results: _Results = {}
    for part in chosen.part or parts:
        with tempfile.TemporaryDirectory() as work:
            results |= parts[part](Path(work), chosen)
    if chosen.json:
        print(json.dumps(results, indent=2))
    else:
        for name, figures in results.items():
            print(f"{name}: {', '.join(f'{key} {value}' for key, value in figures.items())}")
    return 0 if all(figures["met"] for figures in results.values()) else 1


if __name__ == "__main__":
    sys.exit(_main())
