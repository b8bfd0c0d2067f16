"""Automatic metrics as columns."""

import statistics
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from annotation.paper.columns import Column, Entry, Results
from annotation.paper.sources.failures import error_rates, failure_columns
from autometrics.metrics.diagnosis.alignment import Heard

# Any other metric whose values are all 0 or 1, or 0% or 100%, is a yes-or-no rate. These are so by chance.
_AMOUNTS = ("cer", "wer", "pinyin", "ss", "judge", "audio_judge", "dnsmos", "clipping")
_SHORT_LABELS = {"ss": "SIM"}
_DECIMALS = {"ss": 3}


def metric_column(key: str, label: str, unit: str, **facts: Any) -> Column:
    return Column(
        key=key,
        label=_SHORT_LABELS.get(key, label),
        aliases=[_SHORT_LABELS.get(key, label)],
        unit=unit,
        yes=None if key in _AMOUNTS else 100 if unit == "%" else 1,
        decimals=_DECIMALS.get(key, 2),
        **facts,
    )


def metric_entry(summary: Mapping[str, Any], values: Mapping[str, float]) -> Entry:
    return Entry(
        value=number(summary["mean"]),
        low=number(summary["low"]),
        high=number(summary["high"]),
        n=int(summary["n"]),
        absent=int(summary["missing"] + summary["failed"] + summary.get("pending", 0)),
        values=values,
    )


def number(written: Any) -> float | None:
    return None if written is None else float(written)


def from_scores(data: Mapping[str, Any], source: str) -> Results:
    """The JSON of `earwitness score`."""
    rows: dict[tuple[str, str], list[Mapping[str, Any]]] = defaultdict(list)
    for row in data["items"]:
        rows[row.get("set", ""), row["language"]].append(row)
    columns = []
    for test_set, of_set in (data.get("sets") or {"": data}).items():
        for language in sorted(language for name, language in rows if name == test_set):
            for key, facts in data["metrics"].items():
                values = _by_system(rows[test_set, language], key)
                entries = {
                    system: metric_entry(summary, values.get(system, {}))
                    for system, metrics in of_set["systems"].items()
                    if (summary := metrics[key]["languages"].get(language))
                }
                recipe = data["recipes"].get(key, {}).get(language)
                column = metric_column(
                    key,
                    str(facts["label"]),
                    str(facts["unit"]),
                    source=source,
                    test_set=test_set,
                    language=language,
                    lower_is_better=facts["lower_is_better"],
                    entries=entries,
                    recipe={"metric": dict(recipe)} if recipe else {},
                    texts={str(row["item"]): str(row["text"]) for row in rows[test_set, language]},
                )
                columns.append(column)
    for place, rate in error_rates(columns).items():
        clips = [
            Heard(row["system"], str(row["item"]), rate.language, row["text"], details, rate.recipe["metric"])
            for row in rows[place]
            if row[rate.key] is not None
            and "transcript" in (details := row.get("details", {}).get(rate.key, {}))
        ]
        columns += failure_columns(rate, clips)
    # A metric may cover only some languages.
    return Results([column for column in columns if column.entries])


def _by_system(rows: list[Mapping[str, Any]], key: str) -> dict[str, dict[str, float]]:
    takes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.get(key) is not None:
            takes[row["system"]][str(row["item"])].append(float(row[key]))
    return {
        system: {item: statistics.fmean(values) for item, values in by_item.items()}
        for system, by_item in takes.items()
    }
