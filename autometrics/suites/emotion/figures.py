"""Accuracy (WA), mean recall (UA), macro-F1 and the confusion matrix."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autometrics.intervals import wilson_interval
from autometrics.suites.base import Extras, Graded, TextTable

_RESAMPLES = 2000
_NAMES = {"wa": "WA", "ua": "UA", "macro_f1": "Macro-F1"}
_NO_LABEL = "No label"


def class_figures(graded: Sequence[Graded], shown: Callable[[float], str]) -> Extras:
    """Data sets differ in their labels, so with several, each has its own figures as well."""
    names = sorted({each.item.groups.get("dataset", "") for each in graded})
    by_dataset = {
        name: _figures([each for each in graded if each.item.groups.get("dataset") == name])
        for name in (names if len(names) > 1 else ())
    }
    overall = _figures(graded)
    rows = [
        [
            f"{name} {title}".strip(),
            shown(figure["value"]),
            "–" if figure["low"] is None else f"{shown(figure['low'])} to {shown(figure['high'])}",
        ]
        for name, figures in {"": overall, **by_dataset}.items()
        for title, figure in ((title, figures[key]) for key, title in _NAMES.items())
    ]
    note = "WA is accuracy. UA is the mean of the emotions' recalls."
    tables = [TextTable("Across emotions", ["", "Value", "95% interval"], rows, [note])]
    tables += [_matrix(name, each["confusion"]) for name, each in (by_dataset or {"": overall}).items()]
    return Extras({**overall, "by_dataset": by_dataset} if by_dataset else overall, tables)


def _figures(graded: Sequence[Graded]) -> dict[str, Any]:
    pairs = [(item.reference, measurement.details.get("label")) for item, measurement in graded]
    labels = sorted({label for pair in pairs for label in pair if label is not None})
    columns = [*labels, None]
    counts = np.zeros((len(labels), len(columns)), dtype=np.int64)
    for gold, said in pairs:
        counts[labels.index(gold), columns.index(said)] += 1
    # Drawing items with replacement is drawing the matrix's cells, whatever order the items came in.
    cells = np.flatnonzero(counts)
    drawn = np.zeros((_RESAMPLES, counts.size), dtype=np.int64)
    drawn[:, cells] = np.random.default_rng(0).multinomial(
        len(pairs), counts.flat[cells] / len(pairs), _RESAMPLES
    )
    resampled = drawn.reshape(_RESAMPLES, *counts.shape)
    right = int(np.trace(counts))
    low, high = wilson_interval(right, len(pairs))
    return {
        "wa": {"value": right / len(pairs), "low": low, "high": high},
        "ua": _estimate(_mean_recall(counts), _mean_recall(resampled)),
        "macro_f1": _estimate(_macro_f1(counts), _macro_f1(resampled)),
        "confusion": {
            "labels": labels,
            "counts": counts[:, :-1].tolist(),
            "no_label": counts[:, -1].tolist(),
        },
    }


def _mean_recall(counts: NDArray[np.int64]) -> Any:
    return _mean_ratio(counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1))


def _macro_f1(counts: NDArray[np.int64]) -> Any:
    gold_and_said = counts.sum(axis=-1) + counts.sum(axis=-2)[..., :-1]
    return _mean_ratio(2 * counts.diagonal(axis1=-2, axis2=-1), gold_and_said)


def _mean_ratio(parts: NDArray[np.int64], wholes: NDArray[np.int64]) -> Any:
    """Over the labels that occur."""
    return (parts / np.maximum(wholes, 1)).sum(axis=-1) / (wholes > 0).sum(axis=-1)


def _estimate(value: float, resampled: NDArray[np.float64]) -> dict[str, float | None]:
    low, high = map(float, np.percentile(resampled, [2.5, 97.5]))
    return {"value": float(value), "low": low if low < high else None, "high": high if low < high else None}


def _matrix(dataset: str, confusion: dict[str, Any]) -> TextTable:
    rows = [
        [label, *(f"{count:,}" for count in (*counts, unlabelled))]
        for label, counts, unlabelled in zip(*confusion.values(), strict=True)
    ]
    note = f"Rows are gold labels, and columns are replies. {_NO_LABEL}: missing, or none or several named."
    title = f"Confusion matrix, {dataset}" if dataset else "Confusion matrix"
    return TextTable(title, ["", *confusion["labels"], _NO_LABEL], rows, [note])
