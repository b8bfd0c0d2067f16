"""Telling which folders are systems or a run's checkpoints, and which item each file answers."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from pathlib import Path

from autometrics.errors import InputError
from autometrics.options import LAST_STEP, LONGEST_SYSTEM
from autometrics.reading.batches.contents import Batch, Checkpoint, some_of
from autometrics.reading.batches.files import suffix_of

_PROMPT_FOLDER = re.compile(r"(^|/)prompts?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_TURN_FOLDER = re.compile(r"(^|/)(context|turn)s?([-_ ]?(wav|audio)s?)?(/|$)", re.IGNORECASE)
_PLAIN_ENDING = re.compile(r"(^|/)(wav|audio|output)s?$", re.IGNORECASE)
_PREFERRED_SUFFIXES = {".wav": 0, ".flac": 1}
_STEP = re.compile(r"\D*([0-9]{1,15}(?:\.[0-9]{1,6})?)(?:([km])(?![a-z]))?\D*", re.IGNORECASE)
_TIMES = {"": 1, "k": 1000, "m": 1_000_000}


def find_systems(
    batch: Batch,
    audio: Mapping[str, Path],
    *,
    keys: Collection[str],
    top: str,
    answers: Mapping[str, str | None],
    takes: Mapping[str, str],
) -> None:
    """Fill `batch.systems` from the audio under the folder `top`, which is the batch or its wrapper.

    `answers` has each file's item, and `takes` its take.
    """
    answers = outside_input_folders(batch, audio, answers, len(keys), top)
    folders = dict(_system_folders(top, answers, split=True))
    endings = Counter(posixpath.basename(folder) or batch.name for folder in folders)
    for folder, names in folders.items():
        # A lone `wavs` says nothing; the folder around it does.
        system = (
            posixpath.basename(_PLAIN_ENDING.sub("", folder) if len(folders) == 1 else folder) or batch.name
        )
        if endings[system] > 1 and folder != top:
            system = folder.removeprefix(f"{top}/")
        if system in batch.systems:
            batch.add_error(folder, "needs a name of its own. Rename the folder.")
        else:
            its_answers = {name: answers[name] for name in names}
            add_outputs(batch, system, audio, its_answers, has_items=bool(keys), takes=takes)


def add_outputs(
    batch: Batch,
    system: str,
    audio: Mapping[str, Path],
    answers: Mapping[str, str | None],
    *,
    has_items: bool,
    is_strict: bool = False,
    takes: Mapping[str, str],
) -> None:
    """With `is_strict`, two files for one item are an error unless they differ only in their suffix."""
    if len(system) > LONGEST_SYSTEM:
        batch.add_error(system, f"needs a name of at most {LONGEST_SYSTEM} characters. Rename the folder.")
        return
    for name in sorted(answers, key=lambda name: _PREFERRED_SUFFIXES.get(suffix_of(name), 2)):
        key, shown = answers[name], batch.name_of(audio[name])
        if key is None:
            if has_items:
                batch.extra_files.append(shown)
        elif (kept := batch.add_output(system, key, takes.get(name, ""), audio[name])) == audio[name]:
            continue
        elif is_strict and kept.with_suffix("") != audio[name].with_suffix(""):
            cure = (
                "Write the pattern so that it takes one of them, or tells them apart with {system} or {take}"
            )
            batch.add_error(shown, f"answers '{key}' for {system}, as {batch.name_of(kept)} does. {cure}.")
        else:
            batch.add_warning(shown, f"is a duplicate for '{key}'; {batch.name_of(kept)} is used.")


def outside_input_folders(
    batch: Batch, audio: Mapping[str, Path], answers: Mapping[str, str | None], items: int, top: str
) -> dict[str, str | None]:
    """The answers, less those in folders that only hold prompts or earlier turns."""
    users: dict[Path, set[str]] = defaultdict(set)
    for item in batch.items.values():
        for path in item.input_audio:
            users[path].add(item.key)
    folders: dict[str, list[str]] = defaultdict(list)
    for name in answers:
        folders[posixpath.dirname(name)].append(name)
    kept: list[str] = []
    for folder, names in folders.items():
        inner, holds_inputs = folder.removeprefix(top), any(audio[name] in users for name in names)
        if _PROMPT_FOLDER.search(inner) or (holds_inputs and _TURN_FOLDER.search(inner)):
            continue
        if not holds_inputs:
            kept += names
            continue
        # Human recordings often serve as other items' prompts and earlier turns, and are outputs too.
        outputs = [
            name for name in names if answers[name] and answers[name] not in users.get(audio[name], ())
        ]
        if 2 * len(outputs) >= items or any(audio[name] not in users for name in outputs):
            kept += [*outputs, *(name for name in names if audio[name] not in users)]
    return {name: answers[name] for name in kept}


def _system_folders(
    folder: str, answers: Mapping[str, str | None], *, split: bool
) -> Iterator[tuple[str, list[str]]]:
    """A folder is one system, unless its subfolders answer the same items."""
    prefix = f"{folder}/" if folder else ""
    children: dict[str, dict[str, str | None]] = defaultdict(dict)
    for name, key in answers.items():
        child, is_deeper, _ = name.removeprefix(prefix).partition("/")
        children[prefix + child if is_deeper else folder][name] = key
    answered = {(posixpath.dirname(name), key) for name, key in answers.items() if key}
    if not split and len(answered) < 1.5 * max(len({key for _, key in answered}), 1):
        yield folder, list(answers)
        return
    for child, inside in children.items():
        if child == folder:
            yield folder, list(inside)
        else:
            yield from _system_folders(child, inside, split=False)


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


def place_in_run(batch: Batch, systems: list[str], run: str, step: int | None, *, is_named: bool) -> None:
    """Apply `--run` and `--step` to the batch's only system. `is_named` if the user chose its name."""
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
