import json
import sys

import pytest
from typer import Typer
from typer.testing import CliRunner

from autometrics.errors import InputError
from evalsite.cli.report import report
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study


@pytest.fixture
def run(db, monkeypatch):
    """The command on the test database, which is up already."""
    monkeypatch.setattr(sys.modules[report.__module__], "start_django", lambda: None)
    test = make_open_test(make_study(systems=("[bold]甲", "beta"), simulated=True))
    for score in (2, 3):
        rate(test, lambda output, question, score=score: score + 2 * (output.system.name != "beta"))
    app = Typer()
    app.command()(report)
    return lambda *words: CliRunner().invoke(app, ["Voices", *map(str, words)], catch_exceptions=False).stdout


def test_the_printed_report_has_the_scores_and_their_warnings(run):
    printed = run()
    for expected in ("Simulated ratings", "Provisional", "[bold]甲", "4.50", "2 kept", "Krippendorff"):
        assert expected in printed


def test_json_stands_alone_on_standard_output(run):
    assert json.loads(run("--json"))["test"]["measures"]["cmos"]["systems"]["beta"]["mean"] == 2.5


def test_a_files_ending_chooses_its_format(run, tmp_path):
    assert run("--out", tmp_path / "summary.JSON") == run("--raw", "--out", tmp_path / "raw.csv") == ""
    assert json.loads((tmp_path / "summary.JSON").read_text())["simulated"] is True
    assert (tmp_path / "raw.csv").read_text("utf-8-sig").startswith("rater,system,item,question,score")


def test_a_chart_is_chosen_by_option_or_by_the_files_name(run, tmp_path):
    for name, words, expected in [
        ("figure.svg", [], "CMOS by system"),
        ("figure.svg", ["--chart", "matrix"], "pairwise comparisons"),
        ("voices-distributions.svg", [], "Distribution of CMOS"),
        ("results.tex", [], r"\toprule"),
    ]:
        run("--out", tmp_path / name, *words)
        assert expected in (tmp_path / name).read_text()


def test_bad_options_are_refused_with_the_cure(run, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for words, cure in [
        (["--test", "Second"], r"\(First test\)"),
        (["--out", tmp_path / "report.docx"], ".csv, .json, .xlsx"),
        (["--raw", "--out", tmp_path / "report.xlsx"], ".csv or .json"),
        (["--chart", "matrix"], "needs --out"),
        (["--chart", "pie", "--out", tmp_path / "chart.svg"], "means, distributions"),
        (["--chart", "matrix", "--out", tmp_path / "chart.tex"], ".svg, .png or .pdf"),
        (["--out", tmp_path / "metrics.svg"], "It has: means"),
        (["--json", "--out", tmp_path / "report.csv"], "name a .json file"),
        (["--out", tmp_path / "folder.csv"], "it is a folder"),
    ]:
        with pytest.raises(InputError, match=cure):
            run(*words)


def test_an_unknown_study_exits_2(earwitness):
    result = earwitness("report", "nothing")
    assert (result.returncode, result.stdout) == (2, "")
    assert "There is no study 'nothing'" in result.stderr
