"""The result of one question of a listening test, or of the mean of several."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from annotation.results.observations import Caveat, Doubt, Rated, Scale
from annotation.results.result import Result, limitations, listed, systems_in
from annotation.stats.analysis import Analysis, Difference, analyze, holm_adjusted
from annotation.stats.intervals import FEWEST_SHARED, Estimate
from annotation.stats.pairs import Ranking, analyze_pairs, pairs_as_systems, rank_jointly
from annotation.stats.reliability import Alpha, intraclass_correlation, krippendorff_alpha, split_half
from annotation.stats.table import RatingTable
from autometrics.metrics.base import Summary
from autometrics.ordering import natural_order

if TYPE_CHECKING:
    from annotation.stats.looks import Ruling

NO_VERDICT_YET = "no verdict yet"
_NOT_TESTED = "not tested"
_ITEMS_ENOUGH = 6


class Reliability(NamedTuple):
    alpha: Alpha
    icc_2_1: float | None
    icc_2_k: float | None
    raters_per_clip: float | None
    split_half: float | None


@dataclass(eq=False)
class RatedResult(Result):
    """Holm's adjustment covers all of the test's systems, whichever are shown."""

    observed: Rated
    whole: "RatedResult | None" = None
    """The one that shows every system, and so has the analysis."""

    @classmethod
    def of(cls, observed: Rated) -> Self:
        rated: Iterable[str] = (observed.all_ratings or observed.ratings).system_names
        if summed := observed.analysis:
            rated = [*summed.systems, *systems_in(summed.differences)]
        return cls(observed, list(dict.fromkeys([*observed.unplayed, *rated])), place=observed.test_set)

    def among(self, systems: Iterable[str]) -> Self:
        part = super().among(systems)
        return self if part is self else replace(part, whole=self.whole or self)

    @property
    def scale(self) -> Scale:
        assert self.measure.scale
        return self.measure.scale

    @property
    def ratings(self) -> RatingTable:
        return self.observed.ratings

    @property
    def baseline(self) -> str:
        return self.observed.baseline

    @cached_property
    def analysis(self) -> Analysis:
        if self.whole:
            return self.whole.analysis
        observed, scale = self.observed, self.scale
        if observed.analysis:
            return observed.analysis
        if scale.compares:
            found: Analysis = analyze_pairs(self.ratings, as_share=scale.is_share)
        else:
            found = analyze(self.ratings, on_shared_items=observed.on_shared_items, scale=scale.ends)
        pairs = found.differences
        if self.baseline:
            pairs = holm_adjusted([pair for pair in pairs if self.baseline in (pair.a, pair.b)])
        if observed.has_looks:
            ruled = observed.decision.rulings if observed.decision else ()
            rulings = {frozenset((each.a, each.b)): each for each in ruled}
            pairs = [_ruled(pair, rulings.get(frozenset((pair.a, pair.b)))) for pair in pairs]
        return replace(found, differences=pairs)

    @property
    def is_untested(self) -> bool:
        """Planned looks test the main score alone."""
        return self.observed.has_looks and not self.measure.is_headline

    @cached_property
    def everyone(self) -> "RatedResult":
        """With the excluded and pending raters too. No look has seen them."""
        observed = self.observed
        if observed.all_ratings is None and not observed.decision:
            return self
        ratings = self.ratings if observed.all_ratings is None else observed.all_ratings
        unscreened = replace(observed, ratings=ratings, all_ratings=None, decision=None)
        return replace(self, observed=unscreened, whole=None)

    @cached_property
    def by_clip(self) -> RatingTable:
        """Its ratings, with each pair in the place of a system where the answers compare two."""
        return pairs_as_systems(self.ratings) if self.scale.compares else self.ratings

    @cached_property
    def reliability(self) -> Reliability:
        """It needs no analysis, whose pairs take far longer."""
        ratings, icc = self.by_clip, intraclass_correlation(self.by_clip)
        single, average, k = (icc.single, icc.average, icc.k) if icc else (None, None, None)
        halves = None if self.scale.compares else split_half(ratings)
        return Reliability(krippendorff_alpha(ratings), single, average, k, halves)

    @cached_property
    def joint(self) -> Ranking | None:
        """One figure for each system, where the answers are about several pairs and there is no baseline."""
        observed = self.observed
        if observed.analysis:
            return observed.ranking
        # It stays hidden until the test stops, because watching it would raise the rate of false verdicts.
        if not self.scale.compares or self.baseline or observed.is_between_looks or len(self.differences) < 2:
            return None
        return rank_jointly(self.ratings, as_share=self.scale.is_share)

    @property
    def differences(self) -> Sequence[Difference]:
        return self.analysis.differences

    @cached_property
    def versus(self) -> str:
        """For answers about pairs: the system that the estimates are leads over, unless they are joint.

        Without a baseline, it is the one that is in the most pairs, and then lost the most of them.
        """
        # A system that won every answer has no strength, and the runner-up would be shown as the best.
        if not self.scale.compares or (self.joint and self.joint.systems and not self.joint.above):
            return ""
        met = Counter(name for pair in self.differences for name in (pair.a, pair.b))
        lost = Counter(pair.b for pair in self.differences)
        most_met = max(met, key=lambda name: (met[name], lost[name]), default="")
        return self.baseline if self.baseline in met else most_met

    @cached_property
    def estimates(self) -> dict[str, Summary]:
        if self.versus:
            found = self.leads_over(self.versus)
        else:
            means = self.joint.systems if self.joint else self.analysis.systems
            found = {name: _summary(each.estimate, each.items) for name, each in means.items()}
        return {name: replace(found.get(name, Summary()), missing=self.absent(name)) for name in self.systems}

    def leads_over(self, versus: str) -> dict[str, Summary]:
        """How much each system was favoured over this one, which is level with itself."""
        pairs = [pair for name in self.compared if (pair := self.between(name, versus))]
        level = {versus: Summary(mean=pairs[0].even, n=max(p.shared_items for p in pairs))} if pairs else {}
        return level | {pair.a: _summary(pair.estimate, pair.shared_items) for pair in pairs}

    def clip_means(self) -> dict[tuple[str, str], tuple[float, int]]:
        """By system and item, with the count. A right answer in ABX does not count against the baseline."""
        return (replace(self.ratings, versus=None) if self.scale.tells_apart else self.ratings).clip_means()

    @cached_property
    def values(self) -> dict[str, dict[str, float]]:
        """An answer about a pair is no one system's."""
        found: dict[str, dict[str, float]] = {system: {} for system in self.systems}
        for (system, item), (mean, _) in {} if self.scale.compares else self.ratings.clip_means().items():
            found.get(system, {})[item] = mean
        return found

    def on(self, items: Collection[str]) -> Self:
        codes = [code for code, item in enumerate(self.ratings.item_names) if item in items]
        ratings = self.ratings.select(np.isin(self.ratings.item, codes))
        # Only a look may test a difference of a test with looks.
        part = replace(self.observed, ratings=ratings, all_ratings=None, on_shared_items=False, decision=None)
        return replace(self, observed=part, whole=None)

    def item_count(self, system: str) -> int:
        if own := self.analysis.systems.get(system):
            return own.items
        return max((pair.shared_items for pair in self.differences if system in (pair.a, pair.b)), default=0)

    def lacking(self, system: str, other: str) -> int:
        pair = self.between(system, other)
        # A look has only the raters who had finished by then, and so not all of a system's items.
        if not pair or self.scale.compares or self.observed.has_looks:
            return self.absent(system)
        return max(self.absent(system), self.item_count(other) - pair.shared_items)

    def absent(self, system: str, beside: str = "") -> int:
        return self.lacking(system, beside) if beside else self.observed.unplayed.get(system, 0)

    def _own_caveats(self) -> Iterator[Caveat]:
        pairs, means = self.pairs_among(self.systems), self.analysis.systems
        if not pairs:
            yield from limitations(((name,), means[name].estimate) for name in self.systems if name in means)
        partial = [
            pair for pair in pairs if FEWEST_SHARED <= pair.shared_items < pair.of_items and not pair.verdict
        ]
        lacking = {name for name in self.systems if self.absent(name)}
        lacking |= {
            name for pair in partial for name in (pair.a, pair.b) if means[name].items < pair.of_items
        }
        if lacking:
            names = sorted(lacking, key=natural_order)
            is_shared = self.observed.on_shared_items
            treatment = "on the items that both have" if is_shared else "on all their items, as you asked"
            text = f"Some items have no ratings for {listed(names)}. Two systems are compared {treatment}."
            yield Caveat(Doubt.MISSING_ITEMS, text, tuple(names), blocks=True)
        few = [pair for pair in pairs if pair.shared_items < _ITEMS_ENOUGH]
        if self.scale.is_share and few:
            what, outcome = ("A preference", "favour one system")
            if self.scale.tells_apart:
                what, outcome = "Telling two systems apart", "be answered correctly"
            text = f"{what} needs {_ITEMS_ENOUGH} items for a verdict: fewer can all {outcome} by chance."
            yield Caveat(Doubt.FEW_ITEMS, text, systems_in(few), blocks=True)
        elif self.scale.compares and (few := [p for p in few if p.reliable and p.shared_items > 1]):
            text = (
                f"A verdict here rests on fewer than {_ITEMS_ENOUGH} items. Where raters agree closely, "
                "so few items can all favour one system by chance: add items before you rely on it."
            )
            yield Caveat(Doubt.LIMITED, text, systems_in(few))


def _summary(estimate: Estimate, items: int) -> Summary:
    low, high = estimate.ends
    return Summary(mean=estimate.value, low=low, high=high, n=items)


def _ruled(pair: Difference, ruling: "Ruling | None") -> Difference:
    """As its look found it. One that no look tested is described, but has no interval."""
    verdict: str = (ruling.verdict or NO_VERDICT_YET) if ruling else _NOT_TESTED
    if not ruling or ruling.estimate is None:
        return replace(pair, estimate=Estimate(pair.estimate.value, None, None), p_holm=None, verdict=verdict)
    estimate = Estimate(ruling.estimate, ruling.interval, None)
    at_look = replace(pair.seen_from(ruling.a), shared_items=ruling.items, of_items=ruling.items)
    ruled = replace(at_look, estimate=estimate, p_holm=None, verdict=verdict)
    # A difference names the higher system first, and at its look that may have been the other.
    return ruled if ruling.estimate >= pair.even else ruled.seen_from(ruling.b)
