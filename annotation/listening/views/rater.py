"""The rater's pages, and what their script calls.

The secret in the address is the only credential, so they need no CSRF token.
"""

import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from annotation.audio_store import audio_response, reaches_the_end
from annotation.links import proof_of_identity
from annotation.listening.checks.attention import has_spoken_instructions
from annotation.listening.kinds.base import filled, in_page_language, kind_of, page_language, questions_of
from annotation.listening.looks import has_raters_for_next_look, has_stopped
from annotation.listening.pool import workload_of
from annotation.listening.raters.exclusion import erase_rater
from annotation.listening.sitting import joining, trials
from annotation.listening.sitting.lookups import audio_of_clip, find_rater, find_trial, last_sitting
from annotation.listening.sitting.payload import trial_payload
from annotation.listening.sitting.sittings import accepts_answers, can_sit_again, current_trial, start_sitting
from annotation.models import ListeningTest, Rater
from annotation.throttle import allow_sign_up
from autometrics.errors import InputError

_REMEMBER_SECONDS = 90 * 24 * 3600


@csrf_exempt
@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    """The open link. Only consent makes a rater, because chat programs open links to preview them."""
    test = get_object_or_404(ListeningTest, open_link_token=token)
    try:
        prolific = joining.read_prolific_ids(request.GET)
    except InputError:
        return _page(request, "incomplete_link", test, status=400)
    if known := _coming_back(request, test, prolific):
        return known
    page = partial(_page, request, test=test, from_prolific=bool(prolific))
    if test.status != ListeningTest.Status.OPEN or not test.open_link_enabled or has_stopped(test):
        return page("closed")
    if "consent" not in request.POST and not (joining.is_full(test) or has_raters_for_next_look(test)):
        # The form posts to this same address, which carries Prolific's parameters along.
        return page("consent", minutes=workload_of(test).minutes_per_sitting)
    if "consent" in request.POST and not allow_sign_up(request, test.pk):
        return _page(request, "busy", test, status=429)
    if "consent" not in request.POST or not (rater := joining.admit(test, prolific)):
        return page("closed", full=True, come_back=not joining.is_full(test))
    if prolific and prolific.session != rater.prolific_session:  # another joined with this id just now
        return _page(request, "already_joined", test, status=403)
    return _remembering(request, redirect(rater), "rater", rater, path=request.path)


def _coming_back(
    request: HttpRequest, test: ListeningTest, prolific: joining.ProlificIds | None
) -> HttpResponse | None:
    """None for a newcomer. A Prolific id wins over a cookie, because people share computers."""
    remembered = [request.COOKIES.get(name, "") for name in ("rater", _turned_away_cookie(test))]
    rater = joining.prolific_rater(test, prolific) if prolific else joining.remembered_rater(test, remembered)
    if not rater:
        return None
    if prolific and rater.withdrawn:  # their session's id is erased, and so is all that could be seen
        return _own_page(request, rater)
    if prolific and not joining.is_proven(rater, prolific, remembered):
        return _page(request, "already_joined", test, status=403)
    if prolific or rater.turned_away or "same" in request.GET or not joining.may_have_left(rater):
        return redirect(rater)
    return None if "new" in request.GET else _page(request, "who", test)


@csrf_exempt
@never_cache
def rate(request: HttpRequest, token: str) -> HttpResponse:
    """A rater's own link, which always shows the step that they have reached."""
    rater = find_rater(token)
    if request.method == "POST":
        if accepts_answers(rater) and not (rater.withdrawn or rater.turned_away):
            _take_step(request, rater)
        return redirect(rater)
    page = _own_page(request, rater)
    if rater.turned_away and not (rater.by_open_link or rater.preview):
        # For every open link, since the path of this test's would give its secret away.
        links = reverse("join", args=["x"]).removesuffix("x/")
        return _remembering(request, page, _turned_away_cookie(rater.test), rater, path=links)
    return page


@csrf_exempt
@never_cache
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    """Asks first, and works whether or not the test is open."""
    rater = get_object_or_404(Rater.objects.select_related("test__study"), token=token, preview=False)
    if "erase" in request.POST:
        # Nothing stored will say where they came from, and they still need the way back.
        query = "?from-prolific" if rater.is_from_prolific else ""
        erase_rater(rater)
        return redirect(rater.get_absolute_url() + query)
    completion = joining.completion_of(rater, last_sitting(rater))
    return _page(request, "withdraw", rater.test, rater=rater, completion=completion)


