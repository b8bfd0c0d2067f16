"""Rendering all that a test plays: its items' clips, and its checks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from random import Random

import numpy as np

from annotation.listening.checks import CHECKS, SCREENING
from annotation.listening.coverage import outputs_of
from annotation.listening.excerpts import (
    PRACTICE,
    Cut,
    ItemExcerpts,
    excerpt_counts,
    is_long,
    part_of,
    short_cut,
)
from annotation.listening.kinds.base import kind_of
from annotation.listening.playback import Playback
from annotation.models import Clip, Item, ListeningTest, Output, Turn
from autometrics.audio.sound import Sound, without_clipping
from autometrics.errors import InputError

_SPOKEN_TURNS = 20
_ITEMS_FOR_PRACTICE = 5
# Of ITU-R BS.1534-3.
_ANCHOR_HERTZ = 3500
_MID_ANCHOR_HERTZ = 7000


def render_clips(test: ListeningTest, *, items: Sequence[int] | None = None) -> None:
    """Render whatever the test, or these items of it, still lacks."""
    playback = Playback(test)
    if test.mid_anchor and playback.rate < 16_000:
        raise InputError(
            f"Audio at {playback.rate} Hz has nothing for the 7 kHz anchor to remove. Turn it off."
        )
    outputs, lengths = defaultdict(list), defaultdict(list)
    for output in outputs_of(test).select_related("system", "item", "audio").order_by("pk"):
        outputs[output.item_id].append(output)
        lengths[output.item_id].append(output.audio.seconds if output.audio else 0)
    counts = excerpt_counts(test, lengths)
    long = sorted(item for item, seconds in lengths.items() if is_long(seconds))
    turns = {item: turn for turn, item in enumerate(long)}
    chosen = test.items.order_by("pk")
    for item in chosen if items is None else chosen.filter(pk__in=items):
        excerpts, turn = None, turns.get(item.pk, _ITEMS_FOR_PRACTICE)
        if item.pk in counts:
            rng = Random(f"{test.seed}/{item.key}")
            excerpts = ItemExcerpts(item, outputs[item.pk], counts[item.pk], test.seed + turn, rng)
        for_practice = test.training and turn < _ITEMS_FOR_PRACTICE
        for output in outputs[item.pk]:
            _render_output(playback, output, excerpts, for_practice=for_practice)
        _render_context(playback, item, [*range(counts.get(item.pk, 1)), *[PRACTICE] * for_practice])
    for check in CHECKS.values():
        check.render(playback)
    for step in SCREENING.values():
        if step.is_on(test):
            step.render(playback)


def _render_output(
    playback: Playback, output: Output, excerpts: ItemExcerpts | None, *, for_practice: bool
) -> None:
    test, kind = playback.test, kind_of(playback.test)
    whole = playback.loaded(str(output.audio_id), str(output))
    cuts: dict[int, Cut | None] = dict(enumerate(excerpts.cuts(output, whole))) if excerpts else {0: None}
    if for_practice:
        cuts[PRACTICE] = short_cut(whole)
    is_reference = kind.plays_reference_system and output.system_id == test.reference_system_id
    for excerpt, cut in cuts.items():
        sound = playback.prepared(part_of(whole, cut) if cut else whole)
        add = partial(playback.add, item=output.item_id, excerpt=excerpt, cut=cut)
        add(Clip.Variant.PRACTICE if excerpt == PRACTICE else Clip.Variant.PLAIN, sound, output=output.pk)
        if is_reference and kind.hidden_reference and excerpt != PRACTICE:
            add(Clip.Variant.ANCHOR, low_passed(sound), output=output.pk)
            if test.mid_anchor:
                add(Clip.Variant.MID_ANCHOR, low_passed(sound, _MID_ANCHOR_HERTZ), output=output.pk)
        if is_reference:
            add(Clip.Variant.REFERENCE, dithered(sound, output.pk))


def _render_context(playback: Playback, item: Item, excerpts: Sequence[int]) -> None:
    """What is heard before its clips. A speaker's prompt has that speaker's number as its `turn`."""
    heard: list[tuple[str, int | None, str | None]] = []
    if kind_of(playback.test).plays_prompt:
        heard = [(Clip.Variant.REFERENCE, each.speaker, each.audio_id) for each in item.speaker_prompts.all()]
        heard = heard or [(Clip.Variant.REFERENCE, None, item.prompt_audio_id)]
    turns = Turn.objects.filter(item=item, audio__isnull=False).reverse()[:_SPOKEN_TURNS]
    heard += [(Clip.Variant.TURN, turn.position, turn.audio_id) for turn in turns]
    for variant, number, audio in heard:
        name = f"a turn of {item}" if variant == Clip.Variant.TURN else f"the prompt of {item}"
        sound = playback.prepared(playback.loaded(str(audio), name))
        for excerpt in excerpts:
            playback.add(variant, sound, item=item.pk, turn=number, excerpt=excerpt)


def low_passed(clip: Sound, hertz: int = _ANCHOR_HERTZ) -> Sound:
    """Flat up to `hertz`, and gone 500 Hz above."""
    from scipy import signal  # slow to import, and the web process makes no anchor

    taps = signal.firwin(clip.rate // 100 | 1, hertz + 250, fs=clip.rate, window=("kaiser", 7))
    filtered = signal.fftconvolve(clip.samples, taps, mode="same")
    return without_clipping(Sound(filtered.astype(np.float32), clip.rate))


def dithered(clip: Sound, seed: int) -> Sound:
    """Inaudibly different, so that comparing bytes does not give the hidden reference away."""
    steps = np.random.default_rng(seed).integers(-1, 2, len(clip.samples))
    return Sound((clip.samples + steps / 32768).astype(np.float32), clip.rate)
