"""The time and the peak memory of scoring one long clip, at 1 and 10 minutes.

python -m benchmarks.long_speech [--asr openai/whisper-tiny] [--speaker MODEL] [--utmos FILE]

With no --utmos, UTMOS's network has random weights, which take the same time and memory as the real ones.
"""

import argparse
import itertools
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from autometrics.audio.sound import Sound, decode
from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.options import Options
from autometrics.samples import AudioFile, Measurement, Sample
from autometrics.toolkit import Toolkit
from benchmarks.real_data import DATA

_VOICE = DATA / "tts-en" / "piper-john"


def _reading(minutes: float, folder: Path) -> Sample:
    """One voice's sentences, again and again, until just past this length."""
    lines = [line.split("|") for line in (_VOICE.parent / "meta.lst").read_text().splitlines()]
    clips = [(fields[-1], decode(next(_VOICE.glob(f"{fields[0]}.*")))) for fields in lines]
    taken, seconds, more = [], 0.0, itertools.cycle(clips)
    while seconds <= 60 * minutes:
        taken.append(next(more))
        seconds += taken[-1][1].seconds
    speech = Sound(np.concatenate([sound.samples for _, sound in taken]), taken[0][1].rate)
    (path := folder / f"{minutes}.wav").write_bytes(speech.to_wav())
    text, prompt = " ".join(text for text, _ in taken), AudioFile(min(_VOICE.iterdir()))
    return Sample(language="en", text=text, audio=AudioFile(path), prompt_audio=prompt)


def _write_random_utmos(file: Path) -> None:
    import torch

    shapes = json.loads((DATA / "predicted-mos" / "utmos-shapes.json").read_text())
    torch.save({name: 0.02 * torch.randn(shape) for name, shape in shapes.items()}, file)


def _cost(key: str, options: Options, samples: list[Sample]) -> list[dict[str, float]]:
    """The first sample only loads the model. A peak never falls, so the longest comes last."""
    [metric], costs = find_metrics([key]), []
    with tempfile.TemporaryDirectory() as folder:
        cache = Cache(Path(folder))
        for sample in samples:
            start = time.perf_counter()
            [outcome] = metric.measure_all([sample], Toolkit(cache, options))
            assert isinstance(outcome, Measurement), outcome
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
                1e6 if sys.platform == "darwin" else 1e3
            )
            costs.append({"seconds": round(time.perf_counter() - start, 2), "peak_mb": round(peak)})
    return costs[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default="openai/whisper-tiny")
    parser.add_argument("--speaker", default=str(DATA / "speaker-tiny"))
    parser.add_argument("--utmos", default="")
    parser.add_argument("--metrics", default="ss_worst,utmos", help="wer can be measured too")
    given, result = parser.parse_args(), {}
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        utmos = given.utmos or f"{folder}/random.pt"
        if not given.utmos and "utmos" in given.metrics:
            pool.apply(_write_random_utmos, [Path(utmos)])
        options = Options(asr=given.asr, speaker=given.speaker, utmos=utmos)
        samples = [_reading(minutes, Path(folder)) for minutes in (0, 1, 10)]
        for key in given.metrics.split(","):
            short, long = pool.apply(_cost, [key, options, samples])
            ratios = {f"{name}_ratio": round(long[name] / short[name], 2) for name in short}
            result[key] = {"1_minute": short, "10_minutes": long, **ratios}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
