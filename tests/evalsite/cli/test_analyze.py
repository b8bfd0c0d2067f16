import pytest
from typer import Typer
from typer.testing import CliRunner

from autometrics.errors import InputError
from evalsite.cli.analyze import analyze
from tests.annotation.ratings_files.test_reading import HEADER, ROWS


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("\n".join([HEADER, *ROWS]))
    app = Typer()
    app.command()(analyze)
    return lambda words: CliRunner().invoke(app, words.split(), catch_exceptions=False)


def test_a_chart_is_chosen_by_option(run, tmp_path):
    assert run("t.csv --chart matrix --out figure.svg").exit_code == 0
    assert "pairwise comparisons" in (tmp_path / "figure.svg").read_text()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("unread.csv --chart matrix", "needs --out"),
        ("unread.csv --chart matrix --json --out a.svg", "no --json"),
        ("unread.csv --chart pie --out a.svg", "means, distributions"),
        ("unread.csv --chart matrix --out a.tex", ".svg, .png or .pdf"),
        ("unread.csv --chart matrix --out a.json", ".svg, .png or .pdf"),
        ("t.csv --chart metrics --out a.svg", "It has: means"),
    ],
)
def test_bad_chart_options_are_refused_with_the_cure(run, words, cure):
    with pytest.raises(InputError, match=cure):
        run(words)
