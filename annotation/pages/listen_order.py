"""Which items and systems the Listen page shows, and in what order."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import QueryDict

from annotation.figure_cache.store import remembered
from annotation.listening.kinds.base import kind_of, questions_of
from annotation.models import Item, ListeningTest, Output, Score, Study, System
from annotation.pages.clips import answers_by_output, marks_by_output, recipes_in_force
from annotation.reports.breakdowns import groupings
from annotation.reports.failures import faults_of, line_label
from annotation.scoring.stored import suite_metric_key
from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set
from autometrics.suites import find_suite

_MOST_COLUMNS = 20
_ORDERS = {
    "worst": "Worst first",
    "best": "Best first",
    "gap": "Furthest behind the other system",
    "disagree": "Where raters disagree with it",
}
_OUTCOMES = {"": "Any", "wrong": "Wrong answer", "failed": "Could not be scored", "missing": "No output"}

_Values = dict[int, dict[int, float]]
"""By item and system, turned so that higher is better. A clip that could not be scored is the worst."""


class _SortKey(NamedTuple):
    name: str
    lower_is_better: bool | None = False


class ListenForm(forms.Form):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Id, text or tag"}))
    tag = forms.CharField(label="Tag")
    sort = forms.ChoiceField(label="Sort by")
    of = forms.TypedChoiceField(label="System", empty_value=None)
    against = forms.TypedChoiceField(label="Other system", empty_value=None)
    order = forms.ChoiceField(label="Order", choices=_ORDERS)
    show = forms.ChoiceField(label="Outcome")
    system = forms.TypedMultipleChoiceField(label="Columns", widget=forms.CheckboxSelectMultiple)
    # Other pages link to the clips behind a figure with these.
    item = forms.CharField(widget=forms.HiddenInput)
    by = forms.CharField(widget=forms.HiddenInput)
    group = forms.CharField(widget=forms.HiddenInput)
    language = forms.CharField(widget=forms.HiddenInput)
    failure = forms.CharField(widget=forms.HiddenInput)

    def __init__(
        self, query: QueryDict, study: Study, items: QuerySet[Item], test_set: str, test: ListeningTest | None
    ) -> None:
        """`items` are those of `test_set` that the reader may hear."""
        super().__init__(query, label_suffix="")
        self.study, self.items, self.test_set, self.test = study, items, test_set, test
        answers = Output.objects.filter(system=OuterRef("pk"), item__test_set=test_set)
        self.systems = {system.pk: system for system in study.systems.filter(Exists(answers))}
        self.keys = self._sort_keys()
        ids = {system.label: pk for pk, system in self.systems.items()}
        named = [(label, label) for label in ids]
        tags = sorted(
            {tag for tags in items.values_list("tags", flat=True) for tag in tags}, key=natural_order
        )
        self.fields["tag"].widget = forms.Select(choices=[("", "Any"), *zip(tags, tags, strict=True)])
        self.has_tags = bool(tags)
        choices: dict[str, list[tuple[Any, str]]] = {
            "sort": [("", "Item id"), *((key, each.name) for key, each in self.keys.items())],
            "of": [("", "All shown"), *named],
            "against": [("", "None"), *named],
            "order": [each for each in _ORDERS.items() if "rating" in self.keys or each[0] != "disagree"],
            "show": [each for each in _OUTCOMES.items() if study.suite or each[0] != "wrong"],
            "system": list(named),
        }
        for name, field in self.fields.items():
            field.required = False
            if isinstance(field, forms.TypedChoiceField | forms.TypedMultipleChoiceField):
                field.coerce = ids.__getitem__
            if isinstance(field, forms.ChoiceField):
                field.choices = choices[name]
                field.error_messages["invalid_choice"] = f"{field.label}: this test set has no such choice."
        self.full_clean()
        # A field with an error is left out, and the page says so.
        self.asked = defaultdict(str, self.cleaned_data)

    def clean(self) -> None:
        asked = self.cleaned_data
        if asked.get("order") == "gap" and not (
            asked.get("of") and asked.get("against") and asked.get("sort")
        ):
            self.add_error("order", "To sort by a gap, choose a score, a system and another system.")

    def _sort_keys(self) -> dict[str, _SortKey]:
        keys = {}
        if self.test and self.test.opened_at:
            questions = questions_of(self.test)
            keys["rating"] = _SortKey("Listening score")
            keys |= {f"rating:{question.key}": _SortKey(question.name) for question in questions}
            if self.test.allow_marks:
                keys["marks"] = _SortKey("Raters' marks", lower_is_better=True)
        languages = set(self.items.values_list("language", flat=True).distinct())
        recipes = (recipe for recipe in recipes_in_force(self.study) if recipe.language in languages)
        return keys | {recipe.metric: _SortKey(recipe.label, recipe.lower_is_better) for recipe in recipes}

    @cached_property
    def columns(self) -> list[System]:
        """The systems being compared come first. Of a long run, the latest checkpoints are shown."""
        first = [pk for pk in (self.asked["of"], self.asked["against"]) if pk]
        in_use = [system for system in self.systems.values() if not system.retired]
        latest = sorted(in_use, key=lambda system: (system.is_checkpoint, -(system.step or 0)))
        usual = {system.pk for system in latest[:_MOST_COLUMNS]}
        others = self.asked["system"] or [pk for pk in self.systems if pk in usual]
        return [self.systems[pk] for pk in dict.fromkeys([*first, *others])]

    @property
    def _judged(self) -> list[int]:
        """The systems whose scores decide the filter and the order."""
        return [self.asked["of"]] if self.asked["of"] else [system.pk for system in self.columns]

    @cached_property
    def item_ids(self) -> list[int]:
        asked, items = self.asked, self.items
        items = items.filter(language=asked["language"]) if asked["language"] else items
        rows = self._with_outcome(items).values_list("pk", "key", "tags", "text", "question", "reference")
        wanted = asked["q"].casefold()
        ids = [
            pk
            for pk, key, tags, *texts in sorted(rows, key=lambda row: natural_order(row[1]))
            if (not asked["tag"] or asked["tag"] in tags)
            and wanted in "\n".join([key, *tags, *texts]).casefold()
        ]
        if asked["item"] or asked["by"]:
            group = groupings(self.study).get(asked["by"], {}).get(asked["group"], ()) if asked["by"] else ()
            names = {asked["item"], *(name for test_set, name in group if test_set == self.test_set)}
            members = {pk for pk, key, *_ in rows if id_in_set(key, self.test_set) in names}
            ids = [pk for pk in ids if pk in members]
        if asked["failure"]:
            failing = self._failing()
            members = {pk for pk, key, *_ in rows if id_in_set(key, self.test_set) in failing}
            ids = [pk for pk in ids if pk in members]
        if asked["sort"]:
            places = self._places()
            ids.sort(key=lambda pk: (pk not in places, places.get(pk, 0)))
        return ids

    @property
    def narrowed_to(self) -> list[str]:
        """The filters that have no field in sight."""
        section, _, line = self.asked["failure"].partition(":")
        filters = {name: self.asked[name] for name in ("item", "language")} | {
            self.asked["by"]: self.asked["group"]
        }
        named = (f"{name}: {value}" for name, value in filters.items() if value)
        return [*([line_label(section, line)] if line else []), *named]

    @property
    def order_in_words(self) -> str:
        if not (key := self.keys.get(self.asked["sort"])):
            return ""
        system, other = (self.systems.get(self.asked[name]) for name in ("of", "against"))
        worst, best = ("lowest", "highest") if key.lower_is_better is None else ("worst", "best")
        of_whom = f"of {system}" if system else "over the systems shown"
        return {
            "gap": f"Sorted by {key.name}: where {system} is furthest behind {other} comes first.",
            "disagree": f"The clips that raters and {key.name} rank most differently come first.",
            "best": f"Sorted by {key.name} {of_whom}, {best} first.",
        }.get(self.asked["order"], f"Sorted by {key.name} {of_whom}, {worst} first.")

    def _with_outcome(self, items: QuerySet[Item]) -> QuerySet[Item]:
        if not (show := self.asked["show"]):
            return items
        if show == "missing":
            outputs = Output.objects.filter(system__in=self._judged).order_by().values("item")
            whole = outputs.annotate(count=Count("system", distinct=True)).filter(count=len(self._judged))
            return items.exclude(pk__in=whole.values("item"))
        in_force = self.study.metrics.values("recipe")
        scores = Score.objects.filter(output__system__in=self._judged, recipe__in=in_force)
        matching = Q(value=None) if show == "failed" else _wrong_answer(self.study)
        return items.filter(pk__in=scores.filter(matching).values("output__item"))

    def _failing(self) -> set[str]:
        section, _, line = self.asked["failure"].partition(":")
        judged = {self.systems[pk].label for pk in self._judged}
        found = (
            own for each in faults_of(self.study, self.test_set).values() for own in map(each.get, judged)
        )
        rates = (own.rates.get(section, {}).get(line) for own in found if own)
        return {item for rate in rates if rate for item in rate.items}

    def _places(self) -> dict[int, float]:
        """By item; the lowest comes first."""
        asked, values = self.asked, self._values(self.asked["sort"])
        if asked["order"] == "gap":
            system, other = asked["of"], asked["against"]
            both = {
                item: (own[system], own[other])
                for item, own in values.items()
                if {system, other} <= own.keys()
            }
            return {item: 0 if one == two else one - two for item, (one, two) in both.items()}
        if asked["order"] == "disagree":
            return _disagreement(self._values("rating"), values, self._judged)
        sign, judged = -1 if asked["order"] == "best" else 1, self._judged
        shown = {item: [own[pk] for pk in judged if pk in own] for item, own in values.items()}
        return {item: sign * sum(own) / len(own) for item, own in shown.items() if own}

    def _values(self, key: str) -> _Values:
        test, sign = self.test, -1 if self.keys[key].lower_is_better else 1

        def compute(study: Study) -> _Values:
            takes: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
            outputs = Output.objects.filter(system__study=study, item__test_set=self.test_set)
            by_output = _output_values(study, test, key)
            for pk, item, system in outputs.values_list("pk", "item", "system"):
                if pk in by_output:
                    takes[item][system].append(-math.inf if (one := by_output[pk]) is None else sign * one)
            return {item: {pk: sum(its) / len(its) for pk, its in own.items()} for item, own in takes.items()}

        return remembered(self.study, ("listen", self.test_set, test and test.pk, key), compute)


def _output_values(study: Study, test: ListeningTest | None, key: str) -> dict[int, float | None]:
    kind, _, question = key.partition(":")
    if test and key == "marks":
        marks = marks_by_output(test, Q(marks__isnull=False))
        return {output: len([*filter(None, own)]) for output, own in marks.items()}
    if test and kind == "rating":
        wanted = [question] if question else kind_of(test).headline or [questions_of(test)[0].key]
        answers: dict[int, Counter[int]] = defaultdict(Counter)
        for (output, asked), given in answers_by_output(test).items():
            if asked in wanted:
                answers[output] += given
        return {output: statistics.fmean(given.elements()) for output, given in answers.items()}
    recipes = study.metrics.filter(metric=key).values("recipe")
    scores = Score.objects.filter(recipe__in=recipes, output__system__study=study)
    return dict(scores.values_list("output", "value"))


def _wrong_answer(study: Study) -> Q:
    """Short of the best; on a judge's scale, where few answers get full marks, in the lower half."""
    suite, graded = find_suite(study.suite), Q(recipe__metric=suite_metric_key(study))
    if suite.best < suite.worst:
        return graded & Q(value__gt=suite.best)
    return graded & Q(value__lt=(suite.worst + suite.best) / 2 if suite.best > 1 else suite.best)


def _disagreement(ratings: _Values, scores: _Values, systems: list[int]) -> dict[int, float]:
    """Each item's widest gap between a clip's two ranks, negated.

    A tie spans many ranks, as when most clips have no error, and says nothing of their order.
    """
    clips = [
        (item, rated[pk], scores[item][pk])
        for item, rated in ratings.items()
        for pk in systems
        if pk in rated and pk in scores.get(item, ())
    ]
    by_raters, by_score = (sorted(clip[side] for clip in clips) for side in (1, 2))
    places: dict[int, float] = {}
    for item, rating, score in clips:
        above = bisect_left(by_raters, rating) - bisect_right(by_score, score)
        below = bisect_left(by_score, score) - bisect_right(by_raters, rating)
        places[item] = min(places.get(item, math.inf), -max(above, below))
    return places
