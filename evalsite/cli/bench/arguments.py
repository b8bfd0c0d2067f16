"""What the bench commands have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalsite.cli.output import on_standard_error, warn

if TYPE_CHECKING:
    from autometrics.reading.layouts.texts import Hints
    from autometrics.suites.base import Suite
    from autometrics.suites.data import Dataset


SuiteName = Annotated[
    str,
    typer.Argument(
        metavar="SUITE", help="asr, qa, translation, mmau, emotion, events, instructions or paralinguistic."
    ),
]
Data = Annotated[Path, typer.Argument(help="The suite's folder or file, as published.")]
Language = Annotated[str | None, typer.Option(help="For items whose data does not say, such as en or zh.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the first N items.")]


def open_suite(
    name: str,
    data: Path,
    language: str | None,
    columns: Sequence[str] | None = None,
    encoding: Sequence[str] | None = None,
    responses: Path | None = None,
) -> tuple["Suite", "Dataset", "Hints"]:
    """With the hints that are meant for the responses."""
    from autometrics.suites import find_suite, read_suite
    from autometrics.suites.hints import share_hints

    for_data, for_responses = share_hints(
        find_suite(name), data, responses, columns=columns or (), encodings=encoding or (), language=language
    )
    suite, dataset = read_suite(name, data, language, for_data)
    on_standard_error(*dataset.read_as)
    warn(*dataset.warnings)
    return suite, dataset, for_responses
