"""Speaking a test list into a folder that is a batch: one table of items, and a folder for each system.

A system's folder has its audio and a log. Audio that no longer answers to the model or the text moves to
`.replaced`, and comes back from there if they are changed back.
"""

import itertools
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from autometrics.audio.sound import Sound, file_hash
from autometrics.calling import Attempts, RequestError
from autometrics.calling.collecting import NEW_FOLDER, Job, Record, ReplyLog, Watcher, collect, holding
from autometrics.calling.speech import Inputs, SpeechModel, open_speech_model
from autometrics.errors import InputError, ModelError
from autometrics.options import LONGEST_SYSTEM, BatchOptions, ModelOptions
from autometrics.reading.batches.contents import Batch, Item, some_of
from autometrics.reading.batches.files import SYNTH_LOG
from autometrics.reading.batches.reading import open_batch
from autometrics.reading.layouts.sets import TABLE_STEMS, key_in_study
from autometrics.recipes import fingerprint
from autometrics.storing import explaining_failure, whole_file, write_whole

_ITEMS, _PROMPTS, _REPLACED = "items.jsonl", "prompts", ".replaced"


def synthesise(
    test_list: Path,
    out: Path,
    options: ModelOptions,
    reading: BatchOptions,
    watcher: Watcher,
    live: Callable[..., object] | None = None,
) -> dict[str, Any]:
    """Speaks what `out` lacks of the list, and gives what `synth --json` prints."""
    with open_batch(test_list, replace(reading, run="", step=None), may_leave=True, items_only=True) as batch:
        for line in batch.read_as:
            watcher.tell(line)
        if batch.errors:
            raise InputError("\n".join(map(str, batch.errors)))
        for problem in batch.problems:
            watcher.warn(str(problem))
        if bare := [key for key, item in batch.items.items() if not item.text]:
            raise InputError(f"These items have no text to speak: {some_of(bare)}.")
        with open_speech_model(options, live) as model:
            return _speak(list(batch.items.values()), out, model, _system(reading, model), watcher)


def _speak(listed: list[Item], out: Path, model: SpeechModel, system: Record, watcher: Watcher) -> Record:
    items, seeds = listed[: model.options.limit], range(model.options.takes)
    _check_folder(out, folder := out / _file_name(system["system"].replace("/", "\\")))
    with holding(folder):
        with explaining_failure(folder):
            (folder / SYNTH_LOG).touch()
        inputs, outdated = _update_items(out, items, listed[len(items) :])
        run = _SystemRun(folder, model, system, inputs)
        named = zip(items, _audio_names(items, run), strict=True)
        jobs = [run.job(item, name, seed) for seed, (item, name) in itertools.product(seeds, named)]
        outdated += _reconcile(run, inputs, run.is_of_model)
        if waiting := [job for job in jobs if not run.has_reply(job.key)]:
            lengths = {item.key: len(item.text) for item in items}
            run.warm_up(min(waiting, key=lambda job: lengths[job.facts["key"]]))
        done = collect(model, run, jobs, watcher)
        with holding(out, wait=True):  # another system's run may have changed an item meanwhile
            rows = _rows_in(out / _ITEMS)
            outdated += _reconcile(run, {k: now for k in inputs if (now := _inputs_of(rows[k])) != inputs[k]})
    timings = [record["timing"] for record in run.replies(jobs)]
    timed = [timing for timing in timings if timing["concurrency"] == model.concurrency]
    warnings = [
        f"The model or the list has changed, so the earlier audio of {count:,} of {name}'s outputs is out of "
        f"the batch. It returns if you undo the change. To keep both, name another --system or --set."
        for name, count in outdated.items()
    ]
    if len(timed) < len(timings):
        warnings.append(
            f"{len(timings) - len(timed):,} outputs were kept that were timed at another concurrency. "
            f"To time them all at {model.concurrency}, name another system with --system."
        )
    for warning in warnings:
        watcher.warn(warning)
    return {
        **system,
        "folder": str(out),
        "outputs": len(jobs),
        **done,
        "concurrency": model.concurrency,
        **{name: _percentiles([each[name] for each in timed if name in each]) for name in ("ttfa", "rtf")},
        "stalled": sum(bool(timing["stalls"]) for timing in timed),
        "warnings": warnings,
    }


