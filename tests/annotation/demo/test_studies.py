import pytest

import earwitness
from annotation.demo.studies import checkpoints_study, dialogue_study, live_study, simulated_study
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.models import Item, Job, Output, Rater, Rating, Study
from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.studies.lifecycle import create_study
from tests.jobs import run_pending


def counts():
    return [model.objects.count() for model in (Study, Item, Output, Rater, Rating, Job)]


def test_the_live_study_is_open_unrated_and_queued_for_scoring_and_is_made_once(db):
    study = live_study()
    assert (study.simulated, study.tests.get().status) == (False, "open")
    assert all(item.turns.exists() for item in study.items.all())
    assert counts() == [1, 8, 32, 0, 0, 1]
    assert live_study() == study
    assert counts() == [1, 8, 32, 0, 0, 1]


def test_the_simulated_study_is_complete_and_excludes_its_careless_rater(db):
    study = simulated_study()
    early, test = study.tests.order_by("pk")
    assert early.status == "closed" and 0 < len(early.history["looks"]) < len(early.plan["looks"])
    assert (study.simulated, test.status) == (True, "closed")
    assert Coverage(test).fewest >= 15
    assert rater_tally(test).excluded == 1
    assert 15 <= rater_tally(test).kept < 40
    before = counts()
    assert simulated_study() == study
    assert counts() == before


def test_a_users_own_study_called_demo_is_left_alone(db):
    own = create_study(name="Demo", language="zh")
    assert live_study() != own
    assert not own.items.exists()


def test_the_mock_run_has_two_sets_with_the_same_ids_and_says_that_it_is_no_real_run(admin_client):
    study = checkpoints_study()
    assert sorted(study.items.filter(key__endswith="/dog").values_list("test_set")) == [
        ("uk-speaker",),
        ("us-speaker",),
    ]
    assert [(system.run, system.step, system.outputs.count()) for system in study.systems.all()] == [
        ("", None, 16),
        *(("mock-run", step, 16) for step in (100, 300, 600, 1000, 1500)),
    ]
    assert b"No model was trained" in admin_client.get(f"/studies/{study.slug}/curves/").content
    before = counts()
    assert checkpoints_study() == study
    assert counts() == before


@pytest.mark.models
def test_in_the_dialogue_study_the_system_that_mixes_up_voices_loses_for_that_reason(admin_client):
    study = dialogue_study()
    assert dialogue_study() == study
    run_pending()
    results = {each.measure.key: each for each in results_of(source_of(study)).results}
    accuracy = {name: each.mean for name, each in results["speaker_accuracy"].estimates.items()}
    assert accuracy["right-voices"] > 0.97
    assert max(accuracy["mixes-up-voices"], accuracy["one-voice"]) < 0.75
    assert results["wrong_voice"].estimates["right-voices"].mean == 0
    assert results["wrong_voice"].estimates["mixes-up-voices"].mean == 100
    overview = admin_client.get(study.get_absolute_url()).text
    assert "The systems are stand-ins" in overview
    assert "On Speaker accuracy, right-voices is the best system" in overview
    gate = earwitness.compare(
        study.slug, new="mixes-up-voices", against="right-voices", margin={"wer": 5, "speaker_accuracy": 0.05}
    ).to_dict()
    assert {check["metric"]: check["verdict"] for check in gate["checks"]} == {
        "wer": "pass",
        "speaker_accuracy": "fail",
    }


def test_the_dialogue_study_is_made_once_with_its_own_speaker_model(db):
    study = dialogue_study()
    assert dialogue_study() == study
    assert (study.batches.get().name, study.systems.count()) == ("dialogues", 3)
    assert study.scoring_settings.options.keys() == {"asr", "speaker"}
