from openpyxl import Workbook

from autometrics.reading.batches.reading import open_batch
from autometrics.reading.tables.rows import read_table


def test_a_workbook_reads_like_a_csv_table(tmp_path):
    book = Workbook()
    for row in (
        ["Sentences"],
        ["ID", "Text", "UTMOS"],
        [7, " 你好 ", 0.1 + 0.2],
        [],
        ["007", "Hi", None, "remark"],
    ):
        book.active.append(row)
    book.save(tmp_path / "items.xlsx")
    assert list(read_table(tmp_path / "items.xlsx", columns={"id": []})) == [
        (3, {"id": "7", "text": "你好", "utmos": "0.3"}),
        (5, {"id": "007", "text": "Hi", "utmos": ""}),
    ]
    with open_batch(tmp_path) as batch:
        assert list(batch.items) == ["7", "007"]
