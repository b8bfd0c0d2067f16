"""Marking checks. The right answers never leave the server."""

from collections.abc import Sequence

from annotation.listening.kinds import Layout, kind_of
from annotation.models import Clip, ListeningTest, Rating, Trial
from autometrics.text import count_edits, is_unspaced, normalise

__all__ = [
    "FAILURES_THAT_EXCLUDE",
    "HEADPHONE_TRIALS",
    "passes_check",
    "passes_dictation",
    "screening_failure",
]

FAILURES_THAT_EXCLUDE = 2
HEADPHONE_TRIALS = 6
_HEADPHONE_PASS_MARK = 5
_DICTATION_ERROR_RATE = 20
_SLIDER_TOLERANCE = 5


def passes_check(test: ListeningTest, trial: Trial, ratings: Sequence[Rating]) -> bool | None:
    """None for a trial that is no check, or that cannot be marked."""
    if trial.purpose == Trial.Purpose.GOLD:
        return _passes_gold(test, trial, ratings)
    if trial.purpose != Trial.Purpose.ATTENTION:
        return None
    kind = kind_of(test)
    cut = Clip.objects.get(pk__in=[each["clip"] for each in trial.stimuli], variant=Clip.Variant.ATTENTION)
    tolerance = _SLIDER_TOLERANCE if kind.layout == Layout.ALL else 0
    asked = [rating for rating in ratings if kind.compares or rating.clip_id == cut.pk]
    return all(abs(rating.value - (cut.answer or 0)) <= tolerance for rating in asked)


def _passes_gold(test: ListeningTest, trial: Trial, ratings: Sequence[Rating]) -> bool | None:
    kind = kind_of(test)
    # An added question may have nothing to do with the sound's quality.
    keys = kind.headline or (test.questions[0]["key"],)
    earlier = Rating.objects.filter(trial__sitting=trial.sitting_id, trial__purpose=Trial.Purpose.GOLD)
    answers = [rating for rating in (*earlier, *ratings) if rating.question in keys]
    clips = Clip.objects.in_bulk([rating.clip_id for rating in answers])
    spoiled = next((clip for clip in clips.values() if clip.variant == Clip.Variant.DEGRADED), None)
    if kind.compares:
        return answers[0].value < 0 if spoiled else answers[0].value > 0
    if spoiled is None:
        return None
    of_pair = [rating for rating in answers if clips[rating.clip_id].output_id == spoiled.output_id]
    source = [rating.value for rating in of_pair if rating.clip_id != spoiled.pk]
    # Nothing can score below a clip that is itself at the bottom of the scale.
    if all(value == kind.low for value in source):
        return None
    return sum(rating.value for rating in of_pair if rating.clip_id == spoiled.pk) < sum(source)


def passes_dictation(test: ListeningTest, typed: str) -> bool:
    language = test.study.language

    def tokens(text: str) -> list[str]:
        words = normalise(text, language, "lenient").split()
        return list("".join(words)) if is_unspaced(language) else words

    spoken = tokens(test.recordings.exclude(text="").earliest("pk").text)
    return not spoken or count_edits(spoken, tokens(typed)).rate <= _DICTATION_ERROR_RATE


def screening_failure(trial: Trial, passed: bool | None) -> str:
    """Why this answer, already stored, turns the rater away; empty if it does not."""
    if trial.purpose == Trial.Purpose.DICTATION and not passed:
        return "Failed the dictation"
    if trial.purpose == Trial.Purpose.HEADPHONES:
        tones = Trial.objects.filter(sitting=trial.sitting_id, purpose=trial.purpose)
        marks = list(tones.values_list("passed", flat=True))
        # Only after the last, or stopping would tell which answers were wrong.
        if None not in marks and marks.count(True) < _HEADPHONE_PASS_MARK:
            return "Failed the headphone check"
    return ""
