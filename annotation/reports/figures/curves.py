"""Metrics and listening scores against training step, and which checkpoints lead."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.models import ListeningTest, System
from annotation.reports.figures.findings import Findings, analyze_on
from annotation.scoring.results import MetricResult
from annotation.stats.analysis import Difference
from annotation.stats.intervals import Estimate
from annotation.stats.paired import paired_differences
from annotation.stats.pairs import PairAnalysis
from autometrics.ordering import natural_order

# A checkpoint must not win by having skipped the hard items.
LEAST_SHARE_RANKED = 0.9
MOST_CHECKPOINTS_PAIRED = 12


@dataclass(frozen=True)
class Reading:
    """One system's mean over `items`, with its 95% interval."""

    system: System
    mean: float
    low: float | None
    high: float | None
    items: int


@dataclass(frozen=True, kw_only=True)
class Curve:
    """One metric, or one listening test's main score, on one set."""

    key: str
    label: str
    unit: str
    lower_is_better: bool | None
    test_set: str
    language: str
    checkpoints: list[Reading]
    """By run and step."""
    baselines: list[Reading]
    ranking: list[System]
    """Best first. Empty if the measure has no better direction, or scoring has left the leader no rival."""
    against_best: dict[str, Difference]
    """By the other system's label. The data chose the best, so all pairs are in Holm's family."""
    provisional: bool
    test: ListeningTest | None = None
    versus: str = ""
    """Where raters compared pairs: the system that each figure is a lead over."""

    @property
    def best(self) -> System | None:
        return self.ranking[0] if self.ranking else None

    @cached_property
    def level_with_best(self) -> list[System]:
        """The checkpoints that are not reliably worse, closest first."""
        beaten = {name for name, pair in self.against_best.items() if pair.reliable and pair.b == name}
        return [system for system in self.ranking[1:] if system.label not in beaten]

    @property
    def unranked(self) -> list[System]:
        return [each.system for each in self.checkpoints if self.ranking and each.system not in self.ranking]


def charted_systems(systems: Iterable[System], run: str = "") -> list[System]:
    """Baselines, then checkpoints by run and step. Of a checkpoint's versions, only the newest in use."""
    in_use = [system for system in systems if not system.retired]
    by_version = sorted((s for s in in_use if s.is_checkpoint), key=lambda system: system.version)
    newest = {(s.name, s.run, s.step): s for s in by_version if not run or s.run == run}
    return [
        *(system for system in in_use if not system.is_checkpoint),
        *sorted(newest.values(), key=lambda s: (natural_order(s.run), s.step, natural_order(s.name))),
    ]


def baselines_among(systems: Sequence[System]) -> list[System]:
    """What a long run is compared with, in place of every pair. Empty for a short one.

    They are the systems that are not checkpoints, or else the latest step: no score has a say.
    """
    checkpoints = [system for system in systems if system.is_checkpoint]
    if len(checkpoints) <= MOST_CHECKPOINTS_PAIRED:
        return []
    others = [system for system in systems if not (system.is_checkpoint or system.retired)]
    return others or [max(checkpoints, key=lambda system: (not system.retired, system.step, system.version))]


def metric_curve(result: MetricResult, systems: Sequence[System]) -> Curve | None:
    """None if no checkpoint has a score."""
    readings = [
        Reading(system, summary.mean, summary.low, summary.high, summary.n)
        for system in systems
        if (summary := result.systems.get(system.pk)) and summary.mean is not None
    ]
    if not (checkpoints := [each for each in readings if each.system.is_checkpoint]):
        return None
    enough = LEAST_SHARE_RANKED * max(each.items for each in checkpoints)
    ranked = {each.system.pk: each.system for each in checkpoints if each.items >= enough}
    values = {pair: value for pair, value in result.values.items() if pair[0] in ranked}
    leads, sign = _leads(values), 1 if result.lower_is_better else -1
    ranking = sorted(ranked.values(), key=lambda s: (round(sign * leads[s.pk], 9), -(s.step or 0)))
    pairs: Sequence[Difference] = []
    if result.lower_is_better is None or len(ranked) == 1 < len(checkpoints):
        ranking = []
    else:
        named = {(ranked[system].label, str(item)): value for (system, item), value in values.items()}
        pairs = paired_differences(named, lower_is_better=result.lower_is_better)
    return Curve(
        key=result.key,
        label=result.label,
        unit=result.unit,
        lower_is_better=result.lower_is_better,
        test_set=result.test_set,
        language=result.language,
        checkpoints=checkpoints,
        baselines=[each for each in readings if not each.system.is_checkpoint],
        ranking=ranking,
        against_best=_against_best(ranking, pairs),
        provisional=any(summary.pending for s in systems if (summary := result.systems.get(s.pk))),
    )