def _system(naming: BatchOptions, model: SpeechModel) -> dict[str, Any]:
    """Its name, and its run and step if it is a checkpoint."""
    if naming.run and naming.step is None:
        raise InputError(f"The run '{naming.run}' needs a step. Give --step.")
    scratch, own = Batch(Path()), " ".join((naming.system or ("" if naming.run else model.name)).split())
    written = {"system": own, "step": "" if naming.step is None else str(naming.step)}
    name = scratch.name_system(written, run=naming.run)
    if not 0 < len(name) <= LONGEST_SYSTEM:
        raise InputError(
            f"A system's name may have 1 to {LONGEST_SYSTEM} characters. Give one with --system."
        )
    run, step = scratch.checkpoints.get(name, ("", None))
    return {"system": name, "run": run, "step": step}


def _check_folder(out: Path, folder: Path) -> None:
    if (folder / SYNTH_LOG).exists():
        return
    if folder.name == _PROMPTS or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is taken by other files. Give another name with --system.")
    has_table = any(file.name.partition(".")[0].lower() in TABLE_STEMS for file in out.glob("*.*"))
    if has_table and not any(out.glob(f"*/{SYNTH_LOG}")):
        raise InputError(f"{out} holds a table of items that `earwitness synth` did not write. {NEW_FOLDER}")


def _update_items(out: Path, items: list[Item], others: list[Item]) -> tuple[dict[str, str], Counter[str]]:
    """Adds the items to the folder's table, and withdraws every system's audio for those that have changed.

    `others` are only brought up to date. Gives each item's inputs' fingerprint, and the withdrawn counts."""
    table, withdrawn = out / _ITEMS, Counter[str]()
    with holding(out, wait=True):
        rows, copy = _rows_in(table), cache(partial(_copy_of, out))
        new = {item.key: _row(item, copy) for item in items + [each for each in others if each.key in rows]}
        inputs = {key: _inputs_of(row) for key, row in new.items()}
        changed = {key: now for key, now in inputs.items() if key in rows and now != _inputs_of(rows[key])}
        for log in out.glob(f"*/{SYNTH_LOG}") if changed else ():
            withdrawn += _reconcile(ReplyLog(log), changed)
        if rows | new != rows:
            write_whole(table, (json.dumps(row, ensure_ascii=False) + "\n" for row in (rows | new).values()))
    return inputs, withdrawn


def _rows_in(table: Path) -> dict[str, Record]:
    try:
        lines = table.read_bytes().splitlines() if table.exists() else []
        return {key_in_study(row.get("set", ""), row["id"]): row for row in map(json.loads, lines)}
    except (OSError, AttributeError, LookupError, ValueError):
        raise InputError(f"{table} is not as `earwitness synth` writes it. {NEW_FOLDER}") from None


def _row(item: Item, copy: Callable[[Path | None], str]) -> Record:
    """In the columns that `import` reads."""
    same = ("text", "language", "speaker", "instruction", "question", "reference", "prompt_embedding", "tags")
    row = {
        "id": item.id_in_set,
        "set": item.test_set,
        **{name: getattr(item, name) for name in same},
        **_prompts(item, copy),
        "context": [{"speaker": t.speaker, "text": t.text, "audio": copy(t.audio)} for t in item.turns],
    }
    return {name: value for name, value in row.items() if value}


def _prompts(item: Item, name: Callable[[Path], str]) -> dict[str, str]:
    prompts: dict[str, str] = {}
    of_speakers = [(f"_speaker{speaker}", text, audio) for speaker, text, audio in item.speaker_prompts]
    for suffix, text, audio in [("", item.prompt_text, item.prompt_audio), *of_speakers]:
        prompts |= {f"prompt_text{suffix}": text, f"prompt_audio{suffix}": name(audio) if audio else ""}
    return prompts


def _inputs_of(row: Record) -> str:
    """A prompt's name is the hash of its audio, so that counts too."""
    spoken = ("text", "language", "instruction", "prompt_text", "prompt_audio")
    return fingerprint({name: value for name, value in row.items() if name.startswith(spoken)})


def _copy_of(out: Path, audio: Path | None) -> str:
    """The folder holds its own prompts, so that it can be moved, zipped or uploaded."""
    if not audio:
        return ""
    with explaining_failure(audio, "read"):
        name = f"{_PROMPTS}/{file_hash(audio)[:24]}{audio.suffix.lower()}"
    if not (out / name).exists():
        with whole_file(out / name) as draft:
            shutil.copyfile(audio, draft)
    return name


def _audio_names(items: Sequence[Item], log: ReplyLog) -> list[str]:
    """Some file systems ignore case, so ids that differ only in it are told apart by a hash."""
    keys = {item.key for item in items} | {record["key"] for record in log.records.values()}
    alike = Counter(key.casefold() for key in keys)
    return [_file_name(item.key, marked=alike[item.key.casefold()] > 1) for item in items]


