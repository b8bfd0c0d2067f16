"""Telling which recognition corpora a folder or file holds."""

from collections.abc import Iterator
from pathlib import Path

from autometrics.errors import InputError
from autometrics.reading.layouts.sets import set_names
from autometrics.reading.layouts.texts import NO_HINTS, Hints
from autometrics.suites.asr.corpora import read_aishell, read_librispeech, read_wenetspeech
from autometrics.suites.asr.kaldi import read_kaldi
from autometrics.suites.asr.references import read_references
from autometrics.suites.asr.tokens import tokens_of
from autometrics.suites.data import Dataset
from autometrics.suites.layout import files_under, left_out
from autometrics.suites.plain import is_plain, plain_table


def read_corpora(path: Path, language: str | None, hints: Hints = NO_HINTS) -> Dataset:
    parts = list(_folder(path, language, hints)) if path.is_dir() else [_file(path, language, hints)]
    if not parts:
        raise InputError(
            f"{path} holds no LibriSpeech *.trans.txt, AIShell transcript, WenetSpeech.json, Kaldi 'text', "
            "Parquet, metadata.csv or items.jsonl. Name a corpus's folder, or its list of references."
        )
    items, wordless = [], []
    for item in (item for part in parts for item in part.items):
        if tokens_of(item.reference, item.language):
            items.append(item)
        else:
            wordless.append(item.key)
    warnings = [warning for part in parts for warning in part.warnings]
    notes = [note for part in parts for note in part.notes]
    read_as = [line for part in parts for line in part.read_as]
    listed = [item.key for part in parts for item in part.items] if wordless else []
    return Dataset(
        items, [*warnings, *left_out("their reference has no words", wordless)], notes, read_as, listed
    )


def _file(path: Path, language: str | None, hints: Hints = NO_HINTS) -> Dataset:
    if path.name.endswith(".trans.txt"):
        return read_librispeech([path], language)
    if path.name.startswith("aishell_transcript"):
        return read_aishell(path, language)
    if path.name in ("text", "wav.scp", "segments"):
        return read_kaldi(path.parent, language, hints)
    if _is_wenetspeech(path):
        return read_wenetspeech(path, language)
    return read_references(path, language, hints)


def _folder(folder: Path, language: str | None, hints: Hints) -> Iterator[Dataset]:
    if is_plain(folder):
        yield read_references(plain_table(folder), language, hints, corpus=folder.resolve().stem)
        return
    whole = folder.absolute()
    if whole.parent.name == "wav" and (above := sorted(whole.parents[1].glob("transcript/aishell_*.txt"))):
        yield read_aishell(above[0], language, split=whole.name)
        return
    files = files_under(folder)
    if chapters := [file for file in files if file.name.endswith(".trans.txt")]:
        yield read_librispeech(chapters, language)
    for file in files:
        if file.name.lower().startswith(("aishell_transcript", "wenetspeech")) and file.suffix in (
            ".txt",
            ".json",
        ):
            yield _file(file, language)
        elif file.name == "text" and (file.parent == folder or not (folder / "text").is_file()):
            yield read_kaldi(file.parent, language, hints)
    if not chapters and not any(file.name == "text" for file in files):
        yield from _lists(folder, files, language)


def _lists(folder: Path, files: list[Path], language: str | None) -> Iterator[Dataset]:
    """Hugging Face's shards, of the test splits if there are any, or LJSpeech's or Seed-TTS's list."""
    shards = [file for file in files if file.suffix == ".parquet"]
    tests = [file for file in shards if "test" in file.relative_to(folder).as_posix()] or shards
    for shard, name in zip(tests, set_names(tests), strict=True):
        yield read_references(shard, language, corpus=name or folder.resolve().name)
    for name in () if shards else ("metadata.csv", "meta.lst"):
        if (folder / name).is_file():
            yield read_references(folder / name, language, corpus=folder.resolve().name)


def _is_wenetspeech(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(1 << 16)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}).") from error
    return b'"audios"' in head.replace(b"\0", b"")
