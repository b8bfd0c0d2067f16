"""`earwitness doctor`."""

import json
import tempfile
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from autometrics.options import Options
from evalsite.cli import flags

_STYLES = {"works": "green", "found": "green", "unusable": "red"}


@flags.takes(*flags.of_parts("recogniser", "speaker", "utmos"), "judge_model", "judge_url")
def doctor(
    language: Annotated[str, typer.Option(help="Languages, separated by commas.")] = "en,zh",
    load: Annotated[bool, typer.Option("--load", help="Also download and run each model.")] = False,
    options: Options = flags.DEFAULTS,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Show which models, devices and endpoints this machine can use."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from autometrics.cache import Cache
    from autometrics.scoring.doctor import examine
    from autometrics.text.languages import language_code
    from autometrics.toolkit import Toolkit

    languages = [language_code(code) for code in language.split(",")]
    clip = Path(str(files("annotation") / "listening/checks/instructions/en/1.flac")) if load else None
    # An empty cache, or a remembered result would pass for a working model.
    with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch, "cache") if load else None) as cache:
        findings = list(examine(Toolkit(cache, options), languages, trial_clip=clip))
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2, ensure_ascii=False))
        return
    table = Table("Part", "Status", "Detail", box=None, pad_edge=False)
    for finding in findings:
        table.add_row(finding.part, Text(finding.status, _STYLES[finding.status]), finding.detail)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    if not load:
        console.print("\nA model that is found has not been run. Add --load to run each one.")
