"""A benchmark's grades, item by item: how one reads, and finding the items that went wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from annotation.models import Item, Output, Score, Study, System
from annotation.scoring.stored import suite_metric_key
from autometrics.suites import find_suite
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.edits import Stretch

FILTERS = {"wrong": "Wrong", "failed": "Failed", "missing": "Missing"}


class Grade(NamedTuple):
    text: str
    marked: Sequence[Stretch] = ()


def grade_text(suite: Suite, value: float) -> str:
    if (suite.worst, suite.best) == (0, 1):
        return {0.0: "Wrong", 1.0: "Right"}.get(value, f"Partly right ({value:g})")
    return f"{value:.3g} out of {suite.best:g}" if suite.best > 1 else suite.format(value)


def marked_errors(suite: Suite, item: Item, response: str, score: Score) -> list[Stretch]:
    graded = BenchItem(key=item.key, language=item.language, reference=item.reference, facts=item.facts)
    return suite.marked(graded, score.details.get("transcript", response), score.recipe.settings)


def chosen_systems(study: Study, system: str) -> list[System]:
    """The system with this id, or else all that are not retired."""
    current = list(study.systems.filter(retired=False))
    return [each for each in current if str(each.pk) == system] or current


def grades_of(study: Study, items: Sequence[Item], systems: Sequence[System]) -> list[list[Grade]]:
    """A row for each item, with a column for each system."""
    suite, by_pk = find_suite(study.suite), {item.pk: item for item in items}
    outputs = Output.objects.filter(item__in=by_pk, system__in=systems)
    grades = {place: Grade("Not scored yet") for place in outputs.values_list("item", "system")}
    recipes = study.metrics.filter(metric=suite_metric_key(study)).values("recipe")
    for score in Score.objects.filter(output__in=outputs, recipe__in=recipes).select_related(
        "output", "recipe"
    ):
        output, grade = score.output, Grade("Failed")
        if score.value is not None:
            marked = (
                marked_errors(suite, by_pk[output.item_id], output.text, score)
                if score.value != suite.best
                else []
            )
            grade = Grade(grade_text(suite, score.value), marked)
        grades[output.item_id, output.system_id] = grade
    return [[grades.get((item.pk, system.pk), Grade("Missing")) for system in systems] for item in items]


def filtered_items(study: Study, show: str, system: str) -> QuerySet[Item]:
    """The items that are wrong, failed or missing for the system with this id, or else for any."""
    if not study.suite or show not in FILTERS:
        return study.items.all()
    systems = chosen_systems(study, system)
    if show == "missing":
        answered = Output.objects.filter(system__in=systems).values("item").annotate(count=Count("pk"))
        return study.items.exclude(pk__in=answered.filter(count=len(systems)).values("item"))
    recipes = study.metrics.filter(metric=suite_metric_key(study)).values("recipe")
    scores = Score.objects.filter(output__system__in=systems, recipe__in=recipes)
    matching = Q(value=None) if show == "failed" else _wrong(find_suite(study.suite))
    return study.items.filter(pk__in=scores.filter(matching).values("output__item"))


def _wrong(suite: Suite) -> Q:
    """Short of the best; on a judge's scale, where few answers get full marks, in the lower half."""
    if suite.best < suite.worst:
        return Q(value__gt=suite.best)
    return Q(value__lt=(suite.worst + suite.best) / 2 if suite.best > 1 else suite.best)
