"""Giving the audio judge a listening test's own questions, and what raters hear beside a clip."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from django.db.models import QuerySet

from annotation.listening.kinds.base import KINDS, kind_of, questions_of
from annotation.models import ListeningTest, Output, Study, Turn
from autometrics.audio.sound import Sound
from autometrics.metrics.audio_judge.rubrics import Hears
from autometrics.samples import EarlierTurn, Sample, StoredAudio
from autometrics.scoring.takes import same_take


def tests_to_copy(study: Study) -> QuerySet[ListeningTest]:
    """The newest first. The judge picks no option, and hears no prompt beside a pair."""
    kinds = [key for key, kind in KINDS.items() if not kind.answers]
    return study.tests.filter(kind__in=kinds).order_by("-pk")


def options_from_test(test: ListeningTest, against: str = "") -> dict[str, str]:
    """A copy of its questions as they stand, so that a later test or edit never starts paid requests.

    Of a pair, the other system is `against` if the test has it, else the baseline, else its first."""
    kind, questions = kind_of(test), questions_of(test)
    hears, other = Hears.PROMPT if kind.plays_prompt else Hears.CLIP, ""
    if kind.compares:
        labels = [system.label for system in test.systems.all()]
        usual = test.baseline.label if test.baseline else next(iter(labels), "")
        hears, other = Hears.PAIR, against if against in labels else usual
    elif kind.plays_reference_system:
        hears, other = Hears.REFERENCE, test.reference_system.label if test.reference_system else ""
    keys = [question.key for question in questions]
    facts = {
        "name": test.name.strip() or kind.name,
        "version": 1,
        "scale": [kind.low, kind.high],
        "hears": hears,
        "headline": [key for key in keys if key in kind.headline] or keys[:1],
    }
    lines = [*(f"{name} = {_toml(value)}" for name, value in facts.items()), "", "[questions]"]
    for question in questions:
        labels = [f"{value}: {label}." for value, label in question.labels.items() if label]
        lines.append(
            f"{_toml(question.key)} = {_toml(' '.join([question.text or question.heading, *labels]))}"
        )
    return {"audio_judge_rubric": "\n".join(lines), "audio_judge_against": other}


def with_context(
    samples: Sequence[Sample],
    outputs: Sequence[Output],
    study: Study,
    against: str,
    fetch: Callable[[str], Sound],
) -> list[Sample]:
    """Adds each item's earlier turns, and its clip from the system `against`."""
    items = {output.item_id for output in outputs}
    turns: dict[int, list[EarlierTurn]] = defaultdict(list)
    for turn in Turn.objects.filter(item__in=items):
        audio = StoredAudio(turn.audio_id, fetch) if turn.audio_id else None
        turns[turn.item_id].append(EarlierTurn(turn.speaker, turn.text, audio))
    rivals: dict[int, dict[str, StoredAudio]] = defaultdict(dict)
    system = [system for system in study.systems.all() if system.label == against]
    for rival in Output.objects.filter(system__in=system, item__in=items):
        if rival.audio_id:
            rivals[rival.item_id][rival.take] = StoredAudio(rival.audio_id, fetch)
    return [
        replace(sample, turns=tuple(turns[out.item_id]), rival_audio=same_take(rivals[out.item_id], out.take))
        for sample, out in zip(samples, outputs, strict=True)
    ]


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", " ")
