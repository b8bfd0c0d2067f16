"""Matched excerpts of long outputs: the same stretch of an item's script from every system."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean, median_low
from typing import TypedDict

import numpy as np
from django.db.models import F, IntegerField
from django.db.models.functions import Coalesce

from annotation.listening.kinds.base import kind_of
from annotation.listening.planning.designs import design_of
from annotation.listening.planning.workload import Pace
from annotation.models import Clip, Item, ListeningTest, Output, Score
from autometrics.audio.sound import Sound
from autometrics.text.dialogue import sentences

LONG_SECONDS = 45
EXCERPT_SECONDS = 25
# The start, the middle and the end.
_THIRDS = 3
# The number of an item's practice clips, after those of its excerpts.
PRACTICE = _THIRDS
# A clip's item and excerpt as one number, which the planner takes for an item.
PASSAGE = Coalesce(F("item") * (PRACTICE + 1) + F("excerpt"), 0, output_field=IntegerField())
_SHORTEST_EXCERPT_SECONDS = 20
_SHORT_SECONDS = 5
# However long a system takes over the stretch, as when it loops.
_LONGEST_CUT_SECONDS = 60
# With fewer scored pages, most of a sitting would be checks.
_PAGES_WANTED = 10
# Without word times, the text of a longer clip's excerpt could be off by several sentences.
_LONGEST_WITH_GUESSED_TEXT = 120
_PAUSE_SECONDS = 0.2
_REACH_SECONDS = {"timed": 0.2, "guessed": 2.0}

_Times = Sequence[Sequence[float] | None]


class Cut(TypedDict):
    """Where an excerpt lies, as `Clip.cut` stores it."""

    seconds: list[float]
    sentences: list[int] | None
    """The places in the item's text of its first sentence and of the one after its last, where known."""
    timed: bool
    """Cut by a recogniser's word times. Otherwise it is cut at pauses, at the same share of every clip."""


def item_of_passage(passage: int) -> int:
    return passage // (PRACTICE + 1)


def is_long(seconds: Sequence[float]) -> bool:
    """By the item's middle system, so that one that loops does not make a sentence long."""
    return median_low(seconds) > LONG_SECONDS


def excerpt_counts(test: ListeningTest, lengths: Mapping[int, Sequence[float]]) -> dict[int, int]:
    """By item, for those that are played as excerpts. `lengths` has every item's clips, in seconds."""
    if test.whole_clips or not lengths:
        return {}
    pace = Pace(1, test.sitting_minutes, kind_of(test), against_baseline=test.baseline_id is not None)
    pages = sum(pace.trials(len(seconds)) for seconds in lengths.values())
    # The other designs count the items that each rater hears.
    wanted = math.ceil(_PAGES_WANTED / pages) if design_of(test).plays_every_item else 1
    return {
        item: min(wanted, _THIRDS, int(median_low(seconds) / _SHORTEST_EXCERPT_SECONDS))
        for item, seconds in lengths.items()
        if is_long(seconds)
    }


