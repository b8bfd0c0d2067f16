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
from autometrics.options import (
    BatchOptions,
    GateOptions,
    ModelOptions,
    Option,
    Options,
    PlanOptions,
    RatingsOptions,
    TableOptions,
    declared,
)
from earwitness._results import Analysis, Comparison, Plan, Scores, Synthesis, Table
from evalsite.cli import flags
from evalsite.cli.analyze import run_analysis, run_planning
from evalsite.cli.output import Trouble, print_failures, warning
from evalsite.cli.score import closing_remarks, run_scoring, score_parts, summary
from evalsite.cli.table import run_comparison, run_table

if TYPE_CHECKING:
    import pandas as pd

    from annotation.results.observations import Source as Observed

AnyPath = str | os.PathLike[str]
Source = AnyPath | Scores | Analysis

_log = logging.getLogger("earwitness")
_METRICS = Option("", keyword="metrics", metavar="NAMES", is_text=True)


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
    scores, results, written = run_scoring(
        _path(batch),
        _METRICS.checked(metrics),
        options,
        reading,
        out=_path(out),
        as_json=True,
        shard=str(shard or ""),
        all_gpus=all_gpus,
        tell=_tell,
    )
    for line in closing_remarks(scores):
        _tell(line)
    return Scores(written, [*score_parts(results), *map(warning, scores.problems)])


@flags.takes(*(name for name in flags.FOR_SYNTH if name != "function"), *flags.FOR_A_LIST)
def synth(
    test_list: AnyPath,
    out: AnyPath,
    function: str | Callable[..., object] = "",
    *,
    calling: ModelOptions,
    reading: BatchOptions,
) -> Synthesis:
    """Speak a test list into a batch, as `earwitness synth` does. `function` may be your live model."""
    from autometrics.calling.collecting import Watcher
    from autometrics.calling.synthesis import synthesise

    live = function if callable(function) else None
    if not live:
        calling = replace(calling, function=declared(ModelOptions)["function"].checked(function))
    paths = (_path(test_list) or Path(), _path(out) or Path())
    watcher = Watcher(_log.info, lambda warning: _log.warning("Warning: %s", warning))
    figures = synthesise(*paths, calling, reading, watcher, live)
    if figures["interrupted"]:
        raise KeyboardInterrupt
    print_failures(figures["failures"], figures["problems"], _tell)
    warnings = map(warning, [*figures["warnings"], *figures["problems"]])
    return Synthesis(json.dumps(figures), [*summary(figures).splitlines(), *warnings])


@flags.takes()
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
    from annotation.stats.looks import StoppingPlan

    options = options if shared_items else replace(options, all_items=True)
    planned = StoppingPlan(**plan.to_dict()) if isinstance(plan, Plan) else _path(plan)
    with _as_file(ratings) as (file, name):
        analyzed = run_analysis(file, options, _path(out), chart, planned, baseline, name=name, tell=_tell)
    remarks = [analyzed.read_as, *analyzed.notes, *map(warning, analyzed.warnings)]
    return Analysis(json.dumps(analyzed.as_dict()), [*analyzed.report.in_reading_order(), *remarks])


@flags.takes()
def plan(
    systems: int, difference: float, items: int, *, out: AnyPath | None = None, options: PlanOptions
) -> Plan:
    """Size a listening test that stops as soon as it knows, as `earwitness plan` does."""
    from annotation.results.wording.looks import plan_text

    made = run_planning(systems, difference, items, options, _path(out))
    return Plan(json.dumps(made.as_json()), [*plan_text(made)])


@flags.takes()
def compare(*sources: Source | Sequence[Source], options: GateOptions) -> Comparison:
    """Check that a new system is no worse than another, as `earwitness compare` does."""
    gate = run_comparison(_read(sources), options)
    return Comparison(json.dumps(gate.as_dict()), [*gate.tables, gate.sentence])


@flags.takes()
def table(*sources: Source | Sequence[Source], out: AnyPath | None = None, options: TableOptions) -> Table:
    """Make a paper's table, as `earwitness table` does."""
    made = run_table(_read(sources), options, _path(out), _tell)
    return Table(json.dumps(made.as_dict()), made.in_reading_order())


def _path(path: AnyPath | None) -> Path | None:
    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"Give a path, not {path!r:.60}.")
    return None if path is None else Path(path).expanduser()


def _read(sources: Sequence[Source | Sequence[Source]]) -> list["str | Observed"]:
    from annotation.results.sources import from_json

    read: list[str | Observed] = []
    for place, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike):
            read.append(os.fspath(source))
        elif isinstance(source, Scores | Analysis):
            read.append(from_json(json.dumps(source.to_dict()), f"source {place}"))
        elif isinstance(source, list | tuple):
            read += _read(source)
        else:
            raise InputError(
                f"A source is a study's name, a path or a result, not a {type(source).__name__}."
            )
    return read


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
