"""Applying a plan's looks to a file of ratings: the plan that `--plan` names, or the one in an export."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from annotation.listening.planning.history import PlannedDecision, rule_of
from annotation.listening.planning.question import Plan
from annotation.ratings_files.columns import RatingColumns
from annotation.results.findings import ANCHOR, Description
from annotation.stats.looks import decide
from annotation.stats.table import Answers, RatingTable
from autometrics.errors import InputError
from autometrics.reading.own_files import checked

_LARGEST_PLAN = 1_000_000
_CURE = "Make one with `earwitness plan --json`."


def read_plan(path: Path) -> Plan:
    try:
        if path.stat().st_size > _LARGEST_PLAN:
            raise InputError(f"{path} is too large to be a plan. {_CURE}")
        return _checked_plan(json.loads(path.read_bytes()), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_CURE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {_CURE}") from None


def carried_plan(read: RatingColumns) -> Plan | None:
    """An export's. A damaged 'setup' cell is reported where the rest of it is read."""
    try:
        plan = json.loads(next(filter(None, read["setup"].values), "{}"))["plan"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return _checked_plan(plan, f"The plan in {read.name}")


class _Look(BaseModel):
    raters: int = Field(strict=True, gt=1)
    level: float = Field(strict=True, gt=0, lt=1, description="Give a 'level' between 0 and 1.")


class _Ran(BaseModel):
    """How a test ran, in its export."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    systems: list[str] = []
    finished: list[str] = []
    to_last_look: bool = False
    recomputed: bool = False


class _PlanFile(BaseModel):
    """What deciding needs. The rest is for people to read, and is kept as it is."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)
    looks: list[_Look] = Field(min_length=1)
    difference: float = Field(strict=True, gt=0, description="It is the margin of equivalence, over 0.")
    minutes: dict[str, float | None] = {}
    ran: _Ran | None = None

    @field_validator("looks")
    @classmethod
    def _take_ever_more_raters(cls, looks: list[_Look]) -> list[_Look]:
        for number, (before, look) in enumerate(pairwise(looks), 2):
            if look.raters <= before.raters:
                raise ValueError(f"look {number} needs more 'raters' than {before.raters}")
        return looks


def _checked_plan(written: object, name: str) -> Plan:
    plan = checked(_PlanFile, written, name, _CURE)
    minutes = {key: each for key, each in plan.minutes.items() if each and each > 0}
    return {**plan.model_dump(exclude_unset=True), "minutes": minutes}


def with_decision(
    about: Description, answers: Answers, plan: Plan, *, baseline: str, on_shared_items: bool
) -> Description:
    """An export's plan also says how its test ran. Otherwise raters are taken as they first appear."""
    keys = [each.key for each in about.questions if each.key in about.headline] or [about.questions[0].key]
    table = answers.scores(keys, kept_only=True)
    ran = plan.get("ran") or {}
    systems = ran.get("systems") or _systems(about, table)
    against = _baseline(plan, baseline or about.baseline, systems)
    rule = rule_of(plan, systems, against, as_share=about.scale.is_share)
    if len(rule.pairs) != plan.get("comparisons", len(rule.pairs)) or not rule.pairs:
        raise InputError(
            f"The plan is for {plan.get('systems', 'at least 2')} systems, and the ratings have "
            f"{len(systems)}: {', '.join(systems[:10])}. Its levels hold only for the comparisons it planned."
        )
    if rule.margin > about.scale.ends[1] - about.scale.ends[0]:
        raise InputError(f"The plan's difference, {rule.margin:g}, is too large for a {about.scale.phrase}.")
    order = list(dict.fromkeys(table.rater.tolist()))
    if ran:
        code_of = {table.rater_names[code]: code for code in order}
        order = [code_of[name] for name in ran.get("finished", ()) if name in code_of]
    to_last_look, recomputed = bool(ran.get("to_last_look")), bool(ran.get("recomputed"))
    found = decide(table, order, replace(rule, on_shared_items=on_shared_items), to_last_look=to_last_look)
    decision = PlannedDecision(found.rule, found.history, plan, recomputed, to_last_look)
    why = ""
    if (look := decision.next_look) and not decision.stop:
        why = f"Look {decision.look + 1} needs {look.raters} raters, and the file has {len(order)}."
    return replace(
        about,
        baseline=against or "",
        decision=decision,
        provisional=(about.provisional if ran else "") or why,
    )


def _systems(about: Description, table: RatingTable) -> list[str]:
    """In order of first appearance, without MUSHRA's anchors."""
    codes = table.system if table.versus is None else np.concatenate([table.system, table.versus])
    names = (table.system_names[code] for code in dict.fromkeys(codes.tolist()))
    return [name for name in names if about.roles.get(name) != ANCHOR]


def _baseline(plan: Plan, named: str, systems: Sequence[str]) -> str | None:
    if not (named or plan.get("against_baseline")):
        return None
    if not named and len(systems) == 2 and "baseline" not in systems:
        return None
    if (named or "baseline") not in systems:
        fault = f"There is no system '{named}'" if named else "The plan is against a baseline"
        raise InputError(f"{fault}. Name the baseline with --baseline: one of {', '.join(systems[:10])}.")
    return named or "baseline"
