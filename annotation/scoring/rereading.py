"""Finding the audio that earlier versions misread, so that what they made of it is computed again."""

import time
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.audio_store import load_sound, storage_name
from annotation.jobs.queue import Queue, enqueue
from annotation.models import Audio, Output, Score, SpeakerPrompt, Study, Turn
from annotation.scoring.control import request_scoring
from annotation.scoring.worker import settings_of
from annotation.studies import audit
from autometrics.audio.sound import AudioError

# The job then goes to the back of the queue, so that imports do not wait for a large study.
_TURN_SECONDS = 10
_MOST_IN_A_TURN = 200
_HEARING_A_PROMPT = Q(recipe__metric="ss") | Q(recipe__metric="audio_judge", recipe__settings__hears="prompt")


def ask_to_reread(study: Study, after: str = "", at: datetime | None = None) -> None:
    enqueue("reread_audio", queue=Queue.MEDIA, study=study, at=at, study_id=study.pk, after=after)


def reread_audio(study_id: int, after: str = "") -> None:
    """Takes the study's audio in the order of its hashes, from the one past `after`."""
    if not (study := Study.objects.filter(pk=study_id).first()):
        return
    hashes = {
        *Output.objects.filter(system__study=study).values_list("audio", flat=True),
        *study.items.values_list("prompt_audio", flat=True),
        *SpeakerPrompt.objects.filter(item__study=study).values_list("audio", flat=True),
        *Turn.objects.filter(item__study=study).values_list("audio", flat=True),
    }
    waiting = sorted((sha256 for sha256 in hashes if sha256 and sha256 > after), reverse=True)
    if waiting and not any(default_storage.exists(storage_name(sha256)) for sha256 in waiting):
        ask_to_reread(study, after, timezone.now() + timedelta(hours=1))  # its volume may not be mounted
        return
    misread: list[str] = []
    turn_ends = time.monotonic() + _TURN_SECONDS
    while waiting:
        if _was_misread(after := waiting.pop()):
            misread.append(after)
        if time.monotonic() > turn_ends or len(misread) == _MOST_IN_A_TURN:
            break
    with transaction.atomic():
        if misread:
            _drop_scores(study, misread)
        if waiting:
            ask_to_reread(study, after)


def _was_misread(sha256: str) -> bool:
    """Also corrects the audio's stored length."""
    try:
        sound = load_sound(sha256)
    except FileNotFoundError:  # nothing could be computed again
        return False
    except AudioError:
        return True
    if not sound.was_misread():
        return False
    Audio.objects.filter(pk=sha256).update(seconds=sound.seconds, silent=sound.is_silent)
    return True


def _drop_scores(study: Study, misread: list[str]) -> None:
    outputs = Output.objects.filter(system__study=study, audio__in=misread)
    prompted = study.items.filter(Q(prompt_audio__in=misread) | Q(speaker_prompts__audio__in=misread))
    after_turns = Turn.objects.filter(item__study=study, audio__in=misread).values("item")
    rivalled = Q(output__item__in=outputs.values("item"), recipe__settings__hears__in=["pair", "reference"])
    wrong = (
        # The judge reads an output's own text, where it has one.
        (Q(output__in=outputs) & (~Q(recipe__metric="judge") | Q(output__text="")))
        | (Q(output__item__in=prompted) & _HEARING_A_PROMPT)
        | (Q(recipe__metric="audio_judge") & (Q(output__item__in=after_turns) | rivalled))
    )
    # Another tool read the files in its own way.
    ours = Score.objects.filter(output__system__study=study).exclude(recipe__settings__has_key="tool")
    dropped, _ = ours.filter(wrong).delete()
    details = f"Files: {len(misread):,}. Scores dropped, to be computed again: {dropped:,}."
    played = Q(clips__output__in=outputs) | Q(clips__output=None, clips__item__in=prompted)
    if tests := list(study.tests.filter(played).values_list("name", flat=True).distinct()):
        details += f" These listening tests keep the clips that were made of them then: {', '.join(tests)}."
    subject = "audio that an earlier version cut short or misread"
    audit.record(study, None, "found", subject, details)
    if dropped and settings_of(study).is_on:
        request_scoring(study)
