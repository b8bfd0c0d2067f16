"""The demo's two studies: one for people to rate, and one that simulated raters have finished."""

import random
from pathlib import Path

from django.db import transaction

from annotation.batches.importing import import_folder
from annotation.listening.coverage import coverage
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.listening.simulation import Score, simulate_rater
from annotation.models import ListeningTest, Output, Study
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.studies.lifecycle import create_study

__all__ = ["live_study", "simulated_study"]

_BATCH = Path(__file__).resolve().parent / "batch"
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
    return _open_study("Demo", description, simulated=False).study


@transaction.atomic
def simulated_study() -> Study:
    """The study with a full report, made on the first call."""
    description = "The demo's audio, rated by programs with invented preferences. The error rates are real."
    if study := _resume(description):
        return study
    test = _open_study("Demo with simulated raters", description, simulated=True)
    simulate_rater(test, _invented_rater(0), careless=True)
    for number in range(1, _MOST_SIMULATED_RATERS):
        if not coverage(test).provisional:
            break
        simulate_rater(test, _invented_rater(number))
    close_test(test)
    return test.study


def _resume(description: str) -> Study | None:
    # Not by name: a user may have called a study of their own "Demo".
    if study := Study.objects.filter(description=description).first():
        request_scoring(study)
    return study


def _open_study(name: str, description: str, *, simulated: bool) -> ListeningTest:
    study = create_study(name=name, language="en", description=description, simulated=simulated)
    configure_scoring(study, asr=_ASR)
    import_folder(study=study, path=_BATCH)
    request_scoring(study)
    test = create_test(study=study, name="Conversational replies")
    open_test(test, wait=True)
    return test


def _invented_rater(seed: int) -> Score:
    """Raters differ in leniency and clips in quality, as real ones do, so the intervals look real too."""
    rater = random.Random(seed)
    leniency = rater.gauss(0, 0.3)

    def score(output: Output, question: str) -> int:
        system = output.system.name
        quality = random.Random(f"{system}/{output.item.key}/{question}").gauss(_SIMULATED_MEANS[system], 0.3)
        return min(5, max(1, round(quality + leniency + rater.gauss(0, 0.55))))

    return score
