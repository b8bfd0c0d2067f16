import pytest

from tests.annotation.checkpoints.runs import long_run, scored_study
from tests.annotation.reports.helpers import download, download_json, text_of

pytestmark = pytest.mark.django_db


def pairs_of(client, study):
    [metric] = download_json(client, study, "summary.json")["metrics"]
    return metric.get("baselines"), [{pair["a"], pair["b"]} for pair in metric["differences"]]


def test_fifty_checkpoints_are_compared_with_the_baseline_alone(admin_client):
    wobble = [0.0, 0.1] * 4
    run = {f"big-{step}": [step + each * (1 + step % 3) for each in wobble] for step in range(1, 51)}
    study = scored_study({"shipped": [10.5] * 8, **run})
    baselines, pairs = pairs_of(admin_client, study)
    assert (baselines, len(pairs)) == (["shipped"], 50)
    assert all("shipped" in pair for pair in pairs)
    said = "big-1 is the best checkpoint. Against shipped, 10 of 50 are reliably better, and 40 worse."
    assert said in text_of(admin_client, study)
    assert b"Checkpoints by training step" in download(admin_client, study, "files/means.svg")


def test_with_no_baseline_the_latest_step_is_one(admin_client):
    baselines, pairs = pairs_of(admin_client, scored_study(long_run(13, items=3)))
    assert (baselines, len(pairs)) == (["big-1300"], 12)


def test_a_short_run_keeps_every_pair(admin_client):
    baselines, pairs = pairs_of(admin_client, scored_study(long_run(12, items=3)))
    assert (baselines, len(pairs)) == (None, 66)
