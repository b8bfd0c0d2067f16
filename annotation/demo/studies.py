"""The demo's studies: one for people to rate, one with simulated raters, a mock run, and dialogues."""

import json
import random
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from django.db import transaction

from annotation.imports.importing import import_folder
from annotation.listening.coverage import Coverage
from annotation.listening.looks import has_stopped, take_looks
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.listening.simulation import Score, simulate_rater
from annotation.models import ListeningTest, Output, Study
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.studies.lifecycle import create_study
from autometrics.audio.sound import Sound, decode

_DEMO = Path(__file__).resolve().parent
_BATCH = _DEMO / "batch"
_SPEAKER_MODEL = _DEMO / "stand-in-speaker-model"
_ASR = "openai/whisper-base"
# Invented: they give the report something to show, and say nothing about these voices.
_SIMULATED_MEANS = {"piper-cori": 4.1, "piper-ljspeech": 3.5, "piper-john": 3.3, "espeak-ng": 1.8}
_MOST_SIMULATED_RATERS = 100
_RUN = "mock-run"
_SIGNAL_TO_NOISE_DB = {100: -5, 300: -2, 600: 2, 1000: 8, 1500: 20}
_VOICES = {"us-speaker": "piper-ljspeech", "uk-speaker": "piper-cori"}
_BASELINE = "espeak-ng"
_CAST = {"Maya": "piper-cori", "Sam": "piper-john"}
_PAUSE_SECONDS = 0.3
_Fill = Callable[[Study], None]


def _demo(name: str, description: str, *, simulated: bool = False) -> Callable[[_Fill], Callable[[], Study]]:
    """Turns a function that fills a new study into one that gives the study, made on the first call."""

    @transaction.atomic
    def find_or_make(fill: _Fill) -> Study:
        # Not by name: a user may have called a study of their own "Demo".
        if not (study := Study.objects.filter(description=description).first()):
            study = create_study(name=name, language="en", description=description, simulated=simulated)
            configure_scoring(study, asr=_ASR)
            fill(study)
        request_scoring(study)
        return study

    return lambda fill: partial(find_or_make, fill)


@_demo("Demo", "Four voices speak eight replies from everyday conversations. Rate them yourself.")
def live_study(study: Study) -> None:
    """The study that is open for rating."""
    import_folder(study=study, path=_BATCH)
    _open_test(study)


@_demo(
    "Demo with simulated raters",
    "The demo's audio, rated by programs with invented preferences. The error rates are real.",
    simulated=True,
)
def simulated_study(study: Study) -> None:
    """The study with a full report."""
    import_folder(study=study, path=_BATCH)
    # It comes first because a report opens at the newest test.
    _stop_early(study)
    test = _open_test(study)
    simulate_rater(test, _invented_rater(0), careless=True)
    for number in range(1, _MOST_SIMULATED_RATERS):
        if not Coverage(test).provisional:
            break
        simulate_rater(test, _invented_rater(number))
    close_test(test)


@_demo(
    "Demo with a mock training run",
    "No model was trained: each checkpoint is the same voice under less noise than the last, "
    "and the steps are invented. The error rates are real.",
)
def checkpoints_study(study: Study) -> None:
    """The study with two test sets and a run."""
    with tempfile.TemporaryDirectory() as scratch:
        _write_mock_run(folder := Path(scratch, _RUN))
        import_folder(study=study, path=folder, pattern="{set}/{system}/{item}.*")
    for step in _SIGNAL_TO_NOISE_DB:
        study.systems.filter(name=f"{_RUN}-{step}").update(run=_RUN, step=step)


@_demo(
    "Demo with dialogues",
    "The systems are stand-ins: turns spoken by two Piper voices were joined, and in two of the systems "
    "the wrong voices were planted. The speaker model is a small stand-in too, which knows only these "
    "voices. The scores are really computed.",
)
def dialogue_study(study: Study) -> None:
    """The study in which two systems lose for their voices."""
    configure_scoring(study, speaker=str(_SPEAKER_MODEL))
    with tempfile.TemporaryDirectory() as scratch:
        _write_dialogues(folder := Path(scratch, "dialogues"))
        import_folder(study=study, path=folder)


def _open_test(study: Study, name: str = "Conversational replies", **settings: Any) -> ListeningTest:
    test = create_test(study=study, name=name, **settings)
    open_test(test, wait=True)
    return test


def _stop_early(study: Study) -> None:
    """Eight items can find only a large difference."""
    systems = list(study.systems.filter(name__in=["piper-cori", "piper-john"]))
    design = {"design": ListeningTest.Design.SEQUENTIAL, "difference": 0.9}
    test = _open_test(study, "Stopped as soon as it knew", systems=systems, training=False, **design)
    for number in range(test.target):
        simulate_rater(test, _invented_rater(_MOST_SIMULATED_RATERS + number))
        take_looks(test.pk)
        test.refresh_from_db()
        if has_stopped(test):
            break


def _invented_rater(seed: int) -> Score:
    """Raters differ in leniency and clips in quality, as real ones do, so the intervals look real too."""
    rater = random.Random(seed)
    leniency = rater.gauss(0, 0.3)

    def score(output: Output, question: str) -> int:
        system = output.system.name
        quality = random.Random(f"{system}/{output.item.key}/{question}").gauss(_SIMULATED_MEANS[system], 0.3)
        return min(5, max(1, round(quality + leniency + rater.gauss(0, 0.55))))

    return score


def _write_mock_run(folder: Path) -> None:
    """A voice under noise that fades from step to step, in two sets with the same ids, beside a baseline."""
    items = [json.loads(line) for line in (_BATCH / "items.jsonl").read_text().splitlines()]
    rows = [json.dumps({**item, "set": name}) for name in _VOICES for item in items]
    folder.mkdir()
    (folder / "items.jsonl").write_text("\n".join(rows))
    generator = np.random.default_rng(0)
    for name, voice in _VOICES.items():
        shutil.copytree(_BATCH / _BASELINE, folder / name / _BASELINE)
        for file in sorted((_BATCH / voice).iterdir()):
            clean = decode(file.read_bytes())
            for step, decibels in _SIGNAL_TO_NOISE_DB.items():
                noise = generator.normal(0, clean.samples.std() * 10 ** (-decibels / 20), len(clean.samples))
                noisy = folder / name / f"{_RUN}-{step}" / f"{file.stem}.wav"
                noisy.parent.mkdir(exist_ok=True)
                mixed = (0.7 * (clean.samples + noise)).astype(np.float32)
                noisy.write_bytes(Sound(mixed, clean.rate).to_wav())


def _write_dialogues(folder: Path) -> None:
    """Each item's conversation, turn by turn. One system gives the last turn to the wrong voice."""
    voices, rows = list(_CAST.values()), []
    for item in map(json.loads, (_BATCH / "items.jsonl").read_text().splitlines()):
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
            turns = [decode(_DEMO / file.format(voices[n])) for file, n in zip(files, heard, strict=True)]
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
        shutil.copy(_BATCH / voice / "dog.flac", folder / "prompts" / f"{voice}.flac")
