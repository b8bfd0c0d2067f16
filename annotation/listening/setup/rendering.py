"""Rendering all that a test plays: its items' clips, and its checks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from random import Random

import numpy as np

from annotation.audio_store import named_sound
from annotation.listening.checks import CHECKS
from annotation.listening.coverage import outputs_of
from annotation.listening.excerpts import PRACTICE, Cut, ItemExcerpts, excerpt_counts, is_long, short_cut
from annotation.listening.kinds.base import kind_of
from annotation.listening.playback import Playback
from annotation.listening.pool import clip_lengths
from annotation.models import Clip, Item, ListeningTest, Output, Turn
from autometrics.audio.sound import Sound, without_clipping
from autometrics.errors import InputError

_SPOKEN_TURNS = 20
_ITEMS_FOR_PRACTICE = 5
# Of ITU-R BS.1534-3.
_ANCHOR_HERTZ = 3500
_MID_ANCHOR_HERTZ = 7000


def render_clips(test: ListeningTest, *, most_items: int | None = None) -> int:
    """Render whatever the test, or its first few items, still lack. Returns the sample rate."""
    playback = Playback(test)
    if test.mid_anchor and playback.rate < 16_000:
        raise InputError(
            f"Audio at {playback.rate} Hz has nothing for the 7 kHz anchor to remove. Turn it off."
        )
    outputs, lengths = defaultdict(list), clip_lengths(test, outputs_of(test))
    for output in outputs_of(test).select_related("system", "item", "audio").order_by("pk"):
        outputs[output.item_id].append(output)
    counts = excerpt_counts(test, lengths)
    long = sorted(item for item, seconds in lengths.items() if is_long(seconds))
    turns = {item: turn for turn, item in enumerate(long)}
    for item in test.items.order_by("pk")[:most_items]:
        excerpts, turn = None, turns.get(item.pk, _ITEMS_FOR_PRACTICE)
        if item.pk in counts:
            rng = Random(f"{test.seed}/{item.key}")
            excerpts = ItemExcerpts(item, outputs[item.pk], counts[item.pk], test.seed + turn, rng)
        for_practice = test.training and turn < _ITEMS_FOR_PRACTICE
        for output in outputs[item.pk]:
            _render_output(playback, output, excerpts, for_practice=for_practice)
        _render_context(playback, item, [*range(counts.get(item.pk, 1)), *[PRACTICE] * for_practice])
    for check in CHECKS.values():
        if check.is_on(test):
            check.render(playback)
    return playback.rate


def _render_output(
    playback: Playback, output: Output, excerpts: ItemExcerpts | None, *, for_practice: bool
) -> None:
    test, kind = playback.test, kind_of(playback.test)
    whole = named_sound(str(output.audio_id), str(output))
    cuts: dict[int, Cut | None] = dict(enumerate(excerpts.cuts(output, whole))) if excerpts else {0: None}
    if for_practice:
        cuts[PRACTICE] = short_cut(whole)
    is_reference = kind.plays_reference_system and output.system_id == test.reference_system_id
    for excerpt, cut in cuts.items():
        sound = playback.prepared(whole.part(*cut["seconds"]) if cut else whole)
        clip = partial(Clip, item_id=output.item_id, output=output, excerpt=excerpt, cut=cut)
        variant = Clip.Variant.PRACTICE if excerpt == PRACTICE else Clip.Variant.PLAIN
        playback.add(clip(variant=variant), sound)
        if is_reference and kind.hidden_reference and excerpt != PRACTICE:
            playback.add(clip(variant=Clip.Variant.ANCHOR), low_passed(sound))
            if test.mid_anchor:
                playback.add(clip(variant=Clip.Variant.MID_ANCHOR), low_passed(sound, _MID_ANCHOR_HERTZ))
        if is_reference:
            playback.add(clip(variant=Clip.Variant.REFERENCE, output=None), dithered(sound, output.pk))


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
        sound = playback.prepared(named_sound(str(audio), name))
        for excerpt in excerpts:
            playback.add(Clip(variant=variant, item=item, turn=number, excerpt=excerpt), sound)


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
