"""`earwitness bench`: benchmark suites for audio-language models, with no server."""

import typer

from evalsite.cli.bench.all_suites import all_suites
from evalsite.cli.bench.build import build
from evalsite.cli.bench.collect import collect, run
from evalsite.cli.bench.score import score, transcribe
from evalsite.cli.imports import import_run

bench = typer.Typer(help="Run benchmark suites on an audio-language model.", no_args_is_help=True)
bench.command()(run)
bench.command("all")(all_suites)
bench.command()(collect)
bench.command()(transcribe)
bench.command()(score)
bench.add_typer(build, name="build")
bench.command("import")(import_run)
