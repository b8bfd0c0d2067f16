"""The forms of a test's settings: a draft's, and those of its links, which can change later."""

import re
from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Q

from annotation.form_parts import LinesField, errors_on
from annotation.listening.excerpts import LONG_SECONDS
from annotation.listening.kinds.base import KINDS, READY_QUESTIONS, kind_of, usual_questions
from annotation.listening.marks import causes_to_offer, check_causes
from annotation.listening.planning.designs import DESIGNS
from annotation.listening.setup.item_choice import (
    ItemChoice,
    chosen_sets,
    language_of_sets,
    settle_language,
    systems_in_sets,
)
from annotation.listening.setup.lifecycle import save_draft, settle_draft
from annotation.listening.setup.question_forms import PLACEHOLDER_HELP
from annotation.listening.setup.sizing import bearable_workload, size_draft
from annotation.models import ListeningTest, Study, System
from annotation.studies.sets import set_names
from autometrics.errors import InputError
from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set
from autometrics.text.languages import language_code

_DEFAULT_SAMPLE = 30
_MOST_LINKS = 1000
_LONGEST_OPTION = 60
_MOST_CHECKPOINTS_TICKED = 8


def _check_options(options: list[str]) -> None:
    if len({option.casefold() for option in options}) < len(options):
        raise forms.ValidationError("An option is listed twice.")
    if any(len(option) > _LONGEST_OPTION for option in options):
        raise forms.ValidationError(f"Write one option on each line, in {_LONGEST_OPTION} characters.")


class _PhrasesField(LinesField):
    def to_python(self, value: object) -> list[str]:
        return [" ".join(line.split()) for line in super().to_python(value)]


def _cap_field(help_text: str) -> forms.IntegerField:
    label = "Most raters by the open link"
    return forms.IntegerField(label=label, help_text=help_text, min_value=1, max_value=10**6, required=False)


def usual_systems(study: Study) -> list[System]:
    """Those in use. No one can listen to every step of a long run, so its latest stands for it."""
    systems = list(study.systems.filter(retired=False))
    checkpoints = [system for system in systems if system.is_checkpoint]
    if len(checkpoints) <= _MOST_CHECKPOINTS_TICKED:
        return systems
    latest = {system.run: system for system in sorted(checkpoints, key=lambda s: (s.step, s.version))}
    return [system for system in systems if not system.is_checkpoint or system in latest.values()]


