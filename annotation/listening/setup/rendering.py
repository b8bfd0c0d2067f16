"""Rendering all that a test plays: its items' clips, and its checks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from annotation.listening.checks import CHECKS, SCREENING
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds.base import kind_of
from annotation.listening.playback import Playback
from annotation.models import Clip, Item, ListeningTest, Output, Turn
from autometrics.audio.loudness import without_clipping
from autometrics.audio.sound import Sound

_SPOKEN_TURNS = 20
_ANCHOR_HERTZ = 3500


def render_clips(test: ListeningTest, *, items: Sequence[int] | None = None) -> None:
    """Render whatever the test, or these items of it, still lacks."""
    playback = Playback(test)
    chosen = test.items.order_by("pk")
    outputs = defaultdict(list)
    for output in outputs_of(test).select_related("system", "item").order_by("pk"):
        outputs[output.item_id].append(output)
    for item in chosen if items is None else chosen.filter(pk__in=items):
        _render_item(playback, item, outputs[item.pk])
    for check in CHECKS.values():
        check.render(playback)
    for step in SCREENING.values():
        if step.is_on(test):
            step.render(playback)


def _render_item(playback: Playback, item: Item, outputs: Sequence[Output]) -> None:
    test, kind = playback.test, kind_of(playback.test)
    for output in outputs:
        sound = playback.prepared(str(output.audio_id), str(output))
        playback.add(Clip.Variant.PLAIN, sound, item=item.pk, output=output.pk)
        if kind.hidden_reference and output.system_id == test.reference_system_id:
            playback.add(Clip.Variant.ANCHOR, low_passed(sound), item=item.pk, output=output.pk)
            playback.add(Clip.Variant.REFERENCE, dithered(sound, output.pk), item=item.pk)
    if kind.plays_prompt:
        prompt = playback.prepared(str(item.prompt_audio_id), f"the prompt of {item}")
        playback.add(Clip.Variant.REFERENCE, prompt, item=item.pk)
    for turn in Turn.objects.filter(item=item, audio__isnull=False).reverse()[:_SPOKEN_TURNS]:
        spoken = playback.prepared(str(turn.audio_id), f"a turn of {item}")
        playback.add(Clip.Variant.TURN, spoken, item=item.pk, turn=turn.position)


def low_passed(clip: Sound) -> Sound:
    """ITU-R BS.1534's anchor: flat to 3.5 kHz, and gone by 4 kHz."""
    from scipy import signal  # slow to import, and the web process makes no anchor

    taps = signal.firwin(clip.rate // 100 | 1, _ANCHOR_HERTZ + 250, fs=clip.rate, window=("kaiser", 7))
    filtered = signal.fftconvolve(clip.samples, taps, mode="same")
    return without_clipping(Sound(filtered.astype(np.float32), clip.rate))


def dithered(clip: Sound, seed: int) -> Sound:
    """Inaudibly different, so that comparing bytes does not give the hidden reference away."""
    steps = np.random.default_rng(seed).integers(-1, 2, len(clip.samples))
    return Sound((clip.samples + steps / 32768).astype(np.float32), clip.rate)
