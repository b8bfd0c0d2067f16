"""The demo's studies: one for people to rate, one with simulated raters, a mock run, and dialogues."""

import random
import tempfile
from pathlib import Path
from typing import Any

from django.db import transaction

from annotation.demo import stand_ins
from annotation.imports.importing import apply_plan, import_folder, open_plan
from annotation.listening.coverage import coverage
from annotation.listening.looks import has_stopped, take_looks
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.listening.simulation import Score, simulate_rater
from annotation.models import Batch, ListeningTest, Output, Study
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.studies.lifecycle import create_study
from autometrics.options import BatchOptions

_BATCH = Path(__file__).resolve().parent / "batch"
_SPEAKER_MODEL = _BATCH.parent / "stand-in-speaker-model"
_ASR = "openai/whisper-base"
# Invented: they give the report something to show, and say nothing about these voices.
_SIMULATED_MEANS = {"piper-cori": 4.1, "piper-ljspeech": 3.5, "piper-john": 3.3, "espeak-ng": 1.8}
_MOST_SIMULATED_RATERS = 100


@transaction.atomic
def live_study() -> Study:
    """The study that is open for rating, made on the first call."""
    description = "Four voices speak eight replies from everyday conversations. Rate them yourself."
    if study := _resume(description):
        return study
    return _open_test(_new_study("Demo", description, simulated=False)).study


@transaction.atomic
def simulated_study() -> Study:
    """The study with a full report, made on the first call."""
    description = "The demo's audio, rated by programs with invented preferences. The error rates are real."
    if study := _resume(description):
        return study
    study = _new_study("Demo with simulated raters", description, simulated=True)
    # It comes first because a report opens at the newest test.
    _stop_early(study)
    test = _open_test(study)
    simulate_rater(test, _invented_rater(0), careless=True)
    for number in range(1, _MOST_SIMULATED_RATERS):
        if not coverage(test).provisional:
            break
        simulate_rater(test, _invented_rater(number))
    close_test(test)
    return test.study


@transaction.atomic
def checkpoints_study() -> Study:
    """The study with two test sets and a run, made on the first call."""
    description = (
        "No model was trained: each checkpoint is the same voice under less noise than the last, "
        "and the steps are invented. The error rates are real."
    )
    if study := _resume(description):
        return study
    study = create_study(name="Demo with a mock training run", language="en", description=description)
    configure_scoring(study, asr=_ASR)
    with tempfile.TemporaryDirectory() as folder:
        stand_ins.write_mock_run(_BATCH, Path(folder))
        with open_plan(study, Path(folder), BatchOptions(pattern=stand_ins.PATTERN)) as plan:
            apply_plan(plan, Batch(study=study, name=stand_ins.RUN))
    for step in stand_ins.SIGNAL_TO_NOISE_DB:
        study.systems.filter(name=f"{stand_ins.RUN}-{step}").update(run=stand_ins.RUN, step=step)
    request_scoring(study)
    return study


@transaction.atomic
def dialogue_study() -> Study:
    """The study in which two systems lose for their voices, made on the first call."""
    description = (
        "The systems are stand-ins: turns spoken by two Piper voices were joined, and in two of the systems "
        "the wrong voices were planted. The speaker model is a small stand-in too, which knows only these "
        "voices. The scores are really computed."
    )
    if study := _resume(description):
        return study
    study = create_study(name="Demo with dialogues", language="en", description=description)
    configure_scoring(study, asr=_ASR, speaker=str(_SPEAKER_MODEL))
    with tempfile.TemporaryDirectory() as folder:
        stand_ins.write_dialogues(_BATCH.parent, Path(folder))
        with open_plan(study, Path(folder), BatchOptions()) as plan:
            apply_plan(plan, Batch(study=study, name="dialogues"))
    return study


def _resume(description: str) -> Study | None:
    # Not by name: a user may have called a study of their own "Demo".
    if study := Study.objects.filter(description=description).first():
        request_scoring(study)
    return study


def _new_study(name: str, description: str, *, simulated: bool) -> Study:
    study = create_study(name=name, language="en", description=description, simulated=simulated)
    configure_scoring(study, asr=_ASR)
    import_folder(study=study, path=_BATCH)
    request_scoring(study)
    return study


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
