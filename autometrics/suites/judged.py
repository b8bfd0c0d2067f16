"""What the suites that ask a judge have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autometrics.errors import InputError, ModelError
from autometrics.judge import Case, TextJudge
from autometrics.judge.rubrics import Rubric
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

    @abstractmethod
    def context(self, item: BenchItem) -> Mapping[str, str]:
        """All that the judge sees besides the response."""

    def _rubric_name(self, task: str) -> str:
        return f"{self.key}/{task}" if task else self.key

    def _judge(self, options: Options) -> TextJudge:
        """Raises ModelError if the scale of the user's own rubric does not fit."""
        judge = TextJudge(options)
        if (own := judge.own_rubric) and (own.lowest, own.highest) != (self.worst, self.best):
            cure = "scale = [1, 10]" if self.best == 10 else "labels such as { yes = 1, no = 0 }"
            raise ModelError(
                f"The rubric {own} runs from {own.lowest:g} to {own.highest:g}, but the {self.key} suite "
                f"scores from {self.worst:g} to {self.best:g}. Give it {cure}."
            )
        return judge

    def recipe(self, language: str, toolkit: Toolkit) -> Recipe:
        judge, count = self._judge(toolkit.options), toolkit.options.judge_repeats
        rubrics = list(map(self._rubric_name, self.tasks or [""]))
        names = list(dict.fromkeys(str(judge.rubric(name)) for name in rubrics))
        description = f"{judge.endpoint}, {'rubrics' if names[1:] else 'rubric'} {', '.join(names)}"
        repeats = f"; mean of {count} repeats" if count > 1 else ""
        return Recipe(judge.settings(rubrics), description + repeats)

    def grade(self, items: Sequence[BenchItem], responses: Sequence[str], toolkit: Toolkit) -> list[Outcome]:
        judge = self._judge(toolkit.options)
        cases = [
            self._case(judge.rubric(self._rubric_name(self.task_of(item))), item, response)
            for item, response in zip(items, responses, strict=True)
        ]
        outcomes = judge.grade(cases, toolkit.cache)
        return [self._with_verdict(each) if isinstance(each, Measurement) else each for each in outcomes]

    def _case(self, rubric: Rubric, item: BenchItem, response: str) -> Case:
        """A benchmark's item has no tags, so its groups and what the judge is shown fill the placeholders."""
        context = self.context(item)
        values = item_values("", map("=".join, {**item.groups, **context}.items()))
        try:
            return Case(rubric.filled(values), response, context)
        except InputError as error:
            raise ModelError(str(error)) from None

    def _with_verdict(self, judged: Measurement) -> Measurement:
        details = dict(judged.details)
        verdict = details.pop("label") or f"{judged.value:.3g}/{self.best:g}"
        return replace(judged, details={**details, "verdict": verdict})
