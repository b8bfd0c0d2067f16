import pytest

from autometrics.cache import Cache
from autometrics.metrics.judge_score import JudgeScore
from autometrics.options import Options
from autometrics.samples import Sample
from autometrics.scoring.engine import score_chunk
from autometrics.toolkit import Toolkit
from tests.mock_llm import JUDGE_VARIABLES, MockLlm
from tests.recognisers import ScriptedRecogniser


@pytest.fixture(autouse=True)
def llm(monkeypatch):
    """Every test here is pointed at the mock, whatever the developer's own environment holds."""
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("autometrics.calling._FIRST_WAIT_SECONDS", 0.001)
    with MockLlm() as mock:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", mock.url)
        yield mock


@pytest.fixture
def recogniser(monkeypatch):
    return ScriptedRecogniser(monkeypatch)


@pytest.fixture
def cache(tmp_path):
    opened = Cache(tmp_path / "cache.sqlite3")
    yield opened


@pytest.fixture
def judge(cache, recogniser):
    """Score samples as the engine does. A string stands for that reply to a question."""

    def run(*outputs, **options):
        question = {"language": "en", "question": "Capital of France?", "reference": "Paris"}
        samples = [Sample(**question, reply=each) if isinstance(each, str) else each for each in outputs]
        metric, toolkit = JudgeScore(), Toolkit(cache, Options(**options))
        return score_chunk(metric, metric.recipe("en", toolkit), samples, toolkit)

    return run
