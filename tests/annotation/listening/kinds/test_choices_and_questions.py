"""Kinds whose answers are picks, and questions about an item's instruction, tags and turns."""

import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from annotation.api.tokens import make_token
from annotation.audio_store import store_sound
from annotation.listening.counted_ratings import headline_ratings
from annotation.listening.setup.lifecycle import open_test
from annotation.models import Clip, Rating
from tests.annotation.listening.helpers import first_trial, listen, rate, seat_rater, send, stored_trial
from tests.annotation.listening.test_admin_views import form
from tests.factories import make_study, tone

pytestmark = pytest.mark.django_db

PLAIN = dict.fromkeys(["volume_step", "training", "repeats"], False)


@pytest.fixture
def post(admin_user):
    api = APIClient(headers={"Authorization": f"Bearer {make_token(admin_user, 'tests')}"})
    return lambda study, **fields: api.post(
        f"/api/v1/studies/{study.slug}/tests/", PLAIN | fields, format="json"
    )


@pytest.fixture
def opened(post):
    def make(study, **fields):
        reply = post(study, **fields)
        assert reply.status_code == 201, reply.json()
        open_test(test := study.tests.get(pk=reply.json()["id"]), wait=True)
        return test

    return make


def acted_study(**fields):
    """The last item has no tag and no instruction."""
    study = make_study(items=4, seconds=0.1, **fields)
    for item, emotion in zip(study.items.order_by("pk"), ["sad", "Happy", "happy"], strict=False):
        study.items.filter(pk=item.pk).update(tags=[f"Emotion={emotion}"], instruction=f"Be {emotion} {{x}}")
    return study


def pages_of(client, clock, test, answer=lambda trial: None):
    page = first_trial(client, seat_rater(test, test.raters_language).rater)
    while page:
        listen(client, clock, page)
        yield page, (trial := stored_trial(page))
        page = send(client, page, answer(trial) if trial.purpose == "scored" else None).json()["next"]


def test_a_choice_scores_the_picks_that_match_the_tag_and_hides_the_instruction(client, clock, opened):
    test = opened(acted_study(), kind="choice", answer_tag="emotion", question="How do they feel?")
    assert (test.options, test.items.count(), test.gold_checks) == (["happy", "sad"], 3, False)
    assert (test.questions[0]["name"], test.questions[0]["text"]) == ("Accuracy", "How do they feel?")
    assert not any(
        "instruction" in page for page, _ in pages_of(client, clock, test, lambda t: {"0.choice": 1})
    )
    stored = Rating.objects.filter(counted=True).values_list("clip__item__key", "choice", "value")
    assert set(stored) == {("utt0", 1, 0), ("utt1", 1, 1), ("utt2", 1, 1)}
    assert headline_ratings(test).score.mean() == pytest.approx(2 / 3)


def test_with_no_options_a_choice_asks_person_or_machine_in_the_raters_language(client, clock, opened):
    test = opened(make_study(language="zh", seconds=0.1), kind="choice")
    assert (test.questions[0]["name"], test.questions[0]["labels"]) == (
        "Fooling rate",
        {"1": "真人", "2": "机器"},
    )

    def only_alpha_passes(trial):
        return {
            "0.choice": 1
            if Clip.objects.get(pk=trial.stimuli[0]["clip"]).output.system.name == "alpha"
            else 2
        }

    list(pages_of(client, clock, test, only_alpha_passes))
    stored = Rating.objects.filter(counted=True).values_list("clip__output__system__name", "value")
    assert set(stored) == {("alpha", 1), ("beta", 0)}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "choice", "answer_tag": "mood"}, "No item has a tag called 'mood'"),
        ({"kind": "choice", "answer_tag": "emotion", "options": ["happy", "angry"]}, "emotion is 'sad'"),
        ({"kind": "choice", "options": ["yes"]}, "from 2 to 9 options"),
        ({"kind": "choice", "options": ["yes", "Yes"]}, "listed twice"),
        (
            {"kind": "choice", "answer_tag": "emotion", "question": "Is it {emotion}?"},
            "give the right answer",
        ),
        ({"kind": "choice", "extra_questions": ["instruction_following"]}, "only its one question"),
        ({"kind": "mos", "options": ["a", "b"]}, "Only the kind choice"),
        ({"kind": "mos", "question": "Is it {emotoin}?"}, "holds {emotoin}, which has no value"),
        ({"extra_questions": ["turn_taking"]}, "needs dialogues"),
    ],
)
def test_a_draft_that_cannot_be_asked_says_why(post, fields, cause):
    reply = post(acted_study(), **fields)
    assert reply.status_code == 400 and cause in str(reply.json())


