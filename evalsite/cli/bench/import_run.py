"""`earwitness bench import`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from autometrics.errors import InputError
from evalsite.cli.bench.arguments import AsJson, Language, warn
from evalsite.cli.flags import ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import say_how_read
from evalsite.cli.progress import progress
from evalsite.startup import start_django


def import_run(
    study: Annotated[str, typer.Argument(help="The study's name or slug. It is created if there is none.")],
    system: Annotated[str, typer.Option(help="The model's name.")],
    suite: Annotated[str, typer.Argument(help="As for `bench score`.", show_default=False)] = "",
    data: Annotated[Path | None, typer.Argument(help="The suite's folder or file, as published.")] = None,
    responses: Annotated[Path | None, typer.Argument(help="Default: those in the data.")] = None,
    responses_alone: Annotated[
        Path | None, typer.Option("--responses", help="Responses to the items that the study has already.")
    ] = None,
    language: Language = None,
    new_version: Annotated[
        bool, typer.Option("--new-version", help="Accept other responses under an existing model's name.")
    ] = False,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
) -> None:
    """Add a model's run to a study, where the workers score it and it can be compared and rated."""
    if responses and responses_alone:
        raise InputError("Name the responses once: after the data, or with --responses.")
    start_django()
    from annotation.imports.bench import importing
    from annotation.imports.bench.source import read_run
    from annotation.studies import audit
    from annotation.studies.lifecycle import find_study, get_study

    # Only a first import, with the data, makes a study.
    found = find_study(study.strip()) if data else get_study(study.strip())
    if data is None and responses_alone is None:
        raise InputError("Name the suite and its data, or a further model's responses with --responses.")
    run = read_run(
        found,
        suite=suite,
        data=data,
        responses=responses or responses_alone,
        language=language,
        columns=columns or (),
        encodings=encoding or (),
    )
    say_how_read(run.read_as)
    with progress("Storing") as show:
        done = importing.import_run(
            found or study.strip(), run, system=system, new_version=new_version, on_progress=show
        )
    if done.new_items or done.new_outputs:
        audit.log_command(done.study, "imported a run", "benchmark", done.system.label)
    warn(done.warnings)
    if as_json:
        counts = {name: getattr(done, name) for name in ("new_items", "new_outputs", "missing", "warnings")}
        print(json.dumps({"study": done.study.slug, "system": done.system.label, **counts}, indent=2))
    elif done.new_items or done.new_outputs:
        print(f"Added {done.system.label} to '{done.study.slug}'.")
        print(
            f"New items: {done.new_items:,}. New responses: {done.new_outputs:,}. Missing: {done.missing:,}."
        )
        print("Scoring runs under `earwitness serve` or `earwitness worker`.")
    else:
        print(f"Nothing to add: '{done.study.slug}' already holds these responses as {done.system.label}.")
