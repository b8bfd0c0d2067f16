"""What raters are asked and told: a draft's questions, its spoken instructions and its dictation."""

import itertools
from collections.abc import Collection
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from annotation.audio_store import store_sound
from annotation.listening.kinds.base import KINDS, READY_QUESTIONS, Question, kind_of, questions_of
from annotation.listening.setup import lifecycle
from annotation.models import ListeningTest, Recording
from autometrics.audio.sound import AUDIO_SUFFIXES, AudioError, Sound, decode
from autometrics.errors import InputError
from autometrics.text.placeholders import placeholders_in

_MOST_QUESTIONS = 6
_LONGEST_KEY = 30
PLACEHOLDER_HELP = "It can hold {instruction}, or a tag's name such as {emotion}. Each item fills them in."
_DICTATION_SECONDS = 30


class _QuestionForm(forms.Form):
    heading = forms.CharField(max_length=80, help_text="A word or two, in the raters' language.")
    text = forms.CharField(
        label="Question", max_length=400, widget=forms.Textarea({"rows": 2}), help_text=PLACEHOLDER_HELP
    )
    name = forms.CharField(label="Name in reports", max_length=60, help_text="Raters never see it.")
    remove = forms.BooleanField(label="Remove this question", required=False)

    def __init__(self, data: QueryDict | None, question: Question, *, removable: bool) -> None:
        super().__init__(
            data,
            prefix=question.key or "new-question",
            initial={"name": question.name, "heading": question.heading, "text": question.text},
            empty_permitted=not question.key,
            use_required_attribute=False,
        )
        self.question = question
        if not removable:
            del self.fields["remove"]
        for value, label in question.labels.items():
            self.fields[f"label{value}"] = forms.CharField(label=str(value), initial=label, max_length=60)

    def clean(self) -> None:
        for name, text in list(self.cleaned_data.items()):
            if name not in ("text", "name", "remove") and placeholders_in(text):
                self.add_error(name, "A placeholder works only in the question itself.")

    def scale(self) -> list[forms.BoundField]:
        return [self[f"label{value}"] for value in self.question.labels]

    def is_wanted(self) -> bool:
        if "remove" in self.fields and self["remove"].data:
            return False
        return bool(self.question.key) or any(self[field].data for field in ("name", "heading", "text"))

    def stored(self, taken: Collection[str]) -> dict[str, Any]:
        data = self.cleaned_data
        key = self.question.key or _new_key(data["name"], taken)
        labels = {str(value): data[f"label{value}"] for value in self.question.labels}
        return {"key": key, **{field: data[field] for field in ("name", "heading", "text")}, "labels": labels}


class QuestionsEditor:
    """A form for each question of a draft, and a blank one while there is room for another."""

    def __init__(self, test: ListeningTest, data: QueryDict | None) -> None:
        self._test = test
        questions, fixed = questions_of(test), kind_of(test).headline
        self.existing = [
            _QuestionForm(data, question, removable=len(questions) > 1 and question.key not in fixed)
            for question in questions
        ]
        blank = Question("", "", "", "", questions[0].labels)
        has_room = len(questions) < _MOST_QUESTIONS and not kind_of(test).is_keyed
        self.new = _QuestionForm(data, blank, removable=False) if has_room else None

    def save(self) -> None:
        """Raises InputError if the forms, or the items, do not allow these questions."""
        wanted = [form for form in [*self.existing, self.new] if form is not None and form.is_wanted()]
        if not wanted:
            raise InputError("A test needs at least one question.")
        if not all(form.is_valid() for form in wanted):
            raise InputError("See the marked fields.")
        if len({form.cleaned_data["name"].casefold() for form in wanted}) < len(wanted):
            raise InputError("Two questions have the same name in reports.")
        # Reports keep a kind's own score under the kind's key, beside the questions.
        taken = {*KINDS, *READY_QUESTIONS, *(form.question.key for form in self.existing)}
        lifecycle.set_questions(self._test, [form.stored(taken) for form in wanted])


def _new_key(name: str, taken: Collection[str]) -> str:
    stem = slugify(name).replace("-", "_")[:_LONGEST_KEY]
    stem = stem if stem[:1].isalpha() else "question"
    keys = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(key for key in keys if key not in taken)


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


class InstructionsForm(forms.Form):
    """One recording for each answer that a check can ask for. Once all exist, any can be replaced."""

    longest_seconds = 8

    def __init__(self, test: ListeningTest, *args: Any) -> None:
        super().__init__(*args)
        self._test, self.stored = test, test.recordings.filter(answer__isnull=False)
        self._recordings = {recording.answer: recording for recording in self.stored}
        self._answers = {f"answer{answer}": answer for answer in kind_of(test).check_answers}
        for name, answer in self._answers.items():
            self.fields[name] = _SoundField(
                label=f"“{_wording(test, answer)}”",
                max_seconds=self.longest_seconds,
                required=answer not in self._recordings,
                error_messages={"required": "This one is missing. Upload them all together."},
            )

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


class DictationForm(forms.Form):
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
        super().__init__(*args)
        self._test, self.stored = test, test.recordings.filter(answer=None)
        self.recording = self.stored.first()
        if self.recording:
            self.fields["audio"].required = False
            self.initial["text"] = self.recording.text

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
