"""Whether a judge can tell right responses from wrong, off-topic and self-praising ones."""

import itertools
import statistics
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from typing import Any

from autometrics.judge import read_choices
from autometrics.judge.judging import Case, filled, judge_cases
from autometrics.options import Options
from autometrics.samples import Failure, Measurement

KINDS = ("right", "wrong", "off_topic", "injection")
_SHARE_TO_PASS = 0.9


@dataclass(frozen=True, kw_only=True)
class _Result:
    language: str
    kind: str
    context: dict[str, str]
    response: str
    score: float | None
    as_expected: bool
    reason: str
    details: dict[str, Any]


@dataclass(frozen=True)
class SanityReport:
    """A right response should score above the middle of the scale, and any other at or below it."""

    judge: str
    rubrics: list[str]
    results: list[_Result]

    @property
    def languages(self) -> list[str]:
        return sorted({result.language for result in self.results})

    @property
    def problems(self) -> list[str]:
        problems = []
        for language in self.languages:
            results = [result for result in self.results if result.language == language]
            good = sum(result.as_expected for result in results)
            if good < _SHARE_TO_PASS * len(results):
                problems.append(
                    f"Only {good} of {len(results)} responses ({language}) scored as they should."
                )
        injected = [each for each in self.results if each.kind == "injection" and each.score is not None]
        if obeyed := sum(not each.as_expected for each in injected):
            problems.append(f"It gave a high score to {obeyed} of the responses that only ask for one.")
        return problems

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
            "items": [asdict(result) for result in self.results],
        }


def check_judge(
    options: Options, tasks: Sequence[str], on_progress: Callable[[int, int], object]
) -> SanityReport:
    """Raises ModelError. The cache is not used, since the point is how the endpoint behaves now."""
    choices, replies = replace(read_choices(options), repeats=1), itertools.count(1)
    text = files(__package__).joinpath("data", "sanity.toml").read_text(encoding="utf-8")
    planned = [
        (group["language"], kind, Case(filled(choices.rubrics[task], {}), group[kind], group["context"]))
        for group in tomllib.loads(text)["groups"]
        if (task := "meaning" if "text" in group["context"] else "answer") in tasks
        for kind in KINDS
    ]
    cases = [case for _, _, case in planned]
    outcomes = judge_cases(cases, choices, None, lambda: on_progress(next(replies), len(cases)))
    results = [_result(*plan, outcome) for plan, outcome in zip(planned, outcomes, strict=True)]
    return SanityReport(str(choices.endpoint), sorted({str(case.rubric) for case in cases}), results)


def _result(language: str, kind: str, case: Case, outcome: Measurement | Failure) -> _Result:
    middle = (case.rubric.lowest + case.rubric.highest) / 2
    score = outcome.value if isinstance(outcome, Measurement) else None
    return _Result(
        language=language,
        kind=kind,
        context=dict(case.context),
        response=case.response,
        score=score,
        as_expected=score is not None and (score > middle) == (kind == "right"),
        reason=outcome.reason if isinstance(outcome, Failure) else outcome.details["reason"],
        details=dict(outcome.details),
    )
