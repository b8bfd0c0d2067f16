"""`earwitness import`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions
from evalsite.cli import flags
from evalsite.cli.import_scores import import_scores
from evalsite.cli.output import say_how_read
from evalsite.startup import start_django

if TYPE_CHECKING:
    from annotation.imports.planning import Plan


_ACTIONS = {
    "new": "new system",
    "new_version": "new version",
    "extend": "added to the existing system",
    "unchanged": "already in the study",
    "conflict": "clashes with the study's audio",
}


@flags.takes(*flags.FOR_IMPORT)
def import_batch(
    study: Annotated[str, typer.Argument(help="The study's name or slug. It is created if there is none.")],
    batch: flags.BatchPath = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the batch, and import nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    options: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Add a batch of items and audio to a study, or the file that `score --out` wrote."""
    from autometrics.reading.batches.sources import sources_from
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
        import_scores(study, batch, as_json=as_json)
        return
    name = study.strip()
    if not 0 < len(name) <= 200:
        raise InputError("A study's name needs 1 to 200 characters.")
    sources = sources_from(options, may_leave=True)
    start_django()
    from annotation.imports.importing import apply_plan, open_plan
    from annotation.models import Batch
    from annotation.studies import audit
    from annotation.studies.lifecycle import find_study

    found = find_study(name)
    with (
        _progress_bar() as progress,
        open_plan(
            study=found,
            path=batch,
            language=options.language or None,
            system=options.system or None,
            new_version=options.new_version,
            progress=progress,
            sources=sources,
        ) as plan,
    ):
        imported = not (dry_run or plan.errors)
        if imported:
            record = Batch(
                study=found,
                name=batch.resolve().name if batch else plan.batch.name,
                new_version=options.new_version,
            )
            plan = apply_plan(plan, record, new_study="" if found else name, progress=progress)
            found = record.study
            if plan.adds_something:
                audit.log_command(record.study, "imported", f"batch/{record.pk} ({record})")
    say_how_read(plan.batch.read_as)
    # Errors come last, where a long list leaves them on the screen.
    for problem in sorted(plan.problems, key=lambda problem: problem.severity == "error"):
        print(f"{problem.severity.capitalize()}: {problem}", file=sys.stderr)
    if as_json:
        result = {"study": found and found.slug, "imported": imported, **plan.summary()}
        print(json.dumps({**result, "problems": [one._asdict() for one in plan.problems]}, indent=2))
    elif not plan.errors:
        _print_summary(plan, found.slug if found else name, imported)
    if plan.errors:
        source = batch or plan.batch.name
        raise InputError(
            f"Nothing was imported from {source}. Correct the errors above, then run this again."
        )


def _print_summary(plan: "Plan", study: str, imported: bool) -> None:
    summary = plan.summary()
    if sets := [f"{name or 'unnamed'} ({_count(size, 'item')})" for name, size in summary["sets"].items()]:
        print(f"Test set{'s' * (len(sets) > 1)}: {', '.join(sets)}")
    if marked := summary["texts_with_markup"]:
        print(f"Markup in {_count(marked, 'text')}: it is stored, but raters see only what is spoken.")
    for system in summary["systems"]:
        version = f" (v{system['version']})" if system["version"] > 1 else ""
        step = f", step {system['step']} of {system['run']}" if "run" in system else ""
        takes = f" in {_count(system['takes'], 'take')}" if "takes" in system else ""
        outputs = _count(system["outputs"], "output") + takes
        print(f"{system['name']}{version}{step}: {outputs}, {_ACTIONS[system['action']]}")
    added = f"{_count(summary['new_items'], 'item')} and {_count(summary['new_outputs'], 'output')}"
    if not plan.adds_something:
        print(f"Nothing to add: '{study}' already holds this batch.")
    elif imported:
        print(f"Added {added} to '{study}'. Scoring runs under `earwitness serve` or `earwitness worker`.")
    else:
        print(f"Would add {added} to '{study}'. Nothing was imported.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)
