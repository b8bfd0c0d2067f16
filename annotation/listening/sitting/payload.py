"""All that a rater's browser is told about a trial. Nothing here may tell a system, a file or a check."""

from typing import Any

from django.urls import reverse
from django.utils import translation

from annotation.listening.checks import SCREENING
from annotation.listening.kinds.audit import told_to_the_judge
from annotation.listening.kinds.base import kind_of
from annotation.listening.kinds.questions import page_language
from annotation.listening.marks import words_to_mark
from annotation.listening.sitting.lookups import conversation, trial_at
from annotation.models import Clip, Item, Trial, Turn
from autometrics.text.markup import spoken


def trial_payload(trial: Trial) -> dict[str, Any]:
    sitting = trial.sitting
    item, turns = conversation(trial.item_id) if trial.item_id else (None, [])
    following = trial_at(sitting, trial.position + 1)
    urls, rated = _audio_urls(trial), len(trial.stimuli)
    context = {heard["turn"]: url for heard, url in zip(trial.context, urls[rated:], strict=True)}
    payload = {
        "url": reverse("trial", args=[trial.token]),
        "number": trial.position + 1,
        "total": sitting.length,
        # A rater is told of the screening. Every other trial is simply a page to rate.
        "form": trial.purpose if trial.purpose in SCREENING else "rating",
        "practice": trial.purpose == Trial.Purpose.TRAINING,
        "break": trial.after_break,
        "turns": [
            {"speaker": turn.speaker, "text": _said(turn, item), "audio": context.get(turn.position)}
            for turn in turns
            if _said(turn, item) or turn.position in context
        ],
        "text": spoken(item.text) if item and sitting.rater.test.show_text else "",
        "reference": context.get(None),
        "clips": urls[:rated],
        "preload": _audio_urls(following) if following else [],
    }
    if sitting.rater.test.allow_marks:
        payload["words"] = words_to_mark(sitting.rater.test, item)
    if item and kind_of(sitting.rater.test).is_read:
        with translation.override(page_language(sitting.rater.test.raters_language)):
            passages = told_to_the_judge(item)
        response = Clip.objects.get(pk=trial.stimuli[0]["clip"]).text
        return payload | {"turns": [], "clips": [], "preload": [], "passages": passages, "response": response}
    return payload


def _said(turn: Turn, item: Item | None) -> str:
    # A benchmark's question is written, and may be about a tag.
    return turn.text if item and turn.text == item.question else spoken(turn.text)


def _audio_urls(trial: Trial) -> list[str]:
    slots = range(len(trial.stimuli) + len(trial.context))
    first = reverse("trial_audio", args=[trial.token, 0])
    return [f"{first.removesuffix('0')}{slot}" for slot in slots]
