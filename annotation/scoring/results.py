"""A study's scores, summed up for the report."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from annotation.models import Output, Recipe, Score, Study
from annotation.scoring.stored import SUITE_PREFIX, metric_of
from autometrics import recipes
from autometrics.engine import summarise
from autometrics.metrics import Summary, all_metrics
from autometrics.samples import Failure, Measurement, Outcome

__all__ = ["MetricResult", "Summary", "metric_results"]


@dataclass(frozen=True, kw_only=True)
class MetricResult:
    """One metric in one language under one recipe.

    `systems` has every system of the study, by id. `values` and `details` are keyed by (system id, item id).
    `is_current` is false for a recipe that the study's settings have since replaced.
    """

    key: str
    label: str
    unit: str
    lower_is_better: bool | None
    language: str
    recipe: dict[str, Any]
    description: str
    is_current: bool
    systems: dict[int, Summary]
    values: dict[tuple[int, int], float]
    details: dict[tuple[int, int], dict[str, Any]]
    test_set: str = ""


def metric_results(study: Study, *, item_ids: Iterable[int] | None = None) -> list[MetricResult]:
    """One result for each recipe that has scores, those in force first, over all items or the given ones."""
    languages = dict(study.items.values_list("pk", "language"))
    if item_ids is not None:
        languages = {item: languages[item] for item in item_ids if item in languages}
    # Scores are read before outputs, so that an import in between cannot give a score with no output.
    outcomes = _outcomes_by_recipe(study, languages)
    item_counts = Counter(languages.values())
    outputs = Output.objects.filter(system__study=study).values_list("system", "item")
    output_counts = Counter((system, languages[item]) for system, item in outputs if item in languages)
    system_ids = list(study.systems.values_list("pk", flat=True))
    in_force = set(study.metrics.values_list("recipe", flat=True))

    results = []
    for recipe in Recipe.objects.filter(pk__in=list(outcomes)).order_by("language", "metric", "pk"):
        metric = metric_of(recipe)
        by_system = outcomes[recipe.pk]
        summaries = {}
        for system in system_ids:
            present, tried = output_counts[system, recipe.language], list(by_system[system].values())
            missing = item_counts[recipe.language] - present
            summaries[system] = summarise(metric, tried, missing=missing, pending=present - len(tried))
        measured = {
            (system, item): outcome
            for system, by_item in by_system.items()
            for item, outcome in by_item.items()
            if isinstance(outcome, Measurement)
        }
        results.append(
            MetricResult(
                key=metric.key,
                label=metric.label,
                unit=metric.unit,
                lower_is_better=metric.lower_is_better,
                language=recipe.language,
                recipe=recipes.Recipe(recipe.settings, recipe.description).as_dict(),
                description=recipe.description,
                is_current=recipe.pk in in_force,
                systems=summaries,
                values={pair: measurement.value for pair, measurement in measured.items()},
                details={pair: dict(measurement.details) for pair, measurement in measured.items()},
            )
        )
    places = {metric.key: place for place, metric in enumerate(all_metrics())}
    return sorted(results, key=lambda r: (not r.is_current, r.language, places.get(r.key, len(places))))


def _outcomes_by_recipe(study: Study, items: dict[int, str]) -> dict[int, dict[int, dict[int, Outcome]]]:
    outcomes: dict[int, dict[int, dict[int, Outcome]]] = defaultdict(lambda: defaultdict(dict))
    # A suite has its own summary, in which missing responses count.
    scores = Score.objects.filter(output__system__study=study).exclude(
        recipe__metric__startswith=SUITE_PREFIX
    )
    columns = scores.values_list("recipe", "output__system", "output__item", "value", "details", "error")
    for recipe, system, item, value, details, error in columns:
        if item in items:
            outcomes[recipe][system][item] = (
                Failure(error, details) if value is None else Measurement(value, details)
            )
    return outcomes
