import io
import json
import re

import pytest
from openpyxl import load_workbook

from annotation.pages.downloads import REPORT_FILES
from annotation.reports.current import build_report
from tests.annotation.reports.documents import exported_text, file_document
from tests.annotation.reports.helpers import download, html_of
from tests.factories import make_study
from tests.reports import exported


def workbook_of(document):
    return load_workbook(io.BytesIO(exported(document, "summary.xlsx")))


def test_a_workbook_holds_numbers_and_a_sheet_for_each_table():
    document = file_document()
    book = workbook_of(document)
    assert len(book.worksheets) == len(document.tables) + 2
    heading, first = list(book.worksheets[1].values)[3:5]
    assert heading[:4] == ("System", "Score", "Score, low", "Score, high")
    assert first[:4] == ("A", 3.58, 2.44, 4.73)
    figures = dict(zip(*list(book["Unrounded"].values)[:2], strict=True))
    assert (figures["estimate"], figures["half_width"]) == pytest.approx((3.583333, 1.146134), abs=1e-6)


def test_names_stay_text_in_a_workbook():
    names = {"=1+1", "+2", "-3", "@SUM(A1)", "007", "#N/A"}
    book = workbook_of(file_document(sorted(names)))
    for sheet in (book.worksheets[1], book["Unrounded"]):
        assert names <= {cell.value for row in sheet for cell in row if cell.data_type == "s"}
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


def test_latex_has_booktabs_rules_and_escapes_names():
    latex = exported_text(file_document([r"a_b&50%$#{}~^\input", "[x]--<y>"]), "tables.tex")
    assert r"a\_b\&50\%\$\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}input & 3.58" in latex
    assert "{[}x{]}-{}-$<$y$>$ & 2.55" in latex
    assert latex.count(r"\toprule") == latex.count(r"\bottomrule") > 1
    assert latex.isascii()


def test_latex_asks_for_xelatex_when_a_name_is_chinese():
    latex = exported_text(file_document(["语音", "B"]), "tables.tex")
    assert latex.startswith("% !TEX program = xelatex")
    assert "{ctex}" in latex


def test_markdown_keeps_a_name_in_its_cell():
    markdown = exported_text(file_document(["a|b\n*c* <i>[d](e)", "B"]), "tables.md")
    assert r"| a\|b \*c\* &lt;i&gt;\[d\](e) | 3.58 \[2.44, 4.73\] |" in markdown
    assert "<i>" not in markdown


def test_the_html_file_holds_its_charts_and_refers_to_nothing_else():
    html = exported_text(file_document(["<script>x</script>", "B"]), "report.html")
    assert re.findall(r'(?:src|href)="([^,"]*)', html) == ["data:image/svg+xml;base64"] * 3
    assert not re.search(r"<script|<link|url\(|@import|https?:", html)
    assert "&lt;script&gt;x&lt;/script&gt; is reliably better than B" in html


def test_every_format_says_when_ratings_are_simulated_or_provisional():
    marked, plain = file_document(simulated=True, provisional="Too few."), file_document()
    for name in ("tables.tex", "tables.md", "report.html", "methods.txt"):
        for mark in ("Simulated ratings", "Provisional"):
            assert mark in exported_text(marked, name)
            assert mark not in exported_text(plain, name)
    captions = re.findall(r"\\caption.*", exported_text(marked, "tables.tex"))
    titles = [sheet["A1"].value for sheet in workbook_of(marked).worksheets[1:-1]]
    assert ["Simulated" in text and "Provisional" in text for text in captions + titles] == (
        [True] * 2 * len(marked.tables)
    )
    summary = json.loads(exported_text(marked, "summary.json"))
    assert summary["simulated"] is summary["test"]["provisional"] is True
    assert exported_text(marked, "summary.csv").splitlines()[1].count('true,true,"Simulated ratings') == 1


def test_a_study_without_ratings_has_every_file_but_the_charts(study):
    document = build_report(study, None)
    for name in ("summary.csv", "summary.json", "summary.xlsx", "tables.tex", "tables.md", "report.html"):
        assert exported(document, name)
    assert "There are no listening results yet." in exported_text(document, "methods.txt")


def test_every_file_that_the_page_links_to_downloads(researcher_client, study, rated_test):
    linked = set(re.findall(rf'/files/([\w.]+)\?test={rated_test.pk}"', html_of(researcher_client, study)))
    assert linked == {name for name in REPORT_FILES if not name.startswith(("metrics", "matrix"))}
    assert all(download(researcher_client, study, f"files/{name}") for name in linked)


def test_another_studys_files_do_not_exist_for_a_researcher(researcher_client):
    other = make_study("Other", items=1)
    assert researcher_client.get(f"/studies/{other.slug}/report/files/tables.md").status_code == 404
