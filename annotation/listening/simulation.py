"""Simulated raters, for the demo and for tests. They follow the same plan and rules as people."""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import F

from annotation import clock
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.listening.sitting.joining import add_raters, declare_language, give_consent
from annotation.listening.sitting.sittings import current_trial, start_sitting
from annotation.listening.sitting.trials import audio_of, read_ratings, submit_trial
from annotation.models import Clip, ListeningTest, Output, Rater, Sitting, Trial

Score = Callable[[Output, str], int]


@transaction.atomic
def simulate_rater(
    test: ListeningTest, score: Score, *, careless: bool = False, language: str | None = None
) -> Rater:
    """Take a new rater through every sitting offered. A careless one gets every attention check wrong."""
    rater = add_raters(test, ["Simulated rater"])[0]
    give_consent(rater)
    declare_language(rater, language or test.raters_language)
    while sitting := start_sitting(rater):
        trial = current_trial(sitting)
        while trial:
            trial = answer_trial(trial, score, careless=careless)
    return rater


def answer_trial(trial: Trial, score: Score, *, careless: bool = False) -> Trial | None:
    """After pretending to listen to it."""
    listening = timedelta(seconds=trial.seconds + 5)
    trial.fetched = (1 << len(audio_of(trial))) - 1
    trial.fetched_at = clock.now() - listening
    trial.save(update_fields=["fetched", "fetched_at"])
    Sitting.objects.filter(pk=trial.sitting_id).update(active_at=F("active_at") - listening)
    return submit_trial(trial=trial, answers=simulated_answers(trial, score, careless=careless))[0]


def simulated_answers(trial: Trial, score: Score, *, careless: bool = False) -> dict[str, object]:
    """For a pair, the answer is the nearest to the difference of the two scores. Where answers are right or
    wrong, a score of 3 or more gives a right one."""
    test = trial.sitting.rater.test
    kind = kind_of(test)
    valid = kind.valid_answers
    found = Clip.objects.select_related("output__system", "output__item").in_bulk(audio_of(trial))
    clips = [found[stimulus["clip"]] for stimulus in trial.stimuli]
    if trial.purpose == Trial.Purpose.DICTATION:
        return {"comment": test.recordings.exclude(text="").earliest("pk").text}
    if trial.item_id is None:
        return {"softest": clips[0].answer}

    def opinion(clip: Clip, question: str) -> int:
        if clip.answer is not None:
            wrong = valid[0] if clip.answer == valid[-1] else valid[-1]
            return wrong if careless else clip.answer
        if clip.variant not in (Clip.Variant.PLAIN, Clip.Variant.PRACTICE):
            return -1000 if kind.compares else kind.low
        assert clip.output is not None
        return int(score(clip.output, question))

    cut = next((clip for clip in clips if clip.answer is not None), None)

    def about_pair(question: str) -> int:
        if cut:
            return opinion(cut, question)
        gap = opinion(clips[1], question) - opinion(clips[0], question)
        return min(valid, key=lambda answer: (abs(answer - gap), answer * (-1) ** trial.position))

    keys = [question.key for question in questions_of(test)]
    if kind.is_keyed and not cut:
        picks = [{f"{'pair' if kind.compares else 0}.{keys[0]}": answer} for answer in valid]
        scored = [(pick, read_ratings(test, trial, pick)[0]) for pick in picks]
        is_right = trial.purpose == Trial.Purpose.GOLD or opinion(found[scored[0][1].clip_id], keys[0]) >= 3
        return next({**pick} for pick, rating in scored if (rating.value == kind.high) == is_right)
    if kind.compares:
        return {f"pair.{key}": about_pair(key) for key in keys}
    return {f"{slot}.{key}": opinion(clip, key) for slot, clip in enumerate(clips) for key in keys}
