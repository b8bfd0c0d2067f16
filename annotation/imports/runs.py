"""Reading a benchmark run as a batch: the suite's data, one model's responses, or both."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from annotation import models
from annotation.scoring.stored import bench_items
from autometrics.audio.containers import AudioError
from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.options import LONGEST_SYSTEM, BatchOptions, RunFiles
from autometrics.reading.batches.contents import Batch, Item, Turn
from autometrics.reading.batches.files import inner_path, suffix_of, unpack
from autometrics.storing import storable
from autometrics.suites import read_suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.responses import RESPONSES, read_responses, share_hints

_LONGEST_KEY = 255


@contextmanager
def open_run(study: models.Study | None, files: RunFiles, options: BatchOptions) -> Iterator[Batch]:
    system, suite = options.system.strip(), files.suite or (study.suite if study else "")
    if not 0 < len(system) <= LONGEST_SYSTEM:
        raise InputError(f"A model's name needs 1 to {LONGEST_SYSTEM} characters.")
    if not (files.data and suite) and not (study and study.suite):
        raise InputError("The first import into a benchmark study needs the suite and its data.")
    if not (files.data or files.responses):
        raise InputError("Give the model's responses.")
    files = replace(files, suite=suite, language=options.language or None)
    for_data, for_responses = share_hints(files)
    if files.data:
        _, dataset = read_suite(suite, files.data, files.language, for_data)
    else:
        dataset = Dataset(list(bench_items(study).values()) if study else [])
    found = read_responses(files.responses, dataset.items, for_responses, dataset.listed)
    batch = Batch(
        root=files.within or Path(),
        name=" and ".join(path.resolve().name for path in (files.data, files.responses) if path),
        table=files.data.name if files.data else "",
        systems={system: {}},
        suite=suite,
        notes=list(dataset.notes),
        replies={key: storable(response.text) for key, response in found.by_item.items()},
        read_as=[_as_uploaded(line, files) for line in (*dataset.read_as, *found.read_as)],
    )
    for warning in (*dataset.warnings, *found.warnings):
        batch.add_warning("", _as_uploaded(warning, files))
    for key, response in found.by_item.items():
        if response.audio and not files.may_open(response.audio):
            raise InputError(f"The reply to {key} names audio outside the upload. Use a relative path.")
        if response.audio:
            batch.add_output(system, key, "", response.audio)
    with tempfile.TemporaryDirectory(prefix="earwitness-") as scratch:
        if files.data:
            _add_items(batch, dataset.items, files, Path(scratch))
        yield batch


def _as_uploaded(line: str, files: RunFiles) -> str:
    return str(storable(line.replace(f"{files.within}/", "") if files.within else line))


def _add_items(batch: Batch, items: Sequence[BenchItem], files: RunFiles, scratch: Path) -> None:
    absent = 0
    for number, item in enumerate(items):
        if len(item.key) > _LONGEST_KEY:
            raise InputError(f"The id '{item.key[:60]}…' is over {_LONGEST_KEY} characters. Shorten it.")
        # Published data often names audio by its path on the author's machine, so that is no error.
        audio = item.audio if item.audio and (item.was_embedded or files.may_open(item.audio)) else None
        if not (audio and os.path.isfile(audio)):  # noqa: PTH113 - Path's own raises for a long name
            audio, absent = None, absent + 1
        elif item.span:
            audio, name = scratch / f"{number}.wav", f"The input audio of {item.key}"
            batch.names[audio] = name
            try:
                audio.write_bytes(item.sound().to_wav())
            except AudioError as error:
                batch.add_warning(name, f"{error}, so it is left out.")
                audio = None
        question = storable(item.question)
        batch.items[item.key] = Item(
            key=item.key,
            text="",
            language=item.language,
            question=question,
            reference=storable(item.reference),
            facts=storable(dict(item.facts)),
            tags=[storable(f"{name}={value}") for name, value in item.groups.items()],
            file_name=item.file_name,
            # In a listening test, what the model was asked is the earlier turn.
            turns=(Turn(text=question, audio=audio),) if question or audio else (),
        )
    if 0 < absent < len(items):
        batch.add_warning("", f"Items whose input audio is not there: {absent:,}. They are still scored.")


def uploaded_run(upload: models.Batch, folder: Path) -> RunFiles:
    chosen = upload.chosen
    data, responses = (
        _uploaded_path(folder / part, upload.options.get(f"{part}_inside", ""), chosen.language)
        for part in ("data", "responses")
    )
    columns, encodings = ([given] if given else [] for given in (chosen.columns, chosen.encoding))
    return RunFiles(upload.options["suite"], data, responses, None, columns, encodings, within=folder)


def _uploaded_path(folder: Path, inside: str, language: str) -> Path | None:
    """Unpacks a folder's zips, and gives the file or folder that the user would have named in a command."""
    if not folder.is_dir():
        return None
    for file in sorted(folder.iterdir()):
        if suffix_of(file.name) == ".zip":
            with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
                packed = file.rename(Path(aside, file.name))
                unpack(packed, folder, language=language or None, any_suffix=True)
    top = only if (only := _only_entry(folder)) and only.is_dir() else folder
    if inside:
        for path in (start / inner_path(inside) for start in (folder, top)):
            if path.exists():
                return path
        raise InputError(f"The upload holds no '{inside}'. Write its path as the zip has it.")
    only = _only_entry(top)
    if only and only.is_file() and only.name != RESPONSES and suffix_of(only.name) not in AUDIO_SUFFIXES:
        return only
    return top


def _only_entry(folder: Path) -> Path | None:
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 else None
