"""`earwitness compare`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from evalsite.cli.sources import Sources, read_sources

if TYPE_CHECKING:
    from annotation.paper.columns import Results
    from annotation.paper.gate import Gate

_MARGIN = "How much worse the new system may be, in the metric's units, such as wer=0.3. Repeat it."
_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def compare(
    sources: Sources,
    new: Annotated[str, typer.Option(metavar="NAME", help="The system that may ship.")],
    against: Annotated[str, typer.Option(metavar="NAME", help="The system that it must not fall behind.")],
    margin: Annotated[list[str], typer.Option(metavar="METRIC=AMOUNT", help=_MARGIN)],
    test_set: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME", help="Check only this test set. Repeat it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Give JSON instead of tables.")] = False,
) -> None:
    """Check that a new system is no worse than another. Exits 0 for pass, 1 for fail, 3 for inconclusive."""
    gate = run_comparison(sources, new, against, margin, test_set or ())
    if as_json:
        print(gate_json(gate))
    else:
        from annotation.paper.gate_wording import gate_tables, verdict_sentence
        from annotation.reports.formats.console import print_parts

        print_parts([*gate_tables(gate), verdict_sentence(gate)])
    raise typer.Exit(_EXIT_CODES[gate.verdict])


def run_comparison(
    sources: Sequence["str | Results"], new: str, against: str, margins: Sequence[str], sets: Sequence[str]
) -> "Gate":
    from annotation.paper.gate import run_gate

    return run_gate(read_sources(sources), new, against, margins, sets=sets)


def gate_json(gate: "Gate") -> str:
    return json.dumps(gate.as_dict(), indent=2, ensure_ascii=False)
