"""Result files, written as the commands write them."""

import json
import statistics

from typer.testing import CliRunner

from annotation.results.gate import run_gate
from autometrics.intervals import mean_interval
from autometrics.options import GateOptions
from evalsite import cli

METRICS = {
    "wer": {"label": "WER", "unit": "%", "lower_is_better": True},
    "ss": {"label": "Speaker similarity", "unit": "", "lower_is_better": False},
    "duration": {"label": "Duration", "unit": "s", "lower_is_better": None},
    "stutters": {"label": "Stutters", "unit": "%", "lower_is_better": True},
}
MISSING = object()
# Rows are raters and columns are items.
RATINGS = {"A": ["5443", "443.", "32..", "5.42"], "B": ["3422", "322.", "22..", "4.2."]}


def run(words, *more):
    return CliRunner().invoke(cli._app, [*words.split(), *more], catch_exceptions=False)


def write_scores(path, sets, *, metric="wer", model="whisper", text="Text"):
    """`sets` gives each system's values, item by item. None failed, and a tuple is an item's takes."""
    rows, by_set = [], {}
    for name, systems in sets.items():
        by_set[name] = {"systems": {}}
        for system, values in systems.items():
            made = {n: v if isinstance(v, tuple) else (v,) for n, v in enumerate(values) if v is not MISSING}
            where = {"system": system, "language": "en", **({"set": name} if name else {})}
            rows += [
                {**where, "item": str(n), "text": f"{text} {n}", metric: v} for n in made for v in made[n]
            ]
            means = [statistics.fmean(takes) for takes in made.values() if None not in takes]
            figures = {
                "mean": statistics.fmean(means) if means else None,
                **dict(zip(("low", "high"), mean_interval(means), strict=True)),
                "n": len(means),
                "missing": len(values) - len(made),
                "failed": len(made) - len(means),
            }
            by_set[name]["systems"][system] = {metric: {**figures, "languages": {"en": figures}}}
    whole = {
        "format": "earwitness-scores",
        "whole_audio": True,
        "format_version": 1,
        "metrics": {metric: METRICS[metric]},
        **(by_set[""] if list(sets) == [""] else {"sets": by_set}),
        "items": rows,
        "recipes": {metric: {"en": {"model": model, "id": model, "description": model}}},
    }
    path.write_text(json.dumps(whole))


def write_analysis(path, ratings=RATINGS):
    lines = [
        f"r{rater},{system},i{item},{score}"
        for system, rows in ratings.items()
        for rater, row in enumerate(rows)
        for item, score in enumerate(row)
        if score != "."
    ]
    path.with_suffix(".csv").write_text("\n".join(["rater,system,item,score", *lines]))
    path.write_text(run(f"analyze {path.with_suffix('.csv')} --scale 1-5 --json").stdout)


def write_emotions(folder, system, right, items=20):
    """A model's results on a set in which it gets the items in `right` right."""
    rows = [
        {
            "id": f"e{n}",
            "reference": "happy" if n % 2 else "sad",
            "language": "en",
            "model_output": "happy" if (n in right) == bool(n % 2) else "sad",
        }
        for n in range(items)
    ]
    (folder / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run(f"bench score emotion {folder}/set.jsonl --name {system} --out {folder}/{system}.json")


def gate_of(results, new, against, margins):
    return run_gate(results, GateOptions(new=new, against=against, margin=tuple(margins)))