class TestForm(forms.ModelForm[ListeningTest]):
    """Sets up a draft. Its `instance` must already have a study."""

    kind = forms.ChoiceField(label="Kind of test", choices=lambda: [(k.key, k.name) for k in KINDS.values()])
    systems = forms.ModelMultipleChoiceField(
        System.objects.none(),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one system."},
    )
    sets = forms.MultipleChoiceField(
        label="Test sets",
        error_messages={"required": "Choose at least one test set."},
        widget=forms.CheckboxSelectMultiple,
        help_text="Each is reported by itself, so each needs enough items.",
    )
    language = forms.CharField(
        label="Raters' language",
        required=False,
        max_length=40,
        help_text="Such as en or zh. Only native speakers of it count. Empty means that of the chosen "
        "test sets, or else the study's.",
    )
    mode = forms.ChoiceField(
        label="Items",
        widget=forms.RadioSelect,
        choices=[
            ("all", "All of them"),
            ("sample", "A random sample"),
            ("tag", "Those with a tag"),
            ("list", "A list of ids"),
        ],
    )
    size = forms.IntegerField(label="Sample size", min_value=1, required=False)
    tag = forms.ChoiceField(required=False)
    keys = LinesField(
        label="Item ids", required=False, widget=forms.Textarea({"rows": 4}), help_text="One on each line."
    )
    design = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=lambda: [(key, f"{design.name}: {design.summary}") for key, design in DESIGNS.items()],
    )
    items_per_rater = forms.IntegerField(
        label="Items for each rater", min_value=1, max_value=1000, required=False
    )
    target = forms.IntegerField(
        label="Raters", min_value=1, max_value=500, required=False, help_text="The CMOS protocol asks for 15."
    )
    sitting_minutes = forms.IntegerField(
        label="Longest session, in minutes", min_value=3, max_value=60, help_text="Ears tire after about 20."
    )
    open_link_cap = _cap_field(
        "Empty means 1.5 times what the plan needs. You can change it while the test is open."
    )
    options = _PhrasesField(
        required=False,
        validators=[_check_options],
        help_text="One on each line. Leave empty to use the tag's values or, with no tag, to ask “Person or "
        "machine?”. With no tag, a system's score is how often raters pick the first option, so put "
        "the best first.",
    )
    question = forms.CharField(required=False, max_length=400, help_text=f"Optional. {PLACEHOLDER_HELP}")
    extra_questions = forms.MultipleChoiceField(
        label="Also ask about",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        choices=[(key, name) for key, (name, *_) in READY_QUESTIONS.items()],
        help_text="Each is reported by itself. Only items that it suits are played.",
    )
    causes = _PhrasesField(
        required=False,
        validators=[check_causes],
        label="Causes to choose from",
        help_text="One on each line, in the raters' language. Name no system.",
    )

    class Meta:
        model = ListeningTest
        fields = [
            *["name", "kind", "reference_system", "baseline", "design", "items_per_rater", "target"],
            *["difference", "hourly_rate", "budget"],
            *["volume_step", "headphone_check", "turn_away_non_native", "training", "gold_checks", "repeats"],
            *["show_text", "allow_comments", "level_loudness", "sitting_minutes", "consent_text", "seed"],
            *["allow_marks", "causes", "mid_anchor", "whole_clips", "options", "answer_tag"],
            *["open_link_cap", "sets", "language"],
        ]
        labels = {
            "baseline": "Pair each system with",
            "difference": "Smallest difference that matters",
            "mid_anchor": "Add the 7 kHz anchor",
            "whole_clips": "Play long outputs whole",
            "answer_tag": "Tag with the right answer",
            "volume_step": "Begin by setting the volume",
            "headphone_check": "Require headphones",
            "turn_away_non_native": "Turn away raters with another first language",
            "training": "Practice trials",
            "gold_checks": "Gold checks",
            "repeats": "Repeated trials",
            "show_text": "Show the text",
            "allow_comments": "Let raters comment on each trial",
            "allow_marks": "Let raters say where and why a clip sounded wrong",
            "level_loudness": "Play every clip equally loud (−23 LUFS)",
        }
        widgets = {"consent_text": forms.Textarea({"rows": 3})}
        help_texts = {
            "name": "Raters never see it.",
            "reference_system": "Usually the human recordings. Raters hear it as the reference, and also "
            "rate it unlabelled among the others.",
            "mid_anchor": "ITU-R BS.1534-3 asks for it beside the 3.5 kHz anchor.",
            "whole_clips": f"Otherwise raters hear matched excerpts of outputs over {LONG_SECONDS} seconds.",
            "answer_tag": "Optional, such as emotion. The report then gives accuracy and a confusion matrix.",
            "baseline": "Choose a baseline, such as the model in production, to have it on every page. "
            "That leaves fewer comparisons: the other systems are not compared with each other.",
            "volume_step": "Raters hear a sample and set a comfortable level.",
            "headphone_check": "Six short trials of tones that are hard to pass on loudspeakers. "
            "Whoever fails is turned away.",
            "turn_away_non_native": "They stop at once, instead of giving ratings that do not count.",
            "training": "A few unscored trials first, to show the range of quality.",
            "gold_checks": "A badly degraded copy of a clip, which must score below the original.",
            "repeats": "An earlier trial comes again, to measure how consistent each rater is.",
            "show_text": "Raters read what the clips should say.",
            "allow_marks": "After rating a clip they may tap its words and choose causes. This takes longer, "
            "and draws their ear to faults. If the text is hidden, they choose causes only.",
            "consent_text": "Added to the consent page: who you are, the pay, a contact. Name no system.",
            "difference": "In points of the scale, such as 0.25 on 1 to 5. For preferences, 0.1 is 60% "
            "to 40%.",
            "hourly_rate": "Optional. What raters are paid, to work out the cost.",
            "budget": "Optional. The open link admits no more raters than it pays for.",
            "seed": "The same seed gives the same sample and the same plan.",
        }

    def __init__(self, *args: Any, with_retired: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        test, study = self.instance, self.instance.study
        self._saved_kind = kind_of(test)
        systems, tag = self.fields["systems"], self.fields["tag"]
        assert isinstance(systems, forms.ModelMultipleChoiceField) and isinstance(tag, forms.ChoiceField)
        chosen = list(test.systems.all()) if test.pk else usual_systems(study)
        in_use = Q(retired=False) | Q(pk__in=[system.pk for system in chosen])
        offered = study.systems.filter(Q() if with_retired else in_use)
        systems.queryset = offered
        for name, if_none in {"reference_system": "Choose one", "baseline": "Every other system"}.items():
            one = self.fields[name]
            assert isinstance(one, forms.ModelChoiceField)
            one.queryset, one.empty_label = offered, if_none
        tags = {name for tags in study.items.values_list("tags", flat=True) for name in tags}
        tag.choices = [(name, name) for name in sorted(tags, key=natural_order)]
        choice = test.item_choice or {"mode": "sample" if study.items.count() > _DEFAULT_SAMPLE else "all"}
        self.initial = {
            **self.initial,
            "size": _DEFAULT_SAMPLE,
            **choice,
            "systems": chosen,
            "causes": causes_to_offer(test.causes, test.raters_language),
            "name": test.name or f"Listening test {study.tests.count() + 1}",
        }
        self._offer_sets()
        self._offer_questions()

    def _offer_questions(self) -> None:
        test, items = self.instance, self.instance.study.items
        asked = [each["key"] for each in test.questions if each["key"] in READY_QUESTIONS]
        usual = usual_questions(test, asked)
        self._is_reworded, self._saved_options = test.questions != usual, test.options
        self.initial["extra_questions"] = asked
        if test.questions and test.questions[0]["text"] != usual[0]["text"] and kind_of(test).is_keyed:
            self.initial["question"] = test.questions[0]["text"]
        has_scripts = items.filter(Q(text__icontains="[S") | Q(text__contains="Speaker ")).exists()
        self.has_extra_questions = bool(asked) or has_scripts or items.exclude(instruction="").exists()

    def _offer_sets(self) -> None:
        test, field = self.instance, self.fields["sets"]
        assert isinstance(field, forms.MultipleChoiceField)
        study = test.study
        names = set_names(study)
        field.choices = [(name, name or "Unnamed") for name in names]
        self.has_sets = field.required = any(names)
        native = [name for name in names if language_of_sets(study, [name]) == study.language] or names[:1]
        self.initial["sets"] = (chosen_sets(test) if test.pk else native) if self.has_sets else []
        if test.language == language_of_sets(study, self.initial["sets"]):
            self.initial["language"] = ""  # so that it follows a change of sets

    def clean_language(self) -> str:
        try:
            return language_code(written) if (written := self.cleaned_data["language"]) else ""
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def clean_items_per_rater(self) -> int:
        return int(self.cleaned_data["items_per_rater"] or self.instance.items_per_rater)

    def clean_target(self) -> int:
        design = DESIGNS.get(self.cleaned_data.get("design", ""))
        if not (self.cleaned_data["target"] or (design and design.has_looks)):
            raise forms.ValidationError(self.fields["target"].error_messages["required"], "required")
        return int(self.cleaned_data["target"] or self.instance.target)

    def full_clean(self) -> None:
        """Once the instance has the fields' values, work out what follows from them."""
        super().full_clean()
        if not self.is_bound or self.errors:
            return
        test, data = self.instance, self.cleaned_data
        if data["mode"] == "sample" and not data["size"]:
            self.add_error("size", "Say how many items to sample.")
            return
        for name in {name for kind in KINDS.values() for name in kind.fields} - {*KINDS[test.kind].fields}:
            setattr(test, name, getattr(ListeningTest(), name))
        self._choice = ItemChoice(data["mode"], self._keys(), data["tag"], data["size"] or _DEFAULT_SAMPLE)
        with errors_on(self):
            self._settle_questions(test)
            self.compared, items = settle_draft(test, data["systems"], self._choice)
            self.items = size_draft(test, self.compared, items)
            self.workload = bearable_workload(test, self.compared, self.items)

    def _settle_questions(self, test: ListeningTest) -> None:
        """Reworded questions stay, unless the kind or its options change."""
        settle_language(test)
        kind_of(test).settle(test, systems_in_sets(test, self.cleaned_data["systems"]))
        ready = self.cleaned_data["extra_questions"]
        usual = usual_questions(test, ready)
        is_same = (test.kind, test.options) == (self._saved_kind.key, self._saved_options)
        own = test.questions if self._is_reworded and is_same else []
        kept = [each for each in own if each["key"] in ready or each["key"] not in READY_QUESTIONS]
        added = {*ready} - {each["key"] for each in kept}
        test.questions = kept + [each for each in usual if each["key"] in added] if kept else usual
        if wording := self.cleaned_data["question"]:
            test.questions[0]["text"] = wording

    @transaction.atomic
    def save_draft(self) -> ListeningTest:
        test = save_draft(self.instance, systems=self.compared, items=self._choice)
        if kind_of(test).check_answers != self._saved_kind.check_answers:
            test.recordings.filter(answer__isnull=False).delete()  # they ask for answers on another scale
        return test

    def kinds_fields(self) -> list[tuple[str, forms.BoundField]]:
        """Each field that only some kinds have, after the keys of those kinds."""
        names = dict.fromkeys(name for kind in KINDS.values() for name in kind.fields)
        return [("|".join(k.key for k in KINDS.values() if name in k.fields), self[name]) for name in names]

    def designs(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        return [(key, each.advice, [self[name] for name in each.fields]) for key, each in DESIGNS.items()]

    def designs_with_a_target(self) -> str:
        return "|".join(key for key, design in DESIGNS.items() if not design.has_looks)

    def _keys(self) -> list[str]:
        """An id may itself hold a space or a comma, so a line is split only when it is no id."""
        items = self.instance.study.items.values_list("key", "test_set")
        known = {name for key, test_set in items for name in (key, id_in_set(key, test_set))}
        lines = self.cleaned_data["keys"]
        parts = ([line] if line in known else re.split(r"[\s,;，]+", line) for line in lines)
        return [key for keys in parts for key in keys if key]


class LinksForm(forms.Form):
    names = forms.CharField(
        label="Names, on lines or between commas, or just a number of links",
        widget=forms.Textarea({"rows": 2}),
        help_text="Names are for you alone. Reports and exports use pseudonyms.",
    )

    def clean_names(self) -> list[str]:
        text: str = self.cleaned_data["names"]
        lines = [line for line in text.splitlines() if line.strip()]
        surname_first = len(lines) > 1 and all(re.fullmatch(r"[^,]+,[^,]*\w[^,]*", line) for line in lines)
        parts = lines if surname_first else re.split(r"[\r\n,;，；、]", text)
        names = [part.strip()[:200] for part in parts if part.strip()]
        numbered = text.isdecimal() and len(text) < 10
        if not 1 <= (int(text) if numbered else len(names)) <= _MOST_LINKS:
            raise forms.ValidationError(f"Make between 1 and {_MOST_LINKS} links at a time.")
        return [""] * int(text) if numbered else names


def _code_field(label: str, help_text: str) -> forms.RegexField:
    return forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]*\Z",
        label=label,
        help_text=help_text,
        max_length=64,
        required=False,
        strip=True,
        error_messages={"invalid": "Give the code alone, such as C1A2B3C4, without the address around it."},
    )


class RecruitingForm(forms.ModelForm[ListeningTest]):
    open_link_cap = _cap_field(
        "Empty means no limit. Those who are turned away or withdraw give their place back."
    )
    completion_code = _code_field(
        "Completion code", "Copy it from Prolific. Without one, each rater gets a code of their own."
    )
    screen_out_code = _code_field(
        "Screen-out code", "Prolific's code for those whom the screening turns away."
    )

    class Meta:
        model = ListeningTest
        fields = ["open_link_cap", "completion_code", "screen_out_code"]

    def clean(self) -> None:
        code = self.cleaned_data.get("screen_out_code")
        if code and code == self.cleaned_data.get("completion_code"):
            self.add_error("screen_out_code", "Use a different code, or those turned away count as finished.")

    def apply(self) -> None:
        """Saves these fields alone, so that it cannot undo an opening or closing made meanwhile."""
        self.instance.save(update_fields=self.Meta.fields)
