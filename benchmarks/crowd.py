"""Simulated raters, a quarter of them careless, take a test with the default settings through its routes.

Exits 1 unless at least 95% of the careless and at most 2% of the honest are excluded, no skipped trial is
accepted, and every clip reaches its target.
"""

import argparse
import json
import logging
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
from django.conf import settings
from django.db.models import Count, Q
from django.urls import reverse

from autometrics.audio.sound import Sound
from benchmarks.browsers import LocalBrowser
from benchmarks.raters import Constant, Honest, RandomClicker, Rater, Skipper, ears, take_test
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import ListeningTest

_TRUE_QUALITY = {"excellent": 4.4, "good": 3.7, "fair": 3.0, "poor": 1.7}
_ITEMS = 6
_RATE = 16000
_CLIP_SECONDS = 2
_SLIP = 0.02
_CARELESS = {"random": RandomClicker, "constant": Constant, "skipper": Skipper}


def _write_batch(folder: Path) -> None:
    """Every clip is a tone of its own pitch, which is all that the raters' stand-in ears need."""
    moments = np.arange(_CLIP_SECONDS * _RATE) / _RATE
    for row, system in enumerate(_TRUE_QUALITY):
        (folder / system).mkdir(parents=True)
        for item in range(_ITEMS):
            tone = 0.3 * np.sin(2 * np.pi * (200 + 10 * (row * _ITEMS + item)) * moments)
            (folder / system / f"utt{item}.wav").write_bytes(Sound(tone.astype(np.float32), _RATE).to_wav())
    items = ({"id": f"utt{n}", "text": f"This is sentence {n}.", "language": "en"} for n in range(_ITEMS))
    (folder / "items.jsonl").write_text("\n".join(map(json.dumps, items)))


def _open_default_test(home: Path) -> "ListeningTest":
    os.environ["EARWITNESS_HOME"] = str(home)
    start_django()
    settings.CLOCK = "benchmarks.browsers.local_now"
    logging.getLogger("django.request").setLevel(logging.ERROR)  # every refused skip is a warning
    from annotation.imports.importing import import_folder
    from annotation.listening.setup.lifecycle import create_test, open_test
    from annotation.studies.lifecycle import create_study

    study = create_study(name="Crowd", language="en", simulated=True)
    _write_batch(home / "batch")
    import_folder(study=study, path=home / "batch")
    test = create_test(study=study, name="Default settings")
    open_test(test, wait=True)
    return test


def _crowd(size: int, seed: int) -> list[tuple[str, Rater]]:
    rng, sounds = Random(seed), ears()
    careless = (list(_CARELESS) * size)[: size // 4]
    crowd: list[tuple[str, Rater]] = [(name, _CARELESS[name](rng.getrandbits(32))) for name in careless]
    while len(crowd) < size:
        crowd.append(("honest", Honest(rng.getrandbits(32), sounds, _TRUE_QUALITY, _SLIP)))
    rng.shuffle(crowd)
    return crowd


def _outcome(tokens: Sequence[str]) -> dict[str, Any]:
    """A rater who lost any sitting counts as excluded."""
    from annotation.listening.counted_ratings import counting
    from annotation.models import Sitting, Trial

    sittings = Sitting.objects.filter(rater__token__in=tokens)
    if sittings.values("rater").distinct().count() < len(tokens):
        raise RuntimeError("Some raters were given no sitting.")
    excluded = sittings.exclude(counting()).values("rater").distinct().count()
    checks = Trial.objects.filter(sitting__in=sittings, purpose__in=["attention", "gold"]).values("purpose")
    counts = checks.annotate(taken=Count("passed"), failed=Count("passed", filter=Q(passed=False)))
    return {
        "raters": len(tokens),
        "excluded": excluded / len(tokens),
        "checks_failed": {row["purpose"]: round(row["failed"] / row["taken"], 4) for row in counts},
    }


def _result(test: "ListeningTest", crowd: Sequence[Rater], tokens: Mapping[str, list[str]]) -> dict[str, Any]:
    from annotation.listening.coverage import Coverage

    by_type = {name: _outcome(tokens[name]) for name in sorted(tokens)}
    careless = _outcome([token for name in _CARELESS for token in tokens[name]])["excluded"]
    honest, accepted = by_type["honest"]["excluded"], sum(rater.skips_accepted for rater in crowd)
    return {
        "simulated": True,
        "raters": len(crowd),
        "careless_excluded": careless,
        "honest_excluded": honest,
        "by_type": by_type,
        "skips": {"refused": sum(rater.skips_refused for rater in crowd), "accepted": accepted},
        "passed": {
            "careless_excluded": careless >= 0.95,
            "honest_excluded": honest <= 0.02,
            "no_skip_accepted": accepted == 0,
            "every_clip_reaches_its_target": not Coverage(test).provisional,
        },
    }


def _run(size: int, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="earwitness-benchmark-") as home:
        test = _open_default_test(Path(home))
        test.open_link_cap = size
        test.save(update_fields=["open_link_cap"])
        link, crowd = reverse("join", args=[test.open_link_token]), _crowd(size, seed)
        tokens: dict[str, list[str]] = {}
        for name, rater in crowd:
            own = take_test(LocalBrowser(), link, rater)
            tokens.setdefault(name, []).append(own.strip("/").rpartition("/")[2])
        return _result(test, [rater for _, rater in crowd], tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one line")
    parser.add_argument("--raters", type=int, default=200, help="at least 24 (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.raters < 24:
        parser.error("--raters must be at least 24, so that every clip can get 15 honest ones")
    started = time.monotonic()
    result = _run(options.raters, options.seed)
    result["seconds"] = round(time.monotonic() - started)
    print(json.dumps(result, indent=None if options.json else 2))
    sys.exit(0 if all(result["passed"].values()) else 1)


if __name__ == "__main__":
    main()
