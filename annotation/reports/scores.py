"""A study's stored scores, as observations."""

import json
from collections import defaultdict
from collections.abc import Collection

from django.db.models import F, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull

from annotation.models import Output, Recipe, Score, Study, System
from annotation.results.benchmark import Benchmark
from annotation.results.observations import Measure, Scored
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.stored import (
    SUITE_PREFIX,
    bench_items,
    metric_named,
    metric_of,
    reported_scores,
    suite_metric_key,
)
from annotation.scoring.worker import items_measured, settings_of
from autometrics import recipes
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Metric, facts_of
from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set
from autometrics.samples import Outcome, outcome_of
from autometrics.suites import find_suite
from autometrics.suites.data import Dataset
from autometrics.suites.scoring import ScoredRun

_Group = tuple[str, str]  # test set, language


def score_observations(study: Study, systems: Collection[System]) -> tuple[list[Scored], list[Scored]]:
    """For each metric, test set and language: under the recipe in force, and under those that it replaced.

    A set or a metric that scoring has not reached is there too, so that no gate passes without it.
    """
    # Scores are read first, so that an import in between cannot give a score with no output.
    outcomes = _outcomes_by_recipe(study, systems)
    places: dict[int, tuple[_Group, str]] = {}
    texts: dict[_Group, dict[str, str]] = defaultdict(dict)
    item_rows = study.items.values_list("pk", "key", "test_set", "language", "text")
    for pk, key, test_set, language, text in item_rows:
        places[pk] = (test_set, language), id_in_set(key, test_set)
        texts[test_set, language][places[pk][1]] = text
    outputs: dict[_Group, dict[int, dict[str, dict[str, int]]]] = defaultdict(lambda: defaultdict(dict))
    made = Output.objects.filter(system__in=systems)
    listed = list(made.values_list("pk", "system", "item", "take", IsNull(F("synthesis"), True)))
    untimed = {pk for pk, *_, is_untimed in listed if is_untimed}
    for pk, system, item, take, _ in listed:
        if item in places:
            group, name = places[item]
            outputs[group][system].setdefault(name, {})[take] = pk
    # Among several sets, a system may lack a whole one.
    answers = {(test_set, system) for (test_set, _), own in outputs.items() for system in own}
    is_one_set = len({test_set for test_set, _ in texts}) == 1

    def observed(group: _Group, metric: Metric, recipe: Recipe | None) -> Scored:
        known, items = outcomes.get(recipe.pk, {}) if recipe else {}, texts[group]
        if (some := items_measured(study, metric)) is not None:
            measured = {places.get(pk) for pk in some.values_list("pk", flat=True)}
            items = {item: text for item, text in items.items() if (group, item) in measured}
        # Times can also be imported for outputs that came without any.
        passed_over = untimed - known.keys() if metric.only_timed else set()
        by_system = {
            system.label: {
                item: {take: known.get(pk) for take, pk in takes.items()}
                for item, takes in outputs[group].get(system.pk, {}).items()
                # Nothing more of a retired system will be scored.
                if item in items
                and (not system.retired or all(pk in known for pk in takes.values()))
                and passed_over.isdisjoint(takes.values())
            }
            for system in systems
            if is_one_set or (group[0], system.pk) in answers
        }
        if passed_over:
            by_system = {label: own for label, own in by_system.items() if own}
        written = recipes.Recipe(recipe.settings, recipe.description).as_dict() if recipe else None
        return Scored(
            measure=Measure.of_metric(metric.key, facts_of(metric), group[1], written),
            source=study.slug,
            test_set=group[0],
            outcomes=by_system,
            texts=items,
            size=len(items) if by_system else 0,
        )

    rows = study.metrics.exclude(metric__startswith=SUITE_PREFIX).select_related("recipe")
    in_force = {(row.metric, row.language): row.recipe for row in rows}
    chosen = settings_of(study).metrics
    order = {metric.key: place for place, metric in enumerate(all_metrics())}
    kept = [each.pk for each in in_force.values() if each]
    replaced = Recipe.objects.filter(pk__in=list(outcomes)).exclude(pk__in=kept)
    current, earlier = [], []
    for group in sorted(texts, key=lambda group: (natural_order(group[0]), group[1])):
        keys = {key for key, language in in_force if language == group[1]}
        keys |= {key for key in chosen if metric_named(key).covers(group[1])}
        for key in sorted(keys, key=lambda key: (order.get(key, len(order)), key)) if outputs[group] else ():
            recipe = in_force.get((key, group[1]))
            current.append(observed(group, metric_of(recipe) if recipe else metric_named(key), recipe))
        earlier += [observed(group, metric_of(each), each) for each in replaced if each.language == group[1]]
    return [each for each in current if each.size], [each for each in earlier if each.size]


def _outcomes_by_recipe(study: Study, systems: Collection[System]) -> dict[int, dict[int, Outcome]]:
    reported = reported_scores(study).filter(output__system__in=systems)
    scores = reported.exclude(recipe__metric__startswith=SUITE_PREFIX)
    rows = list(scores.values_list("recipe", "output", "value", "error", Cast("details", TextField())))
    # Parsed in one call, which is several times quicker, and lets all the rows share their keys.
    parsed = json.loads(f"[{','.join(row[-1] for row in rows)}]")
    outcomes: dict[int, dict[int, Outcome]] = defaultdict(dict)
    bare = []
    for (recipe, output, value, error, _), details in zip(rows, parsed, strict=True):
        outcomes[recipe][output] = outcome_of(value, details, error)
        if "transcript" in details and "seconds" not in details:
            bare.append((output, details))
    # Transcripts that an earlier version made, or another tool, lack these facts, which failures need.
    if bare:
        heard = Output.objects.filter(system__in=systems).exclude(audio=None)
        facts = {pk: rest for pk, *rest in heard.values_list("pk", "audio__seconds", "audio__sample_rate")}
        for output, details in bare:
            details.update(zip(("seconds", "sample_rate"), facts.get(output, ()), strict=False))
    return outcomes


def benchmark_of(study: Study) -> Benchmark:
    """For each model, what `bench score` would give."""
    problems, suite = ScoringProgress(study).problems, find_suite(study.suite)
    systems = list(study.systems.filter(retired=False))
    # Outputs are read before items, so that an import in between cannot give an output with no item.
    outputs = list(Output.objects.filter(system__in=systems).values_list("pk", "system", "item", "text"))
    items = bench_items(study)
    in_force = study.metrics.filter(metric=suite_metric_key(study)).select_related("recipe")
    used = {row.language: row.recipe for row in in_force if row.recipe}
    scores = Score.objects.filter(output__system__in=systems, recipe__in=used.values())
    rows = scores.values_list("output", "value", "error", "details")
    outcomes = {output: outcome_of(value, details, error) for output, value, error, details in rows}
    dataset = Dataset(list(items.values()), notes=study.notes)
    rule = {code: recipes.Recipe(each.settings, each.description).as_dict() for code, each in used.items()}
    runs = {each.pk: ScoredRun(suite, dataset, each.label, {}, {}, {"rule": rule}) for each in systems}
    waiting: dict[str, list[str]] = {}
    for pk, system, item, text in outputs:
        run, key = runs[system], items[item].key
        if outcome := outcomes.get(pk):
            run.outcomes[key], run.texts[key] = outcome, outcome.details.get("transcript", text)
        else:
            waiting.setdefault(run.system, []).append(key)
    return Benchmark(suite, list(runs.values()), waiting, study.name, study.slug, problems)
