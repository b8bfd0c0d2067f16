"""Who is heard beside whom, and on which side. A score can depend on its partner, so both are kept even."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from random import Random
from typing import TypeVar

_System = TypeVar("_System")
_Pair = tuple[int, int]
_ROUNDS_IMPROVED = 4


def planned_pairs(systems: Iterable[_System], baseline: _System | None) -> list[tuple[_System, _System]]:
    """Each system and then the baseline; without one, every pair in the order given."""
    if baseline is None:
        return list(itertools.combinations(systems, 2))
    return [(system, baseline) for system in systems if system != baseline]


class Balance:
    """The pairs of systems planned so far in a test."""

    def __init__(self) -> None:
        self._shown: Counter[_Pair] = Counter()
        self._shown_on_item: Counter[tuple[int, int, int]] = Counter()
        self._left_lead: Counter[int] = Counter()

    def copy(self) -> "Balance":
        twin = Balance()
        vars(twin).update({name: counts.copy() for name, counts in vars(self).items()})
        return twin

    def record(self, item: int, left: int, right: int, times: int = 1) -> None:
        self._shown[left, right] += times
        self._shown_on_item[item, left, right] += times
        self._left_lead[left] += times
        self._left_lead[right] -= times

    def pair_up(self, item: int, systems: Sequence[int], partners: Sequence[int], rng: Random) -> list[_Pair]:
        """Pair these systems, as (left, right), and record it. An odd one out meets one of `partners`."""
        rounds = [self._with_filler(item, pairs, partners, rng) for pairs in _round_robin(sorted(systems))]
        rng.shuffle(rounds)
        use = partial(self._use, item)
        promising = sorted(rounds, key=use)[:_ROUNDS_IMPROVED]
        return self.place(item, min((self._improved(item, pairs) for pairs in promising), key=use), rng)

    def place(self, item: int, pairs: Sequence[_Pair], rng: Random) -> list[_Pair]:
        """Give these pairs their sides, as (left, right), and record it."""
        placed = []
        for pair in pairs:
            placed.append(self._choose_sides(item, pair, rng))
            self.record(item, *placed[-1])
        return placed

    def _improved(self, item: int, pairs: list[_Pair]) -> list[_Pair]:
        """Swap partners where that helps. Whole rounds cannot mend what leavers and gaps have unbalanced."""
        for first, second in itertools.combinations(range(len(pairs)), 2):
            (a, b), (c, d) = pairs[first], pairs[second]
            if len({a, b, c, d}) == 4:
                options = [((a, b), (c, d)), ((a, c), (b, d)), ((a, d), (b, c))]
                best = min(options, key=lambda two: self._use(item, two)[0])
                if best != options[0]:
                    pairs[first], pairs[second] = best
                    return self._improved(item, pairs)
        return pairs

    def _use(self, item: int, pairs: Sequence[_Pair]) -> tuple[int, int]:
        overall = sum(self._shown[a, b] + self._shown[b, a] for a, b in pairs)
        here = sum(self._shown_on_item[item, a, b] + self._shown_on_item[item, b, a] for a, b in pairs)
        return overall, here

    def _with_filler(
        self, item: int, pairs: Sequence[tuple[int, int | None]], partners: Sequence[int], rng: Random
    ) -> list[_Pair]:
        def filler(system: int) -> int:
            others = [other for other in partners if other != system]
            return min(others, key=lambda other: (self._use(item, [(system, other)]), rng.random()))

        return [(a, filler(a) if b is None else b) for a, b in pairs]

    def _choose_sides(self, item: int, pair: _Pair, rng: Random) -> _Pair:
        def use(sides: _Pair) -> tuple[int, int, int, float]:
            left, right = sides
            lead = self._left_lead[left] - self._left_lead[right]
            return self._shown[sides], lead, self._shown_on_item[item, left, right], rng.random()

        return min(pair, (pair[1], pair[0]), key=use)


def _round_robin(systems: Sequence[int]) -> list[list[tuple[int, int | None]]]:
    """The circle method: every system is in each round once, and every pair is in one round."""
    circle, centre = (systems, None) if len(systems) % 2 else (systems[:-1], systems[-1])
    size, rounds = len(circle), []
    for turn in range(size):
        across = [(circle[(turn + step) % size], circle[turn - step]) for step in range(1, size // 2 + 1)]
        rounds.append([(circle[turn], centre), *across])
    return rounds
