"""Every breakdown of a study, unrounded: a record for each group, measure and system."""

from collections.abc import Iterator, Sequence

from annotation.evidence.breakdown import Groups, analysis_within, groupings, mean_within
from annotation.models import Study
from annotation.records import Record
from annotation.reports.figures.findings import Findings
from annotation.scoring.results import MetricResult, current_results
from annotation.stats.intervals import Estimate
from annotation.stats.pairs import PairAnalysis
from annotation.studies.sets import set_names

BREAKDOWN_COLUMNS = (
    *("by", "group", "set", "test", "measure", "scale", "language", "system", "versus"),
    *("estimate", "low", "high", "items", "ratings", "note", "simulated", "provisional"),
)


def breakdown_records(study: Study, rated: Sequence[Findings]) -> Iterator[Record]:
    metrics = current_results(study)
    ways, sets = groupings(study), dict(study.items.values_list("pk", "test_set"))
    labels = {system.pk: system.label for system in study.systems.all()}
    for test_set in set_names(study):
        for field, everywhere in ways.items():
            shared: Record = {"by": field, "set": test_set, "simulated": study.simulated}
            groups = {
                name: within
                for name, members in everywhere.items()
                if (within := [member for member in members if sets[member.pk] == test_set])
            }
            sources = [_of_ratings(findings, groups) for findings in rated]
            sources += [_of_metric(result, groups, labels) for result in metrics]
            for source in sources:
                yield from ({**dict.fromkeys(BREAKDOWN_COLUMNS), **shared, **record} for record in source)


def _of_metric(result: MetricResult, groups: Groups, labels: dict[int, str]) -> Iterator[Record]:
    about = {"measure": result.key, "scale": result.unit, "language": result.language}
    for name, members in groups.items():
        for system, summary in result.systems.items():
            if values := [result.values[system, m.pk] for m in members if (system, m.pk) in result.values]:
                mean, low, high = mean_within(result, values)
                yield {
                    **about,
                    **{"group": name, "system": labels[system], "provisional": bool(summary.pending)},
                    **{"estimate": mean, "low": low, "high": high, "items": len(values)},
                }


def _of_ratings(findings: Findings, groups: Groups) -> Iterator[Record]:
    assert findings.test is not None
    about = {"test": findings.test.pk, "scale": findings.scale.label}
    for measure in findings.measures:
        for name, analysis, _ in analysis_within(findings, measure, groups):
            shared = {"measure": measure.key, "group": name, "provisional": bool(findings.about.provisional)}
            shared |= about
            for system, mean in analysis.systems.items():
                yield {**shared, "system": system, **_figures(mean.estimate, mean.items, mean.n)}
            for pair in analysis.differences if isinstance(analysis, PairAnalysis) else ():
                figures = _figures(pair.estimate, pair.shared_items, pair.n)
                yield {**shared, "system": pair.a, "versus": pair.b, **figures}


def _figures(estimate: Estimate, items: int, ratings: int) -> Record:
    ends = {"low": estimate.interval.low, "high": estimate.interval.high} if estimate.interval else {}
    note = estimate.caveat.value if estimate.caveat else None
    return {"estimate": estimate.value, **ends, "items": items, "ratings": ratings, "note": note}
