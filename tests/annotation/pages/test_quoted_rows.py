import csv
import io

import pytest

from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.results.paper_layout import choices_from, lay_out_paper
from annotation.results.writers import write
from autometrics.errors import InputError
from autometrics.options import TableOptions


@pytest.fixture
def table_with(two_sets, tmp_path):
    def make(text, encoding="utf-8", **choices):
        (file := tmp_path / "quoted.csv").write_text(text, encoding=encoding)
        return lay_out_paper(
            results_of(source_of(two_sets)), choices_from(TableOptions(quoted=file, **choices))
        )

    return make


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.csv"):
        choices_from(TableOptions(quoted=tmp_path / "none.csv"))


def test_a_quoted_row_is_marked_and_never_bold_however_good(table_with):
    text = 'Model;Paper;test-en/mos;test-zh: CER (%) ↓;test-en/cer\nTheirs_1;"Lee, 2025";5,0 ± 0,1;0%;9\n'
    table = table_with(text, "utf-16", columns=["test-en/mos", "test-en/wer", "test-zh/cer"])
    *measured, quoted = table.shown.rows
    assert [cell.text for cell in quoted] == ["Theirs_1‡", "5.0 ± 0.1", "–", "0"]
    assert not any(cell.strong for cell in quoted)
    assert [row[0].text for row in measured if row[1].strong] == ["good"]
    assert "‡ Quoted from other papers (Theirs_1: Lee, 2025)" in table.shown.caption
    assert table.as_dict()["quoted"][0]["cells"]["test-en/mos"]["value"] == 5
    assert len(table.as_dict()["rows"]) == 3
    last = list(csv.DictReader(io.StringIO(write(table, "csv").decode("utf-8-sig"))))[-1]
    assert (last["Bold in"], last["Caveats"]) == ("", "Quoted from another paper.")
    assert write(table, "tex").isascii() and write(table, "xlsx")

    for text, message in {
        "system,wer\nX,1": "'wer' must name one column",
        "system,bleu\nX,1": "no column 'bleu'",
        "system,test-en/wer\nX,low": "line 2: 'low' is not a number",
        "system,test-en/wer\n,1": "line 2: the system has no name",
        "system,source\nX,Lee": "has no figures",
    }.items():
        with pytest.raises(InputError, match=message):
            table_with(text, columns=["wer"])
