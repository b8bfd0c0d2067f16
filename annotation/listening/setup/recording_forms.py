"""The audio that an admin supplies for a draft's checks: spoken instructions and a dictation."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from annotation.audio_store import store_sound
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.listening.setup import lifecycle
from annotation.models import ListeningTest, Recording
from autometrics.audio.sound import AUDIO_SUFFIXES, AudioError, Sound, decode

_INSTRUCTION_SECONDS = 8
_DICTATION_SECONDS = 30


class _SoundField(forms.FileField):
    def __init__(self, *, max_seconds: float, **options: Any) -> None:
        super().__init__(widget=forms.FileInput({"accept": ",".join(sorted(AUDIO_SUFFIXES))}), **options)
        self._max_seconds = max_seconds

    def clean(self, data: Any, initial: Any = None) -> Sound | None:
        if not (upload := super().clean(data, initial)):
            return None
        try:
            sound = decode(upload.file, max_seconds=self._max_seconds)
        except AudioError as error:
            raise forms.ValidationError(f"{upload.name} {error}.") from error
        if sound.is_silent:
            raise forms.ValidationError(f"{upload.name} is silent.")
        return sound


class _RecordingsForm(forms.Form):
    def __init__(self, test: ListeningTest, *args: Any) -> None:
        super().__init__(*args)
        self._test = test

    def stored(self) -> QuerySet[Recording]:
        raise NotImplementedError

    def remove(self) -> None:
        with lifecycle.changing_draft(self._test):
            self.stored().delete()


class InstructionsForm(_RecordingsForm):
    """One recording for each answer that a check can ask for. Once all exist, any can be replaced."""

    longest_seconds = _INSTRUCTION_SECONDS

    def __init__(self, test: ListeningTest, *args: Any) -> None:
        super().__init__(test, *args)
        self._recordings = {recording.answer: recording for recording in self.stored()}
        self._answers = {f"answer{answer}": answer for answer in kind_of(test).check_answers}
        for name, answer in self._answers.items():
            self.fields[name] = _SoundField(
                label=f"“{_wording(test, answer)}”",
                max_seconds=_INSTRUCTION_SECONDS,
                required=answer not in self._recordings,
                error_messages={"required": "This one is missing. Upload them all together."},
            )

    def stored(self) -> QuerySet[Recording]:
        return self._test.recordings.filter(answer__isnull=False)

    def rows(self) -> list[tuple[forms.BoundField, Recording | None]]:
        return [(self[name], self._recordings.get(answer)) for name, answer in self._answers.items()]

    def clean(self) -> None:
        if self.errors:
            return
        sounds = {answer: self.cleaned_data[name] for name, answer in self._answers.items()}
        self._uploaded = {answer: store_sound(sound) for answer, sound in sounds.items() if sound}
        if not self._uploaded:
            raise forms.ValidationError("Choose a file for each instruction that you want to replace.")
        audio = {answer: each.audio for answer, each in self._recordings.items()} | self._uploaded
        if len(set(audio.values())) < len(audio):
            raise forms.ValidationError(
                "Two instructions are the same audio. Each must ask for its own answer."
            )

    def save(self) -> None:
        with lifecycle.changing_draft(self._test):
            for answer, audio in self._uploaded.items():
                self._test.recordings.update_or_create(answer=answer, defaults={"audio": audio})


class DictationForm(_RecordingsForm):
    """Once a dictation exists, its text can be corrected without sending the audio again."""

    audio = _SoundField(
        label="Recording",
        max_seconds=_DICTATION_SECONDS,
        help_text=f"One everyday sentence, of {_DICTATION_SECONDS} seconds at most.",
    )
    text = forms.CharField(
        label="Exactly what it says",
        max_length=500,
        widget=forms.Textarea({"rows": 2}),
        help_text="Avoid names and numbers, which people spell in several ways.",
    )

    def __init__(self, test: ListeningTest, *args: Any) -> None:
        super().__init__(test, *args)
        self.recording = self.stored().first()
        if self.recording:
            self.fields["audio"].required = False
            self.initial["text"] = self.recording.text

    def stored(self) -> QuerySet[Recording]:
        return self._test.recordings.filter(answer=None)

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        if not any(character.isalnum() for character in text):
            raise forms.ValidationError("Type the words that are spoken.")
        return text

    def save(self) -> None:
        changes = {"text": self.cleaned_data["text"]}
        if sound := self.cleaned_data["audio"]:
            changes["audio"] = store_sound(sound)
        with lifecycle.changing_draft(self._test):
            self._test.recordings.update_or_create(answer=None, defaults=changes)


def _wording(test: ListeningTest, answer: int) -> str:
    label = questions_of(test)[0].labels.get(answer, "")
    signed = f"{'minus ' if answer < 0 else 'plus ' if answer else ''}{abs(answer)}"
    return kind_of(test).check_wording.format(answer=answer, label=label, signed=signed)
