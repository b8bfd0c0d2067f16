"""Telling which folders are systems, or a run's checkpoints."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from autometrics.errors import InputError
from autometrics.options import LAST_STEP, BatchOptions
from autometrics.reading.batches.contents import Batch, Checkpoint, some_of
from autometrics.reading.batches.files import without_audio_suffix
from autometrics.reading.patterns import Pattern

_PROMPT_FOLDER = re.compile(r"(^|/)prompts?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_TURN_FOLDER = re.compile(r"(^|/)(context|turn)s?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_PLAIN_ENDING = re.compile(r"(^|/)(wav|audio|output)s?$", re.IGNORECASE)
_STEP = re.compile(r"\D*([0-9]{1,15}(?:\.[0-9]{1,6})?)(?:([km])(?![a-z]))?\D*", re.IGNORECASE)
_TIMES = {"": 1, "k": 1000, "m": 1_000_000}


class AudioFile(NamedTuple):
    """One that may be an output, with what a pattern finds in its name, and the item that it answers."""

    name: str
    path: Path
    fields: Mapping[str, str] = {}
    key: str | None = None

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


def matching(pattern: Pattern | None, files: list[AudioFile], under: str | None = None) -> list[AudioFile]:
    """Those whose path fits, with or without its suffix: its end, or all of it `under` a folder."""
    if pattern is None:
        return files
    match, matched = pattern.match_ending if under is None else pattern.match, []
    for file in files:
        name = file.name.removeprefix(under or "")
        if fields := match(without_audio_suffix(name)) or match(name):
            matched.append(file._replace(fields=fields))
    return matched


def outside_input_folders(batch: Batch, files: list[AudioFile], items: int, top: str) -> list[AudioFile]:
    """The files, less those in folders that only hold prompts or earlier turns."""
    users: dict[Path, set[str]] = defaultdict(set)
    for item in batch.items.values():
        for path in item.input_audio:
            users[path].add(item.key)
    folders, kept = defaultdict(list), []
    for file in files:
        folders[file.folder].append(file)
    for folder, its in folders.items():
        inner, holds_inputs = folder.removeprefix(top), any(file.path in users for file in its)
        if _PROMPT_FOLDER.search(inner) or (holds_inputs and _TURN_FOLDER.search(inner)):
            continue
        # Human recordings often serve as other items' prompts and earlier turns, and are outputs too.
        outputs = [file for file in its if file.key and file.key not in users.get(file.path, ())]
        if not holds_inputs:
            kept += its
        elif 2 * len(outputs) >= items or any(file.path not in users for file in outputs):
            kept += outputs + [file for file in its if not file.key and file.path not in users]
    return kept


def systems_by_folder(
    files: list[AudioFile], top: str, batch_name: str
) -> Iterator[tuple[str, str, list[AudioFile]]]:
    """Each system's folder, name and files. `top` is the batch or its wrapper."""
    folders = dict(_system_folders(top, files, split=True))
    endings = Counter(posixpath.basename(folder) or batch_name for folder in folders)
    for folder, its in folders.items():
        # A lone `wavs` says nothing; the folder around it does.
        telling = _PLAIN_ENDING.sub("", folder) if len(folders) == 1 else folder
        system = posixpath.basename(telling) or batch_name
        yield folder, folder.removeprefix(f"{top}/") if endings[system] > 1 and folder != top else system, its


def _system_folders(
    folder: str, files: list[AudioFile], *, split: bool
) -> Iterator[tuple[str, list[AudioFile]]]:
    """A folder is one system, unless its subfolders answer the same items."""
    answered = {(file.folder, file.key) for file in files if file.key}
    if not split and len(answered) < 1.5 * max(len({key for _, key in answered}), 1):
        yield folder, files
        return
    prefix, children = f"{folder}/" if folder else "", defaultdict(list)
    for file in files:
        child, is_deeper, _ = file.name.removeprefix(prefix).partition("/")
        children[prefix + child if is_deeper else folder].append(file)
    for child, inside in children.items():
        yield from [(folder, inside)] if child == folder else _system_folders(child, inside, split=False)


def step_in(written: str) -> int | None:
    """From `900`, `step_000900` or `1.5k`. None for `best`, or where there are several numbers."""
    if not (found := _STEP.fullmatch(written)):
        return None
    step = Decimal(found[1]) * _TIMES[(found[2] or "").lower()]
    return int(step) if step == int(step) and step <= LAST_STEP else None


def name_system(batch: Batch, fields: Mapping[str, str], *, run: str, folder: str = "") -> str:
    """The system that a path's fields or a row's cells describe. A checkpoint is noted in the batch.

    `run` is the one stated for the whole batch, and `folder` the name that `--audio` gave.
    """
    parts = (fields.get("run") or (run if fields.get("step") else ""), fields.get("system"))
    name = "-".join(dict.fromkeys(filter(None, parts))) or folder or batch.name
    if not (written := fields.get("step")):
        return name
    if (step := step_in(written)) is None:
        return f"{name}-{written}"
    batch.checkpoints[f"{name}-{step}"] = Checkpoint(name, step)
    return f"{name}-{step}"


def place_in_run(batch: Batch, systems: list[str], options: BatchOptions) -> None:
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
