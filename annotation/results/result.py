"""What one measure shows on one test set. Reports, tables, curves and the gate compute nothing more."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from annotation.results.observations import Caveat, Doubt, Measure, Observations
from annotation.stats.analysis import SIGNIFICANCE, Difference
from annotation.stats.intervals import FEWEST_SHARED, Estimate, Limitation
from autometrics.metrics.base import Summary
from autometrics.ordering import natural_order

MOST_NAMED = 5
"""More systems than this share one caveat."""


@dataclass(eq=False)
class Result(ABC):
    """Each figure is computed when it is first asked for."""

    observed: Observations
    systems: Sequence[str]
    """Those that are shown. For scores, their pairs are the family of Holm's adjustment."""
    id: str = ""
    """Unique among the results that it was made with, such as test-en/wer."""
    place: str = ""
    """Its test set and language, as far as they tell it from those results."""
    by_default: bool = True
    """Whether it is shown without being asked for."""

    @property
    def measure(self) -> Measure:
        return self.observed.measure

    @property
    def test_set(self) -> str:
        return self.observed.test_set

    @property
    def name(self) -> str:
        """For a heading, such as "CER (%), test-zh"."""
        label = self.measure.label + f" ({self.measure.unit})" * bool(self.measure.unit)
        return ", ".join(filter(None, [label, self.place]))

    @property
    def spoken(self) -> str:
        """For a sentence, such as "CER in test-zh"."""
        return " in ".join(filter(None, [self.measure.label, self.place]))

    @property
    @abstractmethod
    def estimates(self) -> dict[str, Summary]:
        """Each system's figure, with its 95% interval."""

    @property
    @abstractmethod
    def differences(self) -> Sequence[Difference]:
        """Every pair of the family that was compared, with the better system first."""

    @property
    @abstractmethod
    def values(self) -> dict[str, dict[str, float]]:
        """By system and item, with the item's takes or ratings averaged."""

    @abstractmethod
    def on(self, items: Collection[str]) -> Self:
        """For the estimates on some of the items."""

    @abstractmethod
    def item_count(self, system: str) -> int: ...

    @abstractmethod
    def lacking(self, system: str, other: str) -> int:
        """How many of the other's items this system has no value for."""

    @abstractmethod
    def absent(self, system: str, beside: str = "") -> int:
        """Its outputs that are missing, failed or unscored, but for the items that `beside` lacks too."""

    @abstractmethod
    def _own_caveats(self) -> Iterable[Caveat]: ...

    def among(self, systems: Iterable[str]) -> Self:
        """With only these systems shown."""
        wanted = set(systems)
        shown = [system for system in self.systems if system in wanted]
        return self if len(shown) == len(self.systems) else replace(self, systems=shown)

    def is_called(self, name: str, *, by_alias: bool = True) -> bool:
        """By its id, or by its key or an alias, alone or after its set and a slash."""
        own = [self.measure.called, *(self.measure.aliases if by_alias else ())]
        names = [self.id, *own, *(f"{self.test_set}/{each}" for each in own)]
        return name.strip().casefold() in map(str.casefold, names)

    @property
    def compared(self) -> tuple[str, ...]:
        """The systems of the family's pairs, whether or not they are shown."""
        return systems_in(self.differences)

    def pairs_among(self, systems: Iterable[str]) -> list[Difference]:
        wanted = set(systems)
        return [pair for pair in self.differences if pair.a in wanted and pair.b in wanted]

    @cached_property
    def _by_names(self) -> dict[frozenset[str], Difference]:
        return {frozenset((pair.a, pair.b)): pair for pair in self.differences}

    def between(self, system: str, other: str) -> Difference | None:
        """This system minus the other, whichever won."""
        pair = self._by_names.get(frozenset((system, other)))
        return pair and pair.seen_from(system)

    def unbeaten(self, among: Collection[str]) -> list[str]:
        """Those of these systems that no other of them is reliably better than."""
        beaten = {pair.b for pair in self.pairs_among(among) if pair.reliable}
        return [system for system in among if system not in beaten]

    def ranked(self, among: Iterable[str] | None = None) -> list[str]:
        """Best first, by the differences and not by the means, so that none gains by missing a hard item.

        Equals keep their order, and those with no figure come last.
        """
        systems = list(self.systems if among is None else among)
        sign = -1 if self.measure.lower_is_better else 1
        leads: dict[str, list[float]] = defaultdict(list)
        for pair in self.pairs_among(systems):
            leads[pair.a].append(sign * (pair.estimate.value - pair.even))
            leads[pair.b].append(-leads[pair.a][-1])
        if self.baseline in leads:
            leads[self.baseline] = [0]
        merits = {system: round(math.fsum(own) / len(own), 9) for system, own in leads.items()}
        return sorted(systems, key=lambda name: (not self.has(name), -merits.get(name, 0)))

    def best(self, among: Sequence[str] | None = None) -> str:
        ranked = self.ranked(among)
        return next(iter(self.unbeaten(ranked) or ranked))

    @property
    def baseline(self) -> str:
        return ""

    def clips(self, system: str, **more: str) -> dict[str, str]:
        """For `Cell.clips`: the clips behind this system's figure, worst first."""
        measure, asked = self.measure, {"set": self.test_set, "of": system, **more}
        if measure.is_failure:
            return {**asked, "failure": f"failure:{measure.key}"}
        if measure.scale:
            return {**asked, "sort": "rating" if measure.is_headline else f"rating:{measure.key}"}
        language = {"language": measure.language} if self.place not in ("", self.test_set) else {}
        return {**asked, **language, "sort": f"bench:{measure.suite.key}" if measure.suite else measure.key}

    def has(self, system: str) -> bool:
        return self.item_count(system) > 0

    @cached_property
    def caveats(self) -> list[Caveat]:
        stated = [each for each in self.observed.caveats if each.concerns(self.systems)]
        return [*stated, *self._own_caveats(), *self._pair_caveats()]

    def caveats_cell(self, *systems: str | None) -> str:
        """For a CSV file's row about these systems."""
        named = [*filter(None, systems)]
        return " ".join(dict.fromkeys(c.text for c in self.caveats if not named or c.concerns(named)))

    def is_flagged(self, kind: Doubt, system: str = "") -> bool:
        return any(each.kind == kind and (not system or each.concerns([system])) for each in self.caveats)

    def _pair_caveats(self) -> Iterator[Caveat]:
        pairs = self.pairs_among(self.systems)
        for each in limitations(((pair.a, pair.b), pair.estimate) for pair in pairs):
            # Each system's own figure may still have an interval.
            which = "the difference between" if len(each.systems) == 2 else "some differences among"
            why = each.text[0].lower() + each.text[1:]
            yield replace(each, text=f"For {which} {listed(each.systems)}, {why}")
        if apart := [pair for pair in pairs if pair.shared_items < min(FEWEST_SHARED, pair.of_items)]:
            text = "Systems that share fewer than two items are compared on all their items."
            yield Caveat(Doubt.UNSHARED_ITEMS, text, systems_in(apart), blocks=True)
        family = self.differences
        hopeful = (pair.p_holm and pair.p is not None and pair.p < SIGNIFICANCE for pair in pairs)
        if len(family) > 1 and any(hopeful) and not any(pair.reliable for pair in family):
            cure = "Add items" + ", or compare each system with one baseline" * (not self.baseline)
            text = (
                f"Some pairs seem to differ, but among {len(family):,} pairs that could be chance: "
                "the items are too few for so many comparisons (Holm's adjustment)."
            )
            yield Caveat(Doubt.TOO_MANY_PAIRS, f"{text} {cure}.")


