"""Opening a batch."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from autometrics.errors import InputError
from autometrics.options import LAST_STEP, LONGEST_SET, LONGEST_SYSTEM, BatchOptions
from autometrics.ordering import group_values, natural_order
from autometrics.reading.batches.contents import Batch, Checkpoint, Place, Problem, some_of
from autometrics.reading.batches.files import SYNTH_LOG, is_synth_log, is_table_name, list_files, unpack
from autometrics.reading.batches.item_tables import ItemTable, tables_to_read
from autometrics.reading.batches.items import ItemReader
from autometrics.reading.batches.outputs import OutputFinder, add_synthesised
from autometrics.reading.batches.sources import Held, Sources
from autometrics.reading.layouts.sets import id_in_set
from autometrics.reading.patterns import step_in
from autometrics.reading.tables.rows import cell_text
from autometrics.text.languages import language_code

_GROUND_TRUTH = "ground-truth"
_LONGEST_TAKE = 60
_AS_LAID_OUT = BatchOptions()


@contextmanager
def open_batch(
    path: Path | str | None,
    options: BatchOptions = _AS_LAID_OUT,
    *,
    may_leave: bool = False,
    items_only: bool = False,
    held: Mapping[str, Held] | None = None,
    usual_language: str = "",
) -> Iterator[Batch]:
    """Read the layout and the tables of a folder or zip, and of those in `options`. No audio is decoded.

    `may_leave` lets links and paths lead out of the batch: only if the caller owns the machine's files.
    With `items_only`, no outputs are looked for.
    With `held`, the items that a study has, it needs no table. The study may have outputs too, so
    `missing_audio` is left to the caller. `usual_language` is for texts that could be in it.
    A batch that cannot be opened raises InputError; every other fault is listed in `problems`.
    """
    path = None if path is None else Path(path).expanduser()
    code = options.language and language_code(options.language)
    options = replace(
        options, language=code, test_set=cell_text(options.test_set), run=cell_text(options.run)
    )
    tables = [Path(table).expanduser().absolute() for table in options.table]
    if missing := [table for table in tables if not table.exists()]:
        raise InputError(f"{missing[0]}: there is no such table.")
    tables = [table / "text" if table.is_dir() else table for table in tables]
    with (
        TemporaryDirectory(prefix="earwitness-") as unzipped,
        TemporaryDirectory(prefix="earwitness-") as clips,
    ):
        files: dict[str, Path] = {}
        if path is None:
            if not tables and not options.audio:
                raise InputError("Name a batch's folder or zip, or give its parts with --table and --audio.")
            root = tables[0].parent if tables else Path.cwd()
            name = root.resolve().name
        elif path.is_dir():
            root = path.resolve()
            name, files = root.name, list_files(root, may_leave=may_leave)
        elif path.is_file() and is_table_name(path.name) and may_leave:
            root, name = path.absolute().parent, path.stem
            tables.insert(0, path.absolute())
        elif path.is_file():
            root, name = Path(unzipped).resolve(), path.stem
            unpack(path, root, language=code or usual_language)
            files = list_files(root)
        else:
            raise InputError(f"{path}: there is no such folder or zip.")
        batch = Batch(root, name=unicodedata.normalize("NFC", name))
        in_set = {key: item for key, item in (held or {}).items() if options.test_set in ("", item.test_set)}
        sources = Sources(batch, files, options, in_set, usual_language, may_leave, Path(clips).resolve())
        _read(sources, tables, items_only=items_only)
        expected = sources.expected()
        for name in batch.systems if held is None else ():
            batch.problems += missing_audio(name, expected, [*batch.systems[name], *batch.failed(name)])
        yield batch


def _read(sources: Sources, given: list[Path], *, items_only: bool) -> None:
    batch = sources.batch
    if any(file.endswith("tables/annotation.study.jsonl") for file in sources.files):
        cure = "Choose 'Import an exported study', or run `earwitness import-archive` or `restore`"
        raise InputError(f"{batch.name} is an Earwitness archive or backup, not a batch. {cure}.")
    tables = tables_to_read(sources, given)
    if not tables and not sources.held and not batch.errors:
        cure = "Add a meta.lst, or a CSV, TSV or JSONL file with the columns 'id' and 'text', or give --table"
        batch.add_error(batch.name, f"has no table of items. {cure}.")
    reader = ItemReader(sources, tables)
    if not items_only:
        _read_outputs(sources, reader, tables)
    _name_systems(batch, sources.options)


def _read_outputs(sources: Sources, reader: ItemReader, tables: list[ItemTable]) -> None:
    batch, logs = sources.batch, list(filter(is_synth_log, sources.files))
    logged = tuple(log.removesuffix(SYNTH_LOG) for log in logs)
    unlogged = [file for file in sources.audio if not file.name.startswith(logged)]
    table_folders = {posixpath.dirname(table.name) for table in tables if table.name in sources.files}
    OutputFinder(sources, reader).find(unlogged, table_folders)
    expected = sources.expected()
    for log in logs:
        add_synthesised(batch, log, sources.files, expected)
    if reader.ground_truth:
        batch.systems.setdefault(_GROUND_TRUTH, {}).update(reader.ground_truth)
    in_order = [(key, "") for key in expected]
    for system, outputs in batch.systems.items():
        batch.systems[system] = {place: outputs[place] for place in in_order if place in outputs} | outputs
    if not batch.systems and not batch.errors:
        example = posixpath.basename(next(iter(expected), "utt1"))
        cure = f"Put files such as {example}.wav in a folder for each system, or give --pattern"
        if batch.suggested_pattern:
            cure = f"Its files seem to be named by a pattern: give --pattern '{batch.suggested_pattern}'"
        note = batch.add_warning if batch.table else batch.add_error
        note(batch.name, f"has no audio for any item. {cure}.")


def missing_audio(system: str, expected: Mapping[str, str], present: Collection[Place]) -> list[Problem]:
    """`expected` has each item's test set. A system may lack a whole set."""
    takes, messages = Counter(key for key, _ in present), []
    for test_set, keys in group_values((test_set, key) for key, test_set in expected.items()).items():
        most, where = max(takes[key] for key in keys), f" of {test_set}" if test_set else ""
        for what, fewer in ("audio", range(1)), (f"some of its {most} takes", range(1, most)):
            if most and (ids := [id_in_set(key, test_set) for key in keys if takes[key] in fewer]):
                share = f"{len(ids):,} of {len(keys):,} items{where}"
                messages.append(f"is missing {what} for {share}: {some_of(ids, limit=50)}.")
    return [Problem("warning", system, None, message) for message in messages]


