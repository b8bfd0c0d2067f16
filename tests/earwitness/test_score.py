import json

import pytest
from typer import Typer
from typer.testing import CliRunner

import earwitness
from evalsite.cli.score import score as command
from tests.batch_files import write_files

ITEMS = "id,text\nu1,One two.\nu2,Three four.\n"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))


@pytest.fixture
def batch(tmp_path):
    audio = dict.fromkeys(f"{system}/{item}.wav" for system in ("new", "old") for item in ("u1", "u2"))
    return write_files(tmp_path / "batch", {"items.csv": ITEMS, **audio})


def test_the_result_equals_the_commands_json_and_its_file(batch, tmp_path, capsys):
    scores = earwitness.score(str(batch), metrics=["duration", "clipping"], out=tmp_path / "scores.json")
    assert capsys.readouterr().out == ""
    app = Typer()
    app.command()(command)
    printed = CliRunner().invoke(app, [str(batch), "--metrics", "duration,clipping", "--json"]).stdout
    assert scores.to_dict() == json.loads(printed) == json.loads((tmp_path / "scores.json").read_text())
    assert scores.complete


def test_files_are_taken_where_they_lie(tmp_path):
    write_files(
        tmp_path, {"lists/x.txt": "One two.|u1\nThree four.|u2\n", "a=b/u1.wav": None, "a=b/u2.wav": None}
    )
    scores = earwitness.score(
        table=tmp_path / "lists/x.txt",
        columns=["text", "id"],
        audio={"ours": tmp_path / "a=b"},
        metrics="duration",
    )
    rows = scores.to_pandas()[["system", "item", "text"]]
    assert rows.to_numpy().tolist() == [["ours", "u1", "One two."], ["ours", "u2", "Three four."]]


def test_what_was_not_scored_is_shown_and_logged(batch, caplog):
    (batch / "old/u1.wav").write_bytes(b"no audio")
    scores = earwitness.score(batch, ["clipping"])
    rows = scores.to_pandas().set_index(["system", "item"])
    assert rows["clipping"].isna().tolist() == rows["error"].notna().tolist() == [False, False, True, False]
    assert not scores.complete
    assert "Failed: old/u1.wav" in caplog.text
    assert "<td>1</td><td>0</td><td>1</td></tr>" in scores._repr_html_()


def test_a_missing_output_makes_the_result_incomplete(batch):
    (batch / "old/u1.wav").unlink()
    assert not earwitness.score(batch, ["duration"]).complete


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch": "absent"}, "absent"),
        ({"batch": None}, "--table"),
        ({"metrics": ["beauty"]}, "no metric 'beauty'"),
        ({"normaliser": "kind"}, "no normaliser 'kind'"),
        ({"judge_repeats": 0}, "from 1 to 20"),
        ({"rubric": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_input_raises_the_one_exception(batch, options, words):
    with pytest.raises(earwitness.Error, match=words):
        earwitness.score(**{"batch": batch, "metrics": ["duration"], **options})
