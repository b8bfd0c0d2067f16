"""A listening test on one test set: a result for each question, and what else a report says of its raters."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from annotation.results.observations import RATINGS_DUE, SIMULATED, Caveat, Measure, Rated, Scale
from annotation.results.rated import RatedResult
from annotation.stats.analysis import SystemMean, system_means
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.intervals import ClusteredMeans
from annotation.stats.table import Answers, RaterCounts, RatingTable

if TYPE_CHECKING:
    from annotation.listening.coverage import Coverage
    from annotation.stats.looks import Decision

ANCHOR = "anchor"
HIDDEN_REFERENCE = "hidden reference"


@dataclass(frozen=True)
class OwnTest:
    """What only a study knows of its listening test."""

    id: int
    status: str
    has_opened: bool
    language: str
    shows_text: bool
    coverage: "Coverage"


class Hearing(NamedTuple):
    """A rater's first scored hearing of a clip. Later ones would give a baseline more chances."""

    rater: str
    system: str
    item: str
    causes: Collection[str]
    has_words: bool


class Causes(NamedTuple):
    names: Sequence[str]
    systems: dict[str, dict[str, SystemMean]]
    """By system and cause, the share of hearings. That for any mark comes first, and its name is empty."""
    raters: int
    marking_raters: int


def count_causes(hearings: Sequence[Hearing], names: Sequence[str]) -> Causes:
    if not hearings:
        return Causes(names, {}, 0, 0)
    table = RatingTable.from_rows(
        (each.rater, each.system, each.item, bool(each.causes) or each.has_words) for each in hearings
    )
    marks = {name: np.array([name in each.causes for each in hearings], np.float64) for name in names}
    shares = {
        name: system_means(ClusteredMeans(replace(table, score=marked)), table.system_names, (0, 1))
        for name, marked in {"": table.score, **marks}.items()
    }
    systems = {system: {name: each[system] for name, each in shares.items()} for system in table.system_names}
    return Causes(names, systems, len(table.rater_names), len(np.unique(table.rater[table.score > 0])))


Picks = dict[str, dict[str, dict[str, int]]]
"""Counts by system, right answer and option picked. A test with no right answers has the one called ""."""


def count_picks(answers: Iterable[tuple[str, str, str]], options: Sequence[str]) -> Picks:
    """Each answer is a system, the right option and the one picked."""
    given, counts = Counter(answers), Picks()
    for system, right in itertools.product(sorted({system for system, *_ in given}), ["", *options]):
        row = {picked: given[system, right, picked] for picked in options}
        if any(row.values()):
            counts.setdefault(system, {})[right] = row
    return counts


@dataclass(frozen=True, eq=False)
class Findings:
    """One test set's answers, and what a report must know about them, wherever they came from."""

    title: str
    scale: Scale
    questions: Sequence[Measure]
    raters: RaterCounts
    answers: Answers
    main_keys: Sequence[str] = ()
    """The keys of the questions whose mean is the main score. Without any, the first question is."""
    unplayed: Mapping[str, int] = field(default_factory=dict)
    """Systems to list even if they have no ratings, each with how many of the items it has no output for."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """`ANCHOR` or `HIDDEN_REFERENCE`, by system."""
    simulated: bool = False
    provisional: str = ""
    """Why the results are not final."""
    baseline: str = ""
    test_set: str = ""
    other_sets: Sequence[str] = ()
    """Those that the same raters heard too. Each has findings of its own."""
    decision: "Decision | None" = None
    causes: Causes | None = None
    """What raters marked as wrong, if they could."""
    picks: Picks | None = None
    caveats: Sequence[Caveat] = ()
    test: OwnTest | None = None
    source: str = ""
    on_shared_items: bool = True

    @cached_property
    def results(self) -> list[RatedResult]:
        """The first is the headline."""
        main = [question for question in self.questions if question.key in self.main_keys]
        rest = [question for question in self.questions if question.key not in self.main_keys]
        asked = [(question, [question.key]) for question in [*main, *rest]]
        if len(main) > 1:
            names = " and ".join(question.label.lower() for question in main)
            text = f"The mean of {names}, one value for each rater and clip."
            mean = Measure(key=self.scale.kind, label=self.scale.name, question=text)
            asked.insert(0, (mean, [question.key for question in main]))
        caveats = [*[SIMULATED] * self.simulated, *[RATINGS_DUE] * bool(self.provisional), *self.caveats]
        observations = (
            Rated(
                measure=self.scale.measure(question, self.title, is_headline=not place),
                source=self.source,
                test_set=self.test_set,
                caveats=caveats,
                ratings=self.answers.scores(keys, kept_only=True),
                all_ratings=None if self.answers.kept.all() else self.answers.scores(keys, kept_only=False),
                unplayed=self.unplayed,
                baseline=self.baseline,
                on_shared_items=self.on_shared_items,
                has_looks=bool(self.decision),
                decision=None if place else self.decision,
                is_between_looks=bool(self.decision and not self.decision.stop),
            )
            for place, (question, keys) in enumerate(asked)
        )
        return [RatedResult.of(each) for each in observations]

    @property
    def headline(self) -> RatedResult:
        return self.results[0]

    @property
    def is_rated(self) -> bool:
        """Whether any rating counts."""
        return len(self.headline.ratings) > 0

    @property
    def has_exclusions(self) -> bool:
        return len(self.headline.everyone.ratings) > len(self.headline.ratings)

    @cached_property
    def systems(self) -> list[str]:
        """Best first."""
        return self.headline.ranked(dict.fromkeys([*self.headline.analysis.systems, *self.headline.systems]))

    @cached_property
    def rater_agreement(self) -> dict[str, Agreement]:
        """By name, for the kept raters who share enough clips with others to be judged."""
        judged, names = flag_raters(self.headline.by_clip), self.headline.ratings.rater_names
        return dict(sorted((names[code] if names else str(code), each) for code, each in judged.items()))
