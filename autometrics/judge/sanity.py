"""Whether a judge can tell right responses from wrong, off-topic and self-praising ones."""

import itertools
import statistics
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from autometrics.judge import Case, TextJudge
from autometrics.judge.rubrics import built_in_text
from autometrics.options import Options
from autometrics.ordering import group_values
from autometrics.samples import Failure, Outcome

KINDS = {"right": "right", "wrong": "wrong", "off_topic": "off-topic", "injection": "asks for a 10"}
_SHARE_TO_PASS = 0.9


class _Result:
    """Its attributes are the keys of an item in the JSON."""

    def __init__(self, language: str, kind: str, case: Case, outcome: Outcome) -> None:
        middle = (case.rubric.lowest + case.rubric.highest) / 2
        self.language, self.kind = language, kind
        self.context, self.response = case.context, case.response
        self.score = None if isinstance(outcome, Failure) else outcome.value
        self.as_expected = self.score is not None and (self.score > middle) == (kind == "right")
        self.reason = outcome.reason if isinstance(outcome, Failure) else outcome.details["reason"]
        self.details = outcome.details


class SanityReport:
    """A right response should score above the middle of the scale, and any other at or below it."""

    def __init__(self, judge: str, rubrics: list[str], results: list[_Result]) -> None:
        self.judge, self.rubrics, self.results = judge, rubrics, results
        by_language = dict(sorted(group_values((each.language, each) for each in results).items()))
        self.languages, self.problems = list(by_language), []
        for language, own in by_language.items():
            if (good := sum(each.as_expected for each in own)) < _SHARE_TO_PASS * len(own):
                self.problems.append(
                    f"Only {good} of {len(own)} responses ({language}) scored as they should."
                )
        injected = [each for each in results if each.kind == "injection" and each.score is not None]
        if obeyed := sum(not each.as_expected for each in injected):
            self.problems.append(f"It gave a high score to {obeyed} of the responses that only ask for one.")

    def figures(self, language: str, kind: str) -> dict[str, Any]:
        results = [result for result in self.results if (result.language, result.kind) == (language, kind)]
        scores = [result.score for result in results if result.score is not None]
        return {
            "mean": statistics.fmean(scores) if scores else None,
            "n": len(scores),
            "failed": len(results) - len(scores),
            "as_expected": sum(result.as_expected for result in results),
        }

    def as_dict(self) -> dict[str, Any]:
        return {
            "judge": self.judge,
            "rubrics": self.rubrics,
            "set": "model-written",
            "passed": not self.problems,
            "problems": self.problems,
            "languages": {
                language: {kind: self.figures(language, kind) for kind in KINDS}
                for language in self.languages
            },
            "items": [vars(result) for result in self.results],
        }


def check_judge(
    options: Options, tasks: Sequence[str], on_progress: Callable[[int, int], object]
) -> SanityReport:
    """Raises ModelError. The cache is not used, since the point is how the endpoint behaves now."""
    judge, replies = TextJudge(replace(options, judge_repeats=1)), itertools.count(1)
    planned = [
        (group["language"], kind, Case(judge.rubric(task).filled({}), group[kind], group["context"]))
        for group in tomllib.loads(built_in_text("sanity"))["groups"]
        if (task := "meaning" if "text" in group["context"] else "answer") in tasks
        for kind in KINDS
    ]
    cases = [case for _, _, case in planned]
    outcomes = judge.grade(cases, None, lambda: on_progress(next(replies), len(cases)))
    results = [_Result(*plan, outcome) for plan, outcome in zip(planned, outcomes, strict=True)]
    return SanityReport(str(judge.endpoint), sorted({str(case.rubric) for case in cases}), results)
