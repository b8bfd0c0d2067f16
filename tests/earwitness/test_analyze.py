import json
import re
import sys

import pandas as pd
import pytest
from typer import Typer
from typer.testing import CliRunner

import earwitness
from evalsite.cli.analyze import analyze as command
from tests.annotation.ratings_files.test_layouts import MEANS, RATINGS, WIDE


@pytest.fixture
def frame():
    return pd.DataFrame(RATINGS, columns=["rater", "system", "item", "score"])


def test_the_result_equals_the_commands_json(tmp_path):
    (file := tmp_path / "t.csv").write_text("\n".join(WIDE))
    app = Typer()
    app.command()(command)
    printed = CliRunner().invoke(app, [str(file), "--wide", "{system}", "--scale", "0-10", "--json"]).stdout
    result = earwitness.analyze(file, wide="{system}", scale=(0, 10))
    result.to_dict().clear()
    assert result.to_dict() == json.loads(printed)


def test_a_data_frame_gives_a_row_for_each_system(frame):
    shapes = [
        (frame, {}),
        (frame.set_index(["rater", "item"]), {}),
        (frame.pivot(index=["rater", "item"], columns="system", values="score"), {"wide": "{system}"}),
    ]
    for ratings, options in shapes:
        rows = earwitness.analyze(ratings, **options).to_pandas().set_index("system")
        assert rows["mean"].to_dict() == pytest.approx(MEANS)
        assert (rows["low"] < rows["mean"]).all()


def test_a_notebook_shows_the_table_and_its_warnings_as_text(frame, caplog):
    frame.loc[len(frame)] = ["ann", "<b>", "u1", None]
    result = earwitness.analyze(frame.replace("old", "<i>"))
    page = result._repr_html_()
    assert re.search(r"&lt;i&gt;</th><td>(<strong>)?2.33", page)
    assert "&lt;b&gt;" in page
    assert "4.33" in repr(result)
    assert "1 row with a blank score" in caplog.text


def test_shown_intervals_stop_at_the_scales_ends_and_exported_ones_do_not():
    scores = {"new": [5, 5, 2, 1], "old": [1, 2, 3, 4]}
    rows = [(f"r{n // 2}", system, f"u{n % 2}", own[n]) for system, own in scores.items() for n in range(4)]
    result = earwitness.analyze(
        pd.DataFrame(rows, columns=["rater", "system", "item", "score"]), scale=(1, 5)
    )
    gate = earwitness.compare(result, new="new", against="old", margin={"score": 0.5})
    assert "3.25 [1.00, 5.00]" in repr(result)
    assert "0.75 [−4.00, 4.00]" in repr(result) and "0.75 [−4.00, 4.00]" in repr(gate)
    exported = result.to_dict()["systems"]["new"]
    cell = earwitness.table(result).to_dict()["rows"][0]["cells"]["score"]
    assert (cell["low"], cell["high"]) == pytest.approx((exported["low"], exported["high"]))
    assert cell["low"] < 1 and cell["high"] > 5 and gate.to_dict()["checks"][0]["low"] < -4


def test_a_report_can_be_written(frame, tmp_path):
    earwitness.analyze(frame, out=str(tmp_path / "report.md"))
    assert "4.33" in (tmp_path / "report.md").read_text()


def test_bad_input_raises_the_one_exception(frame, monkeypatch):
    for ratings, options, words in [
        ("absent.csv", {}, "absent.csv: cannot be read"),
        (frame.drop(columns="rater"), {}, "DataFrame, line 1: no column is named 'rater'"),
        (frame, {"scale": (1, 4)}, "line 2: the score '5'"),
        (frame, {"chart": "matrix"}, "needs --out"),
        (RATINGS, {}, "not a list"),
    ]:
        with pytest.raises(earwitness.Error, match=words):
            earwitness.analyze(ratings, **options)
    result = earwitness.analyze(frame)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(earwitness.Error, match="pip install pandas"):
        result.to_pandas()