def _file_name(name: str, *, marked: bool = False) -> str:
    safe = "/".join(re.sub(r"[^\w.+@=-]|^[._]|^$", "-", part)[:64] for part in name.split("/"))
    return name if safe == name and not marked else f"{safe}-{fingerprint(name)[:8]}"


class _SystemRun(ReplyLog):
    def __init__(self, folder: Path, model: SpeechModel, system: Record, inputs: Mapping[str, str]) -> None:
        super().__init__(folder / SYNTH_LOG)
        self._model, self._system, self._inputs = model, system, inputs
        self._settings, self._files = fingerprint(model.settings), _states(model.files)
        if others := {record.get("system") for record in self.records.values()} - {system["system"]}:
            raise InputError(f"{folder} holds the system '{others.pop()}'. Give another name with --system.")

    def job(self, item: Item, name: str, seed: int) -> Job:
        def ask(attempts: Attempts) -> tuple[Record, Sound]:
            speech = self._model.speak(_speech_inputs(item, seed), attempts)
            timing = {**speech.timing(), "concurrency": self._model.concurrency}
            return {"timing": timing, "files": self._files}, speech.sound

        place = {"key": item.key, "set": item.test_set, "item": item.id_in_set, "seed": seed}
        facts = {**self._system, **place, "model": self._model.settings, "inputs": self._inputs[item.key]}
        if seed:
            return Job(f"{item.key} (seed {seed})", facts, ask, f"seed-{seed}/{name}.wav")
        return Job(item.key, facts, ask, f"{name}.wav")

    def warm_up(self, job: Job) -> None:
        with suppress(RequestError, ModelError):  # a model that is given up remembers why
            job.ask(Attempts())
        # A file that the model itself writes to, such as a log, is not its weights.
        self._files = dict(self._files.items() & _states(self._files).items())

    def is_of_model(self, record: Record) -> bool:
        is_same = fingerprint(record["model"]) == self._settings and not self._model.is_live
        return is_same and record["files"].items() <= self._files.items()


def _speech_inputs(item: Item, seed: int) -> Inputs:
    inputs: dict[str, Any] = {"text": item.text, "language": item.language, "instruction": item.instruction}
    inputs |= _prompts(item, str)
    if item.speaker_prompts:
        inputs["prompt_audio"] = [str(each.audio) for each in item.speaker_prompts]
        inputs["prompt_text"] = [each.text for each in item.speaker_prompts]
    return {name: value for name, value in inputs.items() if value} | {"seed": seed}


def _states(paths: Collection[str]) -> dict[str, str]:
    """For those that exist: a file's hash, or the sizes and times of the files in a folder."""
    states = {}
    for written in filter(None, paths):
        with suppress(OSError, ValueError):
            if (path := Path(written)).is_file():
                states[written] = file_hash(path)
            elif path.resolve() != Path.cwd():
                files = [(file.name, file.stat()) for file in sorted(path.iterdir()) if file.is_file()]
                states[written] = fingerprint([(name, s.st_size, s.st_mtime_ns) for name, s in files])
    return states


def _reconcile(
    log: ReplyLog, inputs: Mapping[str, str], is_of_model: Callable[[Record], bool] | None = None
) -> Counter[str]:
    """For these items, moves audio that does not fit to `.replaced`, and from there what fits again.

    With no model at hand, only an output's latest audio fits. Counts what left the batch, by system."""
    replaced, latest, left = ReplyLog(log.folder / _REPLACED / SYNTH_LOG), dict(log.records), Counter[str]()

    def fits(record: Record, audio: Path) -> bool:
        is_own = is_of_model(record) if is_of_model else record == latest.get(record["id"])
        is_current = is_own and record["inputs"] == inputs.get(record["key"]) and audio.exists()
        return is_current and record["audio_sha256"] == file_hash(audio)

    with explaining_failure(log.folder):
        for record in [each for key, each in latest.items() if log.has_reply(key) and each["key"] in inputs]:
            if not fits(record, audio := log.folder / record["audio"]):
                del log.records[record["id"]]  # an output whose file is gone counts as missing
                if audio.exists():
                    replaced.folder.mkdir(exist_ok=True)
                    replaced.save({"id": (name := f"{fingerprint(record)[:24]}.wav"), "record": record})
                    audio.replace(replaced.folder / name)
                    left[record["system"]] += 1
        for name, line in replaced.records.items():
            if not log.has_reply((record := line["record"])["id"]) and fits(record, replaced.folder / name):
                log.save(record)
                os.renames(replaced.folder / name, log.folder / record["audio"])
    return left


def _percentiles(values: Sequence[float]) -> dict[str, float | None]:
    p50, p95 = np.percentile(values, [50, 95]).round(4).tolist() if values else (None, None)
    return {"p50": p50, "p95": p95}
