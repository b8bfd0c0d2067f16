"""A command's JSON, as a dictionary, a data frame or a table in a notebook."""

import json
from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING, Any

from autometrics.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

# What `flat` gives, and what each figure adds to the metric's name.
_FLAT = {
    "mean": "",
    "pooled": "_pooled",
    "p50": "_p50",
    "p95": "_p95",
    "missing": "_missing",
    "failed": "_failed",
}
_INTERVAL = "low and high bound the 95% interval."


class Result(ABC):
    def __init__(self, written: str) -> None:
        self._written = written

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        figures: dict[str, Any] = json.loads(self._written)
        return figures

    def to_pandas(self) -> "pd.DataFrame":
        try:
            import pandas as pd
        except ImportError:
            raise InputError(
                "to_pandas() needs pandas. Run `pip install pandas`, or use to_dict()."
            ) from None
        return pd.DataFrame(self._rows(self.to_dict()))

    @abstractmethod
    def _rows(self, figures: Row) -> list[Row]:
        """The data frame's."""

    @abstractmethod
    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        """The table's rows, and the sentences below it."""

    def _table(self) -> tuple[list[list[str]], list[str]]:
        rows, remarks = self._shown(self.to_dict())
        names = dict.fromkeys(name for row in rows for name in row)
        filled = [name for name in names if any(row.get(name) is not None for row in rows)]
        return [filled, *([_cell(row.get(name)) for name in filled] for row in rows)], remarks

    def __repr__(self) -> str:
        lines, remarks = self._table()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join([*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), *remarks])

    def _repr_html_(self) -> str:
        (names, *rows), remarks = self._table()
        head = "".join(f"<th>{escape(name)}</th>" for name in names)
        body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
        below = "".join(f"<p>{escape(remark)}</p>" for remark in remarks)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{below}"


class Scores(Result):
    """What `score` found. The data frame has a row for each output; the table, each system's means."""

    @property
    def complete(self) -> bool:
        """False where the command exits 1: an output is missing, or could not be scored."""
        systems = self.to_dict()["systems"].values()
        return not any(each["missing"] or each["failed"] for metrics in systems for each in metrics.values())

    def flat(self, system: str | None = None) -> dict[str, float]:
        """Each mean under a name such as "ours/wer", for any logger. A test set or one of several languages
        follows the metric: "ours/wer/test-zh". With `system`, its figures alone, with no name before them."""
        figures, flat = self.to_dict(), {}
        if system is not None and system not in figures["systems"]:
            raise InputError(f"There is no system '{system}'. Choose from: {', '.join(figures['systems'])}.")
        for test_set, of_set in figures.get("sets", {"": figures}).items():
            for name in of_set["systems"].keys() & ([system] if system else figures["systems"]):
                for key, metric in of_set["systems"][name].items():
                    for language, summary in metric["languages"].items():
                        place = [test_set, language if len(metric["languages"]) > 1 else ""]
                        for figure, label in _FLAT.items():
                            if summary.get(figure) is not None:
                                parts = ["" if system else name, key + label, *place]
                                flat["/".join(filter(None, parts))] = float(summary[figure])
        return dict(sorted(flat.items()))

    def _rows(self, figures: Row) -> list[Row]:
        return [
            {**_flat(row), "error": " ".join(dict.fromkeys(row["errors"].values())) or None}
            for row in figures["items"]
        ]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        rows = [
            {"set": test_set or None, "system": system}
            | {"metric": _title(figures["metrics"][key]), "language": language}
            | {name: summary.get(name) for name in ("mean", "low", "high", "pooled", "p50", "p95")}
            | {name: summary[name] for name in ("n", "missing", "failed")}
            | {
                name: summary.get("takes", {}).get(field)
                for name, field in (("takes", "count"), ("take_sd", "sd"))
            }
            for test_set, of_set in figures.get("sets", {"": figures}).items()
            for key in figures["metrics"]
            for system, metrics in of_set["systems"].items()
            for language, summary in metrics[key]["languages"].items()
        ]
        return rows, [_INTERVAL, *(f"Warning: {problem}" for problem in figures["problems"])]


class Synthesis(Result):
    """What `synth` did, in one row."""

    @property
    def system(self) -> str:
        """Its name in the batch, which for a checkpoint ends in the step."""
        return str(self.to_dict()["system"])

    @property
    def complete(self) -> bool:
        """False where the command exits 1: an output failed, or the model could not be used."""
        figures = self.to_dict()
        return not (figures["failed"] or figures["not_sent"])

    def _rows(self, figures: Row) -> list[Row]:
        times = {f"{key}_{name}": value for key in ("ttfa", "rtf") for name, value in figures[key].items()}
        return [_flat(figures) | times]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        remarks = [f"Warning: {each}" for each in (*figures["warnings"], *figures["problems"])]
        return [row | {"interrupted": None, "run": None} for row in self._rows(figures)], remarks


class Analysis(Result):
    """What `analyze` found. It has a row for each system, or for each pair if the answers compare two."""

    def _rows(self, figures: Row) -> list[Row]:
        rows = [{"system": name, **each} for name, each in figures["systems"].items()]
        return [_flat(row) for row in rows or figures["differences"]]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        names = ("system", "a", "b", "mean", "estimate", "low", "high", "n", "raters", "items", "note")
        labels = [
            f"{label.capitalize()} ratings." for label in ("simulated", "provisional") if figures[label]
        ]
        if decision := figures.get("decision"):
            basis = "low and high bound the interval of each comparison's look."
            return decision["comparisons"], [basis, *labels, *map("Warning: {}".format, figures["warnings"])]
        remarks = [_INTERVAL, *labels, figures["read_as"], *figures["notes"]]
        return (
            [{name: row.get(name) for name in names} for row in self._rows(figures)],
            [*remarks, *(f"Warning: {warning}" for warning in figures["warnings"])],
        )


class Plan(Result):
    """What `plan` worked out. It has a row for each look."""

    def _rows(self, figures: Row) -> list[Row]:
        return [{"look": number, **look} for number, look in enumerate(figures["looks"], 1)]

    def _shown(self, figures: Row) -> tuple[list[Row], list[str]]:
        from annotation.listening.planning.history import StoppingPlan
        from annotation.results.wording.plan import plan_sentence

        minutes = "Minutes: {expected:,.0f} expected, {most:,.0f} at most; full design {full_design:,.0f}."
        said = [
            *figures["notes"],
            plan_sentence(StoppingPlan(**figures)),
            minutes.format(**figures["minutes"]),
        ]
        return [{**row, "level": f"{row['level']:.3g}"} for row in self._rows(figures)], said


def _title(metric: Row) -> str:
    return f"{metric['label']} ({metric['unit']})" if metric["unit"] else str(metric["label"])


def _flat(row: Row) -> Row:
    return {name: value for name, value in row.items() if not isinstance(value, dict | list)}


def _cell(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:z.3f}" if isinstance(value, float) else str(value)
