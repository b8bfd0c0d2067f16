"""Rendering all that a test plays: its items' clips, and its checks."""

from collections import defaultdict
from collections.abc import Sequence

from annotation.listening.checks import CHECKS, SCREENING
from annotation.listening.coverage import outputs_of
from annotation.listening.kinds.base import kind_of
from annotation.listening.playback import Playback
from annotation.listening.setup.reference_audio import dithered, low_passed
from annotation.models import Clip, Item, ListeningTest, Output, Turn

_SPOKEN_TURNS = 20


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
