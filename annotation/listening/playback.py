"""A test's playback audio: one format, sample rate and loudness, so that none tells a system."""

from random import Random
from typing import NamedTuple

from django.db.models import Max

from annotation.audio_store import store_sound
from annotation.listening.coverage import outputs_of
from annotation.models import Clip, ListeningTest
from autometrics.audio.sound import Sound, levelled, without_clipping

LUFS = -23.0
_HIGHEST_RATE = 48_000
_LOWEST_RATE = 8_000  # Firefox plays nothing lower
# What tells one clip of a test from another.
_IDENTITY = ("variant", "output_id", "item_id", "turn", "answer", "excerpt")


class Source(NamedTuple):
    """A rendered clip that a check can be made from."""

    audio: str
    silent: bool
    seconds: float
    item: int
    output: int
    system: int
    excerpt: int


class Playback:
    """Adds the clips that a test lacks. A check chooses its sources by `rng`."""

    def __init__(self, test: ListeningTest) -> None:
        highest: int = outputs_of(test).aggregate(rate=Max("audio__sample_rate"))["rate"]
        self.rate = max(_LOWEST_RATE, min(highest, _HIGHEST_RATE))
        self.test, self.rng = test, Random(test.seed)
        self._done = set(test.clips.values_list(*_IDENTITY))

    def plain_clips(self) -> list[Source]:
        plain = self.test.clips.filter(variant=Clip.Variant.PLAIN).order_by("output", "excerpt")
        fields = ["audio", "audio__silent", "audio__seconds", "item", "output", "output__system", "excerpt"]
        return [Source(*row) for row in plain.values_list(*fields)]

    def prepared(self, original: Sound) -> Sound:
        sound = original.resampled(self.rate)
        return levelled(sound, LUFS) if self.test.level_loudness else without_clipping(sound)

    def add_made_from(self, source: Source, variant: str, sound: Sound, answer: int | None = None) -> None:
        place = {"item_id": source.item, "output_id": source.output, "excerpt": source.excerpt}
        self.add(Clip(variant=variant, answer=answer, **place), sound)

    def add(self, clip: Clip, sound: Sound) -> None:
        if tuple(getattr(clip, name) for name in _IDENTITY) not in self._done:
            clip.test, clip.audio = self.test, store_sound(sound)
            clip.save()
