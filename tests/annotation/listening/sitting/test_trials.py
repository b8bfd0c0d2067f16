import pytest

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.pool import stock_of
from annotation.listening.setup.lifecycle import close_test
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting.sittings import current_trial, start_sitting
from annotation.models import Rating, Trial
from tests.annotation.listening.helpers import first_trial, listen, make_open_test, rate, seat_rater, send
from tests.factories import make_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def test(clock):
    return make_open_test(make_study(), target=2)


@pytest.fixture
def trial(client, test):
    return first_trial(client, seat_rater(test).rater)


def all_answers(value):
    return {f"{slot}.{question}": value for slot in (0, 1) for question in ("naturalness", "prosody")}


def test_answers_before_every_clip_was_fetched_are_refused(client, clock, trial):
    client.get(trial["clips"][0])
    client.head(trial["clips"][1])
    client.get(trial["clips"][1], headers={"Range": "bytes=0-1"})
    clock.advance(60)
    assert send(client, trial).status_code == 409
    assert not Rating.objects.exists()


def test_answers_sooner_than_the_clips_last_are_refused(client, clock, trial):
    clock.advance(600)
    Trial.objects.update(seconds=20)
    for url in trial["clips"]:
        client.get(url)
    clock.advance(15)
    assert send(client, trial).status_code == 409
    clock.advance(5)
    assert send(client, trial).status_code == 200


def test_a_preloaded_trial_is_timed_from_the_previous_submission(client, clock, trial):
    Trial.objects.update(seconds=20)
    for url in trial["preload"]:
        client.get(url)
    listen(client, clock, trial)
    second = send(client, trial).json()["next"]
    assert second["clips"] == trial["preload"]
    assert send(client, second).status_code == 409
    clock.advance(20)
    assert send(client, second).status_code == 200


def test_resubmitting_a_trial_keeps_the_first_answers(client, clock, trial):
    listen(client, clock, trial)
    first, repeat = send(client, trial, all_answers(2)), send(client, trial, all_answers(5))
    assert first.json() == repeat.json()
    assert list(Rating.objects.values_list("value", flat=True)) == [2, 2, 2, 2]


@pytest.mark.parametrize(
    "answers", [{}, [], all_answers(0), all_answers(6), all_answers("3"), all_answers(True)]
)
def test_missing_or_out_of_range_answers_store_nothing(client, clock, trial, answers):
    listen(client, clock, trial)
    assert send(client, trial, answers).status_code == 400
    assert not Rating.objects.exists()


def test_a_closed_test_takes_no_answers_and_plays_no_audio(client, clock, test, trial):
    listen(client, clock, trial)
    close_test(test)
    assert send(client, trial).status_code == 410
    assert client.get(trial["clips"][0]).status_code == 410


@pytest.mark.parametrize(
    ("header", "part"), [("0-1", slice(0, 2)), ("100-", slice(100, None)), ("-10", slice(-10, None))]
)
def test_audio_is_served_in_ranges(client, trial, header, part):
    whole = client.get(trial["clips"][0]).content
    response = client.get(trial["clips"][0], headers={"Range": f"bytes={header}"})
    assert (response.status_code, response.content) == (206, whole[part])
    assert response["Content-Range"].endswith(f"/{len(whole)}")
    assert client.get(trial["clips"][0], headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_only_native_raters_who_pass_the_checks_count(test):
    rate(test)
    rate(test, careless=True)
    rate(test, language="de")
    assert Coverage(test).provisional
    assert rater_tally(test).reasons == {"Failed two checks": 1, "First language is not English": 1}
    rate(test)
    assert not Coverage(test).provisional
    assert (rater_tally(test).kept, rater_tally(test).excluded) == (2, 2)


def test_one_failed_check_is_forgiven(test):
    trial, slipped = current_trial(seat_rater(test)), False
    while trial:
        slip = trial.purpose == "attention" and not slipped
        slipped |= slip
        trial = answer_trial(trial, lambda output, question: 3, careless=slip)
    sitting = test.raters.get().sittings.get()
    assert (sitting.checks_passed, sitting.checks_failed, rater_tally(test).kept) == (3, 1, 1)


def test_leaving_before_any_check_does_not_count(test):
    answer_trial(current_trial(seat_rater(test)), lambda output, question: 3)
    assert (Coverage(test).collected, rater_tally(test).pending) == (0, 1)


def test_an_idle_raters_trials_return_to_the_pool_and_late_answers_are_kept(clock, test):
    sitting = seat_rater(test)
    assert set(stock_of(test).pool().raters.values()) == {1}
    clock.advance(31 * 60)
    assert not stock_of(test).pool().raters
    trial = current_trial(start_sitting(sitting.rater))
    while trial:
        trial = answer_trial(trial, lambda output, question: 4)
    assert Coverage(test).fewest == 1


def test_a_long_test_is_finished_in_further_sittings(clock):
    test = make_open_test(make_study(items=8), sitting_minutes=3, target=1)
    assert rate(test).sittings.count() > 1
    assert not Coverage(test).provisional
