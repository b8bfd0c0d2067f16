"""The demo's studies: one for people to rate, one with simulated raters, a mock run, and dialogues."""

import random
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction

from annotation.demo import stand_ins
from annotation.imports.importing import import_folder
from annotation.listening.coverage import Coverage
from annotation.listening.looks import has_stopped, take_looks
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.listening.simulation import Score, simulate_rater
from annotation.models import ListeningTest, Output, Study
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.studies.lifecycle import create_study

_BATCH = Path(__file__).resolve().parent / "batch"
_SPEAKER_MODEL = _BATCH.parent / "stand-in-speaker-model"
_ASR = "openai/whisper-base"
# Invented: they give the report something to show, and say nothing about these voices.
_SIMULATED_MEANS = {"piper-cori": 4.1, "piper-ljspeech": 3.5, "piper-john": 3.3, "espeak-ng": 1.8}
_MOST_SIMULATED_RATERS = 100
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
        stand_ins.write_mock_run(_BATCH, folder := Path(scratch, stand_ins.RUN))
        import_folder(study=study, path=folder, pattern=stand_ins.PATTERN)
    for step in stand_ins.SIGNAL_TO_NOISE_DB:
        study.systems.filter(name=f"{stand_ins.RUN}-{step}").update(run=stand_ins.RUN, step=step)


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
        stand_ins.write_dialogues(_BATCH.parent, folder := Path(scratch, "dialogues"))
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
