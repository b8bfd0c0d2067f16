"""Whether each metric agrees with the listeners about the same clips."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from annotation.results.rated import RatedResult
from annotation.results.result import counted, listed
from annotation.results.scored import ScoredResult
from annotation.stats import correlation
from annotation.stats.correlation import FEWEST_ITEMS, FEWEST_SYSTEMS, Correlations
from annotation.stats.reliability import intraclass_correlation, split_half
from annotation.stats.table import Codes, Floats, RatingTable, first_rows, joint_codes
from autometrics.scoring.tables import ABSENT, Cell, Table, decimal, figure_cell, number_cell


@dataclass(frozen=True)
class Correlated:
    """The arrays have a place for each clip: its system and item as codes, its value and its mean rating."""

    metric: ScoredResult
    human_name: str
    ratings: RatingTable
    """Of those clips alone."""
    system: Codes
    item: Codes
    values: Floats
    means: Floats

    @cached_property
    def systems(self) -> dict[str, tuple[float, float]]:
        """Each one's mean value and mean rating, over its clips."""
        own = {self.ratings.system_names[code]: self.system == code for code in np.unique(self.system)}
        return {name: (self.values[its].mean(), self.means[its].mean()) for name, its in own.items()}

    @cached_property
    def by_clip(self) -> Correlations:
        # Items are numbered by name, so that the order of a file's rows cannot move the interval.
        number = np.unique(self.ratings.item_names, return_inverse=True)[1]
        return correlation.by_clip(self.values, self.means, number[self.item])

    @cached_property
    def by_system(self) -> Correlations:
        return correlation.by_system(*np.array([*self.systems.values()]).T)

    @cached_property
    def clip_ceiling(self) -> float | None:
        """The correlation that a perfect metric would have with means as noisy as these."""
        icc = intraclass_correlation(self.ratings)
        return math.sqrt(icc.signal_share) if icc else None

    @cached_property
    def system_ceiling(self) -> float | None:
        reliability = split_half(self.ratings) if len(self.systems) >= FEWEST_SYSTEMS else None
        return None if reliability is None else math.sqrt(reliability)


def correlated(
    metric: ScoredResult, rated: RatedResult, takes: Mapping[tuple[str, str], str]
) -> Correlated | None:
    """On the clips that have both. Listeners heard one take, which `takes` gives by system and item."""
    recipe, ratings = metric.measure.recipe.get("metric", {}), rated.ratings
    if rival := recipe.get("against") if recipe.get("hears") == "pair" else None:
        ratings = _beside_rival(ratings, rival)
    if ratings.versus is not None:
        return None
    clip = joint_codes(ratings.system, ratings.item)
    system, item = (codes[first_rows(clip)] for codes in (ratings.system, ratings.item))
    codes = zip(system.tolist(), item.tolist(), strict=True)
    names = ((ratings.system_names[s], ratings.item_names[i]) for s, i in codes)
    values = np.array([metric.observed.value_of(*each, takes.get(each, "")) for each in names], np.float64)
    if not (scored := ~np.isnan(values)).any():
        return None
    means = np.bincount(clip, ratings.score) / np.bincount(clip)
    columns = system[scored], item[scored], values[scored], means[scored]
    return Correlated(metric, rated.measure.label, ratings.select(scored[clip]), *columns)


def _beside_rival(ratings: RatingTable, rival: str) -> RatingTable:
    """What people said of the other systems. Of pairs, those with the rival, as the other system's lead."""
    code = ratings.system_names.index(rival) if rival in ratings.system_names else -1
    is_rival = ratings.system == code
    if ratings.versus is None:
        return ratings.select(~is_rival)
    system = np.where(is_rival, ratings.versus, ratings.system)
    leads = replace(ratings, system=system, score=np.where(is_rival, -1, 1) * ratings.score, versus=None)
    return leads.select(is_rival ^ (ratings.versus == code))


_EXPECTED = {True: "should be negative", False: "should be positive", None: ""}


