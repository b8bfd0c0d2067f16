"""`earwitness import-scores`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalsite.startup import start_django


def import_scores(
    study: Annotated[str, typer.Argument(help="The study's name or slug.")],
    file: Annotated[Path, typer.Argument(help="What `score --out` wrote, or a table from another tool.")],
    tool: Annotated[str, typer.Option(help="For a table: the tool and its version.")] = "",
    better: Annotated[
        Literal["higher", "lower", "neither"], typer.Option(help="For a table: which is better.")
    ] = "higher",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Add scores that were computed elsewhere to a study."""
    start_django()
    from annotation.imports.score_files import import_score_file
    from annotation.imports.score_tables import import_score_table
    from annotation.studies import audit
    from annotation.studies.lifecycle import get_study
    from autometrics.scoring.score_file import is_score_file

    found = get_study(study)
    if is_score_file(file):
        imported = import_score_file(found, file, name=str(file))
    else:
        imported = import_score_table(found, file, name=str(file), tool=tool, better=better)
    audit.log_command(found, "imported scores", "scoring", file.name)
    for warning in imported.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(json.dumps(asdict(imported), indent=2) if as_json else imported)
