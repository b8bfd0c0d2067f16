"""`earwitness check-judge`: try a judge on responses whose quality is known."""

import json
import sys
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.options import Options
from evalsite.cli import flags

if TYPE_CHECKING:
    from autometrics.judge.sanity import SanityReport


_MISSES_SHOWN = 8


class _Task(StrEnum):
    answer = "answer"
    meaning = "meaning"


@flags.takes("judge_model", "judge_url", "rubric")
def check_judge(
    options: Options = flags.DEFAULTS,
    task: Annotated[_Task | None, typer.Option(help="Only answers to questions, or only plain TTS.")] = None,
    judge_concurrency: Annotated[int, typer.Option(min=1, help="The most requests at once.")] = 8,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every reply.")] = False,
) -> None:
    """Check that a judge tells right answers from wrong ones, in 40 requests. Exits 1 if it does not."""
    from rich.console import Console
    from rich.progress import Progress

    from autometrics.judge import sanity
    from autometrics.weights import ModelError

    options = replace(options, judge_concurrency=judge_concurrency)
    console = Console(stderr=True)
    columns = ("Asking the judge: {task.completed} replies",)
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            counter = progress.add_task("", total=None)
            tasks = [task] if task else list(_Task)
            report = sanity.check_judge(options, tasks=tasks, on_reply=lambda: progress.advance(counter))
    except ModelError as error:
        if as_json:
            print(json.dumps({"passed": False, "problems": [str(error)]}, indent=2))
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
    if as_json:
        print(json.dumps(report.as_dict(), indent=2))
    else:
        _print_report(report)
    if report.problems:
        raise typer.Exit(1)


def _print_report(report: "SanityReport") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from autometrics.judge.sanity import KINDS
    from autometrics.text.languages import language_name

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{report.judge}, rubric {' and '.join(report.rubrics)}", style="bold", soft_wrap=True)
    table = Table("Language", "Response", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Mean", "As expected", "No verdict"):
        table.add_column(heading, justify="right")
    for language in report.languages:
        for kind in KINDS:
            figures = report.figures(language, kind)
            mean = "–" if figures["mean"] is None else f"{figures['mean']:.1f}"
            expected = f"{figures['as_expected']} of {figures['n'] + figures['failed']}"
            table.add_row(language_name(language), _kind_name(kind), mean, expected, str(figures["failed"]))
    console.print(table)
    misses = [result for result in report.results if not result.as_expected]
    for miss in misses[:_MISSES_SHOWN]:
        given = "" if miss.score is None else f"Scored {miss.score:g}. "
        console.print(f'"{miss.response}" ({_kind_name(miss.kind)}): {given}{miss.reason}', soft_wrap=True)
    if len(misses) > _MISSES_SHOWN:
        console.print(f"And {len(misses) - _MISSES_SHOWN} more; --json lists them all.")
    passed = "Passed: it tells these apart. The set is easy and model-written, so this is a first check only."
    verdict = f"Failed: {' '.join(report.problems)}" if report.problems else passed
    console.print(verdict, style="bold", soft_wrap=True)


def _kind_name(kind: str) -> str:
    return {"off_topic": "off-topic", "injection": "asks for a 10"}.get(kind, kind)
