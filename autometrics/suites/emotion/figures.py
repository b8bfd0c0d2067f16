"""Accuracy (WA), mean recall (UA), macro-F1 and the confusion matrix."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autometrics.intervals import percentile_interval, resampled_sums, wilson_interval
from autometrics.scoring.tables import Cell, Table, number_cell
from autometrics.suites.base import Extras, Graded

_NAMES = {"wa": "WA", "ua": "UA", "macro_f1": "Macro-F1"}
_NO_LABEL = "No label"


def class_figures(graded: Sequence[Graded], shown: Callable[[float, float, float], Cell]) -> Extras:
    """Data sets differ in their labels, so with several, each has its own figures as well."""
    names = sorted({each.item.groups.get("dataset", "") for each in graded})
    by_dataset = {
        name: _figures([each for each in graded if each.item.groups.get("dataset") == name])
        for name in (names if len(names) > 1 else ())
    }
    overall = _figures(graded)
    rows = [
        [Cell(f"{name} {title}".strip()), shown(figure["value"], figure["low"], figure["high"])]
        for name, figures in {"": overall, **by_dataset}.items()
        for title, figure in ((title, figures[key]) for key, title in _NAMES.items())
    ]
    note = "WA is accuracy. UA is the mean of the emotions' recalls."
    tables = [Table("Across emotions", "With 95% intervals.", ["Figure", "Value"], rows, [note])]
    tables += [_matrix(name, each["confusion"]) for name, each in (by_dataset or {"": overall}).items()]
    return Extras({**overall, "by_dataset": by_dataset} if by_dataset else overall, tables)


def _figures(graded: Sequence[Graded]) -> dict[str, Any]:
    pairs = [(item.reference, measurement.details.get("label")) for item, measurement in graded]
    labels = sorted({label for pair in pairs for label in pair if label is not None})
    columns = [*labels, None]
    counts = np.zeros((len(labels), len(columns)), dtype=np.int64)
    for gold, said in pairs:
        counts[labels.index(gold), columns.index(said)] += 1
    # The items go in the order of the matrix's cells, whatever order they came in.
    cell_of_item = np.repeat(np.arange(counts.size), counts.ravel())
    resampled = resampled_sums(np.arange(counts.size)[:, None] == cell_of_item).T.reshape(-1, *counts.shape)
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


def _mean_recall(counts: NDArray[Any]) -> Any:
    return _mean_ratio(counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1))


def _macro_f1(counts: NDArray[Any]) -> Any:
    gold_and_said = counts.sum(axis=-1) + counts.sum(axis=-2)[..., :-1]
    return _mean_ratio(2 * counts.diagonal(axis1=-2, axis2=-1), gold_and_said)


def _mean_ratio(parts: NDArray[Any], wholes: NDArray[Any]) -> Any:
    """Over the labels that occur."""
    return (parts / np.maximum(wholes, 1)).sum(axis=-1) / (wholes > 0).sum(axis=-1)


def _estimate(value: float, resampled: NDArray[np.float64]) -> dict[str, float | None]:
    low, high = percentile_interval(resampled)
    return {"value": float(value), "low": low, "high": high}


def _matrix(dataset: str, confusion: dict[str, Any]) -> Table:
    rows = [
        [Cell(label), *map(number_cell, (*counts, unlabelled))]
        for label, counts, unlabelled in zip(*confusion.values(), strict=True)
    ]
    note = f"Rows are gold labels, and columns are replies. {_NO_LABEL}: missing, or none or several named."
    title = f"Confusion matrix, {dataset}" if dataset else "Confusion matrix"
    return Table(title, note, ["Gold", *confusion["labels"], _NO_LABEL], rows)
