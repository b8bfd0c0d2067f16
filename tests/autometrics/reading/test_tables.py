import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autometrics.reading.tables.rows import read_table
from autometrics.reading.tables.text import InputFile, TableError


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(
            read_table(path, columns={"id": ["key"], "text": []}, required=["id"], name="t.csv", **options)
        )

    return run


@pytest.mark.parametrize(
    ("text", "encoding", "language"),
    [
        *(
            ("今天天气很好。", name, None)
            for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
        ),
        ("今天天气很好，我们一起去公园散步。", "gb18030", None),
        ("今天天氣很好，我們去公園。", "gb18030", None),
        ("今天天氣很好，我們去公園。", "big5", None),
        ("Don’t say “no” here", "gb18030", None),
        ("Don’t go to the cafés", "cp1252", None),
        ("Größe und Grüße aus Köln", "cp1252", None),
        ("Добрый вечер", "cp1251", "ru"),
        ("こんにちは", "cp932", "ja"),
    ],
)
def test_text_survives_its_encoding(read, text, encoding, language):
    rows = read(f"id,text\r\nu1,{text}\r\n".encode(encoding), language=language)
    assert rows == [(2, {"id": "u1", "text": text})]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('id,text\nu1,"Yes, please"\n', 2),
        ("ID;Text\ru1;Yes, please\r", 2),
        ("Key\tTEXT\t\nu1\tYes, please\t\n", 2),
        ("id|text\n\n | \nu1 | Yes, please\nid|text\n", 4),
        ('```json\n// mine\n{"id": "u1", "text": "Yes, please"}\n```', 3),
        ("sep=;\nid;text\nu1;Yes, please", 3),
        ('My sentences, March\n\n"id", "text"\n"u1", "Yes, please"\n', 4),
        ('\n{"ID": "u1", "Text": "Yes, please"}\n', 2),
        ('[\n {"key": "u1",\n  "text": "Yes, please"}\n]', 2),
    ],
)
def test_every_dialect_gives_the_same_row_and_its_true_line(read, content, line):
    assert read(content) == [(line, {"id": "u1", "text": "Yes, please"})]


def test_quotes_in_an_unquoted_tsv_stay_in_the_text(read):
    rows = read('id\ttext\nu1\t"Hi," she said\nu2\t"Never closed\nu3\tLast\n')
    assert [row.values["text"] for row in rows] == ['"Hi," she said', '"Never closed', "Last"]


def test_a_stray_quote_in_a_tsv_does_not_swallow_the_rows_up_to_the_next(read):
    rows = read('id\ttext\nu1\t"It began\nu2\tand it ended."\n')
    assert [row.values["text"] for row in rows] == ['"It began', 'and it ended."']


@settings(deadline=None, max_examples=60)
@given(st.lists(st.lists(st.text('ab ,;"\n', max_size=6), min_size=2, max_size=2), min_size=1, max_size=4))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows):
    written = io.StringIO()
    csv.writer(written).writerows([["x", "y", "id"], *([*row, "k"] for row in rows)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(written.getvalue().encode())
    found = [[row.values["x"], row.values["y"]] for row in read_table(path, required=["id"])]
    assert found == [[cell.strip() for cell in row] for row in rows]


def test_every_bad_row_is_reported_and_the_rest_are_read(read):
    errors = []
    rows = read('id,text\nu1,one, two\nu2,"open\nu3,fine\n', on_error=errors.append)
    assert [error.line for error in errors] == [2, 3]
    assert rows == [(4, {"id": "u3", "text": "fine"})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv: is empty"),
        ("name,text\na,b\n", "line 1: no column is named 'id' .found: name, text"),
        ("id,text,Text\na,b,c\n", "two columns are named 'text'"),
        ('{"id": 1}\n{"id": \n', "line 2: is not JSON"),
        (b"PK\x03\x04", "spreadsheet"),
        ("id,text\nu1,今天天气很好我们去公园\nu2,".encode() + b"\xff\n", "line 3: is not UTF-8"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_lines_keep_their_numbers(tmp_path):
    (tmp_path / "list").write_bytes("one\r\n\r\ntwo\r\n".encode("utf-16"))
    assert list(InputFile(tmp_path / "list").with_warning().lines()) == [(1, "one"), (3, "two")]
