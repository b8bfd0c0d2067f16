"""Adding to a study: `earwitness import`, `import-scores` and `bench import`."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, RunFiles
from evalsite.cli import flags
from evalsite.cli.flags import AsJson, ColumnsOfEach, EncodingOfEach
from evalsite.cli.output import on_standard_error, progress, warn
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.imports.planning import ImportPlan
    from annotation.models import Study


_NewOrOld = Annotated[str, typer.Argument(help="The study's name. A new name makes a new study.")]
_ACTIONS = {
    "new": "new system",
    "new_version": "new version",
    "extend": "added to the existing system",
    "unchanged": "already in the study",
    "conflict": "clashes with the study's outputs",
}


@flags.takes(*flags.FOR_IMPORT)
def import_batch(
    study: _NewOrOld,
    batch: flags.BatchPath = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the batch, and import nothing.")] = False,
    as_json: AsJson = False,
    options: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Add a batch of items and audio to a study, or the file that `score --out` wrote."""
    from autometrics.scoring.score_file import is_score_file

    if batch and is_score_file(batch):
        given = {
            "--dry-run": dry_run,
            "--set": options.test_set,
            "--run": options.run,
            "--step": options.step is not None,
        }
        if flag := next(filter(given.get, given), None):
            raise InputError(f"{batch} is a file of scores, and {flag} is for batches. Leave it out.")
        import_scores(study, [batch], as_json=as_json)
        return
    plan, found = _import(study, batch, options, dry_run=dry_run)
    imported = not (dry_run or plan.errors)
    if as_json:
        result = {"study": found and found.slug, "imported": imported, **plan.summary()}
        print(json.dumps({**result, "problems": [one._asdict() for one in plan.problems]}, indent=2))
    elif not plan.errors:
        _print_summary(plan, found.slug if found else study.strip(), imported)
    _stop_if_refused(plan)


@flags.takes("language", "new_version")
def import_run(
    study: _NewOrOld,
    system: Annotated[str, typer.Option(help="The model's name.")],
    suite: Annotated[str, typer.Argument(help="The suite, such as asr or qa.", show_default=False)] = "",
    data: Annotated[Path | None, typer.Argument(help="The suite's folder or file, as published.")] = None,
    responses: Annotated[
        Path | None, typer.Argument(help="The model's responses, unless they are inside the data.")
    ] = None,
    responses_alone: Annotated[
        Path | None, typer.Option("--responses", help="Responses to the items that the study has already.")
    ] = None,
    as_json: AsJson = False,
    columns: ColumnsOfEach = None,
    encoding: EncodingOfEach = None,
    options: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Add a model's run to a study, where the workers score it and it can be compared and rated."""
    if responses and responses_alone:
        raise InputError("Name the responses once: after the data, or with --responses.")
    if data is None and responses_alone is None:
        raise InputError("Name the suite and its data, or a further model's responses with --responses.")
    start_django()
    from annotation.studies.lifecycle import get_study

    if not data:  # only a first import, with the data, makes a study
        get_study(study.strip())
    files = RunFiles(suite, data, responses or responses_alone, columns=columns, encodings=encoding)
    plan, found = _import(study, files, replace(options, system=system))
    _stop_if_refused(plan)
    assert found
    [model] = plan.systems
    held = found.items.filter(outputs__system__name=model.name, outputs__system__version=model.version)
    items, outputs, missing = len(plan.new_items), len(model.added), found.items.count() - held.count()
    if as_json:
        counts = {"new_items": items, "new_outputs": outputs, "missing": missing}
        warnings = list(map(str, plan.problems))
        print(
            json.dumps({"study": found.slug, "system": model.label, **counts, "warnings": warnings}, indent=2)
        )
    elif plan.adds_something:
        print(f"Added {model.label} to '{found.slug}'.")
        print(f"New items: {items:,}. New responses: {outputs:,}. Missing: {missing:,}.")
        print("Scoring runs under `earwitness serve` or `earwitness worker`.")
    else:
        print(f"Nothing to add: '{found.slug}' already holds these responses as {model.label}.")


def import_scores(
    study: flags.StudyName,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="What `score --out` wrote, its shards, or a table from another tool."
        ),
    ],
    tool: Annotated[str, typer.Option(help="For a table: the tool and its version.")] = "",
    better: Annotated[
        Literal["higher", "lower", "neither"], typer.Option(help="For a table: which values are better.")
    ] = "higher",
    as_json: AsJson = False,
) -> None:
    """Add scores that were computed elsewhere to a study."""
    start_django()
    from annotation.imports.score_files import import_score_file
    from annotation.imports.score_tables import import_score_table
    from annotation.studies import audit
    from annotation.studies.lifecycle import get_study
    from autometrics.reading.batches.contents import some_of
    from autometrics.scoring.score_file import is_score_file

    found = get_study(study)
    if not (tables := [file for file in files if not is_score_file(file)]):
        imported = import_score_file(found, *files)
    elif len(files) == 1:
        imported = import_score_table(found, files[0], name=str(files[0]), tool=tool, better=better)
    else:
        if not tables[0].is_file():
            raise InputError(f"There is no file {tables[0]}, so nothing was imported.")
        raise InputError(f"{tables[0]} is not from `earwitness score --out`. Import a table on its own.")
    audit.log_command(found, "imported scores", "scoring", some_of([file.name for file in files]))
    warn(*imported.warnings)
    print(json.dumps(asdict(imported), indent=2) if as_json else imported)


