"""What each automatic metric shows: on the items that were heard, pair by pair, and beside the listeners."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from annotation.listening.takes import takes_played
from annotation.models import System
from annotation.reports.figures.comparisons import Comparison, beside_rival, matched_clips
from annotation.reports.figures.curves import Curve, baselines_among, charted_systems, metric_curve
from annotation.reports.figures.findings import Findings
from annotation.scoring.results import MetricResult
from annotation.stats.analysis import Difference
from annotation.stats.paired import paired_differences
from annotation.studies.sets import UNNAMED_SET
from autometrics.intervals import mean_interval
from autometrics.metrics.base import Summary
from autometrics.text.languages import language_name


@dataclass(frozen=True)
class MetricFindings:
    """One metric in one language under one recipe. A replaced recipe has only its `result` and `name`."""

    result: MetricResult
    name: str
    repeats_cer: bool
    items: int
    """That some system has a score for."""
    heard_items: int | None
    """How many of them kept raters heard. None without ratings."""
    heard: dict[str, Summary]
    """By system. Empty unless some of the items were heard and some were not."""
    differences: list[Difference]
    comparison: Comparison | None
    baselines: Sequence[str] = ()
    """With many checkpoints, every pair holds one of these."""
    curve: Curve | None = None
    """Only with `baselines`."""


def metric_findings(
    results: list[MetricResult],
    systems: Mapping[int, str],
    items: Mapping[int, str],
    findings: Findings | None,
    uncompared: Collection[str] = (),
    checkpoints_among: Sequence[System] = (),
) -> list[MetricFindings]:
    """The `uncompared` systems are in no pair, so they do not enlarge Holm's family."""
    rated = findings.headline if findings and findings.headline.kept.ratings else None
    ratings = rated.kept_ratings if rated else None
    heard_keys = {ratings.item_names[code] for code in np.unique(ratings.item)} if ratings else set()
    takes = takes_played(findings.test) if findings else {}

    def of(result: MetricResult) -> MetricFindings:
        name = _name(result, results)
        values = {(systems[system], items[item]): value for (system, item), value in result.values.items()}
        scored = {item for _, item in values}
        if not result.is_current:
            return MetricFindings(result, f"{name}, earlier recipe", False, len(scored), None, {}, [], None)
        heard, comparison = scored & heard_keys, None
        rival = result.recipe.get("against") if result.recipe.get("hears") == "pair" else None
        if rated and (rival or rated.kept_ratings.versus is None):
            # Listeners heard one take, so that take's own value stands beside their ratings.
            of_heard = {
                (systems[system], items[item]): value
                for (system, item, take), value in result.by_output().items()
                if take == takes.get((system, item), "")
            }
            table = beside_rival(rated.kept_ratings, rival) if rival else rated.kept_ratings
            clips, of_clips = matched_clips(of_heard, table)
            facts = (result.key, name, result.label, result.unit, result.lower_is_better, rated.name)
            comparison = Comparison(*facts, clips, of_clips) if clips else None
        compared = {clip: value for clip, value in values.items() if clip[0] not in uncompared}
        labels = {system for system, _ in compared}
        present = [system for system in checkpoints_among if system.label in labels]
        baselines = [system.label for system in baselines_among(present)]
        return MetricFindings(
            result=result,
            name=name,
            repeats_cer=repeats_cer(result, results),
            items=len(scored),
            heard_items=len(heard) if rated else None,
            heard=_summaries_on(heard, values, result) if heard < scored else {},
            differences=paired_differences(
                compared, lower_is_better=bool(result.lower_is_better), baselines=baselines
            ),
            comparison=comparison,
            baselines=baselines,
            curve=metric_curve(result, charted_systems(present)) if baselines else None,
        )

    return [of(result) for result in results]


def _summaries_on(
    items: set[str], values: Mapping[tuple[str, str], float], result: MetricResult
) -> dict[str, Summary]:
    by_system: dict[str, list[float]] = {}
    for (system, item), value in values.items():
        if item in items:
            by_system.setdefault(system, []).append(value)
    return {
        system: _summary(of_system, is_rate=result.key in ("cer", "wer", "pinyin"))
        for system, of_system in by_system.items()
    }


def _summary(values: list[float], *, is_rate: bool) -> Summary:
    low, high = mean_interval(values)
    if is_rate and low is not None:
        low = max(low, 0.0)
    return Summary(mean=statistics.fmean(values), low=low, high=high, n=len(values))


def _name(result: MetricResult, results: list[MetricResult]) -> str:
    name = f"{result.label} ({result.unit})" if result.unit else result.label
    several_languages = any(
        other.language != result.language for other in results if other.test_set == result.test_set
    )
    return ", ".join(
        filter(None, [name, set_label(result, results), language_name(result.language) * several_languages])
    )


def set_label(result: MetricResult, results: list[MetricResult]) -> str:
    """The unnamed set needs a word only beside others."""
    return result.test_set or (UNNAMED_SET if any(other.test_set for other in results) else "")


def repeats_cer(result: MetricResult, results: list[MetricResult]) -> bool:
    """In a language written without spaces, WER counts characters too."""
    return result.key == "wer" and any(
        (other.key, other.language, other.values) == ("cer", result.language, result.values)
        for other in results
        if other.is_current
    )