@never_cache
def answer_check(request: HttpRequest, token: str) -> HttpResponse:
    """Tells the admin's "Check the link" that it reached this server, and on which port."""
    get_object_or_404(ListeningTest, open_link_token=token)
    port = "raters" if settings.RATERS_ONLY else "main"
    return HttpResponse(f"{proof_of_identity(token)} {port}", "text/plain")


def _turned_away_cookie(test: ListeningTest) -> str:
    return f"turned-away-{test.pk}"


def _remembering(
    request: HttpRequest, response: HttpResponse, cookie: str, rater: Rater, *, path: str
) -> HttpResponse:
    response.set_cookie(
        cookie, rater.token, _REMEMBER_SECONDS, path=path, secure=request.is_secure(), httponly=True
    )
    return response


def _own_page(request: HttpRequest, rater: Rater) -> HttpResponse:
    test, sitting = rater.test, last_sitting(rater)
    completion = joining.completion_of(rater, sitting)
    page = partial(_page, request, test=test, rater=rater, sitting=sitting, completion=completion)
    page = partial(page, from_prolific=rater.is_from_prolific or "from-prolific" in request.GET)
    if rater.withdrawn:
        return page("withdraw")
    if rater.turned_away:
        return page("turned_away")
    if sitting and sitting.finished_at:
        return page("done", more=accepts_answers(rater) and can_sit_again(rater))
    if not accepts_answers(rater):
        return page("closed")
    if sitting and (trial := current_trial(sitting)):
        return page("trial", trial=trial_payload(trial), spoken=has_spoken_instructions(test))
    if not rater.consented_at:
        return page("consent", minutes=workload_of(test).minutes_per_sitting)
    with in_page_language(test.raters_language):
        if not rater.first_language:
            return page("language", languages=_languages(test))
        kind = kind_of(test)
        name = "reading_instructions" if kind.is_read else "instructions"
        return page(name, task=kind.instructions(test), spoken=has_spoken_instructions(test))


def _take_step(request: HttpRequest, rater: Rater) -> None:
    language = request.POST.get("language", "")
    if "consent" in request.POST:
        joining.give_consent(rater)
    elif rater.consented_at and language in dict(_languages(rater.test)):
        joining.declare_language(rater, language)
    elif rater.first_language and "start" in request.POST:
        start_sitting(rater)


def _languages(test: ListeningTest) -> list[tuple[str, str]]:
    return joining.first_languages(test.raters_language, written_in=page_language(test.raters_language)[:2])


def _page(
    request: HttpRequest, name: str, test: ListeningTest, *, status: int = 200, **context: Any
) -> HttpResponse:
    shared: dict[str, Any] = {
        "test": test,
        "rater": None,
        "kind": kind_of(test),
        "questions": [replace(each, text=filled(each.text, {})) for each in questions_of(test)],
    }
    with in_page_language(test.raters_language):
        return render(request, f"rater/{name}.html", shared | context, status=status)


@csrf_exempt
@require_POST
def submit(request: HttpRequest, token: str) -> HttpResponse:
    trial = find_trial(token)
    if not accepts_answers(trial.sitting.rater):
        return JsonResponse({"error": "This test is closed."}, status=410)
    try:
        following, stand = trials.submit_trial(trial=trial, answers=_json_object(request))
    except InputError as error:
        status = 409 if isinstance(error, trials.NotHeardError) else 400
        with in_page_language(trial.sitting.rater.test.raters_language):
            return JsonResponse({"error": str(error)}, status=status)
    headers = {} if stand else {"Already-Answered": "true"}
    return JsonResponse({"next": trial_payload(following) if following else None}, headers=headers)


@require_safe
def audio(request: HttpRequest, token: str, slot: int) -> HttpResponse:
    trial = find_trial(token)
    clips = trials.audio_of(trial)
    if slot >= len(clips) or kind_of(trial.sitting.rater.test).is_read:
        raise Http404
    if trial.submitted_at or not accepts_answers(trial.sitting.rater):
        return HttpResponse(status=410)
    stored = audio_of_clip(clips[slot])
    response = audio_response(request, stored.sha256, stored.size)
    if reaches_the_end(request, stored.size):
        trials.note_fetch(trial, slot)
    return response


@csrf_exempt
@require_POST
def problem(request: HttpRequest, token: str) -> HttpResponse:
    trials.report_problem(find_trial(token), request.POST.get("problem", ""))
    return HttpResponse(status=204)


def _json_object(request: HttpRequest) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(body := json.loads(request.body), dict):
            return body
    raise InputError("The answers must be a JSON object.")
