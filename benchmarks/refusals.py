"""Give `import --dry-run` a batch past each limit, beside a tiny batch that it accepts.

Exits 1 unless each is refused with the limit named, within 1 GiB and five times the tiny batch's CPU time.
"""

import io
import itertools
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

_MOST_TIME = 5
_MOST_MIB = 1024
_MIB = 1 << 20
_ROWS = range(3_000_000)
_SMALL = "id,text\nu1,Hello\n"
_Maker = Callable[[Path], None]


def _text(name: str, start: str, rest: Callable[[], Iterable[str]]) -> _Maker:
    def make(batch: Path) -> None:
        with (batch / name).open("w") as file:
            file.writelines(itertools.chain([start], rest()))

    return make


def _workbook(rows: Callable[[], Iterable[tuple[str, str]]]) -> _Maker:
    """Written as XML, because openpyxl keeps to Excel's limits."""

    def make(batch: Path) -> None:
        from openpyxl import Workbook

        Workbook().save(empty := io.BytesIO())
        sheet = "xl/worksheets/sheet1.xml"
        cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
        with (
            zipfile.ZipFile(empty) as source,
            zipfile.ZipFile(batch / "items.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        ):
            for name in set(source.namelist()) - {sheet}:
                book.writestr(name, source.read(name))
            with io.TextIOWrapper(book.open(sheet, "w")) as xml:
                xml.write(source.read(sheet).decode().partition("<sheetData")[0] + "<sheetData>")
                every = itertools.chain([("id", "text")], rows())
                xml.writelines(f"<row>{cell}{cell}</row>".format(*row) for row in every)
                xml.write("</sheetData></worksheet>")

    return make


def _parquet(texts: Callable[[], list[str]]) -> _Maker:
    def make(batch: Path) -> None:
        import pyarrow.parquet

        column = texts()
        table = pyarrow.table({"id": [f"u{n}" for n in range(len(column))], "text": column})
        pyarrow.parquet.write_table(table, batch / "items.parquet")

    return make


def _dense_clip(batch: Path) -> None:
    (batch / "items.csv").write_text(_SMALL)
    (batch / "a/u1.wav").unlink()
    with soundfile.SoundFile(batch / "a/u1.flac", "w", 192_000, 1, compression_level=0) as file:
        for _ in range(29):
            file.write(np.zeros(60 * 192_000, np.int16))


def _repeated(character: str, mib: int) -> Callable[[], Iterable[str]]:
    return lambda: itertools.repeat(character * _MIB, mib)


_CASES = {
    "accepted": _text("items.csv", _SMALL, list),
    "20 MiB cell, CSV": _text("items.csv", _SMALL + "u2,", _repeated("a", 20)),
    "20 MiB cell, JSON": _text("items.json", '[{"id": "u1", "text": "', lambda: ["a" * 20 * _MIB, '"}]']),
    "20 MiB cell, Excel": _workbook(lambda: [("u1", "a" * 20 * _MIB)]),
    "20 MiB cell, Parquet": _parquet(lambda: ["a" * 20 * _MIB]),
    "3 million rows, CSV": _text("items.csv", "id,text\n", lambda: (f"u{n},Hello\n" for n in _ROWS)),
    "3 million rows, list": _text("meta.lst", "", lambda: (f"u{n}|Hello\n" for n in _ROWS)),
    "3 million rows, JSON": _text(
        "items.json", "[", lambda: (f'{{"id": "u{n}", "text": "Hello"}},' for n in _ROWS)
    ),
    "3 million rows, Excel": _workbook(lambda: ((f"u{n}", "Hello") for n in _ROWS)),
    "3 million rows, Parquet": _parquet(lambda: ["Hello"] * len(_ROWS)),
    "900 MB of blank lines": _text("items.csv", _SMALL, _repeated("\n", 858)),
    "900 MB in one line": _text("items.jsonl", '{"id": "u1", "text": "', _repeated("a", 858)),
    "29 minutes at 192 kHz": _dense_clip,
}


def _make(case: str, batch: Path) -> None:
    (batch / "a").mkdir(parents=True)
    soundfile.write(batch / "a/u1.wav", np.sin(np.arange(8000) / 5) / 2, 16_000)
    _CASES[case](batch)


def _measure(case: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as batch:
        # In a process of its own, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_make, case, Path(batch)).result()
        command = [sys.executable, "-m", "evalsite", "import", "trial", batch, "--dry-run"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            said = "".join(process.stdout or ())
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "exit": process.returncode,
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mib": round(usage.ru_maxrss / (_MIB if sys.platform == "darwin" else 1024)),
        "said": next((line for line in said.splitlines() if "the limit of" in line), None),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["EARWITNESS_HOME"] = home
        _measure("accepted")  # makes the database
        runs = {case: _measure(case) for case in _CASES}
    accepted = runs.pop("accepted")
    for run in runs.values():
        run["time_ratio"] = round(run["cpu_s"] / accepted["cpu_s"], 1)
    print(json.dumps({"accepted": accepted, "refused": runs}, indent=2))
    sys.exit(
        accepted["exit"] != 0
        or not all(
            run["exit"] == 2
            and run["said"]
            and run["time_ratio"] <= _MOST_TIME
            and run["peak_mib"] <= _MOST_MIB
            for run in runs.values()
        )
    )


if __name__ == "__main__":
    main()
