"""What a source yields: what was measured, and each value. A source computes no mean and no verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

from annotation.stats.analysis import Analysis
from annotation.stats.pairs import Ranking
from annotation.stats.table import RatingTable
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.tables import NO_LIMITS

if TYPE_CHECKING:
    from annotation.listening.kinds.base import Kind
    from annotation.stats.looks import Decision
    from autometrics.scoring.score_file import Shard
    from autometrics.suites.base import Suite
    from autometrics.suites.data import BenchItem

Takes = Mapping[str, Outcome | None]
"""One system's outputs for one item, by take. None has not been scored yet."""

MISSING_AS = "missing_as"
"""The fact of a file's benchmark item that says what no response counted as. The file lacks the others."""
FROM_ELSEWHERE = "ratings"
"""The kind of a test that Earwitness did not run."""
# Any other metric whose values are all 0 or 1, or 0% or 100%, is a yes-or-no rate. These are so by chance.
_AMOUNTS = (
    "cer",
    "wer",
    "mer",
    "cpwer",
    "pinyin",
    "ss",
    "judge",
    "audio_judge",
    "dnsmos",
    "clipping",
    "ss_worst",
    "speaker_accuracy",
)


class Doubt(StrEnum):
    """The kinds of caveat. JSON holds these words, so they never change."""

    MISSING_ITEMS = "missing_items"
    UNSHARED_ITEMS = "unshared_items"
    OTHER_ITEMS = "other_items"
    MISSING_SHARDS = "missing_shards"
    PROVISIONAL = "provisional"
    SEVERAL_EXPERIMENTS = "several_experiments"
    NO_INTERVAL = "no_interval"
    FEW_ITEMS = "few_items"
    LIMITED = "limited"
    TOO_MANY_PAIRS = "too_many_pairs"
    SIMULATED = "simulated"
    OTHER_MODEL = "other_model"
    RUNAWAY = "runaway"
    TWO_TESTS = "two_tests"
    TWO_RECIPES = "two_recipes"
    FROM_SOURCE = "from_source"


@dataclass(frozen=True)
class Caveat:
    """A reason for doubt. With no `systems`, it concerns them all. One that `blocks` allows no pass."""

    kind: Doubt
    text: str
    systems: tuple[str, ...] = ()
    blocks: bool = False

    @property
    def blocks_a_fail(self) -> bool:
        return self.kind in (Doubt.NO_INTERVAL, Doubt.FEW_ITEMS, Doubt.OTHER_ITEMS)

    def concerns(self, systems: Collection[str]) -> bool:
        return not self.systems or any(system in systems for system in self.systems)

    def as_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "blocks": self.blocks, "text": self.text, "systems": list(self.systems)}


SIMULATED = Caveat(Doubt.SIMULATED, "Simulated ratings: a program gave them, and no person listened.")
RATINGS_DUE = Caveat(Doubt.PROVISIONAL, "Provisional: more ratings are needed.", blocks=True)
SCORES_DUE = Caveat(Doubt.PROVISIONAL, "Provisional: some outputs are not scored yet.", blocks=True)


@dataclass(frozen=True)
class Scale:
    """`kind` is the key of a kind of listening test, or `FROM_ELSEWHERE`."""

    kind: str
    name: str
    low: float
    high: float
    compares: bool = False
    is_share: bool = False
    note: str = ""
    tells_apart: bool = False
    """The share is of right answers about a pair, as in ABX, so neither system is the better."""

    @classmethod
    def of(cls, kind: "Kind") -> Self:
        facts = (kind.key, kind.name, kind.low, kind.high, kind.compares, kind.is_share, kind.report_note)
        return cls(*facts, tells_apart=kind.is_keyed and kind.compares)

    @property
    def ends(self) -> tuple[float, float]:
        """What a mean can range over."""
        return (0, 1) if self.is_share else (self.low, self.high)

    @property
    def phrase(self) -> str:
        """For sentences, such as "1–5 scale"."""
        if self.is_share:
            return f"0–1 scale of {'right answers' if self.tells_apart else 'preference share'}"
        if self.low < 0:
            return f"−{-self.low:g} to {self.high:+g} scale"
        return f"{self.low:g}–{self.high:g} scale"

    @property
    def label(self) -> str:
        """For the summary export, such as "CMOS, 1 to 5"."""
        return f"{self.name}, {self.ends[0]:g} to {self.ends[1]:g}"

    def measure(self, question: "Measure", test: str, is_headline: bool) -> "Measure":
        """One of a test's questions, put on this scale."""
        lower = None if self.tells_apart else False
        return replace(question, lower_is_better=lower, subject=test, scale=self, is_headline=is_headline)


