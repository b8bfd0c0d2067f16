import pytest

from autometrics.errors import ModelError
from autometrics.judge import probe
from autometrics.options import Options
from autometrics.samples import Failure
from benchmarks.local_llm import running_llm

RUBRIC = 'name = "short"\nversion = 1\ninstructions = "Is the response correct?"\nscale = [1, 10]\n'


@pytest.mark.models
def test_a_real_server_is_probed_and_asked_and_its_replies_are_kept(judge):
    """The model is too small to judge well, so this proves the plumbing only."""
    with running_llm() as llm:
        server = {"judge_url": llm.url, "judge_model": llm.model}
        assert llm.model in probe(Options(**server))
        (whole,) = judge("Paris.", **server, judge_rubric=f"{RUBRIC}max_tokens = 80")
        (cut,) = judge("Lyon.", **server, judge_rubric=f"{RUBRIC}max_tokens = 2")
        with pytest.raises(ModelError, match="absent/model"):
            probe(Options(judge_url=llm.url, judge_model="absent/model"))
    (reply,) = whole.details["replies"]
    assert reply["text"].strip()
    assert reply["prompt_tokens"] > 50
    assert isinstance(cut, Failure)
    assert "cut off" in cut.reason
    assert cut.details["completion_tokens"] == 2