def _import(
    name: str, source: Path | RunFiles | None, options: BatchOptions, *, dry_run: bool = False
) -> tuple["ImportPlan", "Study | None"]:
    """Imports unless the plan has errors, and prints its problems."""
    if not 0 < len(name := name.strip()) <= 200:
        raise InputError("A study's name needs 1 to 200 characters.")
    start_django()
    from annotation.imports.importing import apply_plan, open_plan
    from annotation.models import Batch
    from annotation.studies import audit
    from annotation.studies.lifecycle import find_study

    study = find_study(name)
    with (
        progress("Checking") as show,
        open_plan(study, source, options, may_leave=True, progress=show) as plan,
    ):
        if not (dry_run or plan.errors):
            record = Batch(
                study=study,
                name=source.resolve().name if isinstance(source, Path) else plan.batch.name,
                options=options.on_pages() | ({"suite": plan.batch.suite} if plan.batch.suite else {}),
            )
            plan = apply_plan(plan, record, new_study="" if study else name, progress=show)
            study = record.study
            if plan.adds_something:
                audit.log_command(study, "imported", f"batch/{record.pk} ({record})")
    on_standard_error(*plan.batch.read_as)
    # Errors come last, where a long list leaves them on the screen.
    for problem in sorted(plan.problems, key=lambda problem: problem.severity == "error"):
        on_standard_error(f"{problem.severity.capitalize()}: {problem}")
    return plan, study


def _stop_if_refused(plan: "ImportPlan") -> None:
    if plan.errors:
        raise InputError(
            f"Nothing was imported from {plan.batch.name}. Correct the errors above, then run this again."
        )


def _print_summary(plan: "ImportPlan", study: str, imported: bool) -> None:
    from annotation.results.result import counted

    summary = plan.summary()
    if sets := [f"{name or 'unnamed'} ({counted(size, 'item')})" for name, size in summary["sets"].items()]:
        print(f"Test set{'s' * (len(sets) > 1)}: {', '.join(sets)}")
    if marked := summary["texts_with_markup"]:
        print(f"Markup in {counted(marked, 'text')}: it is stored, but raters see only what is spoken.")
    for system in summary["systems"]:
        version = f" (v{system['version']})" if system["version"] > 1 else ""
        step = f", step {system['step']} of {system['run']}" if "run" in system else ""
        takes = f" in {counted(system['takes'], 'take')}" if "takes" in system else ""
        outputs = counted(system["outputs"], "output") + takes
        print(f"{system['name']}{version}{step}: {outputs}, {_ACTIONS[system['action']]}")
    added = f"{counted(summary['new_items'], 'item')} and {counted(summary['new_outputs'], 'output')}"
    if not plan.adds_something:
        print(f"Nothing to add: '{study}' already holds this batch.")
    elif imported:
        print(f"Added {added} to '{study}'. Scoring runs under `earwitness serve` or `earwitness worker`.")
    else:
        print(f"Would add {added} to '{study}'. Nothing was imported.")
