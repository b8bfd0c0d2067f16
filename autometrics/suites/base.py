"""What every suite offers: a reader, a prompt and a rule. `annotation.results` sums its grades up."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from autometrics.reading.layouts.texts import Hints
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.scoring.tables import ABSENT, Cell
from autometrics.suites.data import BenchItem, Dataset
from autometrics.text.edits import Stretch
from autometrics.toolkit import Toolkit


class Prompt(NamedTuple):
    """What a model is sent besides the audio. It never holds an answer or a file name."""

    system: str = ""
    text: str = ""


class Suite(ABC):
    """A suite's module and its class are named after its key. The defaults suit right-or-wrong accuracy."""

    title: ClassVar[str]
    metric: ClassVar[str] = "accuracy"
    best: ClassVar[float] = 1
    worst: ClassVar[float] = 0
    places: ClassVar[int] = 2
    is_pooled: ClassVar[bool] = False
    """Whether its figure is all edits over all reference tokens, and not a mean over items."""
    tasks: ClassVar[Mapping[str, str]] = {}
    """If its figure is a mean over tasks, their headings. An item's task is also its category."""
    uses_judge: ClassVar[bool] = False
    wants_speech: ClassVar[bool] = False
    """Whether the protocol asks for a spoken reply."""
    takes_hints: ClassVar[bool] = False
    """Whether its data comes in so many layouts that the user may have to say which."""

    @property
    def key(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def read(self, path: Path, language: str | None, hints: Hints) -> Dataset:
        """The data as published. Raises InputError, naming the file, the line and the cure."""

    @abstractmethod
    def prompt(self, item: BenchItem) -> Prompt: ...

    @abstractmethod
    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        """All that decides a grade besides the item and the response. Raises ModelError."""

    @abstractmethod
    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        """One outcome each. It may use an item's language, question, reference, facts and groups."""

    def needs_judge(self, items: Sequence[BenchItem]) -> bool:
        return self.uses_judge

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return self.metric

    @property
    def is_fraction(self) -> bool:
        return (self.worst, self.best) == (0, 1)

    def cell(self, value: float | None, low: float | None = None, high: float | None = None) -> Cell:
        """A fraction is shown as a percentage."""
        if value is None:
            return ABSENT
        value, low, high = (each and each * (100 if self.is_fraction else 1) for each in (value, low, high))
        percent = self.is_fraction or self.worst == 100
        return Cell(value=value, low=low, high=high, places=self.places, percent=percent)

    def scope_of(self, item: BenchItem) -> tuple[str, str]:
        """The language and the corpus that its figure is for. Only error rates keep those apart."""
        return (item.language, item.groups.get("corpus", "")) if self.is_pooled else ("", "")

    def task_of(self, item: BenchItem) -> str:
        return str(item.facts["task"]) if self.tasks else ""

    def missing(self, item: BenchItem) -> Measurement:
        """What no response counts as. It is also the worst that a failure is taken to hide."""
        return Measurement(self.worst)

    def perfect(self, item: BenchItem) -> Measurement:
        """The best that a failure could hide."""
        return Measurement(self.best)

    def marked(self, item: BenchItem, response: str, settings: Mapping[str, Any]) -> list[Stretch]:
        """Where errors are counted: the response beside the reference, under a recipe's settings."""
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
