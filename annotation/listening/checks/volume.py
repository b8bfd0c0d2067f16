"""A typical clip, by which a rater sets the volume."""

from annotation.audio_store import load_sound
from annotation.listening.checks.base import Screening
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest


class Volume(Screening):
    is_marked = False
    seconds = 15

    def is_on(self, test: ListeningTest) -> bool:
        return test.volume_step

    def render(self, playback: Playback) -> None:
        typical = min(playback.plain_clips(), key=lambda clip: (clip.silent, abs(clip.seconds - 4)))
        playback.add(Clip.Variant.VOLUME, load_sound(typical.audio))
