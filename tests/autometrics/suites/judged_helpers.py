import json

import pytest

from autometrics.cache import Cache
from autometrics.options import Options
from autometrics.suites import read_suite
from autometrics.suites.responses import Response, Responses
from autometrics.suites.scoring import ScoredRun, Scorer
from autometrics.toolkit import Toolkit
from tests.mock_llm import JUDGE_VARIABLES, MockLlm, completion


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def echo(request):
    """A judge whose verdict is the response itself."""
    return completion(json.dumps({"reason": "As it says.", "verdict": request.material["response"]}))


def score(key, path, texts, **options):
    suite, dataset = read_suite(key, path)
    responses = Responses({item: Response(text) for item, text in texts.items()})
    run = ScoredRun(suite, dataset, "Ours")
    Scorer(run, responses, Toolkit(Cache(), Options(**options))).grade(lambda done, total: None)
    return run


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """A mock that the environment names as the judge, and an empty cache."""
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with MockLlm(echo) as mock:
        monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", mock.url)
        yield mock
