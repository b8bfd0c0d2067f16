import pytest
from django.urls import reverse

from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Membership
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.listening.test_looks import favouring
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def planned(client, study, **asked):
    return client.get(reverse("plan", args=[study.slug]), asked)


def draft_from(client, page):
    client.post(page.wsgi_request.get_full_path())
    return page.context["study"].tests.latest("pk")


def study_of_two_sets(second_language):
    study = make_study(items=20, seconds=0.1)
    study.items.update(test_set="test-a")
    second = study.items.order_by("pk").values_list("pk", flat=True)[8:]
    study.items.filter(pk__in=list(second)).update(test_set="test-b", language=second_language)
    return study


def test_one_click_makes_the_draft_that_the_planner_showed(admin_client):
    study = make_study(systems=("alpha", "beta", "gamma"), items=12, seconds=0.1)
    systems = [system.pk for system in study.systems.all()[:2]]
    page = planned(admin_client, study, systems=systems, kind="mos", difference=0.25, hourly_rate=12)
    plan, draft = page.context["plan"].as_json(), draft_from(admin_client, page)
    assert "cannot find 0.25" in page.text and "More items would help" in page.text and plan["cost"]
    assert (draft.kind, draft.systems.count(), draft.items.count(), draft.training) == ("mos", 2, 12, True)
    assert [draft.plan[key] for key in ("looks", "minutes")] == [plan["looks"], plan["minutes"]]


@pytest.mark.parametrize(("language", "heading"), [("zh", "自然度"), ("en", "Naturalness")])
def test_the_draft_is_for_the_set_that_was_planned_and_its_raters(admin_client, language, heading):
    page = planned(admin_client, study_of_two_sets(language), set="test-b", difference=1)
    draft = draft_from(admin_client, page)
    assert (draft.sets, draft.items.count(), draft.raters_language) == (["test-b"], 12, language)
    assert draft.questions[0]["heading"] == heading


def test_both_answers_rest_on_the_ratings_of_the_chosen_set(admin_client):
    study = study_of_two_sets("en")
    test, score = make_open_test(study, "Pilot", sets=["test-a"]), favouring("alpha")
    for _ in range(5):
        rate(test, score)
    for name, source in {"test-a": "those of the earlier test “Pilot”", "test-b": "those of typical"}.items():
        assert planned(admin_client, study, set=name, difference=1).text.count(source) == 2


def test_the_link_admits_no_more_raters_than_the_budget_pays_for(admin_client):
    page = planned(admin_client, make_study(items=40, seconds=0.1), hourly_rate=12, budget=25)
    plan, draft = page.context["plan"].as_json(), draft_from(admin_client, page)
    open_test(draft, wait=True)
    assert (
        plan["raters"]
        <= draft.open_link_cap
        == int(125 / plan["minutes"]["each_rater"])
        < 1.5 * plan["raters"]
    )


def test_a_researcher_plans_but_makes_no_draft(client, django_user_model):
    study, user = make_study(items=12, seconds=0.1), django_user_model.objects.create_user("reader")
    Membership.objects.create(study=study, user=user, role="researcher")
    client.force_login(user)
    page = planned(client, study)
    assert page.context["plan"] and "Make this draft" not in page.text
    assert client.post(page.wsgi_request.path).status_code == 403 and not study.tests.exists()


def test_a_study_with_no_audio_yet_gets_a_fixed_size(admin_client):
    page = planned(admin_client, make_study(systems=[]))
    assert "Choose at least two systems" in page.text and "15 raters on 30 items can detect" in page.text


def test_the_planner_starts_from_a_spread_tests_share_of_the_items(admin_client):
    study = make_study(items=40, seconds=0.1)
    create_test(study=study, name="Spread", design="spread", target=10, items_per_rater=8)
    # t(0.975, 9) · sqrt(2 · (0.08 / 10 + 0.22 / 40 + 0.58 / ratings)), for 80 ratings and for 400.
    answer = planned(admin_client, study).context["fixed"].sentences[0]
    assert "10 raters on 40 items, 8 for each rater," in answer and answer.endswith("± 0.46.")
    assert planned(admin_client, study, items_per_rater="").context["fixed"].sentences[0].endswith("± 0.39.")


def test_the_planner_knows_that_a_rater_meets_only_some_pairs_on_an_item(admin_client):
    study = make_study(systems=list("abcdef"), seconds=0.1)
    create_test(study=study, name="Pairs", kind="comparative")
    # It meets 3 of 15 pairs: t(0.975, 9) · sqrt(2 · (0.08 / 10 + 0.22 / 10 + 5 · 0.58 / 100)).
    assert planned(admin_client, study, raters=10, items=10).context["fixed"].sentences[0].endswith("± 0.78.")
