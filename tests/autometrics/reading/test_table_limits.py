import csv
import datetime
import gc
import json
import tracemalloc

import openpyxl
import psutil
import pyarrow
import pyarrow.parquet
import pytest

from autometrics.reading.batches.reading import open_batch
from autometrics.reading.tables.header import Columns
from autometrics.reading.tables.rows import Table, read_table
from autometrics.reading.tables.text import InputFile, TableError

FORMS = ["CSV", "TSV", "JSON Lines", "JSON", "Excel", "Parquet"]
TOO_LONG = "limit of 1,000,000 characters"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def write(path, form, texts):
    rows = [{"id": f"u{n}", "text": text} for n, text in enumerate(texts)]
    cells = [["id", "text"], *(list(row.values()) for row in rows)]
    if form == "Parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif form == "Excel":
        book = openpyxl.Workbook()
        for row in cells:
            book.active.append(row)
        book.active["B2"]._value = texts[0]  # openpyxl would cut a long one short
        book.save(path)
    elif form == "JSON":
        path.write_text(json.dumps(rows))
    elif form == "JSON Lines":
        path.write_text("\n\n".join(map(json.dumps, rows)))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="," if form == "CSV" else "\t", lineterminator="\n\n").writerows(cells)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_counted_and_not_lines(path, form):
    write(path, form, ["two\nlines"] * 100)
    known = Columns({}, ["id"])
    table = Table(InputFile(path, most_rows=100), known)
    assert [row.values["text"] for row in table.rows()] == ["two\nlines"] * 100
    assert (table.form, table.file.encoding) == (form, "" if form in {"Excel", "Parquet"} else "UTF-8")
    with pytest.raises(TableError, match="limit of 99 rows"):
        list(Table(InputFile(path, most_rows=99), known).rows())
    with pytest.raises(TableError, match="limit of 10 rows"):
        next(Table(InputFile(path, most_rows=10), known).rows())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("piece", ["a" * 10_000, "a" * 9_999 + "\n"], ids=["one line", "many lines"])
def test_a_cell_past_the_limit_is_refused(path, form, piece):
    assert len(list(read_table(write(path, form, [piece * 99, "b"]), required=["id"]))) == 2
    with pytest.raises(TableError, match=TOO_LONG):
        list(read_table(write(path, form, [piece * 101, "b"]), required=["id"]))


@pytest.mark.parametrize("form", FORMS)
def test_a_table_that_is_only_glanced_at_leaves_no_file_open(path, form):
    write(path, form, ["text"] * 200)
    gc.disable()
    try:
        assert next(read_table(path)).values["id"] == "u0"
        assert str(path) not in [file.path for file in psutil.Process().open_files()]
    finally:
        gc.enable()


def test_json_may_be_one_long_line_but_is_limited_as_a_whole(path, monkeypatch):
    write(path, "JSON", ["a" * 1000] * 2000)
    assert (len(list(read_table(path))), len(list(InputFile(path).with_warning().lines()))) == (2000, 1)
    monkeypatch.setattr("autometrics.reading.tables.text.MOST_BYTES_READ_WHOLE", 1000)
    with pytest.raises(TableError, match="for one JSON value"):
        next(read_table(path))


@pytest.mark.parametrize(
    ("start", "piece", "times", "message"),
    [
        (b"a\n", b"b", 2_000_000, f"line 2: is longer than the {TOO_LONG}"),
        (b"[noise] ", b"b", 2_000_000, f"line 1: is longer than the {TOO_LONG}"),
        (b"a\n", b"\r", 20_000_000, "limit of 20,000,000 lines"),
        (b"", b"a\n\n", 11, "limit of 10 rows"),
    ],
)
def test_lines_past_a_limit_are_refused_before_the_first(path, start, piece, times, message):
    path.write_bytes(start + piece * times)
    with pytest.raises(TableError, match=message):
        next(InputFile(path, most_rows=10).lines())


def test_a_file_past_the_limit_of_bytes_is_not_read(path):
    with path.open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    with pytest.raises(TableError, match="limit of 2 GB"):
        next(read_table(path))


def test_parquet_keeps_its_types_and_audio_of_any_size(path):
    row = {"audio": {"bytes": bytes(6_000_000), "path": "a.wav"}, "Sentence": "Hi", "seconds": 1.5}
    row["day"] = datetime.date(2024, 3, 1)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), path)
    found = list(read_table(path, columns={"text": ["sentence"]}, required=["text"]))
    assert found == [(1, {"audio": row["audio"], "text": "Hi", "seconds": 1.5, "day": "2024-03-01"})]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TableError, match="Parquet file that is damaged or cut short"):
        next(read_table(path))


def test_text_that_starts_like_parquet_is_text(path):
    path.write_text("PAR1\tHello\n")
    assert not InputFile(path).binary_form


@pytest.mark.parametrize(("name", "form"), [("items.json", "JSON"), ("mine.parquet", "Parquet")])
def test_a_batch_names_the_limit_that_its_table_is_past(tmp_path, name, form):
    write(tmp_path / name, form, ["a" * 2_000_000])
    with open_batch(tmp_path) as batch:
        assert [TOO_LONG in problem.message for problem in batch.errors] == [True]


def test_a_large_file_past_a_limit_is_refused_before_it_is_held_whole(path, monkeypatch):
    monkeypatch.setattr("autometrics.reading.tables.text.MOST_BYTES_READ_WHOLE", 1000)
    lines = ["a,今天天气很好，我们一起去公园散步。"] * 100
    for encoding in ("utf-8", "gb18030", "utf-16"):
        path.write_bytes("\n".join(lines).encode(encoding))
        assert [line for _, line in InputFile(path).lines()] == lines

    path.write_bytes(b"a\n" + b"b" * 30_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(TableError, match=TOO_LONG):
            next(InputFile(path).lines())
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