def listening_curve(findings: Findings, systems: Sequence[System]) -> Curve | None:
    """None if no checkpoint was rated."""
    test, kept = findings.test, findings.headline.kept
    assert test is not None
    heard = [system for system in systems if system.label in findings.headline.kept_ratings.system_names]
    versus = ""
    if isinstance(kept, PairAnalysis):
        if not heard:
            return None
        other = next((system for system in heard if system.pk == test.baseline_id), heard[0])
        versus = other.label
        items = {
            p.a if p.b == versus else p.b: p.shared_items for p in kept.differences if versus in (p.a, p.b)
        }
        found = {name: (kept.between(name, versus), count) for name, count in items.items()}
    else:
        found = {name: (mean.estimate, mean.items) for name, mean in kept.systems.items()}
    readings = [
        _rated(system, estimate, count, findings.scale.ends)
        for system in heard
        for estimate, count in [found.get(system.label, (None, 0))]
        if estimate
    ]
    if not (checkpoints := [each for each in readings if each.system.is_checkpoint]):
        return None
    baselines = [each for each in readings if not each.system.is_checkpoint]
    if versus:
        baselines.insert(0, Reading(other, sum(findings.scale.ends) / 2, None, None, max(items.values())))
    # A lead over one system does not rank the others against each other.
    ranking = [] if versus else [each.system for each in sorted(checkpoints, key=lambda each: -each.mean)]
    return Curve(
        key=findings.headline.key,
        label=findings.headline.name,
        unit="",
        lower_is_better=False,
        test_set=findings.about.test_set,
        language=test.raters_language,
        checkpoints=checkpoints,
        baselines=baselines,
        ranking=ranking,
        against_best=_against_best(ranking, _among_all(findings)),
        provisional=bool(findings.about.provisional),
        test=test,
        versus=versus,
    )


def _against_best(ranking: Sequence[System], pairs: Sequence[Difference]) -> dict[str, Difference]:
    best = ranking[0].label if ranking else None
    return {pair.b if pair.a == best else pair.a: pair for pair in pairs if best in (pair.a, pair.b)}


def _among_all(findings: Findings) -> Sequence[Difference]:
    """The report of a long run has only the pairs with a baseline. Planned looks allow no fresh test."""
    if findings.about.baseline and not findings.about.decision:
        return analyze_on(findings.scale, findings.headline.kept_ratings).differences
    return findings.headline.kept.differences


def _rated(system: System, estimate: Estimate, items: int, ends: tuple[float, float]) -> Reading:
    if not (interval := estimate.interval):
        return Reading(system, estimate.value, None, None, items)
    return Reading(system, estimate.value, max(interval.low, ends[0]), min(interval.high, ends[1]), items)


def _leads(values: Mapping[tuple[int, int], float]) -> dict[int, float]:
    """How far each system lies above its items' means. With no score missing, this ranks as the mean does."""
    by_item: dict[int, list[float]] = defaultdict(list)
    for (_, item), value in values.items():
        by_item[item].append(value)
    usual = {item: statistics.fmean(each) for item, each in by_item.items()}
    by_system: dict[int, list[float]] = defaultdict(list)
    for (system, item), value in values.items():
        by_system[system].append(value - usual[item])
    return {system: statistics.fmean(each) for system, each in by_system.items()}
