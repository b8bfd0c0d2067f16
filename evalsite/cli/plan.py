import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from evalsite.cli.output import check_json_out, write_whole

if TYPE_CHECKING:
    from annotation.listening.planning.history import StoppingPlan

_LONGEST_CLIP = 600
_KIND = (
    "One of Earwitness's kinds of test, such as mos or preference. By default, each clip is scored once from "
    "1 to 5, two to a page."
)


def plan(
    systems: Annotated[int, typer.Option(help="How many systems are compared.", metavar="K")],
    difference: Annotated[float, typer.Option(help="The smallest difference that matters.", metavar="D")],
    items: Annotated[int, typer.Option(help="How many items there are to choose from.", metavar="N")],
    against_baseline: Annotated[
        bool, typer.Option("--against-baseline", help="Compare each system with one baseline only.")
    ] = False,
    kind: Annotated[str, typer.Option(help=_KIND)] = "",
    clip_seconds: Annotated[float, typer.Option(help="How long a clip lasts.")] = 5,
    hourly_rate: Annotated[float | None, typer.Option(help="What raters are paid, to give the cost.")] = None,
    budget: Annotated[float | None, typer.Option(help="The most that the test may cost.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON, which `analyze --plan` reads.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write that JSON to this file.")] = None,
) -> None:
    """Size a listening test that stops as soon as it knows. Needs no server and no study."""
    made = run_planning(
        systems, difference, items, against_baseline, kind, clip_seconds, hourly_rate, budget, out
    )
    if as_json:
        print(json.dumps(made.as_json()))
    else:
        from annotation.results.wording.plan import plan_text
        from annotation.results.writers.text import print_parts

        print_parts(plan_text(made))


def run_planning(
    systems: int,
    difference: float,
    items: int,
    against_baseline: bool,
    kind: str,
    clip_seconds: float,
    hourly_rate: float | None,
    budget: float | None,
    out: Path | None,
) -> "StoppingPlan":
    """All of the command but its printing, for `earwitness.plan` too."""
    from annotation.listening.kinds import cmos
    from annotation.listening.kinds.base import KINDS
    from annotation.listening.planning.question import PlanRequest, answer, typical_load

    if kind and kind not in KINDS:
        raise InputError(f"There is no kind of test '{kind}'. Choose one of: {', '.join(KINDS)}.")
    if not 0 < clip_seconds <= _LONGEST_CLIP:
        raise InputError(f"--clip-seconds must be over 0 and at most {_LONGEST_CLIP}.")
    if out:
        check_json_out(out)
    chosen = KINDS.get(kind, cmos.KIND)
    against_baseline = against_baseline or chosen.replays_one
    load = typical_load(chosen, systems, clip_seconds, against_baseline=against_baseline and bool(kind))
    made = answer(
        PlanRequest(
            systems, difference, items, load, against_baseline, hourly_rate=hourly_rate, budget=budget
        )
    )
    if against_baseline and not kind and systems > 2:
        made.notes.append("If the baseline is on every page, as in a CMOS test here, add --kind cmos.")
    if out:
        write_whole(out, [json.dumps(made.as_json(), indent=2), "\n"])
    return made
