"""A study's curves as figures, a picture or text."""

import json
from collections.abc import Iterator
from typing import Any

from annotation.checkpoints.curves import StudyCurves
from annotation.checkpoints.drafting import shortlist
from annotation.records import Record, csv_pieces
from annotation.reports.figures.curves import Curve, Reading
from annotation.reports.formats.charts.curves import curves_chart
from annotation.reports.formats.charts.drawing import PICTURE_TYPES, draw
from annotation.reports.wording.cells import Table
from annotation.reports.wording.curves import (
    curve_table,
    curve_title,
    curve_verdict,
    gap_to_best,
    standing_of,
)
from autometrics.errors import InputError

CURVE_SUFFIXES = (*PICTURE_TYPES, "csv", "json")

_COLUMNS = (
    *("set", "measure", "unit", "language", "test", "versus", "system", "run", "step"),
    *(
        "mean",
        "low",
        "high",
        "items",
        "standing",
        "minus_best",
        "minus_best_low",
        "minus_best_high",
        "p_holm",
    ),
    *("simulated", "provisional"),
)


def curves_as_dict(found: StudyCurves) -> dict[str, Any]:
    return {
        "study": found.study.name,
        "simulated": found.study.simulated,
        "cautions": found.cautions,
        "runs": [found.run] if found.run else found.runs,
        "leading_everywhere": [system.label for system in found.leading_everywhere],
        "curves": [
            {
                **_about(curve),
                "verdict": curve_verdict(curve),
                "best": curve.best.label if curve.best else None,
                "level_with_best": [system.label for system in curve.level_with_best],
                "shortlist": [system.label for system in shortlist(curve)],
                "checkpoints": [_reading(curve, each) for each in curve.checkpoints],
                "baselines": [_reading(curve, each) for each in curve.baselines],
            }
            for curve in found.curves
        ],
    }


def curves_file(found: StudyCurves, suffix: str) -> bytes:
    """`suffix` is one of `CURVE_SUFFIXES`."""
    if suffix == "json":
        return (json.dumps(curves_as_dict(found), ensure_ascii=False, indent=2) + "\n").encode()
    if suffix == "csv":
        return "".join(csv_pieces(_COLUMNS, _records(found))).encode()
    if not found.curves:
        raise InputError(f"There is no curve to draw. {found.verdict}")
    return draw(curves_chart(found.curves, found.cautions), suffix)


def curves_text(found: StudyCurves) -> list[str | Table]:
    """The verdicts come last, where a terminal leaves them in view."""
    verdicts = [
        f"{curve_title(curve, found.curves)}: {' '.join(sentences)}"
        for curve in found.curves
        if (sentences := curve_verdict(curve))
    ]
    tables = [curve_table(curve, found.curves) for curve in found.curves]
    parts: list[str | Table] = [found.study.name, *tables, *verdicts, found.verdict, *found.cautions]
    return [part for part in parts if part]


def _records(found: StudyCurves) -> Iterator[Record]:
    for curve in found.curves:
        for each in [*curve.baselines, *curve.checkpoints]:
            yield {**_about(curve), **_reading(curve, each), "simulated": found.study.simulated}


def _about(curve: Curve) -> Record:
    return {
        **{"set": curve.test_set, "measure": curve.key, "unit": curve.unit, "language": curve.language},
        **{"test": curve.test.pk if curve.test else None, "versus": curve.versus or None},
        **{"lower_is_better": curve.lower_is_better, "provisional": curve.provisional},
    }


def _reading(curve: Curve, reading: Reading) -> Record:
    system, pair = reading.system, curve.against_best.get(reading.system.label)
    return {
        **{"system": system.label, "run": system.run, "step": system.step},
        **{"mean": reading.mean, "low": reading.low, "high": reading.high, "items": reading.items},
        "standing": standing_of(curve, reading),
        **dict(
            zip(("minus_best", "minus_best_low", "minus_best_high"), gap_to_best(curve, reading), strict=True)
        ),
        "p_holm": pair.p_holm if pair else None,
    }
