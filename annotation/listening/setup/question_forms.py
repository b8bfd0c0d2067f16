"""Rewording, adding and removing the questions of a draft."""

import itertools
from collections.abc import Collection
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import slugify

from annotation.listening.kinds.base import KINDS, Question, kind_of, questions_of
from annotation.listening.kinds.questions import READY_QUESTIONS
from annotation.listening.setup import lifecycle
from annotation.models import ListeningTest
from autometrics.errors import InputError
from autometrics.text.placeholders import placeholders_in

_MOST_QUESTIONS = 6
_LONGEST_KEY = 30
PLACEHOLDER_HELP = "It can hold {instruction}, or a tag's name such as {emotion}. Each item fills them in."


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

    def stored(self, key: str) -> dict[str, Any]:
        data = self.cleaned_data
        labels = {str(value): data[f"label{value}"] for value in self.question.labels}
        return {"key": key, **{field: data[field] for field in ("name", "heading", "text")}, "labels": labels}


class QuestionsEditor:
    """A form for each question of a draft, and a blank one while there is room for another."""

    def __init__(self, test: ListeningTest, data: QueryDict | None) -> None:
        self._test, self._is_bound = test, data is not None
        self.error = ""
        questions, fixed = questions_of(test), kind_of(test).headline
        self.existing = [
            _QuestionForm(data, question, removable=len(questions) > 1 and question.key not in fixed)
            for question in questions
        ]
        blank = Question("", "", "", "", questions[0].labels)
        has_room = len(questions) < _MOST_QUESTIONS and not kind_of(test).is_keyed
        self.new = _QuestionForm(data, blank, removable=False) if has_room else None

    def is_valid(self) -> bool:
        if not self._is_bound:
            return False
        wanted = self._wanted()
        if not wanted:
            self.error = "A test needs at least one question."
        elif not all(form.is_valid() for form in wanted):
            self.error = "See the marked fields."
        elif len({form.cleaned_data["name"].casefold() for form in wanted}) < len(wanted):
            self.error = "Two questions have the same name in reports."
        return not self.error

    def save(self) -> None:
        """Sets `error` if the items do not allow these questions."""
        # Reports keep a kind's own score under the kind's key, beside the questions.
        taken = {*KINDS, *READY_QUESTIONS, *(form.question.key for form in self.existing)}
        keyed = (
            (form, form.question.key or _new_key(form.cleaned_data["name"], taken)) for form in self._wanted()
        )
        try:
            lifecycle.set_questions(self._test, [form.stored(key) for form, key in keyed])
        except InputError as error:
            self.error = str(error)

    def _wanted(self) -> list[_QuestionForm]:
        return [form for form in [*self.existing, self.new] if form is not None and form.is_wanted()]


def _new_key(name: str, taken: Collection[str]) -> str:
    stem = slugify(name).replace("-", "_")[:_LONGEST_KEY]
    stem = stem if stem[:1].isalpha() else "question"
    keys = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(key for key in keys if key not in taken)
