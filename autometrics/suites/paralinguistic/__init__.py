"""StepEval-Audio-Paralinguistic: whether a model hears how something was said."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from autometrics.intervals import Interval
from autometrics.suites.base import Extras, Graded, Prompt, TextTable
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.judged import JudgedSuite
from autometrics.suites.paralinguistic.accuracy import accuracies, average, average_interval, credits_by_task
from autometrics.suites.paralinguistic.reading import read_stepeval
from autometrics.suites.paralinguistic.table import paper_table, partial_credit_table
from autometrics.suites.paralinguistic.tasks import TASKS
from autometrics.suites.results import BenchResult

_FIGURES = "stepeval"
_SYSTEM_IN_MANDARIN = (
    "你是一个语音助手。录音里有一个问题，问的是说话人的声音或周围的声音。请仔细听，用中文简短、明确地回答。"
)
_SYSTEM = (
    "You are a voice assistant. The recording holds a question about the speaker's voice or the sounds "
    "around it. Listen closely, and give a short, definite answer in the language of the question."
)


class _Paralinguistic(JudgedSuite):
    key = "paralinguistic"
    title = "Paralinguistic understanding"
    wants_speech = True
    rubric_names = tuple(f"paralinguistic/{task}" for task in TASKS)

    def read(self, path: Path, language: str | None) -> Dataset:
        return read_stepeval(path, language or "zh")

    def prompt(self, item: BenchItem) -> Prompt:
        return Prompt(_SYSTEM_IN_MANDARIN if item.language == "zh" else _SYSTEM)

    def rubric_name(self, item: BenchItem) -> str:
        return f"paralinguistic/{item.facts['task']}"

    def context(self, item: BenchItem) -> Mapping[str, str]:
        facts = item.facts
        return {
            "task": TASKS[facts["task"]],
            "question": item.question,
            "label": facts.get("label", ""),
            "reference": item.reference,
        }

    def metric_name(self, items: Sequence[BenchItem]) -> str:
        return "accuracy, partial credit"

    def group_label(self, field: str, name: str) -> str:
        return TASKS.get(name, name) if field == "category" else name

    def value(self, graded: Sequence[Graded]) -> float:
        return average(credits_by_task(graded))

    def interval(self, graded: Sequence[Graded]) -> Interval:
        return average_interval(credits_by_task(graded))

    def extras(self, graded: Sequence[Graded], system: str) -> Extras:
        figures = accuracies(graded)
        return Extras(
            {_FIGURES: figures}, [table({system: figures}) for table in (paper_table, partial_credit_table)]
        )


def stepeval_table(results: Mapping[str, BenchResult]) -> TextTable:
    """The paper's table for several systems. One with nothing graded has no row."""
    figures = {system: result.extras.figures.get(_FIGURES) for system, result in results.items()}
    return paper_table({system: found for system, found in figures.items() if found})


SUITE = _Paralinguistic()
