"""What the trial page's script calls. A trial's address belongs to that one trial of one sitting."""

import json
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from annotation.audio_response import audio_response, reaches_the_end
from annotation.listening.kinds.base import kind_of
from annotation.listening.kinds.questions import page_language
from annotation.listening.sitting.lookups import audio_of_clip, find_trial
from annotation.listening.sitting.payload import trial_payload
from annotation.listening.sitting.sittings import accepts_answers
from annotation.listening.sitting.trials import (
    NotHeardError,
    audio_of,
    note_fetch,
    receive_answers,
    report_problem,
)
from annotation.models import Trial
from autometrics.errors import InputError


@csrf_exempt
@require_POST
def submit(request: HttpRequest, token: str) -> HttpResponse:
    trial = _trial(token)
    if not accepts_answers(trial.sitting.rater):
        return JsonResponse({"error": "This test is closed."}, status=410)
    try:
        following, stand = receive_answers(trial=trial, answers=_json_object(request))
    except InputError as error:
        with translation.override(page_language(trial.sitting.rater.test.raters_language)):
            return JsonResponse(
                {"error": str(error)}, status=409 if isinstance(error, NotHeardError) else 400
            )
    headers = {} if stand else {"Already-Answered": "true"}
    return JsonResponse({"next": trial_payload(following) if following else None}, headers=headers)


@require_safe
def audio(request: HttpRequest, token: str, slot: int) -> HttpResponse:
    trial = _trial(token)
    clips = audio_of(trial)
    if slot >= len(clips) or kind_of(trial.sitting.rater.test).is_read:
        raise Http404
    if trial.submitted_at or not accepts_answers(trial.sitting.rater):
        return HttpResponse(status=410)
    stored = audio_of_clip(clips[slot])
    response = audio_response(request, stored.sha256, stored.size)
    if reaches_the_end(request, stored.size):
        note_fetch(trial, slot)
    return response


@csrf_exempt
@require_POST
def problem(request: HttpRequest, token: str) -> HttpResponse:
    report_problem(_trial(token), request.POST.get("problem", ""))
    return HttpResponse(status=204)


def _trial(token: str) -> Trial:
    if trial := find_trial(token):
        return trial
    raise Http404


def _json_object(request: HttpRequest) -> dict[str, Any]:
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InputError("The answers must be a JSON object.")
    return body
