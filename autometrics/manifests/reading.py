"""Opening a batch."""

import posixpath
import tempfile
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from autometrics.audio import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.languages import language_code
from autometrics.layouts.ids import Names
from autometrics.layouts.sets import set_names
from autometrics.manifests.choosing import choose_tables, lists_beside
from autometrics.manifests.contents import Batch, Problem, Severity, some_of
from autometrics.manifests.files import is_table_name, list_files, suffix_of, unpack
from autometrics.manifests.items import ItemReader
from autometrics.manifests.limits import LIMITS, Limits
from autometrics.manifests.outputs import OutputFinder
from autometrics.manifests.places import Places
from autometrics.manifests.sources import AS_UPLOADED, Sources

__all__ = ["open_batch"]

_GROUND_TRUTH = "ground-truth"


@contextmanager
def open_batch(
    path: Path | str | None,
    language: str | None = None,
    *,
    system: str | None = None,
    known_keys: Collection[str] = (),
    limits: Limits = LIMITS,
    sources: Sources = AS_UPLOADED,
    known_prompts: Collection[str] = (),
    alone: bool = True,
) -> Iterator[Batch]:
    """Read the layout and the tables of a folder or zip, and of `sources`. No audio is decoded.

    `system` names a batch's only system. With `known_keys`, ids held elsewhere, it needs no table.
    The prompts of `known_prompts` are held elsewhere too. Unless it stands `alone`, so may outputs be,
    and `missing_audio` is left to the caller.
    A batch that cannot be opened raises InputError; every other fault is listed in `problems`.
    """
    path = None if path is None else Path(path).expanduser()
    code = language_code(language) if language else None
    tables = [table.expanduser().absolute() for table in sources.tables]
    if missing := [table for table in tables if not table.exists()]:
        raise InputError(f"{missing[0]}: there is no such table.")
    tables = [table / "text" if table.is_dir() else table for table in tables]
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="earwitness-"))).resolve()

        files: dict[str, Path] = {}
        if path is None:
            if not tables and not sources.audio:
                raise InputError("Name a batch's folder or zip, or give its parts with --table and --audio.")
            root = tables[0].parent if tables else Path.cwd()
            name = root.resolve().name
        elif path.is_dir():
            root = path.resolve()
            name, files = root.name, list_files(root, limits, may_leave=sources.may_leave)
        elif path.is_file() and is_table_name(path.name) and sources.may_leave:
            root, name = path.absolute().parent, path.stem
            tables.insert(0, path.absolute())
        elif path.is_file():
            root, name = scratch(), path.stem
            unpack(path, root, limits, language=code)
            files = list_files(root, limits)
        else:
            raise InputError(f"{path}: there is no such folder or zip.")
        batch = Batch(root, name=unicodedata.normalize("NFC", name))
        places = Places(batch, files, may_leave=sources.may_leave, scratch=scratch(), limits=limits)
        reader = ItemReader(
            batch,
            files,
            code,
            places=places,
            hints=sources.hints,
            known_keys=known_keys,
            known_prompts=known_prompts,
        )
        _read(batch, reader, files, tables, known_keys, sources, limits)
        if system:
            _rename_only_system(batch, system)
        for name, outputs in batch.systems.items() if alone else ():
            batch.problems += missing_audio(name, list(batch.items or known_keys), outputs)
        yield batch


def _read(
    batch: Batch,
    reader: ItemReader,
    files: Mapping[str, Path],
    tables: list[Path],
    known_keys: Collection[str],
    sources: Sources,
    limits: Limits,
) -> None:
    audio = {file: path for file, path in files.items() if suffix_of(file) in AUDIO_SUFFIXES}
    others = {file: path for file, path in files.items() if file not in audio}
    if any(file.endswith("tables/annotation.study.jsonl") for file in others):
        cure = "Choose 'Import an archive', or run `earwitness import-archive` or `earwitness restore`"
        raise InputError(f"{batch.name} is an Earwitness archive or backup, not a batch. {cure}.")
    if not tables:
        chosen = choose_tables(batch, others, holds_items=reader.holds_items, is_needed=not known_keys)
        chosen += _answered_lists(batch, reader, chosen, others, audio)
        tables = [others[file] for file in chosen]
    if tables:
        reader.read_tables(_by_set(reader, tables))
    elif not known_keys and not batch.errors:
        cure = "Add a meta.lst, or a CSV, TSV or JSONL file with the columns 'id' and 'text', or give --table"
        batch.add_error(batch.name, f"has no table of items. {cure}.")
    inside = [file for file, path in others.items() if path in tables]
    finder = OutputFinder(batch, reader, known_keys, sources, limits)
    finder.find(audio, table_folders={posixpath.dirname(file) for file in inside})
    if reader.ground_truth:
        batch.systems[_GROUND_TRUTH] = batch.systems.get(_GROUND_TRUTH, {}) | reader.ground_truth
    _order_outputs(batch, list(batch.items or known_keys))


def _by_set(reader: ItemReader, tables: list[Path]) -> dict[Path, str]:
    """A table that only lists outputs is no test set, and comes after the items that it answers."""
    tables = list(dict.fromkeys(tables))
    of_items = [table for table in tables if len(tables) == 1 or not reader.lists_only_outputs(table)]
    sets = dict(zip(of_items, set_names(of_items), strict=False))
    return sets | {table: "" for table in tables if table not in sets}


def _answered_lists(
    batch: Batch, reader: ItemReader, chosen: list[str], others: Mapping[str, Path], audio: Collection[str]
) -> list[str]:
    """The further lists whose own items the batch has audio for."""
    beside, answered = lists_beside(chosen, others), []
    listed = {key for file in chosen for key in reader.keys_of(others[file])} if beside else set()
    for file in beside:
        own = Names((key, key) for key in reader.keys_of(others[file]) - listed)
        if any(own.candidates(name) for name in audio) or not audio or reader.has_own_audio(others[file]):
            answered.append(file)
        else:
            batch.add_warning(
                file, "is left out, as no audio is named after its items. Name it with --table."
            )
    return answered


def missing_audio(system: str, expected: Collection[str], present: Collection[str]) -> list[Problem]:
    if not (missing := [key for key in expected if key not in present]):
        return []
    message = (
        f"is missing audio for {len(missing):,} of {len(expected):,} items: {some_of(missing, limit=50)}."
    )
    return [Problem(Severity.WARNING, system, None, message)]


def _order_outputs(batch: Batch, expected: list[str]) -> None:
    """As their items are, or else say that there are none."""
    for system, outputs in batch.systems.items():
        order = [key for key in expected if key in outputs]
        batch.systems[system] = {key: outputs[key] for key in order} | outputs
    if not batch.systems and not batch.errors:
        example = posixpath.basename(expected[0])
        cure = f"Put files such as {example}.wav in a folder for each system, or give --pattern"
        if batch.suggested_pattern:
            cure = f"Its files seem to be named by a pattern: give --pattern '{batch.suggested_pattern}'"
        note = batch.add_warning if batch.table else batch.add_error
        note(batch.name, f"has no audio for any item. {cure}.")


def _rename_only_system(batch: Batch, name: str) -> None:
    found = [system for system in batch.systems if system != _GROUND_TRUTH]
    if len(found) > 1:
        batch.add_error("", f"One name was given for several systems ({some_of(found)}). Leave the name out.")
    elif len(name) > 200:
        batch.add_error("", "A system's name may have 200 characters. Shorten it.")
    elif found:
        batch.systems[name] = batch.systems.pop(found[0])
