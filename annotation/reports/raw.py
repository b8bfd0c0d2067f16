"""The raw export: every stored rating of a listening test, with whether it counts and why not."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotation.listening.counted_ratings import why_not_counted
from annotation.listening.coverage import Coverage, plays_takes
from annotation.listening.excerpts import excerpts_note
from annotation.listening.kinds.base import Layout, kind_of, questions_of
from annotation.listening.kinds.choice import option_names, right_option
from annotation.listening.looks import plan_as_run
from annotation.listening.marks import cause_names
from annotation.models import ListeningTest, Rating, Sitting, Trial
from annotation.records import Record, csv_pieces, json_pieces
from annotation.reports.listening import SystemNames, unplayed_items, why_provisional
from annotation.studies.sets import sets_played
from autometrics.ordering import group_values
from autometrics.reading.layouts.sets import id_in_set

_COLUMNS = (
    *("rater", "system", "item", "question", "score", "counts", "why_not", "scored"),
    *("versus", "side", "role", "variant", "versus_variant"),
    *("sitting", "trial", "position", "purpose", "passed", "comment", "seconds_taken", "submitted_at"),
    *("standing", "exclusion"),
)
_MARK_COLUMNS = [
    side + name for side in ("", "versus_") for name in ("marked_words", "marked_places", "causes")
]
_FIELDS = (
    *("trial", "slot", "question", "value", "counted", "choice", "clip__item", "clip__cut"),
    *("clip__variant", "clip__output__system", "clip__output__item__key"),
    *("clip__output__item__test_set", "clip__output__take", "versus__output__take"),
    *("versus", "versus__variant", "versus__output__system"),
)
# These store no rating, so each gets one row with no score.
_SCREENING = (Trial.Purpose.HEADPHONES, Trial.Purpose.DICTATION)


def raw_csv(test: ListeningTest) -> Iterator[str]:
    about = _about(test)
    # The set-up is long, so the first row alone carries it.
    setups = itertools.chain([json.dumps(_setup(test), ensure_ascii=False)], itertools.repeat(""))
    records = ({**record, **about, "setup": next(setups)} for record in _records(test))
    return csv_pieces([*_columns(test), *about, "setup"], records)


def raw_json(test: ListeningTest) -> Iterator[str]:
    return json_pieces({**_about(test), "setup": _setup(test)}, "ratings", _records(test))


def _columns(test: ListeningTest) -> list[str]:
    """A test with no sets, takes, marks, options or excerpts has no columns for them."""
    return [
        *_COLUMNS,
        *["set"] * any(sets_played(test)),
        *["take", "versus_take"] * plays_takes(test),
        *_MARK_COLUMNS * test.allow_marks,
        *["picked", "right_answer"] * kind_of(test).has_options,
        *["excerpt_start", "excerpt_end"] * bool(excerpts_note(test)),
    ]


def _about(test: ListeningTest) -> Record:
    kind = kind_of(test)
    return {
        "study": test.study.name,
        "test": test.name,
        "kind": kind.key,
        "scale": f"{kind.name}, {kind.low} to {kind.high}",
        "simulated": test.study.simulated,
        "provisional": why_provisional(test, Coverage(test)),
    }


def _setup(test: ListeningTest) -> Record:
    """What `earwitness analyze` needs, beyond the rows, to write the study's report."""
    sets = sets_played(test)
    return {
        "questions": [{"key": each.key, "name": each.name, "text": each.text} for each in questions_of(test)],
        "headline": kind_of(test).headline,
        "systems": [system.label for system in test.systems.all()],
        "baselines": dict.fromkeys(sets, test.baseline.label if test.baseline else ""),
        "unplayed": {name: unplayed_items(test, name, is_only_set=len(sets) == 1) for name in sets},
        **({"causes": cause_names(test.causes)} if test.allow_marks else {}),
        **({"options": option_names(test)} if kind_of(test).has_options else {}),
        **({"plan": plan_as_run(test)} if test.plan else {}),
    }


