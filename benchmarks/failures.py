"""How many planted failures are found, and how many clean clips are flagged, with a real recogniser.

python -m benchmarks.failures [--asr openai/whisper-base]
python -m benchmarks.failures --passages    # false alarms by length alone, which needs no model
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from autometrics.audio.sound import Samples, Sound, decode
from autometrics.cache import Cache
from autometrics.metrics import find_metrics
from autometrics.metrics.acoustics import waveform_facts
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
_WORDS_A_MINUTE = 162  # LibriSpeech's test-clean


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


def _transcripts(path: Path) -> dict[str, str]:
    return dict(line.partition("\t")[::2] for line in path.read_text().splitlines())


def passages(data: Path, minutes: float, count: int = 200) -> dict[str, dict[str, float]]:
    """The share of passages with each failure. They join two recognisers' transcripts of LibriSpeech.

    Gaps come from real clips, joined to the same length. One sentence is then skipped, or said twice."""
    draw, reference = random.Random(0), _transcripts(data / "asr-outputs" / "reference.tsv")
    sounds = [decode(path).samples for path in sorted((data / "librispeech").rglob("*.flac"))]
    gaps = []
    for _ in range(20):
        speech = np.concatenate(draw.choices(sounds, k=int(30 * minutes) + 2))[: int(minutes * 60 * _RATE)]
        gaps.append(waveform_facts(Sound(speech, _RATE))["gap"])
    shares = {}
    for recogniser in ("rnnt", "rnnt-nnlm"):
        transcript = _transcripts(data / "asr-outputs" / f"{recogniser}.tsv")
        flagged: Counter[str] = Counter()
        for number in range(count):
            keys, words, unused = [], 0, draw.sample(list(reference), len(reference))
            while words < minutes * _WORDS_A_MINUTE:
                keys.append(unused.pop())
                words += len(reference[keys[-1]].split())
            at = draw.randrange(max(len(keys) - 1, 1))
            spoken = {"": keys, "repeated": keys[: at + 1] + keys[at:]}
            spoken |= {"skipped": keys[:at] + keys[at + 1 :]} if keys[1:] else {}
            for planted, order in spoken.items():
                details = {
                    "transcript": " ".join(map(transcript.__getitem__, order)),
                    "gap": gaps[number % 20],
                }
                [its] = find_failures(
                    [Heard(0, 0, "en", " ".join(map(reference.__getitem__, keys)), details, {})]
                )
                flagged.update({f"planted_{planted}_found": planted in its} if planted else its)
        shares[recogniser] = {name: flagged[name] / count for name in sorted(flagged)}
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default="openai/whisper-base")
    parser.add_argument("--turn", type=int, default=0, help="1 or 2 plants each failure in other clips")
    parser.add_argument("--passages", action="store_true")
    given = parser.parse_args()
    if given.passages:
        print(json.dumps({minutes: passages(DATA, minutes) for minutes in (0.25, 1, 3, 10, 30)}, indent=2))
        return
    with open_batch(DATA / "tts-en") as batch, tempfile.TemporaryDirectory() as scratch:
        cache = Cache()
        toolkit = Toolkit(cache, Options(asr=given.asr))
        files = {
            (system, key): path for system, its in batch.systems.items() for (key, _), path in its.items()
        }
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
