"""All that a rater's browser is told about a trial. Nothing here may tell a system, a file or a check."""

from itertools import groupby
from typing import Any

from django.urls import reverse

from annotation.listening.checks import SCREENING
from annotation.listening.excerpts import Cut
from annotation.listening.kinds.audit import told_to_the_judge
from annotation.listening.kinds.base import filled, in_page_language, kind_of
from annotation.listening.marks import words_of_page
from annotation.listening.sitting.lookups import conversation, trial_at
from annotation.models import Clip, Item, ListeningTest, Trial, Turn
from autometrics.text.dialogue import sentences
from autometrics.text.edits import is_unspaced
from autometrics.text.markup import spoken
from autometrics.text.placeholders import item_values, placeholders_in


def trial_payload(trial: Trial) -> dict[str, Any]:
    sitting, test = trial.sitting, trial.sitting.rater.test
    item, turns = conversation(trial.item_id) if trial.item_id else (None, [])
    following = trial_at(sitting, trial.position + 1)
    urls, rated = _audio_urls(trial), len(trial.stimuli)
    context, voices, x = {}, [], None
    for heard, url in zip(trial.context, urls[rated:], strict=True):
        if "speaker" in heard:
            voices.append({"speaker": heard["speaker"], "audio": url})
        elif "x" in heard:
            x = url
        else:
            context[heard["turn"]] = url
    payload: dict[str, Any] = {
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
        "text": "",
        "reference": context.get(None),
        "clips": urls[:rated],
        "preload": _audio_urls(following) if following else [],
    }
    extras = {"voices": voices, "x": x, **(_to_read(test, item, trial.cut) if item else {})}
    payload |= {name: value for name, value in extras.items() if value}
    if test.allow_marks:
        payload["words"] = [word for _, word in words_of_page(test, item, trial.cut)]
    if item and kind_of(test).is_read:
        with in_page_language(test.raters_language):
            passages = told_to_the_judge(item)
        response = Clip.objects.get(pk=trial.stimuli[0]["clip"]).text
        return payload | {"turns": [], "clips": [], "preload": [], "passages": passages, "response": response}
    return payload


def _to_read(test: ListeningTest, item: Item, cut: Cut | None) -> dict[str, Any]:
    values = item_values(item.instruction, item.tags)
    shown: dict[str, Any] = {
        "questions": {
            q["key"]: filled(q["text"], values) for q in test.questions if placeholders_in(q["text"])
        },
        # Where raters must guess a tag, the instruction would tell it.
        "instruction": "" if test.answer_tag else item.instruction,
        "excerpt": cut and ("rough" if test.show_text and cut["sentences"] and not cut["timed"] else "exact"),
    }
    if not test.show_text:
        return shown
    turns = [(turn.speaker, spoken(turn.text)) for turn in item.script] or [(1, spoken(item.text))]
    if cut:
        heard = sentences(item.text)[slice(*cut["sentences"] or (0, 0))]
        space = "" if is_unspaced(item.language) else " "
        by_turn = groupby(heard, key=lambda sentence: (sentence.turn, sentence.speaker))
        turns = [(speaker, space.join(each.text for each in said)) for (_, speaker), said in by_turn]
    if item.script:
        return shown | {"script": [{"speaker": speaker, "text": text} for speaker, text in turns if text]}
    return shown | {"text": turns[0][1] if turns else ""}


def _said(turn: Turn, item: Item | None) -> str:
    # A benchmark's question is written, and may be about a tag.
    return turn.text if item and turn.text == item.question else spoken(turn.text)


def _audio_urls(trial: Trial) -> list[str]:
    slots = range(len(trial.stimuli) + len(trial.context))
    first = reverse("trial_audio", args=[trial.token, 0])
    return [f"{first.removesuffix('0')}{slot}" for slot in slots]
