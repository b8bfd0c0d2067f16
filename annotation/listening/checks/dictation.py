"""The dictation: typing a sentence that the admin recorded, to show that one knows the language."""

from collections.abc import Mapping

from django.utils.translation import gettext_lazy as _

from annotation.listening.checks.base import Screening
from annotation.listening.playback import Playback
from annotation.models import Clip, ListeningTest, Trial
from autometrics.errors import InputError
from autometrics.text.edits import count_edits, is_unspaced, normalise

_MOST_ERROR_RATE = 20


class Dictation(Screening):
    seconds = 40

    def is_on(self, test: ListeningTest) -> bool:
        return bool(test.pk) and test.recordings.exclude(text="").exists()

    def render(self, playback: Playback) -> None:
        recording = playback.test.recordings.exclude(text="").earliest("pk")
        sound = playback.prepared(playback.loaded(recording.audio_id, "the dictation"))
        playback.add(Clip.Variant.DICTATION, sound)

    def mark(self, test: ListeningTest, trial: Trial, answers: Mapping[str, object], typed: str) -> bool:
        if not typed:
            raise InputError(_("Please answer every question."))
        return passes_dictation(test, typed)

    def failure(self, trial: Trial, passed: bool | None) -> str:
        return "" if passed else "Failed the dictation"


def passes_dictation(test: ListeningTest, typed: str) -> bool:
    language = test.raters_language

    def tokens(text: str) -> list[str]:
        words = normalise(text, language, "lenient").split()
        return list("".join(words)) if is_unspaced(language) else words

    spoken = tokens(test.recordings.exclude(text="").earliest("pk").text)
    return not spoken or count_edits(spoken, tokens(typed)).rate <= _MOST_ERROR_RATE
