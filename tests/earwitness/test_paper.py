import json

import pytest

import earwitness
from tests.annotation.results.files import run, write_scores
from tests.batch_files import two_systems, write_files


@pytest.fixture
def scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    write_scores(tmp_path / "s.json", {"": {"old": [5, 10, 0, 20], "new": [6, 10, 2, 23]}})
    return tmp_path / "s.json"


def test_compare_gives_the_commands_json_and_is_true_only_for_a_pass(scores):
    gate = earwitness.compare(scores, new="new", against="old", margin={"wer": 1})
    printed = run("compare s.json --new new --against old --margin wer=1 --json").stdout
    assert gate.to_dict() == json.loads(printed)
    assert (gate.verdict, bool(gate), list(gate.to_pandas()["estimate"])) == ("inconclusive", False, [1.5])
    assert "Inconclusive: in 1 of 1 check" in repr(gate)
    assert earwitness.compare([scores], new="new", against="old", margin="wer=9")


def test_table_gives_the_commands_json_and_file(scores, tmp_path):
    made = earwitness.table(scores, out="a.tex", rows="old,new", rename={"new": "Ours"}, decimals=1)
    printed = run("table s.json --out b.tex --rows old,new --rename new=Ours --decimals 1 --json").stdout
    assert made.to_dict() == json.loads(printed)
    assert (tmp_path / "a.tex").read_text() == (tmp_path / "b.tex").read_text()
    assert list(made.to_pandas()["value"]) == [8.75, 10.25]
    assert ">Ours</th>" in made._repr_html_()


def test_an_empty_list_of_references_means_none_and_no_list_means_the_usual(scores):
    write_scores(scores, {"": {"human": [1, 2, 0, 2], "new": [6, 10, 2, 23]}})

    def references(made):
        return [row["system"] for row in made["rows"] if row["reference"]]

    assert references(earwitness.table(scores).to_dict()) == ["human"]
    assert references(json.loads(run("table s.json --json").stdout)) == ["human"]
    assert references(earwitness.table(scores, reference=[]).to_dict()) == []


def test_what_score_returned_is_a_source(scores, tmp_path):
    scored = earwitness.score(write_files(tmp_path / "batch", two_systems()), ["clipping"])
    new, old = scored.to_dict()["systems"]
    assert (
        earwitness.compare(scored, new=new, against=old, margin={"clipping": 0.1}).to_dict()["checks"][0][
            "estimate"
        ]
        == 0
    )
    with pytest.raises(earwitness.Error, match="not a dict"):
        earwitness.table(scored.to_dict())
