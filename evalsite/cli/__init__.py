"""The `earwitness` command. Each module holds a command and imports what it needs only when it runs."""

import codecs
import io
import json
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from autometrics.errors import InputError
from evalsite.cli.admin import backup, export_archive, import_archive, restore, studies, user, users
from evalsite.cli.analyze import analyze, plan
from evalsite.cli.bench import bench
from evalsite.cli.imports import import_batch, import_scores
from evalsite.cli.models import check_judge, doctor, embed, models
from evalsite.cli.report import report, samples
from evalsite.cli.score import score, synth
from evalsite.cli.serve import demo, serve, worker
from evalsite.cli.table import compare, table
from evalsite.startup import collect_garbage_rarely

_app = typer.Typer(
    help="Find out which speech system is better, and how sure you can be. Try `earwitness demo` first.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@_app.callback(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...")
def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        from importlib import metadata

        print(f"earwitness {metadata.version('earwitness')}")
        raise typer.Exit


# In the order of --help.
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start here": [demo, serve, import_batch, report],
    "Score and compare systems": [synth, score, compare, table, analyze, plan],
    "Benchmarks and models": [doctor, check_judge, embed],
    "Studies": [studies, import_scores, samples, export_archive, import_archive],
    "Run a server": [worker, user, users, backup, restore],
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        _app.command("import" if _command is import_batch else None, rich_help_panel=_panel)(_command)
_app.add_typer(bench, name="bench", rich_help_panel="Benchmarks and models")
_app.add_typer(models, name="models", rich_help_panel="Benchmarks and models")


def _with_plain_switches(command: Any) -> Any:
    """Typer would write <bool> after each, as if it took a value."""
    for parameter in command.get_params(command.context_class(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for child in getattr(command, "commands", {}).values():
        _with_plain_switches(child)
    return command


def _as_json_escapes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


def _prepare_output() -> None:
    """A terminal that lacks Chinese must not end the command, nor spoil its JSON."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("json_escapes", _as_json_escapes)
        # Programs read JSON as UTF-8, and only ASCII is the same in that and in the locale's encoding.
        only_ascii = "--json" in sys.argv and codecs.lookup(sys.stdout.encoding).name != "utf-8"
        sys.stdout.reconfigure(encoding="ascii" if only_ascii else None, errors="json_escapes")


def main() -> None:
    _prepare_output()
    collect_garbage_rarely()
    # Or each of NumPy's idle threads spins for a tenth of a second before it sleeps.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    os.environ.setdefault("TQDM_MININTERVAL", "5")  # above our bar, each update of a download is a new line
    try:
        _with_plain_switches(typer.main.get_command(_app))(prog_name="earwitness")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        from annotation.outages import describe_outage

        if not (outage := describe_outage(error) or (str(error) if isinstance(error, OSError) else "")):
            raise
        sys.exit(f"Error: {outage.rstrip('.')}. Fix that, then run this again.")
