"""`earwitness bench all`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from evalsite.cli.bench.arguments import Limit, open_suite
from evalsite.cli.bench.collect import RESULTS, ModelRun
from evalsite.cli.bench.score import print_failures
from evalsite.cli.output import on_standard_error, write_whole
from evalsite.cli.table import check_outs, file_of, make_table, print_table, read_source

if TYPE_CHECKING:
    from annotation.results.observations import Source
    from annotation.results.paper_layout import Choices
    from autometrics.suites.base import Suite
    from autometrics.suites.data import Dataset
    from evalsite.cli.bench.paper_plan import PaperPlan, PlannedModel, PlannedSuite

_INCOMPLETE, _BAD_INPUT = 1, 2


def all_suites(
    plan: Annotated[Path, typer.Argument(metavar="PLAN.toml", help="The models, the suites and the table.")],
    limit: Limit = None,
    out: Annotated[Path | None, typer.Option(help="The table's file, in place of the plan's.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Run several suites on several models, and make one table of them. It resumes where it stopped."""
    from annotation.results.observations import Source
    from autometrics.suites.collecting import open_chat_model
    from evalsite.cli.bench.paper_plan import read_plan

    planned = read_plan(plan)
    outs = [out] if out else [planned.beside(each) for each in planned.table.out]
    # Whatever can be refused is refused before any reply is paid for.
    check_outs(outs, plan)
    choices, found = _choices(planned), list(_other_sources(planned))
    opened = [(each, *_open(planned, each)) for each in planned.suites]
    for model in planned.models:
        if model.options.url:
            with open_chat_model(model.options, model.key_variable):
                pass
    status, measured = 0, []
    for model in planned.models:
        for part, suite, dataset in opened:
            on_standard_error(f"{model.name} on {part.name or part.suite}:")
            results, code = _run(
                planned, model, part.model_copy(update={"limit": limit or part.limit}), suite, dataset
            )
            measured.append(results or Source([]))
            status = max(status, code)
    if any(each.observations for each in measured):
        _add_unfinished(measured, planned)
        rows = choices.rows or ([] if found else [model.name for model in planned.models])
        print_table(make_table([*measured, *found], replace(choices, rows=rows), outs), as_json=as_json)
    if status:
        on_standard_error("Some results are missing or incomplete. Run this again to continue.")
        raise typer.Exit(status)


def _choices(plan: "PaperPlan") -> "Choices":
    from annotation.results.paper_layout import Choices

    table = plan.table
    decimals = table.decimals if isinstance(table.decimals, dict) else {"": table.decimals}
    return Choices(
        rows=table.rows,
        columns=table.columns,
        references=table.reference,
        names={old: str(new) for old, new in table.rename.items()},
        decimals={name: str(places) for name, places in decimals.items()},
        caption=table.caption,
    )


def _other_sources(plan: "PaperPlan") -> Iterator["Source"]:

    for source in plan.table.sources:
        name, equals, rest = source.partition("=")
        beside = f"{name}={plan.beside(rest)}" if equals else str(plan.beside(source))
        yield read_source(beside if file_of(beside) else source)


def _open(plan: "PaperPlan", part: "PlannedSuite") -> tuple["Suite", "Dataset"]:
    columns, encoding = ([each] if each else [] for each in (part.columns, part.encoding))
    try:
        return open_suite(part.suite, plan.beside(part.data), part.language, columns, encoding)[:2]
    except InputError as error:
        raise InputError(f"{plan.path}, suite '{part.name or part.suite}': {error}") from None


def _run(
    plan: "PaperPlan", model: "PlannedModel", part: "PlannedSuite", suite: "Suite", dataset: "Dataset"
) -> tuple["Source | None", int]:
    """With its exit status. One run's trouble does not stop the others, though Ctrl-C does."""
    from annotation.results.benchmark import run_as_dict
    from annotation.results.joining import in_set
    from annotation.results.sources import from_json

    folder = plan.folder_of(model, part)
    speech = part.speech if model.speech is None else model.speech
    planned = ModelRun(suite, dataset, folder, model.options, part.limit, speech, model.key_variable)
    try:
        with planned.scored(plan.options, use_text=part.use_text) as run:
            written = json.dumps(run_as_dict(replace(run, system=model.name)), indent=2, ensure_ascii=False)
            write_whole(folder / RESULTS, [written, "\n"])
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return None, _BAD_INPUT
    except typer.Exit as stop:
        if stop.exit_code != _INCOMPLETE:
            raise
        return None, _INCOMPLETE
    print_failures(run.failures, run.problems)
    results = from_json(written, str(folder / RESULTS))
    is_whole = not (run.result.overall.missing or run.result.overall.failed)
    return in_set(results, part.name) if part.name else results, 0 if is_whole else _INCOMPLETE


def _add_unfinished(measured: list["Source"], plan: "PaperPlan") -> None:
    """A model with no results still has its row, in which every item waits to be scored."""
    from annotation.results.observations import Scored

    for place in range(len(plan.suites)):
        of_suite = measured[place :: len(plan.suites)]
        lacking = [
            model.name for model, each in zip(plan.models, of_suite, strict=True) if not each.observations
        ]
        for source in of_suite:
            source.observations += [
                replace(each, outcomes={name: {item: {"": None} for item in each.texts} for name in lacking})
                for each in source.observations
                if lacking and isinstance(each, Scored)
            ]
