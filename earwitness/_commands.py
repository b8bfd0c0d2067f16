"""The commands as functions. Each hands its keywords to the function that its command calls."""

import json
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from autometrics.errors import InputError
from autometrics.options import BatchOptions, ModelOptions, Options, RatingsOptions, declared
from earwitness._keywords import AnyPath, as_path, checks_arguments, listed
from earwitness._results import Analysis, Plan, Scores, Synthesis
from evalsite.cli import flags
from evalsite.cli.output import Trouble

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger("earwitness")


@flags.takes(*flags.ALL, *flags.FOR_READING)
def score(
    batch: AnyPath | None = None,
    metrics: str | Sequence[str] | None = None,
    *,
    out: AnyPath | None = None,
    shard: str = "",
    all_gpus: bool = False,
    options: Options,
    reading: BatchOptions,
) -> Scores:
    """Compute automatic metrics for a batch, as `earwitness score` does."""
    from evalsite.cli.score import closing_remarks, run_scoring

    scores, _, written = run_scoring(
        as_path(batch),
        None if metrics is None else ",".join(listed(metrics)),
        options,
        reading,
        out=as_path(out),
        as_json=True,
        shard=str(shard or ""),
        all_gpus=all_gpus,
        tell=_tell,
    )
    for line in closing_remarks(scores):
        _tell(line)
    return Scores(written)


@flags.takes(*(name for name in flags.FOR_SYNTH if name != "function"), *flags.FOR_A_LIST)
@checks_arguments
def synth(
    test_list: AnyPath,
    out: AnyPath,
    function: str | Callable[..., object] = "",
    *,
    takes: int = 1,
    limit: int | None = None,
    calling: ModelOptions,
    reading: BatchOptions,
) -> Synthesis:
    """Speak a test list into a batch, as `earwitness synth` does. `function` may be your live model."""
    from autometrics.calling.collecting import Watcher
    from evalsite.cli.synth import speak_list

    live = function if callable(function) else None
    if not live:
        calling = replace(calling, function=declared(ModelOptions)["function"].checked(function))
    paths = (as_path(test_list) or Path(), as_path(out) or Path())
    figures = speak_list(*paths, calling, reading, takes, limit, Watcher(), live=live, tell=_tell)
    if figures["interrupted"]:
        raise KeyboardInterrupt
    for key, reason in figures["failures"].items():
        _log.warning("Failed: %s: %s", key, reason)
    for problem in figures["problems"]:
        _log.warning("Error: %s", problem)
    return Synthesis(json.dumps(figures))


@flags.takes(*flags.FOR_RATINGS)
@checks_arguments
def analyze(
    ratings: "AnyPath | pd.DataFrame",
    *,
    shared_items: bool = True,
    out: AnyPath | None = None,
    chart: str | None = None,
    plan: "AnyPath | Plan | None" = None,
    baseline: str = "",
    options: RatingsOptions,
) -> Analysis:
    """Report on a file or a data frame of ratings, as `earwitness analyze` does."""
    from evalsite.cli.analyze import run_analysis

    options = options if shared_items else replace(options, all_items=True)
    with _as_file(ratings) as (file, name), _as_plan_file(plan) as planned:
        analyzed = run_analysis(
            file,
            options,
            out=as_path(out),
            chart=chart,
            name=name,
            tell=_tell,
            plan=planned,
            baseline=baseline,
        )
    return Analysis(json.dumps(analyzed.as_dict()))


@checks_arguments
def plan(
    systems: int,
    difference: float,
    items: int,
    *,
    against_baseline: bool = False,
    kind: str = "",
    clip_seconds: float = 5,
    hourly_rate: float | None = None,
    budget: float | None = None,
    out: AnyPath | None = None,
) -> Plan:
    """Size a listening test that stops as soon as it knows, as `earwitness plan` does."""
    from evalsite.cli.plan import run_planning

    asked = (systems, difference, items, against_baseline, kind, clip_seconds, hourly_rate, budget)
    return Plan(json.dumps(run_planning(*asked, as_path(out)).as_json()))


@contextmanager
def _as_plan_file(plan: "AnyPath | Plan | None") -> Iterator[Path | None]:
    if not isinstance(plan, Plan):
        yield as_path(plan)
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "plan.json")
        file.write_text(json.dumps(plan.to_dict()))
        yield file


@contextmanager
def _as_file(table: "AnyPath | pd.DataFrame") -> Iterator[tuple[Path, str]]:
    """With its name for messages. A data frame is saved, so that it meets the same checks as a file."""
    if isinstance(table, str | os.PathLike):
        yield Path(table).expanduser(), str(table)
        return
    if not hasattr(table, "to_csv"):
        raise InputError(f"Give a file's path or a pandas DataFrame, not a {type(table).__name__}.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "ratings.csv")
        named = [name for name in table.index.names if name and name not in table.columns]
        (table.reset_index(named) if named else table).to_csv(file, index=False, encoding="utf-8")
        yield file, "DataFrame"


def _tell(line: str) -> None:
    """Takes what the command would print on standard error."""
    _log.log(logging.WARNING if isinstance(line, Trouble) else logging.INFO, line)
