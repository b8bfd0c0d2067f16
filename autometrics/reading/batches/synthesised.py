"""The outputs that `earwitness synth` lists in each system's log, with their timings and failures."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autometrics.options import LAST_STEP
from autometrics.reading.batches.contents import Batch, Checkpoint
from autometrics.reading.layouts.sets import id_in_set
from autometrics.storing import read_log, storable

SYNTH_LOG = "synth.jsonl"
_TIMES = ("ttfa", "rtf", "stalls", "longest_wait")


def is_synth_log(name: str) -> bool:
    return posixpath.basename(name) == SYNTH_LOG


def add_synthesised(batch: Batch, log: str, files: Mapping[str, Path], sets: Mapping[str, str]) -> None:
    """`log` and `files` are by their path in the batch. `sets` has the test set of each known item."""
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for key, test_set in sets.items():
        keys[id_in_set(key, test_set)][test_set] = key
    try:
        # With neither an error nor a file, an output has been withdrawn, and is missing.
        found = [
            (record, path)
            for record in read_log(files[log]).values()
            for path in [files.get(posixpath.join(posixpath.dirname(log), record["audio"] or "."))]
            if path or record.get("error")
        ]
        has_takes = len({record["seed"] for record, _ in found}) > 1
        for record, path in found:
            in_sets = keys[record["item"]]
            # The sets may have other names here, from --set or from the study.
            if item := next(iter(in_sets.values())) if len(in_sets) == 1 else in_sets.get(record["set"]):
                _add(batch, record, item, str(int(record["seed"])) if has_takes else "", path)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        cure = "Run `earwitness synth` into a new folder, or delete this file to read the audio alone"
        batch.add_error(log, f"is not as `earwitness synth` writes it ({error!r:.80}). {cure}.")


def _add(batch: Batch, record: Mapping[str, Any], key: str, take: str, path: Path | None) -> None:
    system = storable(str(record["system"]))
    if record["step"] is not None:
        if not 0 <= (step := int(record["step"])) <= LAST_STEP:
            raise ValueError("step")
        batch.checkpoints[system] = Checkpoint(storable(str(record["run"])), step)
    facts: dict[str, Any]
    if path:
        batch.add_output(system, key, take, path)
        timing = record["timing"]
        facts = {name: float(timing[name]) for name in _TIMES if name in timing}
        facts["concurrency"] = int(timing["concurrency"])
        if not all(0 <= value < math.inf for value in facts.values()):
            raise ValueError("timing")
    else:
        batch.systems.setdefault(system, {})
        facts = {"error": storable(str(record["error"]))}
    batch.synthesis.setdefault(system, {})[key, take] = facts
