"""`earwitness synth`: have a model speak a test list."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, ModelOptions
from evalsite.cli import flags
from evalsite.cli.asking import Limit, counted, exit_if_stopped, print_failures, watching
from evalsite.cli.output import Trouble, on_standard_error

if TYPE_CHECKING:
    from autometrics.calling.collecting import Watcher

_MOST_TAKES = 100


@flags.takes(*flags.FOR_SYNTH, *flags.FOR_A_LIST)
def synth(
    test_list: Annotated[Path, typer.Argument(metavar="LIST", help="The texts, as `import` reads them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The batch to make or add to. It resumes.")],
    takes: Annotated[int, typer.Option(metavar="N", help="Speak each item with the seeds 0 to N-1.")] = 1,
    limit: Limit = None,
    as_json: flags.AsJson = False,
    model: ModelOptions = flags.NO_MODEL,
    reading: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Speak a test list with a model, and time it. Exits 1 if any output failed."""
    with watching("Speaking") as watcher:
        figures = speak_list(test_list, out, model, reading, takes, limit, watcher)
    print(json.dumps(figures, indent=2, ensure_ascii=False) if as_json else summary(figures))
    print_failures(figures["failures"], figures["problems"])
    exit_if_stopped(figures)
    if figures["failed"]:
        raise typer.Exit(1)


def speak_list(
    test_list: Path,
    out: Path,
    options: ModelOptions,
    reading: BatchOptions,
    takes: int,
    limit: int | None,
    watcher: "Watcher",
    *,
    live: Callable[..., object] | None = None,
    tell: Callable[[str], None] = on_standard_error,
) -> dict[str, Any]:
    """All of the command but its printing, for `earwitness.synth` too."""
    from autometrics.calling.speech import open_speech_model
    from autometrics.calling.synthesis import synthesise
    from autometrics.reading.batches.reading import open_batch

    if takes not in range(1, _MOST_TAKES + 1) or not (
        limit is None or (isinstance(limit, int) and limit > 0)
    ):
        raise InputError(f"--takes must be from 1 to {_MOST_TAKES}, and any --limit 1 or more.")
    with open_batch(test_list, replace(reading, run="", step=None), may_leave=True, items_only=True) as batch:
        for line in batch.read_as:
            tell(line)
        if batch.errors:
            raise InputError("\n".join(map(str, batch.errors)))
        for problem in batch.problems:
            tell(Trouble(f"Warning: {problem}"))
        with open_speech_model(options, live) as model:
            items = list(batch.items.values())
            figures = synthesise(items, out, model, reading, takes=takes, limit=limit, watcher=watcher)
    for warning in figures["warnings"]:
        tell(Trouble(f"Warning: {warning}"))
    return figures


def summary(figures: Mapping[str, Any]) -> str:
    counts = counted(figures, "collected", "kept", "failed", "not_sent")
    lines = [f"{figures['system']}: {counts}, in {figures['folder']}."]
    for key, name, unit in ("ttfa", "Time to first audio", " s"), ("rtf", "Real-time factor", ""):
        if (times := figures[key])["p50"] is not None:
            lines.append(
                f"{name}: median {times['p50']:.3f}{unit}, 95th percentile {times['p95']:.3f}{unit}."
            )
    if figures["stalled"]:
        lines.append(f"A listener would hear a stall in {figures['stalled']:,} of the outputs.")
    return "\n".join(lines)
