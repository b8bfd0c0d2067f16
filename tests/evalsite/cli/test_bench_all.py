import json

import pytest

from autometrics.errors import InputError
from autometrics.suites import SUITES
from evalsite.cli.bench.paper_plan import PaperPlan
from tests.annotation.results.files import run
from tests.conftest import ROOT
from tests.mock_audio_model import write_set
from tests.mock_llm import JUDGE_VARIABLES, MockLlm, completion, error, scored

PLAN = """
[options]
judge_url = "{url}"
judge_model = "judge"

[[models]]
name = "Theirs"
model = "theirs"
url = "{url}"
key_variable = "THEIR_KEY"
speech = false
tries = 1
param = {{ temperature = 0 }}

[[models]]
name = "Ours, v2"
function = "mine.py:reply"

[[suites]]
name = "Capitals"
suite = "qa"
data = "set"

[[suites]]
suite = "asr"
data = "set/items.jsonl"

[table]
out = ["table.md", "table.tex"]
decimals = 1
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Both the judge and a model. The plan is not in the current folder."""
    monkeypatch.chdir(tmp_path)
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("THEIR_KEY", "their-secret")

    def reply(request):
        if request.body["model"] == "judge":
            return scored(2 if "Rome" in json.dumps(request.body) else 9)
        return error(401) if mock.is_down else completion("Rome")

    with MockLlm(reply) as mock:
        mock.is_down = False
        (tmp_path / "paper").mkdir()
        write_set(tmp_path / "paper/set", 8)
        (tmp_path / "paper/mine.py").write_text(
            "def reply(request):\n    print('busy')\n    return 'Paris'\n"
        )
        (tmp_path / "paper/plan.toml").write_text(PLAN.format(url=mock.url))
        yield mock


def asked(server):
    return [request for request in server.requests if request.body["model"] == "theirs"]


def cells(result):
    rows = json.loads(result.stdout)["rows"]
    return {row["name"]: ["*" * c["bold"] + c["text"] for c in row["cells"].values()] for row in rows}


def test_a_plan_runs_every_suite_on_every_model_resumes_and_ends_with_the_table(server, tmp_path):
    trial = run("bench all paper/plan.toml --limit 3")
    assert (trial.exit_code, len(asked(server))) == (0, 6)
    assert "Only 3 of the 8 items" in (tmp_path / "paper/table.md").read_text()
    whole = run("bench all paper/plan.toml --json")
    assert (whole.exit_code, len(asked(server))) == (0, 16)
    assert cells(whole) == {"Theirs": ["2.0", "100.0"], "Ours, v2": ["*9.0", "*0.0"]}
    assert asked(server)[0].body["temperature"] == 0
    keyed = [request for request in server.requests if "their-secret" in str(request.headers)]
    assert keyed == asked(server)
    assert r"\textbf{9.0}" in (tmp_path / "paper/table.tex").read_text()
    assert cells(run("table paper/runs/Theirs/asr --json")) == {"Theirs": ["*100.00"]}


def test_a_model_that_fails_leaves_dashes_until_it_is_run_again(server):
    server.is_down = True
    broken = run("bench all paper/plan.toml --json")
    assert (broken.exit_code, cells(broken)["Theirs"]) == (1, ["–", "–"])
    assert "Provisional" in json.loads(broken.stdout)["caption"]
    server.is_down = False
    assert run("bench all paper/plan.toml").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[table]", "[table", r"not valid TOML.*line \d+"),
        ("tries", "trys", "model 1: there is no setting 'trys'"),
        ("tries = 1", 'tries = "1"', "'tries' cannot be '1'.*integer"),
        ("tries = 1", "tries = 0", "greater than 0"),
        ("THEIR_KEY", "UNSET_KEY", "is not set"),
        ('"Ours, v2"', '"theirs"', "a 'name' of its own"),
        ('function = "mine.py:reply"', "", "model 2: give either"),
        ('data = "set"', "", "suite 1: has no 'data'"),
        ("set/items.jsonl", "nowhere", "suite 'asr'.*does not exist"),
        ("table.tex", "table.pdf", "Cannot tell which format"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_sent(server, tmp_path, old, new, cause):
    plan = tmp_path / "paper/plan.toml"
    plan.write_text(plan.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        run("bench all paper/plan.toml")
    assert not server.requests


def test_one_key_is_not_sent_to_two_hosts(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_MODEL_KEY", "secret")
    models = 'models = [{name="a", url="https://a.example"}, {name="b", url="https://b.example"}]'
    (tmp_path / "plan.toml").write_text(models + '\nsuites = [{suite="qa", data="set"}]')
    with pytest.raises(InputError, match="would go to 2 hosts"):
        PaperPlan(tmp_path / "plan.toml")


def test_the_example_plan_has_every_suite(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert {each.suite for each in PaperPlan(ROOT / "examples/hello-chat.toml").file.suites} == set(SUITES)
