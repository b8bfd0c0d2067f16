"""Which systems are checkpoints of a training run, and what they are called."""

import re
from collections.abc import Mapping
from decimal import Decimal

from autometrics.errors import InputError
from autometrics.options import LAST_STEP
from autometrics.reading.batches.contents import Batch, Checkpoint, some_of

_STEP = re.compile(r"\D*([0-9]{1,15}(?:\.[0-9]{1,6})?)(?:([km])(?![a-z]))?\D*", re.IGNORECASE)
_TIMES = {"": 1, "k": 1000, "m": 1_000_000}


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
