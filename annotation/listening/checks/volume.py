"""A typical clip, by which a rater sets the volume."""

from annotation.audio_store import load_sound
from annotation.listening.checks.base import Screening
from annotation.listening.excerpts import part_of, short_cut
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest

_LONGEST_VOLUME_SECONDS = 10


class Volume(Screening):
    is_marked = False
    seconds = 15

    def is_on(self, test: ListeningTest) -> bool:
        return test.volume_step

    def render(self, playback: Playback) -> None:
        typical = min(playback.plain_clips(), key=lambda clip: (clip.silent, abs(clip.seconds - 4)))
        sound = load_sound(typical.audio)
        is_short = sound.seconds <= _LONGEST_VOLUME_SECONDS
        playback.add(Clip.Variant.VOLUME, sound if is_short else part_of(sound, short_cut(sound)))
