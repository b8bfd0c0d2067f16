"""Reading a benchmark run from files: the data, one model's responses, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from annotation.models import Study
from annotation.scoring.bench_items import bench_items
from autometrics.errors import InputError
from autometrics.reading.layouts.texts import NO_HINTS
from autometrics.suites import find_suite, read_suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.hints import share_hints
from autometrics.suites.responses import Response, read_responses

_LONGEST_KEY = 255


@dataclass(frozen=True)
class Run:
    """`responses` is by item key."""

    suite: str
    name: str
    items: Sequence[BenchItem]
    responses: dict[str, Response]
    notes: Sequence[str]
    warnings: Sequence[str]
    read_as: Sequence[str] = ()

    def without_prefix(self, prefix: str) -> "Run":
        """With a temporary folder's path taken out of its warnings."""
        warnings, read_as = (
            [line.replace(prefix, "") for line in lines] for lines in (self.warnings, self.read_as)
        )
        return replace(self, warnings=warnings, read_as=read_as)


def read_run(
    study: Study | None,
    *,
    suite: str = "",
    data: Path | None = None,
    responses: Path | None = None,
    language: str | None = None,
    within: Path | None = None,
    columns: Sequence[str] = (),
    encodings: Sequence[str] = (),
) -> Run:
    """With no `data`, the responses are to the study's items. No audio outside `within` is ever opened."""
    suite = suite or (study.suite if study else "")
    for_data, for_responses = (
        share_hints(
            find_suite(suite), data, responses, columns=columns, encodings=encodings, language=language
        )
        if suite
        else (NO_HINTS, NO_HINTS)
    )
    if data and suite:
        _, dataset = read_suite(suite, data, language or None, for_data)
    elif study and study.suite and responses:
        dataset = Dataset(list(bench_items(study).values()))
    elif study and study.suite:
        raise InputError("Give the model's responses.")
    else:
        raise InputError("The first import into a benchmark study needs the suite and its data.")
    items = dataset.items
    if long := next((item.key for item in items if len(item.key) > _LONGEST_KEY), None):
        raise InputError(f"The id '{long[:60]}…' is over {_LONGEST_KEY} characters. Shorten it.")
    if within:
        # Published data often names audio by its path on the author's machine, so that is no error.
        items = [
            replace(item, audio=None) if _leaves(item.audio, within) and not item.was_embedded else item
            for item in items
        ]
    found = read_responses(responses, items, for_responses, dataset.listed)
    if within:
        for key, response in found.by_item.items():
            if _leaves(response.audio, within):
                raise InputError(f"The reply to {key} names audio outside the upload. Use a relative path.")
    name = " and ".join(path.resolve().name for path in (data, responses) if path)
    return Run(
        suite,
        name,
        items,
        found.by_item,
        dataset.notes,
        [*dataset.warnings, *found.warnings],
        [*dataset.read_as, *found.read_as],
    )


def _leaves(path: Path | None, root: Path) -> bool:
    return path is not None and ("\0" in str(path) or not path.resolve().is_relative_to(root.resolve()))