@dataclass(frozen=True, kw_only=True)
class Measure:
    """What is measured: a metric, a benchmark's `suite`, or a listening test's question on its `scale`."""

    key: str
    label: str
    unit: str = ""
    lower_is_better: bool | None = False
    language: str = ""
    recipe: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By part, such as the rule and the recogniser. Only parts that two sources both have must agree."""
    subject: str = ""
    """The listening test's name, or the suite's title."""
    suite: "Suite | None" = None
    scale: Scale | None = None
    question: str = ""
    is_headline: bool = False
    is_failure: bool = False
    """The percentage of items with one kind of failure."""

    @classmethod
    def of_metric(
        cls, key: str, facts: Mapping[str, Any], language: str, recipe: Mapping[str, Any] | None
    ) -> Self:
        return cls(
            key=key,
            label=str(facts["label"]),
            unit=str(facts["unit"]),
            lower_is_better=facts["lower_is_better"],
            language=language,
            recipe={"metric": dict(recipe)} if recipe else {},
        )

    @property
    def description(self) -> str:
        """Its recipe in words, which name its models."""
        said = (str(part.get("description", "")).rstrip(".") for part in self.recipe.values())
        return "; ".join(dict.fromkeys(filter(None, said)))

    @property
    def called(self) -> str:
        """What a margin or a column calls it. A test's main score goes by the test's kind."""
        is_own = self.scale and self.is_headline and self.scale.kind != FROM_ELSEWHERE
        return self.scale.kind if self.scale and is_own else self.key

    @property
    def heading(self) -> str:
        """Its label in a paper."""
        if self.scale and self.is_headline:
            return self.scale.name
        return "SIM" if self.key == "ss" else self.label

    @property
    def aliases(self) -> list[str]:
        names = [self.key, self.heading, *["accuracy"] * self.is_fraction]
        if self.scale and self.is_headline:
            # Ratings from elsewhere do not say what kind of test they are from.
            names += [self.subject, "listening", "score", *["mos"] * (self.scale.kind == FROM_ELSEWHERE)]
        return names

    @property
    def is_fraction(self) -> bool:
        """Whether tables show it as a percentage."""
        return bool(self.suite and self.suite.is_fraction)

    @property
    def yes(self) -> float | None:
        """What a yes counts as, if this may be a yes-or-no rate."""
        if self.key in _AMOUNTS or (self.suite and not self.is_fraction):
            return None
        return 100 if self.unit == "%" else 1

    @property
    def limits(self) -> tuple[float, float]:
        """Where a shown interval stops. A metric's own limits are already in its estimates."""
        return self.scale.ends if self.scale else NO_LIMITS

    @property
    def widest_gap(self) -> float:
        """How far a difference can be from even, and so where its shown interval stops."""
        low, high = self.limits
        return (high - low) / (2 if self.scale and self.scale.compares else 1)

    @property
    def places(self) -> int:
        """The decimals of a report."""
        return 2 if self.scale or self.unit == "%" else 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations:
    """One measure on one test set. Items go by their ids within the set, and systems by their labels."""

    measure: Measure
    source: str = ""
    test_set: str = ""
    caveats: Sequence[Caveat] = ()
    """Those that only the source knows."""

    @property
    def where(self) -> tuple[str, str]:
        return self.test_set, self.measure.language


@dataclass(frozen=True, kw_only=True, eq=False)
class Scored(Observations):
    outcomes: Mapping[str, Mapping[str, Takes]]
    """By system and item. An item with no output is absent."""
    texts: Mapping[str, str]
    """By item, what tells it from another set's item of that id. Blank where the source does not say."""
    size: int
    """How many items the set has. A file does not name those that no system has."""
    bench_items: Mapping[str, "BenchItem"] = field(default_factory=dict)
    clashes: Mapping[str, str] = field(default_factory=dict)
    """By system, another source that gives it other values."""

    def value_of(self, system: str, item: str, take: str) -> float | None:
        """One output's own."""
        outcome = self.outcomes.get(system, {}).get(item, {}).get(take)
        return outcome.value if isinstance(outcome, Measurement) else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Rated(Observations):
    ratings: RatingTable
    """Those that count."""
    all_ratings: RatingTable | None = None
    """With those of the excluded and pending raters, if there are any."""
    analysis: Analysis | None = None
    ranking: Ranking | None = None
    """These two where the JSON of `analyze` kept the ratings already summed up, with no rows."""
    unplayed: Mapping[str, int] = field(default_factory=dict)
    """For each system of the test, how many of the test's items it has no output for."""
    baseline: str = ""
    """The one system that the others are compared with, if they are not compared with each other."""
    on_shared_items: bool = True
    has_looks: bool = False
    decision: "Decision | None" = None
    """What the looks found, if they tested this measure. Their verdicts take the place of every p."""
    is_between_looks: bool = False


@dataclass
class Source:
    """All that one study or file holds."""

    observations: Sequence[Observations]
    references: set[str] = field(default_factory=set)
    """Systems that it knows to be no competitors, such as a MUSHRA test's anchor."""
    retired: set[str] = field(default_factory=set)
    shard: "Shard | None" = None
    """If it holds only a share of its items."""
