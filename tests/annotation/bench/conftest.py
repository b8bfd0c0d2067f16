import pytest

from tests.mock_llm import JUDGE_VARIABLES, MockLlm, error, scored


def _judge(request):
    """Full marks for the reference, 2 for anything else, and no verdict on "boom"."""
    if request.is_greeting:
        return scored(1)
    material = request.material
    if material["response"] == "boom":
        return error(400, "Refused.")
    right = material["response"] == material["reference"]
    return scored(10 if right else 2, "It matches." if right else "It names <another> city.")


@pytest.fixture(autouse=True)
def llm(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with MockLlm(_judge) as mock:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", mock.url)
        yield mock
