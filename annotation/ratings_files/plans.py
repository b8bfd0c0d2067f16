"""Applying a plan's looks to a file of ratings: the plan that `--plan` names, or the one in an export."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotation.listening.planning.pairing import planned_pairs
from annotation.ratings_files.columns import RatingColumns
from annotation.results.findings import ANCHOR, Findings
from annotation.stats.looks import Decision, HowItRan, StoppingPlan
from annotation.stats.table import RatingTable
from autometrics.errors import InputError
from autometrics.reading.own_files import checked

_LARGEST_PLAN = 1_000_000
_CURE = "Make one with `earwitness plan --json`."


def read_plan(path: Path) -> StoppingPlan:
    try:
        if path.stat().st_size > _LARGEST_PLAN:
            raise InputError(f"{path} is too large to be a plan. {_CURE}")
        return checked(StoppingPlan, json.loads(path.read_bytes()), str(path), _CURE)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_CURE}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {_CURE}") from None


def carried_plan(read: RatingColumns) -> StoppingPlan | None:
    """An export's. A damaged 'setup' cell is reported where the rest of it is read."""
    setup, source = read.setup(), f"The plan in {read.name}"
    return checked(StoppingPlan, setup["plan"], source, _CURE) if "plan" in setup else None


def with_decision(findings: Findings, plan: StoppingPlan, baseline: str) -> Findings:
    """An export's plan also says how its test ran. Otherwise raters are taken as they first appear."""
    table, scale = findings.headline.ratings, findings.scale
    ran = plan.ran or HowItRan()
    systems = ran.systems or _systems(findings, table)
    against = _baseline(plan, baseline or findings.baseline, systems)
    pairs = planned_pairs(systems, against)
    if plan.comparisons not in (None, len(pairs)) or not pairs:
        raise InputError(
            f"The plan is for {plan.systems or 'at least 2'} systems, and the ratings have "
            f"{len(systems)}: {', '.join(systems[:10])}. Its levels hold only for the comparisons it planned."
        )
    if plan.difference > scale.ends[1] - scale.ends[0]:
        raise InputError(f"The plan's difference, {plan.difference:g}, is too large for a {scale.phrase}.")
    raters = dict.fromkeys(table.rater_names[code] for code in dict.fromkeys(table.rater.tolist()))
    order = [name for name in (ran.finished if plan.ran else raters) if name in raters]
    unseen = Decision(plan, pairs, scale.is_share, (), ran.to_last_look, ran.recomputed)
    decision = replace(unseen, on_shared_items=findings.on_shared_items).after(table, order)
    why = ""
    if (look := decision.next_look) and not decision.stop:
        why = f"Look {decision.look + 1} needs {look.raters} raters, and the file has {len(order)}."
    provisional = (findings.provisional if plan.ran else "") or why
    return replace(findings, baseline=against or "", decision=decision, provisional=provisional)


def _systems(findings: Findings, table: RatingTable) -> list[str]:
    """In order of first appearance, without MUSHRA's anchors."""
    codes = table.system if table.versus is None else np.concatenate([table.system, table.versus])
    names = (table.system_names[code] for code in dict.fromkeys(codes.tolist()))
    return [name for name in names if findings.roles.get(name) != ANCHOR]


def _baseline(plan: StoppingPlan, named: str, systems: Sequence[str]) -> str | None:
    if not (named or plan.against_baseline):
        return None
    if not named and len(systems) == 2 and "baseline" not in systems:
        return None
    if (named or "baseline") not in systems:
        fault = f"There is no system '{named}'" if named else "The plan is against a baseline"
        raise InputError(f"{fault}. Name the baseline with --baseline: one of {', '.join(systems[:10])}.")
    return named or "baseline"
