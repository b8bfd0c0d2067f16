import inspect
import typing

import pytest
from openai.types.shared import chat_model

from autometrics.options import DEFAULT_JUDGE, Options
from autometrics.scoring import doctor
from autometrics.toolkit import Toolkit
from tests.conftest import ROOT
from tests.mock_llm import Response, error


def test_the_openai_package_lists_the_default_and_not_as_deprecated():
    deprecated = inspect.getsource(chat_model).partition("Deprecated values:")[2]
    assert '"gpt-5"' in deprecated, "The package has moved its list of deprecated models."
    assert DEFAULT_JUDGE in typing.get_args(chat_model.ChatModel)
    assert f'"{DEFAULT_JUDGE}"' not in deprecated, "Default to the successor that OpenAI names."


def test_the_manual_names_the_default():
    assert f"`{DEFAULT_JUDGE}`" in (ROOT / "docs/researcher/judge.md").read_text()


def listing(**dates):
    return Response({"data": [{"id": name, "shutdown_date": date} for name, date in dates.items()]})


@pytest.fixture
def finding(cache, monkeypatch):
    monkeypatch.setattr(doctor, "_device", lambda: None)
    judge = [metric for metric in doctor.all_metrics() if metric.key == "judge"]
    monkeypatch.setattr(doctor, "all_metrics", lambda: judge)
    toolkit = Toolkit(cache, Options(judge_model="ours"))
    return lambda: list(doctor.examine(toolkit, ["en"], trial_clip=None))[-1]


def test_doctor_gives_the_judges_shutdown_date_before_and_after_it(llm, finding):
    llm.models = listing(other="2027-01-14", ours="2027-04-01")
    before = finding()
    llm.queue = [error(404, "The model `ours` has been deprecated.", code="model_not_found")]
    after = finding()
    assert (before.status, after.status) == ("works", "unusable")
    assert before.detail == f"ours at {llm.url} answers. Its shutdown date is 2027-04-01."
    assert after.detail.endswith(". Its shutdown date is 2027-04-01.")


@pytest.mark.parametrize(
    "models",
    [listing(ours=None, other="2027-01-14"), error(403), Response("<html>"), Response([]), Response({})],
)
def test_a_judge_with_no_date_or_no_list_of_models_still_works(llm, finding, models):
    llm.models = models
    assert finding() == doctor.Finding("judge", "works", f"ours at {llm.url} answers")
