"""What a large study's report and other pages cost to view, against computing its summary once.

    python -m benchmarks.report_cost [--systems 20] [--items 2000] [--ratings 100000] [--beside DIR]

A view is the page and every chart on it. Figures are CPU seconds, each the least of some rounds. Exits 1 if a
first view costs over 1.5 summaries, or a repeat over a tenth of a first view. With --beside, it also runs
the script of another checkout, and gives the ratio of the two first views.
"""

import argparse
import html
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from autometrics.audio.sound import Sound
from evalsite.startup import collect_garbage_rarely, start_django

if TYPE_CHECKING:
    from django.test import Client

    from annotation.models import ListeningTest, Output, Study

_MOST = {"first_view_over_summary": 1.5, "repeat_over_first": 0.1}
_PAGES_PER_RATER = 100
_WORDS = 12
_random = np.random.default_rng(1)


def _make_study(systems: int, items: int, ratings: int) -> "ListeningTest":
    from django.db import transaction

    from annotation.audio_store import store_sound
    from annotation.models import Item, Output
    from annotation.studies.lifecycle import create_study

    with transaction.atomic():
        study = create_study(name=f"Study of {items}", language="en", simulated=True)
        audio = store_sound(Sound(_random.random(4 * 16_000, dtype=np.float32) - 0.5, 16_000))
        made = Item.objects.bulk_create(
            Item(study=study, key=f"u{n}", text=_words(_WORDS), language="en", tags=[f"topic={n % 10}"])
            for n in range(items)
        )
        outputs = [
            Output.objects.bulk_create(Output(system=system, item=item, audio=audio) for item in made)
            for system in [study.systems.create(name=f"system{n}") for n in range(systems)]
        ]
        _score(study, outputs)
        return _rate(study, outputs, ratings)


def _words(count: int) -> str:
    return " ".join(f"w{word}" for word in _random.integers(5000, size=count).tolist())


