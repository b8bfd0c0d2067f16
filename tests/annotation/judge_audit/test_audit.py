import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.judge_audit import AuditResult, open_audit, verdict_on
from annotation.models import Output, Rating, Recipe, Score
from annotation.stats.reliability import judge_agreement
from autometrics.errors import InputError
from tests.annotation.listening.browsing import begin, shown_trial
from tests.annotation.listening.helpers import first_trial, honest_answers, make_open_test, rate, seat_rater
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def judged_study(suite="paralinguistic", right=1, wrong=0):
    """The judge calls alpha right and beta wrong."""
    study = make_study(items=4, seconds=0.05)
    study.suite = suite
    study.save()
    study.items.update(question="Who is it?", reference="A child.", facts={"task": "age"})
    recipe = Recipe.objects.create(metric=f"bench:{suite}", language="en", settings={}, description="a judge")
    study.metrics.create(metric=recipe.metric, language="en", recipe=recipe)
    for output in Output.objects.all():
        details = {"replies": [{}], "reason": "secretreason", "transcript": f"<i>reply {output.pk}</i>"}
        value = right if output.system.name == "alpha" else wrong
        Score.objects.create(output=output, recipe=recipe, value=value, details=details)
    return study


def test_both_agreements_compare_two_single_opinions():
    found = judge_agreement([(1, [1, 1, 2]), (2, [1, 1, 1]), (1, [1])], tolerance=0)
    assert (found.responses, found.with_raters.agree.value) == (2, pytest.approx((2 / 3 + 0) / 2))
    assert found.among_raters.agree.value == pytest.approx((1 / 3 + 1) / 2)
    assert found.lean.value == pytest.approx((-1 / 3 + 1) / 2)


def test_a_gap_with_no_interval_is_claimed_for_the_sample_alone():
    found = judge_agreement([(5, [4, 6])] * 3, tolerance=1)
    verdict = verdict_on(found)
    assert verdict.startswith("On the 3 responses compared, the judge agreed with raters more often")
    assert "no interval" in verdict


def test_a_seed_repeats_its_sample_and_a_rule_is_not_audited():
    study = judged_study()
    first, again, other = (open_audit(study, size=3, raters=2, seed=seed).item_choice for seed in (1, 1, 2))
    assert first == again != other
    Score.objects.update(details={})
    with pytest.raises(InputError, match="verdict from a judge"):
        open_audit(study, size=3, raters=2, seed=1)


@pytest.mark.parametrize(("suite", "right", "wrong", "top"), [("paralinguistic", 1, 0, 3), ("qa", 10, 1, 10)])
def test_raters_who_agree_with_each_other_expose_a_harsh_judge(admin_client, suite, right, wrong, top):
    test = open_audit(judged_study(suite, right, wrong), size=8, raters=2, seed=1)
    for careless in (False, True, False):
        rate(test, lambda output, question: top, careless=careless)
    result = AuditResult(test)
    assert (result.agreement.with_raters.agree.value, result.agreement.among_raters.agree.value) == (0.5, 1)
    assert {each.output.system.name for each in result.disputes} == {"beta"}
    assert not result.provisional
    assert "less often" in admin_client.get(reverse("audits", args=[test.study.slug])).text
    for page in ("test", "test_raters", "audit_json"):
        assert admin_client.get(reverse(page, args=[test.study.slug, test.pk])).status_code == 200


def test_a_rater_sees_neither_the_verdict_nor_the_model(client):
    rater = seat_rater(open_audit(judged_study(), size=8, raters=2, seed=1)).rater
    page = client.get(rater.get_absolute_url()).text
    assert not [secret for secret in ("alpha", "beta", "utt0", "utt1", "secretreason") if secret in page]


@pytest.mark.parametrize(
    ("suite", "facts", "shown"),
    [
        ("instructions", {"criterion": "Names the age."}, ["Who is it?", "Names the age.", "A child."]),
        ("paralinguistic", {"task": "age", "label": "child"}, ["Age", "Who is it?", "child", "A child."]),
        (
            "translation",
            {"source_language": "de", "references": ["A child.", "A kid."]},
            ["German", "English", "Who is it?", "A child.\nOr: A kid."],
        ),
    ],
)
def test_a_rater_is_told_all_that_the_judge_was(client, suite, facts, shown):
    study = judged_study(suite)
    study.items.update(facts=facts)
    passages = first_trial(client, seat_rater(open_audit(study, size=8, raters=2, seed=1)).rater)["passages"]
    assert [text for _, text in passages] == shown


def test_no_report_links_to_an_audit_as_if_it_were_a_listening_test(admin_client):
    study = judged_study("qa", 10, 1)
    audit, test = open_audit(study, size=2, raters=2, seed=1), make_open_test(study)
    make_open_test(study, "Second")
    for page in (reverse("bench_report", args=[study.slug]), f"/studies/{study.slug}/report/?test={test.pk}"):
        html = admin_client.get(page).text
        assert f'?test={test.pk}"' in html and f'?test={audit.pk}"' not in html


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_a_rater_reads_and_answers_in_the_browser(page, clock):
    test = open_audit(judged_study("instructions"), size=2, raters=2, seed=1)
    test.items.update(facts={"criterion": "Names the speaker's age."})
    page.set_viewport_size({"width": 360, "height": 700})
    begin(page, reverse("join", args=[test.open_link_token]))
    expect(page.get_by_text("<i>reply")).to_be_visible()
    expect(page.get_by_text("Names the speaker's age.")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(f'input[value="{honest_answers(shown_trial(), 2)["0.verdict"]}"]').check()
    clock.advance(5)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#position")).to_contain_text("Page 2")
    assert Rating.objects.get().value == 2


def test_an_items_page_shows_its_criterion(admin_client):
    study = judged_study("instructions")
    study.items.update(facts={"criterion": "Names the age."})
    assert (
        "Names the age." in admin_client.get(reverse("item", args=[study.slug, study.items.first().pk])).text
    )
