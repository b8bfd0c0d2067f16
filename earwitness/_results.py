"""What a command found: as a dictionary, as a data frame, or in a notebook as the command prints it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

from autometrics.errors import InputError
from autometrics.scoring import tables

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_FLAT = ("mean", "pooled", "p50", "p95", "missing", "failed")


class Result(ABC):
    def __init__(self, written: str, shown: Iterable[str | tables.Table] = ()) -> None:
        """What the command prints with `--json`, and without."""
        self._written, self._shown = written, list(filter(None, shown))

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

    def __repr__(self) -> str:
        return "\n\n".join(part if isinstance(part, str) else _aligned(part) for part in self._shown)

    def _repr_html_(self) -> str:
        from annotation.results.writers.html import html_table

        return "".join(
            _paragraphs(part)
            if isinstance(part, str)
            else _paragraphs(part.title, part.caption) + html_table(part) + _paragraphs(*part.notes)
            for part in self._shown
        )


class Scores(Result):
    """What `score` found. The data frame has a row for each output."""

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
                        for figure in _FLAT:
                            if summary.get(figure) is not None:
                                label = key if figure == "mean" else f"{key}_{figure}"
                                parts = ["" if system else name, label, *place]
                                flat["/".join(filter(None, parts))] = float(summary[figure])
        return dict(sorted(flat.items()))

    def _rows(self, figures: Row) -> list[Row]:
        return [
            {**_flat(row), "error": " ".join(dict.fromkeys(row["errors"].values())) or None}
            for row in figures["items"]
        ]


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


class Analysis(Result):
    """What `analyze` found. It has a row for each system, or for each pair if the answers compare two."""

    def _rows(self, figures: Row) -> list[Row]:
        rows = [{"system": name, **each} for name, each in figures["systems"].items()]
        return [_flat(row) for row in rows or figures["differences"]]


class Plan(Result):
    """What `plan` worked out. It has a row for each look."""

    def _rows(self, figures: Row) -> list[Row]:
        return [{"look": number, **look} for number, look in enumerate(figures["looks"], 1)]


class Comparison(Result):
    """What `compare` found. It has a row for each check."""

    @property
    def verdict(self) -> str:
        """pass, fail or inconclusive."""
        return str(self.to_dict()["verdict"])

    def __bool__(self) -> bool:
        # Otherwise `if compare(...)` would ship anything.
        return self.verdict == "pass"

    def _rows(self, figures: Row) -> list[Row]:
        names = ("set", "column", "metric", "estimate", "low", "high", "margin", "items", "verdict")
        return [{name: check[name] for name in names} for check in figures["checks"]]


class Table(Result):
    """What `table` made. The data frame has a row for each cell, with its figures unrounded."""

    def _rows(self, figures: Row) -> list[Row]:
        return [
            {"system": row["system"], "column": each["id"], "set": each["set"], **row["cells"][each["id"]]}
            for row in figures["rows"]
            for each in figures["columns"]
        ]


def _flat(row: Row) -> Row:
    return {name: value for name, value in row.items() if not isinstance(value, dict | list)}


def _aligned(table: tables.Table) -> str:
    def shown(cell: tables.Cell) -> str:
        beside = f"({cell.note})" if cell.note and not cell.ends else cell.bracketed
        return f"{cell.text} {beside}".strip()

    lines = [table.full_headings, *(list(map(shown, row)) for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    grid = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join(filter(None, [table.title, table.caption, *grid, *table.notes]))


def _paragraphs(*texts: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for text in texts for line in text.splitlines())
