"""Studies from when the default judge was GPT-5."""

import importlib
import pkgutil
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse

from annotation import migrations
from annotation.scoring.control import configure_scoring
from autometrics.options import DEFAULT_JUDGE
from tests.jobs import run_pending
from tests.mock_llm import JUDGE_VARIABLES, MockLlm, error, scored
from tests.reports import metric_results

GONE = error(404, "The model `gpt-5` has been deprecated.", code="model_not_found")


@pytest.fixture
def llm(monkeypatch):
    for name in JUDGE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with MockLlm() as mock:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", mock.url)
        yield mock


@pytest.fixture
def score_then_upgrade(study, recogniser, llm, monkeypatch):
    def run():
        with monkeypatch.context() as before:
            before.setattr("autometrics.judge.DEFAULT_JUDGE", "gpt-5")
            configure_scoring(study, metrics=["judge"])
            run_pending()
        [name] = [each.name for each in pkgutil.iter_modules(migrations.__path__) if "gpt5" in each.name]
        migration = importlib.import_module(f"{migrations.__name__}.{name}")
        migration.name_the_judge(apps, SimpleNamespace(connection=connection))
        llm.answer = lambda request: GONE if request.body["model"] == "gpt-5" else scored(3)
        llm.requests.clear()

    return run


def judged(study):
    results = [result for result in metric_results(study) if result.recipe["metric"] == "judge"]
    return {result.recipe["model"]: set(result.values.values()) for result in results}


def test_its_scores_stay_until_the_admin_chooses_another_judge(admin_client, study, llm, score_then_upgrade):
    score_then_upgrade()
    configure_scoring(study, metrics=["judge", "cer"])
    run_pending()
    assert (judged(study), llm.requests) == ({"gpt-5": {8}}, [])
    assert "gpt-5 at" in admin_client.get(reverse("report", args=[study.slug])).text
    configure_scoring(study, judge_model="")
    run_pending()
    assert judged(study) == {DEFAULT_JUDGE: {3}, "gpt-5": {8}}


def test_a_study_that_it_never_scored_moves_to_the_new_default(study, llm, score_then_upgrade):
    llm.answer = lambda request: GONE
    score_then_upgrade()
    configure_scoring(study)
    run_pending()
    assert judged(study) == {DEFAULT_JUDGE: {3}}