@pytest.mark.parametrize(("kind", "answers"), [("xab", {"pair.closer": 0}), ("choice", {"0.choice": 0})])
def test_an_answer_that_is_no_option_is_refused(client, clock, opened, kind, answers):
    page = first_trial(client, seat_rater(opened(make_study(prompts=True, seconds=0.1), kind=kind)).rater)
    listen(client, clock, page)
    assert send(client, page, answers).status_code == 400


@pytest.mark.parametrize("hears_it", [True, False])
def test_abx_stores_whether_x_was_found_on_either_side(client, clock, opened, hears_it):
    test = opened(make_study(items=12, seconds=0.1), kind="abx")
    places = []

    def by_ear(trial):
        a, _, x = (client.get(reverse("trial_audio", args=[trial.token, n])).getvalue() for n in range(3))
        places.append(1 if a == x else 2)
        return {"pair.right": places[-1] if hears_it else 3 - places[-1]}

    list(pages_of(client, clock, test, by_ear))
    stored = Rating.objects.filter(counted=True)
    assert set(places) == {1, 2} and set(stored.values_list("slot", flat=True)) == {0, 1}
    found = stored.values_list("clip__output__system__name", "versus__output__system__name", "value")
    assert set(found) == {("beta", "alpha", 1 if hears_it else -1)}


def test_each_page_has_its_items_instruction_and_its_own_question(client, clock, opened):
    test = opened(acted_study(), question="Is it {EMOTION}, as in “{instruction}”? {{x}}")
    shown = {
        (page["instruction"], page["questions"]["naturalness"]) for page, _ in pages_of(client, clock, test)
    }
    assert shown == {
        (f"Be {emotion} {{x}}", f"Is it {emotion}, as in “Be {emotion} {{x}}”? {{x}}")
        for emotion in ("sad", "Happy", "happy")
    }


def test_the_page_of_questions_refuses_an_unknown_placeholder(admin_client, post):
    study = acted_study()
    url = reverse("test_questions", args=[study.slug, post(study, kind="mos").json()["id"]])
    sent = {
        field.html_name: field.value() or "" for field in admin_client.get(url).context["editor"].existing[0]
    }
    assert "These have one: {emotion}" in admin_client.post(url, sent | {"naturalness-text": "{mood}?"}).text
    assert "only in the question" in admin_client.post(url, sent | {"naturalness-heading": "{emotion}"}).text
    assert "{" not in study.tests.get().questions[0]["text"]
    admin_client.post(url, sent | {"naturalness-text": "Is it {emotion}?"})
    assert study.tests.get().items.count() == 3


def test_a_ready_question_is_added_and_removed_on_the_form(admin_client):
    study = acted_study(language="zh")
    assert "Instruction following" in admin_client.get(reverse("new_test", args=[study.slug])).text
    admin_client.post(
        reverse("new_test", args=[study.slug]), form(study, extra_questions="instruction_following")
    )
    test = study.tests.get()
    assert (test.questions[2]["heading"], test.items.count()) == ("指令遵循", 3)
    admin_client.post(reverse("edit_test", args=[study.slug, test.pk]), form(study))
    assert (len(study.tests.get().questions), test.items.count()) == (2, 4)


def dialogue_study():
    study = make_study(items=2, seconds=0.1)
    study.items.update(text="[S1]Hello there.[S2]Hi. [laughs] How are you?[S1]Fine.")
    for item in study.items.all():
        for speaker in (1, 2):
            item.speaker_prompts.create(speaker=speaker, audio=store_sound(tone(100 * speaker, speaker)))
    return study


def test_a_similarity_test_of_dialogues_shows_the_turns_and_plays_each_speakers_prompt(client, clock, opened):
    page = first_trial(client, seat_rater(opened(dialogue_study(), kind="similarity")).rater)
    said = [(turn["speaker"], turn["text"]) for turn in page["script"]]
    assert said == [(1, "Hello there."), (2, "Hi. How are you?"), (1, "Fine.")] and not page["text"]
    assert [voice["speaker"] for voice in page["voices"]] == [1, 2] and stored_trial(page).seconds == 3.1
    listen(client, clock, page | {"voices": page["voices"][:1]})
    assert send(client, page).status_code == 409


def test_turn_taking_stays_out_of_cmos(opened):
    test = opened(dialogue_study(), extra_questions=["turn_taking"])
    rate(test, lambda output, question: 2 if question == "turn_taking" else 4)
    assert set(Rating.objects.filter(counted=True, question="turn_taking").values_list("value")) == {(2,)}
    assert set(headline_ratings(test).score) == {4}