def systems_in(pairs: Iterable[Difference]) -> tuple[str, ...]:
    return tuple(sorted({name for pair in pairs for name in (pair.a, pair.b)}, key=natural_order))


def limitations(estimates: Iterable[tuple[Sequence[str], Estimate]]) -> Iterator[Caveat]:
    """Why some of these estimates, each of the systems beside it, have no interval or a limited one."""
    found: dict[tuple[Limitation, bool], set[str]] = defaultdict(set)
    for systems, estimate in estimates:
        if estimate.caveat:
            found[estimate.caveat, estimate.interval is None].update(systems)
    for (why, has_none), concerned in found.items():
        kind = Doubt.NO_INTERVAL if has_none else Doubt.LIMITED
        yield Caveat(kind, why.value, tuple(sorted(concerned, key=natural_order)), blocks=has_none)


def gathered(results: Sequence[Result], *more: Caveat) -> dict[Caveat, list[Result]]:
    """Each caveat once, with the results that have it. `more` are about them all."""
    found: dict[tuple[Doubt, str], tuple[Caveat, list[Result]]] = {}
    owned = [(each, [result]) for result in results for each in result.caveats]
    for caveat, its in [*((each, results) for each in more), *owned]:
        first, owners = found.get((caveat.kind, caveat.text), (caveat, []))
        systems = first.systems and caveat.systems and tuple(dict.fromkeys(first.systems + caveat.systems))
        found[caveat.kind, caveat.text] = replace(first, systems=systems), [*dict.fromkeys([*owners, *its])]
    return dict(found.values())


def caveat_lines(results: Sequence[Result], *more: Caveat, without: Doubt | None = None) -> list[str]:
    """Each caveat's sentence, after the measures that it concerns unless it concerns them all."""
    return [
        caveat.text
        if len(owners) == len(results)
        else f"{listed([*dict.fromkeys(each.spoken for each in owners)])}: {caveat.text}"
        for caveat, owners in gathered(results, *more).items()
        if caveat.kind != without
    ]


def caveats_json(found: Mapping[Caveat, Sequence[Result]]) -> list[dict[str, Any]]:
    """From what `gathered` gives."""
    return [
        {**caveat.as_dict(), "measures": [each.id or each.measure.key for each in owners]}
        for caveat, owners in found.items()
    ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tallied(**counts: int) -> list[str]:
    """Such as "2 missing", for each count that is not 0."""
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def listed(names: Sequence[str], conjunction: str = "and", most: int = 5) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"
