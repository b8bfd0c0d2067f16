import io

import pytest
from openpyxl import load_workbook

from annotation.ratings_files.reading import analyze_file
from autometrics.options import RatingsOptions
from tests.annotation.ratings_files.test_reading import HEADER, ROWS
from tests.reports import exported


@pytest.fixture
def document(tmp_path):
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *ROWS, *(f"r0,<C_1>,u{n}," for n in range(11))]))
    return analyze_file(tmp_path / "t.csv", RatingsOptions()).report


@pytest.mark.parametrize(
    ("name", "system"),
    [
        ("report.html", "&lt;C_1&gt;"),
        ("tables.md", r"&lt;C\_1&gt;"),
        ("tables.tex", r"$<$C\_1$>$"),
        ("methods.txt", "<C_1>"),
        ("summary.xlsx", "<C_1>"),
    ],
)
def test_warnings_reach_every_file_that_people_read(document, name, system):
    content = exported(document, name)
    if name.endswith(".xlsx"):
        text = " ".join(cell.value for cell in load_workbook(io.BytesIO(content))["About"]["A"])
    else:
        text = content.decode()
    assert text.count("Left out 11 rows with a blank score") == text.count(system) > 0


def test_a_warning_does_not_make_latex_need_other_fonts(document):
    assert exported(document, "tables.tex").isascii()
