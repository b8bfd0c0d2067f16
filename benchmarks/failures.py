"""How many planted failures are found, and how many clean clips are flagged, with a real recogniser.

python -m benchmarks.failures [--asr openai/whisper-base]
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from autometrics.audio.sound import Samples, Sound, decode
from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.metrics.diagnosis.alignment import Heard
from autometrics.metrics.diagnosis.failures import find_failures
from autometrics.options import Options
from autometrics.reading.batches.contents import Item
from autometrics.reading.batches.reading import open_batch
from autometrics.samples import AudioFile, Measurement, Sample
from autometrics.scoring.engine import score_chunk
from autometrics.toolkit import Toolkit
from benchmarks.real_data import DATA

_RATE = 16_000
_VOICES = ("human", "piper-john", "piper-ljspeech")


def _at(speech: Samples, share: float) -> int:
    """The sample at this share of the way from the first sound to the last."""
    loud = np.flatnonzero(np.abs(speech) > 0.05 * np.abs(speech).max())
    return int(loud[0] + share * (loud[-1] - loud[0]))


def _spliced(speech: Samples, *spans: tuple[float, float]) -> Samples:
    return np.concatenate(
        [speech[_at(speech, a) if a else 0 : _at(speech, b) if b < 1 else None] for a, b in spans]
    )


_PLANTS: dict[str, Callable[[Samples, Samples], Samples]] = {
    "cut_off": lambda speech, _: _spliced(speech, (0, 0.65)),
    "skipped": lambda speech, _: _spliced(speech, (0, 0.25), (0.65, 1)),
    "repeated": lambda speech, _: _spliced(speech, (0, 0.7), (0.2, 0.7), (0.2, 1)),
    "extra_speech": lambda speech, prompt: np.concatenate([prompt[_at(prompt, 0.5) :], speech]),
    "long_silence": lambda speech, _: np.insert(speech, _at(speech, 0.5), np.zeros(2 * _RATE)),
    "odd_duration": lambda speech, _: Sound(speech, _RATE).resampled(2 * _RATE).samples,
}


def _heard(
    toolkit: Toolkit, files: dict[tuple[str, str], Path], items: dict[str, Item]
) -> dict[tuple[str, str], Heard]:
    [metric] = find_metrics(["wer"])
    recipe = metric.recipe("en", toolkit)
    samples = [
        Sample(language="en", text=items[key].text, audio=AudioFile(path)) for (_, key), path in files.items()
    ]
    outcomes = score_chunk(metric, recipe, samples, toolkit)
    assert all(isinstance(outcome, Measurement) for outcome in outcomes)
    return {
        (system, key): Heard(
            system, key, "en", items[key].text, outcome.details, recipe.settings, items[key].prompt_text
        )
        for (system, key), outcome in zip(files, outcomes, strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default="openai/whisper-base")
    parser.add_argument("--turn", type=int, default=0, help="1 or 2 plants each failure in other clips")
    given = parser.parse_args()
    with open_batch(DATA / "tts-en") as batch, Cache() as cache, tempfile.TemporaryDirectory() as scratch:
        toolkit = Toolkit(cache, Options(asr=given.asr))
        files = {(system, key): path for system, its in batch.systems.items() for key, path in its.items()}
        clean = _heard(toolkit, files, batch.items)
        flags = dict(zip(clean, find_failures(list(clean.values())), strict=True))
        found, noticed = {}, 0
        for number, (failure, plant) in enumerate(_PLANTS.items()):
            planted = {}
            for place, (key, item) in enumerate(batch.items.items()):
                pair = _VOICES[(place + number + given.turn) % len(_VOICES)], key
                assert item.prompt_audio
                speech, prompt = (
                    decode(path).resampled(_RATE).samples for path in (files[pair], item.prompt_audio)
                )
                planted[pair] = Path(scratch, f"{failure}-{place}.wav")
                planted[pair].write_bytes(Sound(plant(speech, prompt), _RATE).to_wav())
            # Each is judged among clean clips, as a rare failure would be.
            verdicts = [
                find_failures([clip, *(other for name, other in clean.items() if name != pair)])[0]
                for pair, clip in _heard(toolkit, planted, batch.items).items()
            ]
            found[failure] = sum(failure in its for its in verdicts)
            noticed += sum(map(bool, verdicts))
    flagged = Counter(system for (system, _), its in flags.items() if its)
    result = {
        "planted_of_each": len(batch.items),
        "found": found,
        "found_share": sum(found.values()) / (len(found) * len(batch.items)),
        "flagged_under_any_name": noticed,
        "clean_flagged": {system: flagged[system] for system in batch.systems},
        "clean_flagged_share": flagged.total() / len(clean),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
