"""Simulated raters at a human pace on a real server while its worker scores; then a submission's cost.

Exits 1 on any error, if a submission costs over 5 times a bare view, or if a million stored ratings make it
over 1.5 times as dear.
"""

import argparse
import json
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
import requests

from benchmarks.browsers import HttpBrowser, Reply
from benchmarks.fast_site import fast_site, wait_for
from benchmarks.raters import RandomClicker, take_test
from benchmarks.real_data import DATA
from benchmarks.services import postgres

_ASR = "openai/whisper-base"
_FEW_RATINGS, _MANY_RATINGS = 10_000, 1_000_000


class _TimeIsUpError(Exception):
    pass


class _TimedBrowser(HttpBrowser):
    def __init__(self, site: str, ends: float) -> None:
        super().__init__(requests.Session(), site, speed=1)
        self.ends = ends
        self.timings: list[tuple[float, float]] = []  # seconds left in the run, and milliseconds taken

    def wait(self, seconds: float) -> None:
        time.sleep(max(0, min(seconds, self.ends - time.monotonic())))
        if time.monotonic() >= self.ends:
            raise _TimeIsUpError

    def _send(self, method: str, path: str, **options: Any) -> Reply:
        started = time.perf_counter()
        reply = super()._send(method, path, **options)
        self.timings.append((self.ends - time.monotonic(), 1000 * (time.perf_counter() - started)))
        return reply


def _crowd(site: str, links: list[str], *, arrival: float, together: float) -> dict[str, Any]:
    """The raters arrive evenly over `arrival` seconds, and then all work for `together` more."""
    ends = time.monotonic() + arrival + together

    def rate(number: int) -> tuple[list[tuple[float, float]], str]:
        time.sleep(arrival * number / len(links))
        browser = _TimedBrowser(site, ends)
        try:
            take_test(browser, links[number], RandomClicker(number))
        except _TimeIsUpError:
            return browser.timings, ""
        except (RuntimeError, requests.RequestException) as error:
            return browser.timings, str(error)
        return browser.timings, "A rater ran out of trials."

    with ThreadPoolExecutor(len(links)) as pool:
        results = list(pool.map(rate, range(len(links))))
    left, times = np.array([timing for timings, _ in results for timing in timings]).T
    errors = [error for _, error in results if error]
    percentiles = {f"p{level}_ms": round(float(np.percentile(times, level)), 1) for level in (50, 95, 99)}
    percentiles["p95_ms_once_all_arrived"] = round(float(np.percentile(times[left < together], 95)), 1)
    return {
        "raters": len(links),
        "requests": len(times),
        "errors": len(errors),
        **percentiles,
        "examples": errors[:3],
    }


def _run(raters: int, arrival: float, together: float, environment: Mapping[str, str]) -> dict[str, Any]:
    with fast_site(1, EARWITNESS_ASR=_ASR, **environment) as admin:
        from django.db import connection

        from annotation.imports.importing import import_folder
        from annotation.listening.setup.lifecycle import create_test, open_test
        from annotation.listening.sitting.joining import add_raters
        from annotation.models import Rating, Score
        from annotation.scoring.control import cancel_scoring, configure_scoring
        from annotation.scoring.progress import ScoringProgress
        from annotation.studies.lifecycle import create_study
        from benchmarks.many_ratings import fill_ratings
        from benchmarks.submit_cost import measure

        study = create_study(name="Load", language="en", simulated=True)
        configure_scoring(study, metrics=["cer", "wer"])
        import_folder(study=study, path=DATA / "tts-en")
        test = create_test(study=study, name="Default settings")
        open_test(test, wait=True)
        links = [rater.get_absolute_url() for rater in add_raters(test, ["Simulated rater"] * raters)]
        result = _crowd(admin.url, links, arrival=arrival, together=together)
        result |= {"database": connection.vendor, "scores_meanwhile": Score.objects.count()}
        result["worker_still_scoring"] = ScoringProgress(study).is_active
        cancel_scoring(study)
        wait_for(lambda: not ScoringProgress(study).is_active, "the worker to stop")

        # Warms the caches, and leaves scored trials to copy.
        measure(test)
        fill_ratings(test, _FEW_RATINGS)
        few, (submit, bare) = Rating.objects.count(), measure(test)
        fill_ratings(test, _MANY_RATINGS)
        many, (later, later_bare) = Rating.objects.count(), measure(test)
        costs = {"submit_ms": [submit, later], "bare_ms": [bare, later_bare]}
        return result | {
            "ratings": [few, many],
            **{name: [round(value, 2) for value in values] for name, values in costs.items()},
            "ratio_to_bare_view": round(submit / bare, 2),
            "growth": round(later / submit, 2),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=300)
    parser.add_argument("--arrival", type=float, default=30, help="seconds over which they arrive")
    parser.add_argument("--together", type=float, default=45, help="seconds for which all then work")
    parser.add_argument("--postgres", action="store_true", help="in place of the embedded database")
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    with ExitStack() as stack:
        environment = stack.enter_context(postgres()).environment if options.postgres else {}
        result = _run(options.raters, options.arrival, options.together, environment)
    print(json.dumps({"simulated": True, **result}, indent=None if options.json else 2))
    sys.exit(
        0 if not result["errors"] and result["ratio_to_bare_view"] <= 5 and result["growth"] <= 1.5 else 1
    )


if __name__ == "__main__":
    main()
