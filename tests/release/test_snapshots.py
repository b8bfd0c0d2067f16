"""Seeded plans and reports of every kind, as release 0c45f1d made them. New figures pass.

After a deliberate correction, `EARWITNESS_RECORD=plan`, `checks` or `report` rewrites those snapshots.
"""

import json
import os
import zlib
from pathlib import Path

import pytest

from annotation.judge_audit import AuditResult, open_audit
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.listening.simulation import simulate_rater
from annotation.models import Clip, Output, Recipe, Score, Trial
from annotation.reports.current import build_report
from annotation.results.writers import write
from tests.factories import make_study

pytestmark = pytest.mark.django_db

_SCALES = {"mushra": (20, 100), "preference": (1, 3)}
_SYSTEMS = ("alpha", "beta", "gamma")


def noise(*seeds):
    return zlib.crc32(repr(seeds).encode()) % 1000 / 1000


def rate(test, low, high, raters=6):
    """Alpha is best and gamma worst, give or take. The second rater is careless."""
    for rater in range(raters):

        def score(output, question, rater=rater):
            system = output.system.name
            merit = (
                0.6 - 0.25 * _SYSTEMS.index(system) + 0.5 * noise(rater, system, output.item.key, question)
            )
            return round(low + (high - low) * min(1, merit))

        simulate_rater(test, score, careless=rater == 1)


def store_scores(study, metric, value, details):
    recipe = Recipe.objects.create(metric=metric, language="en", settings={}, description="simulated")
    study.metrics.create(metric=metric, language="en", recipe=recipe)
    for output in Output.objects.order_by("system__name", "item__key"):
        found = value(noise(output.system.name, output.item.key))
        Score.objects.create(output=output, recipe=recipe, value=found, details=details(found))


def sittings(test):
    """Each sitting's pages. "b2" is beta's clip of item 2, and "~" marks one that is not counted."""
    names = {
        clip.pk: (clip.output.system.name[0] + clip.output.item.key[3:] if clip.output else "")
        + ("" if clip.variant == "plain" else f"/{clip.variant}")
        + ("" if clip.answer is None else f"={clip.answer}")
        for clip in Clip.objects.filter(test=test).select_related("output__system", "output__item")
    }
    found = {}
    for trial in Trial.objects.select_related("sitting__rater").order_by("sitting", "position"):
        text = "+".join(names[each["clip"]] + "~" * (not each["counted"]) for each in trial.stimuli)
        name = f"{trial.sitting.rater}, sitting {trial.sitting.number}"
        found.setdefault(name, []).append((trial.purpose, text))
    return found


def figures(value, path=""):
    """The numbers and verdicts of each object in the JSON, by its path."""
    entries = dict(enumerate(value)) if isinstance(value, list) else value
    own = {
        str(key): float(f"{each:.7g}") if isinstance(each, float) else each
        for key, each in entries.items()
        if isinstance(each, int | float) and key not in ("id", "half_width", "se")
    }
    if {"a", "b"} <= entries.keys():
        path += f":{entries['a']}-{entries['b']}"
    if own:
        yield path, own
    for key, each in entries.items():
        if isinstance(each, dict | list) and key not in ("naive", "heard"):
            yield from figures(each, f"{path}/{key}")


def check(case, test, report):
    pages = sittings(test)
    now = {
        "plan": {
            name: " ".join(text for why, text in each if why == "scored") for name, each in pages.items()
        },
        "checks": {
            name: " ".join(
                f"{place}:{why}:{text}" for place, (why, text) in enumerate(each) if why != "scored"
            )
            for name, each in pages.items()
        },
        "report": dict(figures(report)),
    }
    for part, entries in now.items():
        path = Path(__file__).with_name("snapshots") / part / f"{case}.txt"
        if part in os.environ.get("EARWITNESS_RECORD", "").split(","):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"{key}\t{json.dumps(value)}\n" for key, value in entries.items()))
        lines = (line.split("\t") for line in path.read_text().splitlines())
        recorded = {key: json.loads(value) for key, value in lines}
        if part != "report":
            assert entries == recorded, part
            continue
        for key, old in recorded.items():
            assert {name: entries.get(key, {}).get(name) for name in old} == pytest.approx(old, rel=1e-5), key


@pytest.mark.parametrize("design", ["full", "spread"])
@pytest.mark.parametrize("kind", ["cmos", "mos", "comparative", "preference", "similarity", "mushra"])
def test_a_seeded_test_is_planned_and_reported_as_in_the_release(kind, design):
    study = make_study(systems=_SYSTEMS, items=6, prompts=True)
    errors = {"reference_length": 10, "deletions": 0, "insertions": 0}
    store_scores(
        study, "cer", lambda x: 10 * round(4 * x), lambda rate: {**errors, "substitutions": rate // 10}
    )
    reference = study.systems.get(name="alpha") if kind == "mushra" else None
    settings = {"target": 5, "items_per_rater": 4, "seed": 7, "reference_system": reference}
    test = create_test(study=study, name="Pinned", kind=kind, design=design, **settings)
    open_test(test, wait=True)
    rate(test, *_SCALES.get(kind, (1, 5)))
    check(f"{kind}-{design}", test, json.loads(write(build_report(study, test), "json")))


def test_a_seeded_audit_is_planned_and_reported_as_in_the_release():
    study = make_study(systems=_SYSTEMS, items=4, seconds=0.05)
    study.suite = "qa"
    study.save()
    study.items.update(question="Who is it?", reference="A child.")
    store_scores(
        study, "bench:qa", lambda x: 1 + round(9 * x), lambda _: {"replies": [{}], "transcript": "Him."}
    )
    test = open_audit(study, size=8, raters=3, seed=7)
    rate(test, 1, 10, raters=4)
    check("audit", test, AuditResult(test).as_dict())