def _score(study: "Study", outputs: "list[list[Output]]") -> None:
    from annotation.models import Score
    from annotation.scoring.stored import metric_named, store_recipe
    from autometrics.recipes import Recipe

    def outcome(metric: str, rank: int, text: str) -> dict[str, object]:
        if metric == "ss":
            return {"value": _random.normal(0.7 - rank / 200, 0.08)}
        length = int(_random.integers(_WORDS // 2, 2 * _WORDS)) * (5 if metric == "cer" else 1)
        errors = int(_random.binomial(length, 0.01 + rank / 500))
        edits = {"substitutions": errors, "deletions": 0, "insertions": 0, "reference_length": length}
        transcript = f"{_words(errors)} {' '.join(text.split()[errors:])}".strip()
        return {"value": 100 * errors / length, "details": {**edits, "transcript": transcript}}

    for metric in ("cer", "wer", "ss"):
        recipe = store_recipe(metric_named(metric), "en", Recipe({"metric": metric}, "simulated"))
        study.metrics.create(metric=metric, language="en", recipe=recipe)
        for rank, own in enumerate(outputs):
            Score.objects.bulk_create(
                Score(output=each, recipe=recipe, **outcome(metric, rank, each.item.text)) for each in own
            )


def _rate(study: "Study", outputs: "list[list[Output]]", ratings: int) -> "ListeningTest":
    """A CMOS test: two clips on a page, two questions about each. One rater in twenty is excluded."""
    from django.utils import timezone

    from annotation.listening.kinds.base import usual_questions
    from annotation.models import Clip, ListeningTest, Rating, Trial

    now, questions = timezone.now(), usual_questions(ListeningTest(kind="cmos", language="en"))
    test = study.tests.create(name="All of it", status="open", opened_at=now, questions=questions)
    test.systems.set(study.systems.all())
    test.items.set(study.items.all())
    clips = [Clip.objects.bulk_create(Clip(test=test, output=o, item=o.item) for o in own) for own in outputs]
    for number in range(1, ratings // (4 * _PAGES_PER_RATER) + 1):
        rater = test.raters.create(number=number, exclusion="" if number % 20 else "Simulated")
        times = dict.fromkeys(["started_at", "active_at", "finished_at"], now)
        sitting = rater.sittings.create(number=1, length=_PAGES_PER_RATER, answered=_PAGES_PER_RATER, **times)
        pages = [
            [(rank, clips[rank][item]) for rank in _random.choice(len(clips), 2, replace=False).tolist()]
            for item in _random.integers(len(clips[0]), size=_PAGES_PER_RATER).tolist()
        ]
        trials = Trial.objects.bulk_create(
            Trial(
                sitting=sitting,
                position=position,
                stimuli=[{"clip": clip.pk, "counted": True} for _, clip in page],
                seconds=1,
                submitted_at=now,
            )
            for position, page in enumerate(pages)
        )
        Rating.objects.bulk_create(
            Rating(trial=trial, slot=slot, clip=clip, question=question["key"], value=value, counted=True)
            for trial, page in zip(trials, pages, strict=True)
            for slot, (rank, clip) in enumerate(page)
            for question in questions
            for value in [min(5, max(1, round(_random.normal(4 - rank / 15, 0.9))))]
        )
    return test


def _fetch(client: "Client", address: str) -> str:
    response = client.get(address)
    if response.status_code != 200:
        sys.exit(f"{address} answered {response.status_code}.")
    return response.getvalue().decode(errors="ignore")


def _view(client: "Client", study: "Study") -> None:
    page = _fetch(client, f"/studies/{study.slug}/report/")
    charts = re.findall(r'<img src="([^"]*\.svg[^"]*)"', page)
    if len(charts) < 4:
        sys.exit(f"The report has only {len(charts)} charts.")
    for address in charts:
        _fetch(client, html.unescape(address))


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _rounds(client: "Client", test: "ListeningTest") -> Iterator[dict[str, float]]:
    from django.urls import reverse

    from annotation.reports.current import build_report
    from annotation.results.writers import write

    study = test.study
    breakdown = reverse("breakdown", args=[study.slug])
    listen = reverse("listen", args=[study.slug])
    pages = {
        "overview": study.get_absolute_url(),
        "listen": listen,
        "listen_by_gap": f"{listen}?sort=wer&order=gap&of=system1&against=system0",
        "listen_by_rating": f"{listen}?sort=rating&page=2",
        "item": reverse("item", args=[study.slug, study.items.earliest("pk").pk]),
        "system": reverse("system", args=[study.slug, study.systems.earliest("pk").pk]),
        "test_list": reverse("test_list", args=[study.slug]),
        "samples": reverse("samples", args=[study.slug]) + "?items=10&seed=1",
    }
    work: dict[str, Callable[[], object]] = {
        "summary_s": lambda: write(build_report(study, test), "json"),
        "first_view_s": lambda: _view(client, study),
        "repeat_view_s": lambda: _view(client, study),
        "first_breakdown_s": lambda: _fetch(client, breakdown),
        "repeat_breakdown_s": lambda: _fetch(client, breakdown),
        "scoring_panel_s": lambda: _fetch(client, reverse("scoring_panel", args=[study.slug])),
        "test_panel_s": lambda: _fetch(client, reverse("test_progress", args=[study.slug, test.pk])),
    }
    for name, address in pages.items():
        work |= dict.fromkeys([f"first_{name}_s", f"repeat_{name}_s"], partial(_fetch, client, address))
    for number in count(1):
        # Each round begins with other figures, so that no chart of the last one is of use.
        test.raters.filter(number=number).update(exclusion="Simulated")
        yield {name: _seconds(each) for name, each in work.items()}


def _measure(options: argparse.Namespace) -> dict[str, float]:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("benchmark"))
    # A process imports its modules and starts the chart renderer once, whatever it then serves.
    next(_rounds(client, _make_study(5, 10, 2000)))
    rounds = _rounds(client, _make_study(options.systems, options.items, options.ratings))
    runs = [next(rounds) for _ in range(options.rounds)]
    least = {name: min(run[name] for run in runs) for name in runs[0]}
    return least | {
        "first_view_over_summary": least["first_view_s"] / least["summary_s"],
        "repeat_over_first": least["repeat_view_s"] / least["first_view_s"],
    }


def _first_view_in(checkout: str, options: argparse.Namespace) -> float:
    sizes = [f"--{name}={getattr(options, name)}" for name in ("systems", "items", "ratings", "rounds")]
    command = [sys.executable, "-m", "benchmarks.report_cost", "--json", *sizes]
    environment = os.environ | {"PYTHONPATH": checkout}
    done = subprocess.run(command, cwd=checkout, env=environment, stdout=subprocess.PIPE, check=False)
    return float(json.loads(done.stdout)["first_view_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", type=int, default=20)
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--ratings", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--beside", help="the folder of another checkout, such as a release's")
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            EARWITNESS_HOME=home, DATABASE_URL="", CELERY_BROKER_URL="", EARWITNESS_S3_BUCKET=""
        )
        collect_garbage_rarely()  # as the server does
        start_django()
        figures = {name: round(value, 3) for name, value in _measure(options).items()}
    if options.beside:
        theirs = _first_view_in(options.beside, options)
        figures |= {"first_view_beside_s": theirs, "over_beside": round(figures["first_view_s"] / theirs, 3)}
    print(json.dumps({"simulated": True, **figures}, indent=None if options.json else 2))
    sys.exit(any(figures[name] > most for name, most in _MOST.items()))


if __name__ == "__main__":
    main()
