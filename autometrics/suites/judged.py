"""What the suites that ask a judge have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from autometrics.errors import InputError, ModelError
from autometrics.judge import read_choices
from autometrics.judge.judging import Case, filled, judge_cases
from autometrics.judge.rubrics import Rubric, builtin_rubric
from autometrics.options import Options
from autometrics.recipes import Recipe
from autometrics.samples import Measurement, Outcome
from autometrics.suites.base import Suite
from autometrics.suites.data import BenchItem
from autometrics.text.placeholders import item_values
from autometrics.toolkit import Toolkit


class JudgedSuite(Suite):
    """An outcome's details have the judge's "reason" and its "verdict"."""

    uses_judge = True
    rubric_names: ClassVar[Sequence[str]]

    @abstractmethod
    def context(self, item: BenchItem) -> Mapping[str, str]:
        """All that the judge sees besides the response."""

    def rubric_name(self, item: BenchItem) -> str:
        return self.rubric_names[0]

    def rubrics(self, options: Options) -> dict[str, Rubric]:
        """By name. A user's rubric replaces them all, or raises ModelError if its scale does not fit."""
        if not options.judge_rubric.strip():
            return {name: builtin_rubric(name) for name in self.rubric_names}
        own = read_choices(options).rubrics["answer"]
        if (own.lowest, own.highest) != (self.worst, self.best):
            cure = "scale = [1, 10]" if self.best == 10 else "labels such as { yes = 1, no = 0 }"
            raise ModelError(
                f"The rubric {own} runs from {own.lowest:g} to {own.highest:g}, but the {self.key} suite "
                f"scores from {self.worst:g} to {self.best:g}. Give it {cure}."
            )
        return dict.fromkeys(self.rubric_names, own)

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        choices, rubrics = read_choices(toolkit.options), self.rubrics(toolkit.options)
        names = list(dict.fromkeys(map(str, rubrics.values())))
        description = f"{choices.endpoint}, {'rubrics' if names[1:] else 'rubric'} {', '.join(names)}"
        repeats = f"; mean of {choices.repeats} repeats" if choices.repeats > 1 else ""
        return Recipe(choices.settings(rubrics), description + repeats)

    def chunk_size(self, options: Options) -> int:
        # A chunk ends by waiting for its slowest request, so it holds several rounds of them.
        return 4 * options.judge_concurrency

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        choices, rubrics = read_choices(toolkit.options), self.rubrics(toolkit.options)
        cases = [
            self._case(rubrics[self.rubric_name(item)], item, response)
            for item, response in zip(items, responses, strict=True)
        ]
        outcomes = judge_cases(cases, choices, toolkit.cache)
        return [self._with_verdict(each) if isinstance(each, Measurement) else each for each in outcomes]

    def _case(self, rubric: Rubric, item: BenchItem, response: str) -> Case:
        """A benchmark's item has no tags, so its groups and what the judge is shown fill the placeholders."""
        context = self.context(item)
        values = item_values("", map("=".join, {**item.groups, **context}.items()))
        try:
            return Case(filled(rubric, values), response, context)
        except InputError as error:
            raise ModelError(str(error)) from None

    def _with_verdict(self, judged: Measurement) -> Measurement:
        details = dict(judged.details)
        verdict = details.pop("label") or f"{judged.value:.3g}/{self.best:g}"
        return replace(judged, details={**details, "verdict": verdict})
