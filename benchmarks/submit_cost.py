"""What submitting a trial and getting the next costs, beside a bare view. Import it once Django is set up."""

import json
import statistics
import time
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.test import RequestFactory
from django.urls import clear_url_caches, include, path, reverse
from django.views.decorators.csrf import csrf_exempt

from annotation.listening.simulation import simulated_answers
from annotation.listening.sitting.joining import add_raters
from annotation.listening.sitting.sittings import current_trial, start_sitting
from annotation.models import CachedResult, ListeningTest, Sitting, Trial

_SUBMISSIONS = 300


@csrf_exempt
def _bare(request: HttpRequest) -> HttpResponse:
    CachedResult.objects.create(key=uuid4().hex, value=1)
    return HttpResponse()


urlpatterns = [path("bare/", _bare), path("", include("evalsite.urls"))]


def measure(test: ListeningTest) -> tuple[float, float]:
    """Median milliseconds of the two, taken in turns through the same handler, middleware and database."""
    settings.ROOT_URLCONF = __name__
    clear_url_caches()
    handler, requests = WSGIHandler(), RequestFactory(headers={"Host": "localhost"})

    def timed(url: str, body: dict[str, Any]) -> float:
        environ = requests.post(url, json.dumps(body), content_type="application/json").environ
        started = time.perf_counter()
        response: Any = handler(environ, lambda *_: None)  # type: ignore[arg-type]
        response.close()
        elapsed = time.perf_counter() - started
        if response.status_code != 200:
            raise RuntimeError(f"{url} answered {response.status_code}: {response.content!r}")
        return 1000 * elapsed

    submitting: list[float] = []
    bare: list[float] = []
    while len(submitting) < _SUBMISSIONS:
        sitting = start_sitting(add_raters(test, ["Simulated rater"])[0])
        while sitting and (trial := current_trial(sitting)):
            answers = simulated_answers(trial, lambda output, question: 3)
            _mark_heard(trial)
            submitting.append(timed(reverse("trial", args=[trial.token]), answers))
            bare.append(timed("/bare/", {}))
            sitting.refresh_from_db()
    return statistics.median(submitting), statistics.median(bare)


def _mark_heard(trial: Trial) -> None:
    long_ago = trial.sitting.started_at - timedelta(days=1)
    everything = (1 << len(trial.stimuli) + len(trial.context)) - 1
    Trial.objects.filter(pk=trial.pk).update(fetched=everything, fetched_at=long_ago)
    Sitting.objects.filter(pk=trial.sitting_id).update(active_at=F("active_at") - timedelta(days=1))
