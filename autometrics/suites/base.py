"""What every suite offers."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from autometrics.intervals import Interval, mean_interval, pooled_interval, wilson_interval
from autometrics.reading.layouts.texts import Hints
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.tables import ABSENT, Cell, Table
from autometrics.suites.data import BenchItem, Dataset
from autometrics.text.edits import Stretch
from autometrics.toolkit import Toolkit


class Prompt(NamedTuple):
    """What a model is sent besides the audio. It never holds an answer or a file name."""

    system: str = ""
    text: str = ""


class Graded(NamedTuple):
    item: BenchItem
    measurement: Measurement


@dataclass(frozen=True)
class Extras:
    """What a suite reports beside its headline: keys to add to the JSON, and the same for reading."""

    figures: dict[str, Any] = field(default_factory=dict)
    tables: Sequence[Table] = ()


class Suite(ABC):
    """The defaults suit right-or-wrong accuracy."""

    key: ClassVar[str]
    title: ClassVar[str]
    best: ClassVar[float] = 1
    worst: ClassVar[float] = 0
    places: ClassVar[int] = 2
    uses_judge: ClassVar[bool] = False
    wants_speech: ClassVar[bool] = False
    """Whether the protocol asks for a spoken reply."""
    never_mixed: ClassVar[tuple[str, ...]] = ()
    """Fields, such as the language, across which no single figure may be given."""
    takes_hints: ClassVar[bool] = False
    """Whether its data comes in so many layouts that the user may have to say which."""

    @abstractmethod
    def read(self, path: Path, language: str | None) -> Dataset:
        """The data as published. Raises InputError, naming the file, the line and the cure."""

    def read_with_hints(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        dataset = self.read(path, language)
        unused = f"--encoding does not apply to the data of {self.key}. If that is garbled, save it as UTF-8."
        return replace(dataset, warnings=[*dataset.warnings, unused]) if hints.encoding else dataset

    @abstractmethod
    def prompt(self, item: BenchItem) -> Prompt: ...

    @abstractmethod
    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        """All that decides a grade besides the item and the response. Raises ModelError."""

    @abstractmethod
    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        """One outcome each. It may use only an item's language, question, reference and facts."""

    def needs_judge(self, items: Sequence[BenchItem]) -> bool:
        return self.uses_judge

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return "accuracy"

    @property
    def is_fraction(self) -> bool:
        return (self.worst, self.best) == (0, 1)

    def cell(self, value: float | None, low: float | None = None, high: float | None = None) -> Cell:
        """A fraction is shown as a percentage."""
        value, low, high = (each and each * (100 if self.is_fraction else 1) for each in (value, low, high))
        percent = self.is_fraction or self.worst == 100
        return (
            ABSENT
            if value is None
            else Cell(value=value, low=low, high=high, places=self.places, percent=percent)
        )

    def format(self, value: float) -> str:
        return self.cell(value).text

    def group_label(self, field: str, name: str) -> str:
        """What tables call one group of a breakdown."""
        return name

    def missing(self, item: BenchItem) -> Measurement:
        """What no response counts as. It is also the worst that a failure is taken to hide."""
        return Measurement(self.worst)

    def perfect(self, item: BenchItem) -> Measurement:
        """The best that a failure could hide."""
        return Measurement(self.best)

    def weight(self, graded: Graded) -> float:
        return 1

    def stratum(self, item: BenchItem) -> str:
        """Strata weigh alike in `value`, however many items each has."""
        return ""

    def value(self, graded: Sequence[Graded]) -> float:
        return statistics.fmean([each.measurement.value for each in graded], list(map(self.weight, graded)))

    def interval(self, graded: Sequence[Graded]) -> Interval:
        values, weights = [each.measurement.value for each in graded], list(map(self.weight, graded))
        if self.is_fraction and set(values) <= {0, 1}:
            return wilson_interval(int(sum(values)), len(values))
        if (self.worst, self.best) != (1, 10):
            return pooled_interval(values, weights)
        low, high = mean_interval(values)
        return (None, None) if low is None or high is None else (max(low, self.worst), min(high, self.best))

    def marked(self, item: BenchItem, response: str, settings: Mapping[str, Any]) -> list[Stretch]:
        """Where errors are counted: the response beside the reference, under a recipe's settings."""
        return []

    def extras(self, graded: Sequence[Graded]) -> Extras:
        """`graded` has every item but those that failed; a missing response has `missing`'s measurement."""
        return Extras()

    def joint_tables(self, figures: Mapping[str, Mapping[str, Any]]) -> list[Table]:
        """Tables with a row for each model, from the figures of each one's `extras`."""
        return []


class RuleSuite(Suite):
    """Each response is graded alone, by a rule that no option changes."""

    rule: ClassVar[Recipe]

    @abstractmethod
    def grade_one(self, item: BenchItem, response: str) -> Measurement: ...

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        return self.rule

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        return [self.grade_one(item, response) for item, response in zip(items, responses, strict=True)]
