"""A study's scores, summed up for the report."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from annotation.figure_cache.store import remembered
from annotation.models import Output, Recipe, Study
from annotation.scoring.stored import SUITE_PREFIX, metric_of, reported_scores
from autometrics import recipes
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Summary
from autometrics.ordering import natural_order
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.scoring.takes import summarise_takes


@dataclass(frozen=True, kw_only=True)
class MetricResult:
    """One metric on one test set, in one language and under one recipe.

    `systems` has the study's systems by id, less those that lack this set if there are several.
    `values` and `details` are keyed by (system id, item id), with an item's takes averaged.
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
    of_takes: dict[tuple[int, int], dict[str, float]] = field(default_factory=dict)
    """Each scored take's own value, where the takes of an item have names."""

    def by_output(self) -> dict[tuple[int, int, str], float]:
        """By system id, item id and take."""
        return {
            (*pair, take): value
            for pair, mean in self.values.items()
            for take, value in self.of_takes.get(pair, {"": mean}).items()
        }


_Group = tuple[str, str]  # test set, language
_Outputs = dict[int, dict[str, int]]  # ids, by item and take


def current_results(study: Study) -> list[MetricResult]:
    """Those in force, computed once for each state of the study."""
    return remembered(study, "metrics", lambda study: [r for r in metric_results(study) if r.is_current])


def metric_results(study: Study, *, item_ids: Iterable[int] | None = None) -> list[MetricResult]:
    """One for each test set and recipe that has scores, those in force first, over all items or these."""
    # Scores are read first, so that an import in between cannot give a score with no output.
    outcomes = _outcomes_by_recipe(study)
    groups = {
        pk: (name, language) for pk, name, language in study.items.values_list("pk", "test_set", "language")
    }
    outputs: dict[_Group, dict[int, _Outputs]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    answering: dict[str, set[int]] = {test_set: set() for test_set, _ in groups.values()}
    wanted = groups.keys() if item_ids is None else groups.keys() & item_ids
    for pk, system, item, take in Output.objects.filter(system__study=study).values_list(
        "pk", "system", "item", "take"
    ):
        if item in groups:
            answering[groups[item][0]].add(system)
        if item in wanted:
            outputs[groups[item]][system][item][take] = pk
    sizes = Counter(groups[item] for item in wanted)
    system_ids = list(study.systems.values_list("pk", flat=True))
    in_force = set(study.metrics.values_list("recipe", flat=True))

    results = []
    for recipe in Recipe.objects.filter(pk__in=list(outcomes)).order_by("language", "metric", "pk"):
        for test_set, present in answering.items():
            group = test_set, recipe.language
            systems = {pk: outputs[group][pk] for pk in system_ids if pk in present or len(answering) == 1}
            result = _result(
                recipe, test_set, systems, outcomes[recipe.pk], sizes[group], recipe.pk in in_force
            )
            if any(summary.n or summary.failed for summary in result.systems.values()):
                results.append(result)
    places = {metric.key: place for place, metric in enumerate(all_metrics())}
    return sorted(
        results,
        key=lambda r: (
            not r.is_current,
            natural_order(r.test_set),
            r.language,
            places.get(r.key, len(places)),
        ),
    )


def _result(
    recipe: Recipe,
    test_set: str,
    systems: dict[int, _Outputs],
    outcomes: dict[int, Outcome],
    items: int,
    is_current: bool,
) -> MetricResult:
    metric, summaries, measured = metric_of(recipe), {}, {}
    of_takes: dict[tuple[int, int], dict[str, float]] = {}
    for system, outputs in systems.items():
        own = {
            item: {take: outcomes.get(pk) for take, pk in takes.items()} for item, takes in outputs.items()
        }
        summaries[system], by_item = summarise_takes(metric, own, items=items)
        measured.update({(system, item): measurement for item, measurement in by_item.items()})
        of_takes |= {
            (system, item): {take: one.value for take, one in takes.items() if isinstance(one, Measurement)}
            for item, takes in own.items()
            if any(takes)
        }
    return MetricResult(
        key=metric.key,
        label=metric.label,
        unit=metric.unit,
        lower_is_better=metric.lower_is_better,
        language=recipe.language,
        recipe=recipes.Recipe(recipe.settings, recipe.description).as_dict(),
        description=recipe.description,
        is_current=is_current,
        systems=summaries,
        values={pair: measurement.value for pair, measurement in measured.items()},
        details={pair: dict(measurement.details) for pair, measurement in measured.items()},
        test_set=test_set,
        of_takes=of_takes,
    )


def _outcomes_by_recipe(study: Study) -> dict[int, dict[int, Outcome]]:
    outcomes: dict[int, dict[int, Outcome]] = defaultdict(dict)
    # A suite has its own summary, in which missing responses count.
    scores = reported_scores(study).exclude(recipe__metric__startswith=SUITE_PREFIX)
    rows = list(scores.values_list("recipe", "output", "value", "error", Cast("details", TextField())))
    # Parsed in one call, which is several times quicker, and lets all the rows share their keys.
    parsed = json.loads(f"[{','.join(row[-1] for row in rows)}]")
    for (recipe, output, value, error, _), details in zip(rows, parsed, strict=True):
        outcomes[recipe][output] = Failure(error, details) if value is None else Measurement(value, details)
    return outcomes
