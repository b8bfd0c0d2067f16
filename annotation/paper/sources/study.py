"""A study's metrics, listening tests and benchmark as columns."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace

import numpy as np
from django.db.models import Count

from annotation.bench.results import study_results
from annotation.figure_cache.store import remembered
from annotation.listening.kinds.base import KINDS
from annotation.models import ListeningTest, Output, Study, System
from annotation.paper.columns import Column, Entry, Results
from annotation.paper.sources.failures import error_rates, failure_columns
from annotation.paper.sources.listening import from_findings
from annotation.paper.sources.metrics import metric_column, metric_entry
from annotation.paper.sources.suites import from_suite
from annotation.reports.figures.findings import Findings
from annotation.reports.figures.findings_summary import findings_as_dict
from annotation.reports.figures.listening import findings_by_set
from annotation.scoring.results import MetricResult, current_results
from annotation.scoring.stored import metric_named
from annotation.scoring.transcripts import heard_clips
from annotation.scoring.worker import outputs_to_score, settings_of
from annotation.stats.table import RatingTable
from autometrics.metrics.base import Summary
from autometrics.ordering import natural_order
from autometrics.reading.layouts.sets import id_in_set


def from_study(study: Study) -> Results:
    return remembered(study, "columns", _results)


def _results(study: Study) -> Results:
    systems = list(study.systems.all())
    results = Results([*_metric_columns(study, systems), *(_suite_columns(study) if study.suite else ())])
    for test in study.tests.filter(kind__in=KINDS, opened_at__isnull=False).order_by("pk"):
        for findings in findings_by_set(test).values():
            heard = _listening(study, test, findings)
            results.columns += heard.columns
            results.references |= heard.references
    results.retired = {system.label for system in systems if system.retired}
    return results


def _metric_columns(study: Study, systems: list[System]) -> list[Column]:
    found = _with_unscored(study, current_results(study))
    labels = {system.pk: system.label for system in systems}
    in_use = {system.pk for system in systems if not system.retired}
    ids: dict[int, str] = {}
    texts: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for pk, key, name, language, text in study.items.values_list("pk", "key", "test_set", "language", "text"):
        ids[pk] = id_in_set(key, name)
        texts[name, language][ids[pk]] = text
    columns = []
    for result in found:
        values: dict[int, dict[str, float]] = defaultdict(dict)
        for (system, item), value in result.values.items():
            values[system][ids[item]] = value
        summaries = result.systems.items()
        column = metric_column(
            result.key,
            result.label,
            result.unit,
            source=study.slug,
            test_set=result.test_set,
            language=result.language,
            lower_is_better=result.lower_is_better,
            entries={labels[pk]: metric_entry(asdict(summary), values[pk]) for pk, summary in summaries},
            recipe={"metric": result.recipe} if result.recipe else {},
            texts=texts[result.test_set, result.language],
            provisional=any(summary.pending for pk, summary in summaries if pk in in_use),
        )
        columns.append(column)
    heard = heard_clips(study)
    for place, rate in error_rates(columns).items():
        clips = [
            replace(clip, system=labels[clip.system], item=ids[clip.item]) for clip in heard.get(place, ())
        ]
        columns += failure_columns(rate, clips)
    return columns


def _with_unscored(study: Study, found: list[MetricResult]) -> list[MetricResult]:
    """Scoring goes set by set. One that it has not reached must not drop out of a gate, which would pass."""
    waiting: dict[tuple[str, str], dict[int, Summary]] = defaultdict(dict)
    outputs = outputs_to_score(study).order_by().values_list("item__test_set", "item__language", "system")
    for test_set, language, system, count in outputs.annotate(Count("pk")):
        waiting[test_set, language][system] = Summary(pending=count)
    begun = {(result.key, result.test_set, result.language) for result in found}
    chosen, in_force = settings_of(study).metrics, set(study.metrics.values_list("metric", "language"))
    unscored = [
        replace(like, test_set=name, language=language, systems=systems, values={}, recipe={})
        for key, like in {result.key: result for result in found}.items()
        for (name, language), systems in waiting.items()
        if (key, name, language) not in begun
        and ((key, language) in in_force or (key in chosen and metric_named(key).covers(language)))
    ]
    return sorted([*found, *unscored], key=lambda result: (natural_order(result.test_set), result.language))


def _suite_columns(study: Study) -> list[Column]:
    results = study_results(study)
    columns = [
        each for run in results.runs.values() for each in from_suite(run.as_dict(), study.slug).columns
    ]
    for column in columns:
        column.provisional = bool(results.unscored)
        column.entries |= {name: Entry(value=None, absent=count) for name, count in results.unscored.items()}
    return columns


def _listening(study: Study, test: ListeningTest, findings: Findings) -> Results:
    test_set = findings.about.test_set
    is_open = test.status == ListeningTest.Status.OPEN
    results = from_findings(
        findings_as_dict(findings), study.slug, simulated=study.simulated, is_open=is_open
    )
    items = test.items.filter(test_set=test_set)
    made = Output.objects.filter(item__in=items).values_list("system", "item").distinct()
    outputs, wanted = Counter(system for system, _ in made), items.count()
    absent = {system.label: wanted - outputs[system.pk] for system in test.systems.all()}
    ratings = {measure.key: measure.kept_ratings for measure in findings.measures}
    for column in results.columns:
        means = _item_means(ratings[column.aliases[0]], test_set)
        entries = dict.fromkeys(absent, Entry(value=None)) | column.entries
        column.entries = {
            name: replace(entry, values=means.get(name, {}), absent=absent.get(name, 0))
            for name, entry in entries.items()
        }
    return results


def _item_means(ratings: RatingTable, test_set: str) -> dict[str, dict[str, float]]:
    """By system and item. An answer about a pair is no one system's."""
    means: dict[str, dict[str, float]] = defaultdict(dict)
    if ratings.versus is None:
        items = len(ratings.item_names)
        clips, clip = np.unique(ratings.system * items + ratings.item, return_inverse=True)
        of_clips = np.bincount(clip, ratings.score) / np.bincount(clip)
        for code, mean in zip(clips.tolist(), of_clips.tolist(), strict=True):
            item = id_in_set(ratings.item_names[code % items], test_set)
            means[ratings.system_names[code // items]][item] = mean
    return means