def _records(test: ListeningTest) -> Iterator[Record]:
    names, has_sides = SystemNames(test), kind_of(test).layout == Layout.PAIR
    columns = _columns(test)
    causes = cause_names(test.causes)
    options = option_names(test) if kind_of(test).has_options else []
    tagged = test.items.values_list("pk", "instruction", "tags") if test.answer_tag else ()
    right = {pk: right_option(test, instruction, tags) for pk, instruction, tags in tagged}
    sittings = Sitting.objects.filter(rater__test=test, rater__preview=False).select_related("rater")
    # Querying each sitting keeps memory flat, and no cursor open while a slow download waits.
    for sitting in sittings.order_by("rater__number", "number"):
        trials = list(sitting.trials.filter(submitted_at__isnull=False).order_by("position"))
        rows = Rating.objects.filter(trial__sitting=sitting).order_by("slot", "pk").values(*_FIELDS)
        answers = group_values((row["trial"], row) for row in rows)
        exclusion, why_not = sitting.rater.exclusion or sitting.exclusion, why_not_counted(sitting)
        standing = "excluded" if exclusion else "pending" if why_not else "kept"
        for trial in trials:
            shared = {**dict.fromkeys(columns), "rater": sitting.rater.pseudonym, "sitting": sitting.number}
            shared |= {**_about_trial(trial), "standing": standing, "exclusion": exclusion}
            if trial.purpose in _SCREENING:
                yield {**shared, "counts": False, "why_not": _why_unscored(trial.purpose), "scored": False}
            for row in answers[trial.pk]:
                reason = why_not if row["counted"] else _why_unscored(trial.purpose)
                answer = {**_about_answer(row, names, has_sides), **_about_marks(trial, row, causes)}
                if options:
                    answer["picked"] = options[row["choice"] - 1]
                    answer["right_answer"] = right.get(row["clip__item"])
                own = {name: value for name, value in answer.items() if name in shared}
                yield {**shared, **own, "counts": not reason, "why_not": reason}


def _about_trial(trial: Trial) -> dict[str, Any]:
    return {
        "trial": trial.position + 1,
        "purpose": trial.purpose,
        "passed": trial.passed,
        # What a rater typed in a dictation would give its answer away.
        "comment": "" if trial.purpose in _SCREENING else trial.comment,
        "seconds_taken": trial.seconds_taken,
        "submitted_at": trial.submitted_at.isoformat(timespec="seconds") if trial.submitted_at else None,
    }


def _about_answer(row: Mapping[str, Any], names: SystemNames, has_sides: bool) -> Record:
    variant, versus = row["clip__variant"], names.by_id.get(row["versus__output__system"])
    system = names.of_clip(variant, row["clip__output__system"])
    key, test_set = row["clip__output__item__key"], row["clip__output__item__test_set"]
    slot = row["slot"]
    start, end = row["clip__cut"]["seconds"] if row["clip__cut"] else (None, None)
    return {
        "system": system,
        "item": key and id_in_set(key, test_set),
        **{"set": test_set, "take": row["clip__output__take"], "versus_take": row["versus__output__take"]},
        "question": row["question"],
        "score": row["value"],
        "scored": row["counted"],
        **{"excerpt_start": start, "excerpt_end": end},
        "versus": versus,
        "side": "AB"[slot] if has_sides else None,
        "position": slot + 1,
        "role": names.roles.get(system) if system else None,
        "variant": variant,
        "versus_variant": row["versus__variant"],
    }


def _about_marks(trial: Trial, row: Mapping[str, Any], causes: Sequence[str]) -> Record:
    sides = {1 - row["slot"]: "versus_", row["slot"]: ""} if row["versus"] else {row["slot"]: ""}
    cells = dict.fromkeys(_MARK_COLUMNS, "")
    for mark in trial.marks or ():
        if (side := sides.get(mark["slot"])) is not None:
            cells[f"{side}marked_words"] = " ".join(mark["words"])
            cells[f"{side}marked_places"] = " ".join(str(place + 1) for place in mark["places"])
            cells[f"{side}causes"] = "; ".join(causes[place] for place in mark["causes"])
    return cells


def _why_unscored(purpose: str) -> str:
    if purpose == Trial.Purpose.SCORED:
        return "Filler: the rater had already rated this clip"
    return f"{purpose.capitalize()} trial"
