"""`earwitness synth`: have a model speak a test list."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from autometrics.options import BatchOptions, ModelOptions
from evalsite.cli import flags
from evalsite.cli.output import counted, exit_if_stopped, print_failures, watching


@flags.takes(*flags.FOR_SYNTH, *flags.FOR_A_LIST)
def synth(
    test_list: Annotated[Path, typer.Argument(metavar="LIST", help="The texts, as `import` reads them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The batch to make or add to. It resumes.")],
    as_json: flags.AsJson = False,
    model: ModelOptions = flags.NO_MODEL,
    reading: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Speak a test list with a model, and time it. Exits 1 if any output failed."""
    from autometrics.calling.synthesis import synthesise

    with watching("Speaking") as watcher:
        figures = synthesise(test_list, out, model, reading, watcher)
    print(json.dumps(figures, indent=2, ensure_ascii=False) if as_json else summary(figures))
    print_failures(figures["failures"], figures["problems"])
    exit_if_stopped(figures)
    if figures["failed"]:
        raise typer.Exit(1)


def summary(figures: Mapping[str, Any]) -> str:
    counts = counted(figures, "collected", "kept", "failed", "not_sent")
    lines = [f"{figures['system']}: {counts}, in {figures['folder']}."]
    for key, name, unit in ("ttfa", "Time to first audio", " s"), ("rtf", "Real-time factor", ""):
        if (times := figures[key])["p50"] is not None:
            median, slow = (f"{times[each]:.3f}{unit}" for each in ("p50", "p95"))
            lines.append(f"{name}: median {median}, 95th percentile {slow}.")
    if figures["stalled"]:
        lines.append(f"A listener would hear a stall in {figures['stalled']:,} of the outputs.")
    return "\n".join(lines)
