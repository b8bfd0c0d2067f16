"""A benchmark study's results: for each model, what `bench score` would give."""

from dataclasses import dataclass
from functools import cached_property

from annotation.bench.differences import compare_models
from annotation.models import Output, Score, Study
from annotation.scoring.progress import Progress, scoring_progress
from annotation.scoring.stored import bench_items, suite_metric_key
from annotation.stats.analysis import Difference
from autometrics import recipes
from autometrics.samples import Failure, Measurement, Outcome
from autometrics.suites import find_suite
from autometrics.suites.base import Suite
from autometrics.suites.data import Dataset
from autometrics.suites.results import grades_of
from autometrics.suites.scoring import ScoredRun


@dataclass(frozen=True)
class StudyResults:
    """`runs` is by model, and has those that are scored in full. `unscored` counts what the others lack."""

    study: Study
    suite: Suite
    runs: dict[str, ScoredRun]
    unscored: dict[str, int]
    recipes: list[str]
    scoring: Progress

    @cached_property
    def differences(self) -> dict[str, list[Difference]]:
        grades = {name: grades_of(self.suite, r.dataset.items, r.outcomes) for name, r in self.runs.items()}
        return compare_models(self.suite, grades)


def study_results(study: Study) -> StudyResults:
    scoring, suite = scoring_progress(study), find_suite(study.suite)
    systems = list(study.systems.filter(retired=False))
    # Outputs are read before items, so that an import in between cannot give an output with no item.
    outputs = list(Output.objects.filter(system__in=systems).values_list("pk", "system", "item", "text"))
    items = bench_items(study)
    in_force = study.metrics.filter(metric=suite_metric_key(study)).select_related("recipe")
    used = {row.language: row.recipe for row in in_force if row.recipe}
    scores = Score.objects.filter(output__system__in=systems, recipe__in=used.values())
    outcomes: dict[int, Outcome] = {
        output: Failure(error, details) if value is None else Measurement(value, details)
        for output, value, details, error in scores.values_list("output", "value", "details", "error")
    }
    dataset = Dataset(list(items.values()), notes=study.notes)
    rule = {code: recipes.Recipe(each.settings, each.description).as_dict() for code, each in used.items()}
    runs = {each.pk: ScoredRun(suite, dataset, each.label, {}, {}, {"rule": rule}) for each in systems}
    unscored: dict[str, int] = {}
    for pk, system, item, text in outputs:
        run, key = runs[system], items[item].key
        if outcome := outcomes.get(pk):
            run.outcomes[key], run.texts[key] = outcome, outcome.details.get("transcript", text)
        else:
            unscored[run.system] = unscored.get(run.system, 0) + 1
    finished = {run.system: run for run in runs.values() if run.system not in unscored}
    descriptions = list(dict.fromkeys(recipe.description for recipe in used.values()))
    return StudyResults(study, suite, finished, unscored, descriptions, scoring)
