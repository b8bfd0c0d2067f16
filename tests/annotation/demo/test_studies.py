from annotation.demo.studies import live_study, simulated_study
from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import coverage
from annotation.models import Item, Job, Output, Rater, Rating, Study
from annotation.studies.lifecycle import create_study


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
    test = study.tests.get()
    assert (study.simulated, test.status) == (True, "closed")
    assert coverage(test).fewest >= 15
    assert rater_tally(test).excluded == 1
    assert 15 <= rater_tally(test).kept < 40
    before = counts()
    assert simulated_study() == study
    assert counts() == before


def test_a_users_own_study_called_demo_is_left_alone(db):
    own = create_study(name="Demo", language="zh")
    assert live_study() != own
    assert not own.items.exists()