def _name_systems(batch: Batch, options: BatchOptions) -> None:
    own = [name for name in batch.systems if name != _GROUND_TRUTH]
    if options.system and len(own) > 1:
        batch.add_error("", f"One name was given for several systems ({some_of(own)}). Leave the name out.")
    elif options.system and own:
        batch.rename_system(own[0], options.system)
        own = [name for name in batch.systems if name != _GROUND_TRUTH]
    _place_in_run(batch, own, options)
    batch.systems = {name: batch.systems[name] for name in sorted(batch.systems, key=natural_order)}
    batch.checkpoints = {name: batch.checkpoints[name] for name in batch.systems if name in batch.checkpoints}
    runs = [checkpoint.run for checkpoint in batch.checkpoints.values()]
    for what, longest, names in (
        ("A system's name", LONGEST_SYSTEM, [*batch.systems, *runs]),
        ("A test set's name", LONGEST_SET, batch.sets),
        ("A take's name", _LONGEST_TAKE, [take for outputs in batch.systems.values() for _, take in outputs]),
        ("An id with its test set's name", 255, batch.items),
    ):
        if too_long := next((name for name in names if len(name) > longest), None):
            batch.add_error(too_long[:300], f"{what} may have {longest} characters. Shorten it.")


def _place_in_run(batch: Batch, systems: list[str], options: BatchOptions) -> None:
    """Apply `--run` and `--step` to the batch's only system."""
    run, step, is_named = options.run, options.step, options.system or options.audio
    if step is None:
        if run and not batch.checkpoints:
            raise InputError(f"The run '{run}' needs a step. Give --step, or put {{step}} in --pattern.")
    elif not 0 <= step <= LAST_STEP:
        raise InputError(f"A step is a whole number from 0 to {LAST_STEP:,}, not {step}.")
    elif batch.checkpoints:
        raise InputError("The steps are in the batch's paths or table already. Leave --step out.")
    elif len(systems) > 1:
        cure = "Give each in a batch of its own, or put {step} in --pattern"
        batch.add_error("", f"One step was given for several systems ({some_of(systems)}). {cure}.")
    elif systems:
        [name] = systems
        checkpoint = Checkpoint(run or name, step)
        # A training job writes every step to a folder of the same name.
        if not is_named and not (run and step_in(name) == step and run in name):
            batch.rename_system(name, name := f"{checkpoint.run}-{step}")
        batch.checkpoints[name] = checkpoint
