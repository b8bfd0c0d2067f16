"""Which items and systems the Listen page shows, and in what order."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from statistics import fmean

from django import forms
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from annotation.figure_cache.store import remembered
from annotation.listening.kinds.base import questions_of
from annotation.models import Item, Output, Score, Study, System
from annotation.pages.clips import marks_by_output, recipes_in_force
from annotation.pages.navigation import Choice
from annotation.reports.breakdowns import groupings
from annotation.reports.failures import faults_of, line_label
from annotation.reports.listening import findings_by_set
from annotation.results.observations import Measure
from annotation.scoring.stored import suite_metric_key
from annotation.studies.access import items_open_to
from autometrics.ordering import group_values, natural_order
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

_Values = dict[str, dict[str, float]]
"""By item id and system, turned so that higher is better. A clip that could not be scored is the worst."""


class ListenForm(forms.Form):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Id, text or tag"}))
    tag = forms.CharField(label="Tag")
    sort = forms.ChoiceField(label="Sort by")
    of = forms.ChoiceField(label="System")
    against = forms.ChoiceField(label="Other system")
    order = forms.ChoiceField(label="Order", choices=_ORDERS)
    show = forms.ChoiceField(label="Outcome")
    system = forms.MultipleChoiceField(label="Columns", widget=forms.CheckboxSelectMultiple)
    # Other pages link to the clips behind a figure with these.
    item = forms.CharField(widget=forms.HiddenInput)
    by = forms.CharField(widget=forms.HiddenInput)
    group = forms.CharField(widget=forms.HiddenInput)
    language = forms.CharField(widget=forms.HiddenInput)
    failure = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, choice: Choice, test_set: str) -> None:
        """It offers those of the set's items that the reader may hear."""
        super().__init__(request.GET, label_suffix="")
        self.study = study = choice.study
        self.items = items = items_open_to(request.user, study).filter(test_set=test_set)
        self.test_set, self.test = test_set, choice.test_for(test_set)
        answers = Output.objects.filter(system=OuterRef("pk"), item__test_set=test_set)
        self.systems = {system.label: system for system in study.systems.filter(Exists(answers))}
        self.keys = {measure.key: measure for measure in self._measures_to_sort_by()}
        named = [(label, label) for label in self.systems]
        tags = sorted(set().union(*items.values_list("tags", flat=True)), key=natural_order)
        self.fields["tag"].widget = forms.Select(choices=[("", "Any"), *zip(tags, tags, strict=True)])
        self.has_tags = bool(tags)
        choices: dict[str, list[tuple[str, str]]] = {
            "sort": [("", "Item id"), *((key, each.label) for key, each in self.keys.items())],
            "of": [("", "All shown"), *named],
            "against": [("", "None"), *named],
            "order": [each for each in _ORDERS.items() if "rating" in self.keys or each[0] != "disagree"],
            "show": [each for each in _OUTCOMES.items() if study.suite or each[0] != "wrong"],
            "system": named,
        }
        for name, field in self.fields.items():
            field.required = False
            if isinstance(field, forms.ChoiceField):
                field.choices = choices[name]
                field.error_messages["invalid_choice"] = f"{field.label}: this test set has no such choice."
        self.full_clean()
        # A field with an error is left out, and the page says so.
        self.asked = defaultdict(str, self.cleaned_data)

    def clean(self) -> None:
        asked = self.cleaned_data
        if asked.get("order") == "gap" and not all(map(asked.get, ("of", "against", "sort"))):
            self.add_error("order", "To sort by a gap, choose a score, a system and another system.")

    def _measures_to_sort_by(self) -> Iterator[Measure]:
        if self.test and self.test.opened_at:
            yield Measure(key="rating", label="Listening score")
            yield from (Measure(key=f"rating:{q.key}", label=q.name) for q in questions_of(self.test))
            if self.test.allow_marks:
                yield Measure(key="marks", label="Raters' marks", lower_is_better=True)
        languages = set(self.items.values_list("language", flat=True).distinct())
        for recipe in (each for each in recipes_in_force(self.study) if each.language in languages):
            yield Measure(key=recipe.metric, label=recipe.label, lower_is_better=recipe.lower_is_better)

    @cached_property
    def columns(self) -> list[System]:
        """The systems being compared come first. Of a long run, the latest checkpoints are shown."""
        in_use = [system for system in self.systems.values() if not system.retired]
        latest = sorted(in_use, key=lambda system: (system.is_checkpoint, -(system.step or 0)))
        others = self.asked["system"] or [each.label for each in in_use if each in latest[:_MOST_COLUMNS]]
        labels = dict.fromkeys([self.asked["of"], self.asked["against"], *others])
        return [self.systems[label] for label in labels if label]

    @cached_property
    def _judged(self) -> dict[str, System]:
        """The systems whose scores decide the filter and the order."""
        return {each.label: each for each in self.columns if self.asked["of"] in ("", each.label)}

    @cached_property
    def item_ids(self) -> list[int]:
        asked, items = self.asked, self.items
        items = items.filter(language=asked["language"]) if asked["language"] else items
        rows = self._with_outcome(items).values_list("pk", "key", "tags", "text", "question", "reference")
        wanted = asked["q"].casefold()
        found = {
            id_in_set(key, self.test_set): pk
            for pk, key, tags, *texts in rows
            if (not asked["tag"] or asked["tag"] in tags)
            and wanted in "\n".join([key, *tags, *texts]).casefold()
        }
        names = set(found)
        if asked["item"] or asked["by"]:
            group = groupings(self.study).get(asked["by"], {}).get(asked["group"], ()) if asked["by"] else ()
            names &= {asked["item"], *(name for test_set, name in group if test_set == self.test_set)}
        if asked["failure"]:
            names &= self._failing()
        places = self._places() if asked["sort"] else {}
        ordered = sorted(filter(names.__contains__, found), key=natural_order)
        ordered.sort(key=lambda name: (name not in places, places.get(name, 0)))
        return [found[name] for name in ordered]

    @property
    def narrowed_to(self) -> list[str]:
        """The filters that have no field in sight."""
        asked = self.asked
        section, _, line = asked["failure"].partition(":")
        filters = {"item": asked["item"], "language": asked["language"], asked["by"]: asked["group"]}
        named = (f"{name}: {value}" for name, value in filters.items() if value)
        return [*([line_label(section, line)] if line else []), *named]

    @property
    def order_in_words(self) -> str:
        if not (key := self.keys.get(self.asked["sort"])):
            return ""
        system, other = self.asked["of"], self.asked["against"]
        worst, best = ("lowest", "highest") if key.lower_is_better is None else ("worst", "best")
        of_whom = f"of {system}" if system else "over the systems shown"
        return {
            "gap": f"Sorted by {key.label}: where {system} is furthest behind {other} comes first.",
            "disagree": f"The clips that raters and {key.label} rank most differently come first.",
            "best": f"Sorted by {key.label} {of_whom}, {best} first.",
        }.get(self.asked["order"], f"Sorted by {key.label} {of_whom}, {worst} first.")

    def _with_outcome(self, items: QuerySet[Item]) -> QuerySet[Item]:
        if not (show := self.asked["show"]):
            return items
        if show == "missing":
            outputs = Output.objects.filter(system__in=self._judged.values()).order_by().values("item")
            whole = outputs.annotate(count=Count("system", distinct=True)).filter(count=len(self._judged))
            return items.exclude(pk__in=whole.values("item"))
        in_force = self.study.metrics.values("recipe")
        scores = Score.objects.filter(output__system__in=self._judged.values(), recipe__in=in_force)
        matching = Q(value=None) if show == "failed" else _wrong_answer(self.study)
        return items.filter(pk__in=scores.filter(matching).values("output__item"))

    def _failing(self) -> set[str]:
        section, _, line = self.asked["failure"].partition(":")
        # With the other system too, as the page that links here has stored them.
        systems = [*self._judged.values(), self.systems.get(self.asked["against"])]
        languages = faults_of(self.study, self.test_set, systems).values()
        found = (by_system[label] for by_system in languages for label in self._judged if label in by_system)
        rates = (own.rates.get(section, {}).get(line) for own in found)
        return {item for rate in rates if rate for item in rate.items}

    def _places(self) -> dict[str, float]:
        """By item; the lowest comes first."""
        asked, values = self.asked, self._values(self.asked["sort"])
        if asked["order"] == "gap":
            pairs = ((item, own.get(asked["of"]), own.get(asked["against"])) for item, own in values.items())
            return {item: 0 if a == b else a - b for item, a, b in pairs if a is not None and b is not None}
        if asked["order"] == "disagree":
            return _disagreement(self._values("rating"), values, self._judged)
        sign = -1 if asked["order"] == "best" else 1
        shown = {item: [own[label] for label in self._judged if label in own] for item, own in values.items()}
        return {item: sign * fmean(own) for item, own in shown.items() if own}

    def _values(self, key: str) -> _Values:
        sign = -1 if self.keys[key].lower_is_better else 1

        def compute(study: Study) -> _Values:
            found: _Values = defaultdict(dict)
            for (system, item), takes in group_values(self._measured(study, key)).items():
                found[item][system] = fmean(-math.inf if one is None else sign * one for one in takes)
            return found

        return remembered(self.study, ("listen", self.test_set, self.test and self.test.pk, key), compute)

    def _measured(self, study: Study, key: str) -> list[tuple[tuple[str, str], float | None]]:
        """Each take's system and item, with its value. None could not be scored.

        Scores are read alone, since the study's results take seconds to load every metric's details."""
        if self.test and key.partition(":")[0] == "rating":
            results = findings_by_set(self.test)[self.test_set].results
            result = next((each for each in results if key == f"rating:{each.measure.key}"), results[0])
            return [(clip, mean) for clip, (mean, _) in result.clip_means().items()]
        outputs = Output.objects.filter(system__study=study, item__test_set=self.test_set).order_by()
        rows: Iterable[tuple[int, str, float | None]]
        if self.test and key == "marks":
            marks = marks_by_output(self.test, Q(marks__isnull=False))
            every = outputs.values_list("system", "item__key", "pk")
            rows = [(system, item, sum(map(bool, marks[pk]))) for system, item, pk in every if pk in marks]
        else:
            scored = outputs.filter(scores__recipe__in=study.metrics.filter(metric=key).values("recipe"))
            rows = scored.values_list("system", "item__key", "scores__value")
        labels = {each.pk: each.label for each in study.systems.all()}
        return [((labels[system], id_in_set(item, self.test_set)), value) for system, item, value in rows]


def _wrong_answer(study: Study) -> Q:
    """Short of the best; on a judge's scale, where few answers get full marks, in the lower half."""
    suite, graded = find_suite(study.suite), Q(recipe__metric=suite_metric_key(study))
    if suite.best < suite.worst:
        return graded & Q(value__gt=suite.best)
    return graded & Q(value__lt=(suite.worst + suite.best) / 2 if suite.best > 1 else suite.best)


def _disagreement(ratings: _Values, scores: _Values, systems: Collection[str]) -> dict[str, float]:
    """Each item's widest gap between a clip's two ranks, negated.

    A tie spans many ranks, as when most clips have no error, and says nothing of their order.
    """
    clips = [
        (item, rated[system], scores[item][system])
        for item, rated in ratings.items()
        for system in systems
        if system in rated and system in scores.get(item, ())
    ]
    by_raters, by_score = (sorted(clip[side] for clip in clips) for side in (1, 2))
    places: dict[str, float] = {}
    for item, rating, score in clips:
        above = bisect_left(by_raters, rating) - bisect_right(by_score, score)
        below = bisect_left(by_score, score) - bisect_right(by_raters, rating)
        places[item] = min(places.get(item, math.inf), -max(above, below))
    return places