class ItemExcerpts:
    """`turn` is the item's place among the test's long ones, which take the start, middle and end in turn."""

    def __init__(self, item: Item, outputs: Sequence[Output], count: int, turn: int, rng: Random) -> None:
        script = sentences(item.text)
        seconds = {output.pk: output.audio.seconds for output in outputs if output.audio}
        stored = Score.objects.filter(output__in=seconds, details__has_key="sentence_times").order_by("pk")
        found = stored.values_list("output", "details__sentence_times")
        self._times: dict[int, _Times] = {
            pk: each for pk, each in found if len(each) == len(script) and any(each)
        }
        usual = median_low(seconds.values())
        self._has_text = bool(script) and (bool(self._times) or usual <= _LONGEST_WITH_GUESSED_TEXT)
        self._borders = self._sentence_borders([len(each.text) for each in script], seconds)
        size = min(EXCERPT_SECONDS / usual, 1 / count)
        parts = [(part, count) for part in range(count)] if count > 1 else [(turn % _THIRDS, _THIRDS)]
        self._shares = [(start := _start_in(*part, size, rng), start + size) for part in parts]

    def cuts(self, output: Output, sound: Sound) -> list[Cut]:
        return [self._cut(self._times.get(output.pk), sound, *shares) for shares in self._shares]

    def _cut(self, times: _Times | None, sound: Sound, *shares: float) -> Cut:
        places = None
        if len(self._borders) > 1:
            first = int(np.abs(self._borders[:-1] - shares[0]).argmin())
            last = first + 1 + int(np.abs(self._borders[first + 1 :] - shares[1]).argmin())
            # A short script with long silences has no sentence to cut at.
            if times or self._borders[last] - self._borders[first] < 2 * (shares[1] - shares[0]):
                places, shares = [first, last], (self._borders[first], self._borders[last])
        start, end = _spoken_span(times, *places) if times and places else np.multiply(shares, sound.seconds)
        # A system that skipped the stretch is heard where it should have been.
        start = max(0, min(start, min(end, sound.seconds) - _SHORT_SECONDS))
        end = min(max(end, start + _SHORT_SECONDS), start + _LONGEST_CUT_SECONDS)
        reach = _REACH_SECONDS["timed" if times else "guessed"]
        seconds = [pause_near(sound, moment, reach) for moment in (start, end)]
        return Cut(seconds=seconds, sentences=places if self._has_text else None, timed=bool(times))

    def _sentence_borders(self, sizes: Sequence[int], seconds: Mapping[int, float]) -> np.ndarray:
        """The share of a clip before each sentence, and then 1: as heard, or else by its letters."""
        starts = []
        for place in range(len(sizes)):
            heard = [span[0] / seconds[pk] for pk, times in self._times.items() if (span := times[place])]
            starts.append(fmean(heard) if heard else sum(sizes[:place]) / sum(sizes))
        return np.maximum.accumulate([*starts, 1.0])


def _start_in(part: int, parts: int, size: float, rng: Random) -> float:
    slack = 1 / parts - size
    return part / parts + rng.uniform(0, slack) if slack > 0 else part / (parts - 1) * (1 - size)


def _spoken_span(times: _Times, first: int, last: int) -> tuple[float, float]:
    following = min((span[0] for span in times[last:] if span), default=math.inf)
    if not (heard := [span for span in times[first:last] if span]):
        return max((span[1] for span in times[:first] if span), default=0.0), following
    # A recogniser may run a word's end on through the pause after it.
    end = min(heard[-1][1] + _PAUSE_SECONDS / 2, following - _PAUSE_SECONDS)
    return heard[0][0] - _PAUSE_SECONDS / 2, end


def short_cut(sound: Sound) -> Cut:
    """The first few seconds, for practice and for setting the volume."""
    end = pause_near(sound, _SHORT_SECONDS, _REACH_SECONDS["guessed"] / 2)
    return Cut(seconds=[0, end], sentences=None, timed=False)


def pause_near(sound: Sound, moment: float, reach: float) -> float:
    """The middle of the quietest stretch within reach, or the clip's own start or end if that is."""
    if not reach < moment < sound.seconds - reach:
        return 0.0 if moment <= reach else sound.seconds
    width = round(_PAUSE_SECONDS * sound.rate)
    first = max(0, round((moment - reach) * sound.rate) - width // 2)
    near = sound.samples[first : round((moment + reach) * sound.rate) + width // 2]
    energy = np.cumsum(np.square(near, dtype=np.float64))
    loudness = energy[width:] - energy[:-width]
    middles = (first + width / 2 + np.arange(len(loudness))) / sound.rate
    # Of several pauses, the nearest.
    quiet = middles[loudness <= loudness.min() + np.ptp(loudness) / 1000]
    return round(float(quiet[np.abs(quiet - moment).argmin()]), 3)


def excerpts_note(test: ListeningTest) -> str:
    """How an opened test's excerpts were cut, for its page and its methods. Empty if it has none."""
    cuts = test.clips.filter(variant=Clip.Variant.PLAIN, cut__isnull=False).values_list("cut", flat=True)
    if not (timed := [cut["timed"] for cut in cuts if cut]):
        return ""
    by_pauses = "cut at pauses at the same share of each clip, so their words may differ a little"
    how = "They were cut at the same sentences in every system, by a recogniser's word times."
    if not any(timed):
        how = f"No word times from a recogniser were available, and they were {by_pauses}."
    elif not all(timed):
        how += f" {timed.count(False):,} of {len(timed):,} had no word times, and were {by_pauses}."
    return (
        f"Outputs of over {LONG_SECONDS} s were played as excerpts of about {EXCERPT_SECONDS} s, drawn "
        f"evenly from the start, middle and end. {how}"
    )
