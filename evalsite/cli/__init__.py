"""The `earwitness` command. Each module holds a command and imports what it needs only when it runs."""

import codecs
import io
import json
import sys

import typer

from autometrics.errors import InputError
from evalsite.cli.analyze import analyze
from evalsite.cli.backups import backup, export_archive, import_archive, restore
from evalsite.cli.bench import bench
from evalsite.cli.check_judge import check_judge
from evalsite.cli.compare import compare
from evalsite.cli.demo import demo
from evalsite.cli.imports import import_batch, import_scores
from evalsite.cli.models import doctor, embed, models
from evalsite.cli.plan import plan
from evalsite.cli.report import report
from evalsite.cli.samples import samples
from evalsite.cli.score import score
from evalsite.cli.serve import serve
from evalsite.cli.table import table
from evalsite.cli.user import user, users
from evalsite.cli.worker import worker

_app = typer.Typer(
    help="Evaluate speech systems: listening tests, automatic metrics and one report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@_app.callback()
def _root() -> None:
    pass


_app.command()(demo)
_app.command()(serve)
_app.command()(worker)
_app.command("import")(import_batch)
_app.command()(report)
_app.command()(analyze)
_app.command()(plan)
_app.command()(compare)
_app.command()(table)
_app.command()(samples)
_app.command()(user)
_app.command()(users)
_app.command()(score)
_app.command("check-judge")(check_judge)
_app.command()(embed)
_app.command()(import_scores)
_app.command()(backup)
_app.command()(restore)
_app.command()(export_archive)
_app.command()(import_archive)
_app.command()(doctor)
_app.add_typer(models, name="models")
_app.add_typer(bench, name="bench")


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
    try:
        _app(prog_name="earwitness")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        from annotation.outages import describe_outage

        if not (outage := describe_outage(error)):
            raise
        sys.exit(f"Error: {outage.rstrip('.')}. Run this again once that is mended.")
