"""Opening a batch."""

import posixpath
import tempfile
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from autometrics.audio.sound import AUDIO_SUFFIXES
from autometrics.errors import InputError
from autometrics.options import LONGEST_SET, LONGEST_SYSTEM
from autometrics.ordering import natural_order
from autometrics.reading.batches.contents import Batch, Problem, Severity, some_of
from autometrics.reading.batches.files import LIMITS, Limits, is_table_name, list_files, suffix_of, unpack
from autometrics.reading.batches.item_tables import Held, choose_tables, lists_beside, sets_held_as
from autometrics.reading.batches.items import ItemReader
from autometrics.reading.batches.outputs import OutputFinder, sets_named
from autometrics.reading.batches.row_files import Places
from autometrics.reading.batches.sources import AS_UPLOADED, LONGEST_TAKE, Sources
from autometrics.reading.batches.synthesised import SYNTH_LOG, add_synthesised
from autometrics.reading.batches.systems import place_in_run
from autometrics.reading.layouts.ids import Names
from autometrics.reading.layouts.sets import id_in_set, set_names
from autometrics.reading.tables.rows import cell_text
from autometrics.text.languages import language_code

_GROUND_TRUTH = "ground-truth"


@contextmanager
def open_batch(
    path: Path | str | None,
    language: str | None = None,
    *,
    system: str | None = None,
    limits: Limits = LIMITS,
    sources: Sources = AS_UPLOADED,
    known_prompts: Collection[str] = (),
    alone: bool = True,
    items_only: bool = False,
    held: Mapping[str, Held] | None = None,
    usual_language: str = "",
) -> Iterator[Batch]:
    """Read the layout and the tables of a folder or zip, and of `sources`. No audio is decoded.

    `system` names a batch's only system. With `held`, the items that a study has, it needs no table.
    The prompts of `known_prompts` are held elsewhere too. Unless it stands `alone`, so may outputs be,
    and `missing_audio` is left to the caller.
    `usual_language` is for texts that could be in it.
    With `items_only`, no outputs are looked for.
    A batch that cannot be opened raises InputError; every other fault is listed in `problems`.
    """
    path = None if path is None else Path(path).expanduser()
    code = language_code(language) if language else None
    sources = replace(sources, test_set=cell_text(sources.test_set), run=cell_text(sources.run))
    held = {key: item for key, item in (held or {}).items() if sources.test_set in ("", item.test_set)}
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
            unpack(path, root, limits, language=code or usual_language)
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
            sources=sources,
            known_keys=held,
            known_prompts=known_prompts,
            usual_language=usual_language,
        )
        _read(batch, reader, files, tables, held, sources, limits, items_only=items_only)
        _name_systems(batch, system, sources)
        expected = {key: item.test_set for key, item in (batch.items or held).items()}
        for name in batch.systems if alone else ():
            batch.problems += missing_audio(name, expected, [*batch.outputs(name), *batch.failed(name)])
        yield batch


def _read(
    batch: Batch,
    reader: ItemReader,
    files: Mapping[str, Path],
    tables: list[Path],
    held: Mapping[str, Held],
    sources: Sources,
    limits: Limits,
    *,
    items_only: bool,
) -> None:
    audio = {file: path for file, path in files.items() if suffix_of(file) in AUDIO_SUFFIXES}
    logs = [file for file in files if posixpath.basename(file) == SYNTH_LOG]
    others = {file: path for file, path in files.items() if file not in audio and file not in logs}
    if any(file.endswith("tables/annotation.study.jsonl") for file in others):
        cure = "Choose 'Import an exported study', or run `earwitness import-archive` or `restore`"
        raise InputError(f"{batch.name} is an Earwitness archive or backup, not a batch. {cure}.")
    if not tables:
        chosen = choose_tables(
            batch, others, reader.tables, is_needed=not held, sets=sets_named(sources, audio)
        )
        chosen += _answered_lists(batch, reader, chosen, others, audio, held)
        tables = [others[file] for file in chosen]
    if tables:
        reader.read_tables(_by_set(reader, tables))
    elif not held and not batch.errors:
        cure = "Add a meta.lst, or a CSV, TSV or JSONL file with the columns 'id' and 'text', or give --table"
        batch.add_error(batch.name, f"has no table of items. {cure}.")
    if items_only:
        return
    inside = [file for file, path in others.items() if path in tables]
    held_as = {} if sources.test_set else _join_held_sets(batch, reader, held, sources)
    known = {key: item.test_set for key, item in held.items()}
    finder = OutputFinder(batch, reader, known, sources, limits, held_as)
    logged = tuple(log.removesuffix(SYNTH_LOG) for log in logs)
    unlogged = {file: path for file, path in audio.items() if not file.startswith(logged)}
    finder.find(unlogged, table_folders={posixpath.dirname(file) for file in inside})
    for log in logs:
        add_synthesised(
            batch, log, files, {key: item.test_set for key, item in (batch.items or held).items()}
        )
    if reader.ground_truth:
        batch.systems[_GROUND_TRUTH] = batch.systems.get(_GROUND_TRUTH, {}) | reader.ground_truth
    _order_outputs(batch, list(batch.items or held))