class Leaning(StrEnum):
    AGREES = "Yes"
    DISAGREES = "Opposite"
    RELATED = "Related"
    UNCLEAR = "Not shown"
    UNKNOWN = "Cannot say"


def leaning(comparison: Correlated) -> Leaning:
    """By the side of zero that the interval of Spearman's correlation over clips lies on."""
    rho = comparison.by_clip.spearman
    if rho is None or rho.low is None or rho.high is None:
        return Leaning.UNKNOWN
    if rho.low <= 0 <= rho.high:
        return Leaning.UNCLEAR
    if (lower_is_better := comparison.metric.measure.lower_is_better) is None:
        return Leaning.RELATED
    return Leaning.AGREES if (rho.value < 0) == lower_is_better else Leaning.DISAGREES


def correlations_table(comparisons: list[Correlated]) -> Table | None:
    if not comparisons:
        return None
    by_system = any(len(each.systems) >= FEWEST_SYSTEMS for each in comparisons)
    columns = ["Metric", "Agrees", "Spearman, by clip", "Pearson, by clip", "Ceiling, by clip", "Clips"]
    columns += ["Spearman, by system", "Pearson, by system", "Ceiling, by system", "Systems"] * by_system
    rows = [
        [
            Cell(each.metric.name, _EXPECTED[each.metric.measure.lower_is_better]),
            Cell(leaning(each).value, strong=leaning(each) == Leaning.AGREES),
            *_cells(each.by_clip, each.clip_ceiling),
            *(_cells(each.by_system, each.system_ceiling) if by_system else []),
        ]
        for each in comparisons
    ]
    notes = [
        "A metric agrees when the interval of its Spearman correlation by clip lies wholly on the side of "
        "zero where it should. That can still be weak agreement: set its size beside the ceiling.",
        "The ceiling is about what a perfect metric would reach, ignoring the sign, given how much these "
        "raters disagree with each other. Intervals by clip allow for clips that share an item.",
    ]
    if (fewest := min(len(each.systems) for each in comparisons)) < FEWEST_SYSTEMS:
        notes.append(
            f"Too few systems to say whether a metric ranks systems as people do: that takes "
            f"{FEWEST_SYSTEMS}, and only {fewest} {'has' if fewest == 1 else 'have'} both kinds of score."
        )
    if any(each.by_clip.spearman is None for each in comparisons):
        notes.append(f"A correlation by clip needs {FEWEST_ITEMS} or more items, and scores that vary.")
    first = comparisons[0].human_name
    notes += [
        f"{each.metric.name} is set beside the raters' {each.human_name} instead."
        for each in comparisons
        if each.human_name != first
    ]
    caption = f"Correlations with the kept raters' mean {first}, with 95% intervals."
    return Table("Metrics against listeners", caption, columns, rows, notes)


def _cells(found: Correlations, ceiling: float | None) -> list[Cell]:
    cells = (figure_cell(r.value, r.low, r.high) if r else ABSENT for r in (found.spearman, found.pearson))
    return [*cells, number_cell(ceiling, 2), number_cell(found.n)]


def correlations_verdict(found: Sequence[Correlated]) -> list[str]:
    comparisons = {each.metric.spoken: each for each in found}
    by_leaning: dict[Leaning, list[str]] = {}
    for name, each in comparisons.items():
        if rho := each.by_clip.spearman:
            by_leaning.setdefault(leaning(each), []).append(f"{name} (Spearman {decimal(rho.value)})")
    sentences = []
    if agreeing := by_leaning.get(Leaning.AGREES):
        verb = "moves" if len(agreeing) == 1 else "move"
        sentences.append(f"Clip by clip, {listed(agreeing)} {verb} with the listeners' scores.")
    if opposed := by_leaning.get(Leaning.DISAGREES):
        sentences.append(f"Listeners preferred the clips that score worse on {listed(opposed)}.")
    if not sentences and by_leaning and Leaning.RELATED not in by_leaning:
        clips = counted(max(each.by_clip.n for each in comparisons.values()), "clip")
        sentences.append(f"No metric is shown to agree with the listeners on these {clips}.")
    return sentences
