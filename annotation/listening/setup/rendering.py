"""A test's playback audio: one format, sample rate and loudness, so that none tells a system."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from django.db.models import Max

from annotation.audio_store import load_sound, store_sound, store_wav
from annotation.listening.checks import check_audio
from annotation.listening.checks.attention_audio import LEAD_SECONDS, cut_by, instruction
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds import Layout, kind_of
from annotation.models import Clip, Item, ListeningTest, Turn
from autometrics.audio import AudioError, Sound
from autometrics.errors import InputError
from autometrics.loudness import levelled, without_clipping

__all__ = ["LUFS", "playback_rate", "render_clips"]

_Variant = Clip.Variant
LUFS = -23.0
_HIGHEST_RATE = 48_000
_LOWEST_RATE = 8_000  # Firefox plays nothing lower
_SOURCES_PER_CHECK = 6
_SPOKEN_TURNS = 20


def playback_rate(test: ListeningTest) -> int:
    highest: int = outputs_of(test).aggregate(rate=Max("audio__sample_rate"))["rate"]
    return max(_LOWEST_RATE, min(highest, _HIGHEST_RATE))


def render_clips(test: ListeningTest, *, items: Sequence[int] | None = None) -> None:
    """Render whatever the test, or these items of it, still lacks."""
    renderer = _Renderer(test)
    chosen = test.items.order_by("pk")
    for item in chosen if items is None else chosen.filter(pk__in=items):
        renderer.render_item(item)
    renderer.render_checks(_SOURCES_PER_CHECK if items is None else 1)
    renderer.render_screening()


class _Source(NamedTuple):
    """A rendered clip that a check can be made from."""

    audio: str
    silent: bool
    seconds: float
    item: int
    output: int
    system: int


def _other_items_first(clips: Sequence[_Source]) -> list[_Source]:
    """Checks that kept to a few sentences would be known by their text."""
    taken: Counter[int] = Counter()

    def rank(clip: _Source) -> tuple[bool, int]:
        taken[clip.item] += 1
        return clip.silent, taken[clip.item]

    return sorted(clips, key=rank)


class _Renderer:
    def __init__(self, test: ListeningTest) -> None:
        self._test, self._kind, self._rate = test, kind_of(test), playback_rate(test)
        self._done = set(test.clips.values_list("variant", "output", "item", "turn", "answer"))

    def render_item(self, item: Item) -> None:
        for output in (
            outputs_of(self._test).filter(item=item).select_related("system", "item").order_by("pk")
        ):
            sound = self._for_playback(str(output.audio_id), str(output))
            self._add(_Variant.PLAIN, sound, item=item.pk, output=output.pk)
            if self._kind.layout == Layout.ALL and output.system_id == self._test.reference_system_id:
                self._add(_Variant.ANCHOR, check_audio.low_passed(sound), item=item.pk, output=output.pk)
                self._add(_Variant.REFERENCE, check_audio.dithered(sound, output.pk), item=item.pk)
        if self._kind.key == "similarity":
            prompt = self._for_playback(str(item.prompt_audio_id), f"the prompt of {item}")
            self._add(_Variant.REFERENCE, prompt, item=item.pk)
        for turn in Turn.objects.filter(item=item, audio__isnull=False).reverse()[:_SPOKEN_TURNS]:
            spoken = self._for_playback(str(turn.audio_id), f"a turn of {item}")
            self._add(_Variant.TURN, spoken, item=item.pk, turn=turn.position)

    def render_checks(self, sources: int) -> None:
        rng, plain = Random(self._test.seed), self._plain_clips()
        for answer in self._kind.check_answers:
            interruption = instruction(self._test, answer, self._rate)
            room = interruption.seconds + LEAD_SECONDS + 0.3
            best = sorted(plain, key=lambda clip: (clip.silent, max(0, room - clip.seconds), rng.random()))
            for clip in _other_items_first(best)[:sources]:
                cut = cut_by(load_sound(clip.audio), interruption)
                self._add(_Variant.ATTENTION, cut, item=clip.item, output=clip.output, answer=answer)
        if self._test.gold_checks:
            if self._kind.layout == Layout.ALL:
                plain = [c for c in plain if c.system == self._test.reference_system_id]
            audible = [clip for clip in plain if not clip.silent]
            for clip in rng.sample(audible, min(len(audible), 3 * sources)):
                spoiled = check_audio.degraded(load_sound(clip.audio), self._test.seed)
                self._add(_Variant.DEGRADED, spoiled, item=clip.item, output=clip.output)

    def render_screening(self) -> None:
        test = self._test
        if test.volume_step:
            typical = min(self._plain_clips(), key=lambda c: (c.silent, abs(c.seconds - 4)))
            self._add(_Variant.VOLUME, load_sound(typical.audio))
        if test.headphone_check and not test.clips.filter(variant=_Variant.HEADPHONES).exists():
            Clip.objects.bulk_create(
                Clip(test=test, variant=_Variant.HEADPHONES, audio=store_wav(wav), answer=softest)
                for softest, wav in check_audio.headphone_tones(self._rate)
            )
        if dictation := test.recordings.exclude(text="").first():
            self._add(_Variant.DICTATION, self._for_playback(dictation.audio_id, "the dictation"))

    def _plain_clips(self) -> list[_Source]:
        plain = self._test.clips.filter(variant=_Variant.PLAIN).order_by("output")
        fields = ["audio", "audio__silent", "audio__seconds", "item", "output", "output__system"]
        return [_Source(*row) for row in plain.values_list(*fields)]

    def _for_playback(self, sha256: str, name: str) -> Sound:
        try:
            sound = load_sound(sha256).resampled(self._rate)
        except (AudioError, OSError) as error:
            raise InputError(f"The stored audio of {name} cannot be read: {error}") from error
        return levelled(sound, LUFS) if self._test.level_loudness else without_clipping(sound)

    def _add(
        self,
        variant: str,
        sound: Sound,
        *,
        item: int | None = None,
        output: int | None = None,
        turn: int | None = None,
        answer: int | None = None,
    ) -> None:
        if (variant, output, item, turn, answer) not in self._done:
            self._test.clips.create(
                variant=variant,
                output_id=output,
                item_id=item,
                turn=turn,
                answer=answer,
                audio=store_sound(sound),
            )