def _join_held_sets(
    batch: Batch, reader: ItemReader, held: Mapping[str, Held], sources: Sources
) -> dict[str, str]:
    """A batch must add nothing the second time, even if its sets were not named alike the first."""
    paths = [sources.pattern, *(str(folder) for _, folder in sources.audio)]
    if not held or (batch.sets == [""] and any("{set}" in path.lower() for path in paths)):
        return {}
    if names := sets_held_as(batch, held):
        reader.regroup(
            {key: [names[one.test_set]] for key, one in batch.items.items() if one.test_set in names}
        )
    for ours, theirs in names.items():
        batch.read_as.append(
            f"The items are those of the study's test set '{theirs}'."
            if theirs
            else f"The study already holds the items of '{ours}', in no named test set, and they stay there."
        )
    return names


def _by_set(reader: ItemReader, tables: list[Path]) -> dict[Path, str]:
    """A table that only lists outputs is no test set, and comes after the items that it answers.

    Nor is a file that holds one script."""
    tables = list(dict.fromkeys(tables))
    of_items = [table for table in tables if len(tables) == 1 or not reader.tables.lists_only_outputs(table)]
    lists = [table for table in of_items if len(tables) == 1 or not reader.tables.is_one_script(table)]
    sets = dict.fromkeys(of_items, "") | dict(zip(lists, set_names(lists), strict=False))
    return sets | {table: "" for table in tables if table not in sets}


def _answered_lists(
    batch: Batch,
    reader: ItemReader,
    chosen: list[str],
    others: Mapping[str, Path],
    audio: Collection[str],
    held: Mapping[str, Held],
) -> list[str]:
    """The further lists whose own items the batch has audio for."""
    beside, answered = lists_beside(chosen, others), []
    listed = {key for file in chosen for key in reader.tables.texts_of(others[file])} if beside else set()
    # Repeating an import adds nothing, also where the first read one list alone.
    is_repeat = bool(listed) and all(key in held and not held[key].test_set for key in listed)
    for file in beside:
        own = Names((key, key) for key in reader.tables.texts_of(others[file]).keys() - listed)
        if is_repeat and Path(file).stem not in {item.test_set for item in held.values()}:
            cure = "To add it, import it as a batch of its own, or give it with --table and --set"
            batch.add_warning(file, f"is left out, as the study holds this batch without it. {cure}.")
        elif (
            any(own.candidates(name) for name in audio)
            or not audio
            or reader.tables.has_own_audio(others[file])
        ):
            answered.append(file)
        else:
            cure = "To add it, import it as a batch of its own, or give it with --table"
            batch.add_warning(file, f"is left out, as no audio is named after its items. {cure}.")
    return answered


def missing_audio(
    system: str, expected: Mapping[str, str], present: Collection[tuple[str, str]]
) -> list[Problem]:
    """`expected` has each item's test set, and `present` items and takes. A system may lack a whole set."""
    takes, keys_of, messages = Counter(key for key, _ in present), defaultdict(list), []
    for key, test_set in expected.items():
        keys_of[test_set].append(key)
    for test_set, keys in keys_of.items():
        most, where = max(takes[key] for key in keys), f" of {test_set}" if test_set else ""
        for what, fewer in ("audio", range(1)), (f"some of its {most} takes", range(1, most)):
            if most and (ids := [id_in_set(key, test_set) for key in keys if takes[key] in fewer]):
                share = f"{len(ids):,} of {len(keys):,} items{where}"
                messages.append(f"is missing {what} for {share}: {some_of(ids, limit=50)}.")
    return [Problem(Severity.WARNING, system, None, message) for message in messages]


def _order_outputs(batch: Batch, expected: list[str]) -> None:
    """As their items are, or else say that there are none."""
    for system, outputs in batch.systems.items():
        order = [key for key in expected if key in outputs]
        batch.systems[system] = {key: outputs[key] for key in order} | outputs
    if not batch.systems and not batch.errors:
        example = posixpath.basename(next(iter(expected), "utt1"))
        cure = f"Put files such as {example}.wav in a folder for each system, or give --pattern"
        if batch.suggested_pattern:
            cure = f"Its files seem to be named by a pattern: give --pattern '{batch.suggested_pattern}'"
        note = batch.add_warning if batch.table else batch.add_error
        note(batch.name, f"has no audio for any item. {cure}.")


def _name_systems(batch: Batch, system: str | None, sources: Sources) -> None:
    own = [name for name in batch.systems if name != _GROUND_TRUTH]
    if system and len(own) > 1:
        batch.add_error("", f"One name was given for several systems ({some_of(own)}). Leave the name out.")
    elif system and own:
        batch.rename_system(own[0], system)
        own = [name for name in batch.systems if name != _GROUND_TRUTH]
    place_in_run(batch, own, sources.run, sources.step, is_named=bool(system or sources.audio))
    batch.systems = {name: batch.systems[name] for name in sorted(batch.systems, key=natural_order)}
    batch.checkpoints = {name: batch.checkpoints[name] for name in batch.systems if name in batch.checkpoints}
    _check_lengths(batch)


def _check_lengths(batch: Batch) -> None:
    for what, longest, names in (
        (
            "A system's name",
            LONGEST_SYSTEM,
            [*batch.systems, *(one.run for one in batch.checkpoints.values())],
        ),
        ("A test set's name", LONGEST_SET, batch.sets),
        ("A take's name", LONGEST_TAKE, [take for takes in batch.takes.values() for _, take in takes]),
        ("An id with its test set's name", 255, batch.items),
    ):
        if any(len(name) > longest for name in names):
            batch.add_error("", f"{what} may have {longest} characters. Shorten it.")
