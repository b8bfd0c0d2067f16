"""A run's options, checked and turned into an endpoint and rubrics."""

from dataclasses import dataclass

from autometrics.errors import InputError
from autometrics.judge.endpoint import Endpoint, find_endpoint
from autometrics.judge.rubrics import Rubric, builtin_rubric, parse_rubric
from autometrics.options import Options
from autometrics.weights import ModelError

TASKS = ("answer", "meaning")


@dataclass(frozen=True)
class Choices:
    """`rubrics` is by task: "answer" for an item with a question or a reference, else "meaning"."""

    endpoint: Endpoint
    rubrics: dict[str, Rubric]
    repeats: int
    concurrency: int


def read_choices(options: Options) -> Choices:
    """Raises ModelError, since a bad choice fails the metric for every output."""
    if min(options.judge_repeats, options.judge_concurrency) < 1:
        raise ModelError("The judge's repeats and concurrency must each be 1 or more.")
    try:
        own = parse_rubric(options.judge_rubric) if options.judge_rubric.strip() else None
    except InputError as error:
        raise ModelError(str(error)) from error
    rubrics = {task: own or builtin_rubric(task) for task in TASKS}
    return Choices(find_endpoint(options), rubrics, options.judge_repeats, options.judge_concurrency)
