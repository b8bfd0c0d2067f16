"""How well a simulated rater can tell that a page is an attention check before its interruption is heard.

The guesser learns each cue's odds from half of the raters, and is scored on the rest by the area under the
ROC curve: 0.5 is chance and 1 is certainty.
"""

import argparse
import json
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from django.db.models import F
from scipy.stats import mannwhitneyu

from autometrics.audio.sound import Sound
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import ListeningTest, Rater

# Kind, systems and items.
_DESIGNS = [("cmos", 2, 30), ("cmos", 4, 20), ("mos", 4, 20), ("mushra", 4, 12), ("cmos", 4, 100)]
_RATE = 8000
_CUES = {
    "sentence": ["times heard", "pages since heard"],
    "clip": ["clip heard"],
    "length": ["seconds", "stretched"],
    "place": ["place", "pages since check"],
}


class Page(NamedTuple):
    is_check: bool
    cues: dict[str, int]


def _open_test(kind: str, systems: int, items: int, raters: int) -> "ListeningTest":
    """Sentences last 2 to 9 s, and each system's pace varies by a tenth."""
    from annotation.audio_store import store_sound
    from annotation.listening.setup.lifecycle import create_test, open_test
    from annotation.models import Output
    from annotation.studies.lifecycle import create_study

    rng, study = Random(1), create_study(name=f"{kind} {systems} {items}", language="en", simulated=True)
    voices = [study.systems.create(name=f"system{number}") for number in range(systems)]
    for number in range(items):
        item, seconds = study.items.create(key=f"utt{number}", language="en"), rng.uniform(2, 9)
        for system in voices:
            moments = np.arange(round(seconds * rng.uniform(0.9, 1.1) * _RATE)) / _RATE
            tone = Sound((0.3 * np.sin(2 * np.pi * 300 * moments)).astype(np.float32), _RATE)
            Output.objects.create(system=system, item=item, audio=store_sound(tone))
    reference = voices[0] if kind == "mushra" else None
    test = create_test(study=study, name="Guessing", kind=kind, target=raters, reference_system=reference)
    open_test(test, wait=True)
    return test


def _sit(test: "ListeningTest") -> "Rater":
    """A rater who has been through every sitting that the test offers."""
    from annotation.listening.sitting.joining import add_raters
    from annotation.listening.sitting.sittings import start_sitting

    (rater,) = add_raters(test, [""])
    while sitting := start_sitting(rater):
        sitting.trials.update(submitted_at=sitting.started_at)
        rater.sittings.update(answered=F("length"), finished_at=sitting.started_at)
    return rater


def _pages(rater: "Rater", clips: dict[int, tuple[int, float, float]]) -> Iterator[Page]:
    from annotation.models import Trial

    heard_at: dict[int | None, list[int]] = {}
    outputs_heard: set[int] = set()
    last_check = 0
    trials = Trial.objects.filter(sitting__rater=rater).exclude(item=None).select_related("sitting")
    for number, trial in enumerate(trials.order_by("sitting", "position")):
        shown = [clips[stimulus["clip"]] for stimulus in trial.stimuli]
        earlier = heard_at.setdefault(trial.item_id, [])
        cues = {
            "times heard": min(len(earlier), 4),
            "pages since heard": (number - earlier[-1]).bit_length() if earlier else 0,
            "clip heard": any(output in outputs_heard for output, _, _ in shown),
            "seconds": int(max(seconds for _, seconds, _ in shown)),
            "stretched": any(seconds > 1.25 * original for _, seconds, original in shown),
            "place": 8 * trial.position // trial.sitting.length,
            "pages since check": min((number - last_check) // 2, 8),
        }
        # Practice pages say what they are.
        if trial.purpose != Trial.Purpose.TRAINING:
            yield Page(trial.purpose == Trial.Purpose.ATTENTION, cues)
        earlier.append(number)
        outputs_heard.update(output for output, _, _ in shown)
        if trial.purpose in (Trial.Purpose.ATTENTION, Trial.Purpose.TRAINING):
            last_check = number


def _area(learnt: Sequence[Page], guessed: Sequence[Page], cues: Sequence[str]) -> float:
    """Of a naive Bayes guesser."""
    seen = Counter((page.is_check, cue, page.cues[cue]) for page in learnt for cue in cues)
    odds: dict[bool, list[float]] = {True: [], False: []}
    for page in guessed:
        counts = ((seen[True, cue, page.cues[cue]], seen[False, cue, page.cues[cue]]) for cue in cues)
        odds[page.is_check].append(sum(math.log((yes + 0.1) / (no + 1)) for yes, no in counts))
    wins = float(mannwhitneyu(odds[True], odds[False]).statistic)
    return round(wins / len(odds[True]) / len(odds[False]), 2)


def _measure(kind: str, systems: int, items: int, raters: int) -> dict[str, Any]:
    test = _open_test(kind, systems, items, raters)
    rows = test.clips.values_list("pk", "output", "audio__seconds", "output__audio__seconds")
    clips = {pk: (output, seconds, original) for pk, output, seconds, original in rows}
    by_rater = [list(_pages(_sit(test), clips)) for _ in range(raters)]
    learnt, guessed = ([page for pages in by_rater[half::2] for page in pages] for half in (0, 1))

    def share_of_checks(*, heard: bool) -> float:
        checks = [page.is_check for page in learnt + guessed if bool(page.cues["times heard"]) == heard]
        return round(sum(checks) / max(1, len(checks)), 2)

    every_cue = [cue for cues in _CUES.values() for cue in cues]
    return {
        "design": f"{kind}, {systems} systems, {items} items",
        "check if heard": share_of_checks(heard=True),
        "check if new": share_of_checks(heard=False),
        **{name: _area(learnt, guessed, cues) for name, cues in {**_CUES, "all": every_cue}.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=100, help="for each design (default: %(default)s)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="earwitness-benchmark-") as home:
        os.environ["EARWITNESS_HOME"] = home
        start_django()
        for design in _DESIGNS:
            print(json.dumps(_measure(*design, options.raters)), flush=True)


if __name__ == "__main__":
    main()
