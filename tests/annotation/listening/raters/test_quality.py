import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.listening.counted_ratings import rater_tally
from annotation.listening.coverage import Coverage
from annotation.listening.raters.progress import HiddenReference, Passes, rater_quality
from annotation.models import AuditEntry, Membership, Rating, Trial
from tests.annotation.listening.helpers import make_open_test, rate
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def alpha_is_better(output, question):
    return 5 if output.system.name == "alpha" else 2


def page_of(test):
    return reverse("test_raters", args=[test.study.slug, test.pk])


def decision_url(rater, decision):
    return reverse("rater_decision", args=[rater.test.study.slug, rater.test_id, rater.number, decision])


def decide(client, rater, decision, reason):
    return client.post(decision_url(rater, decision), {"reason": reason}, follow=True)


def test_checks_are_counted_by_type_and_time_is_the_median_of_scored_trials():
    test = make_open_test(make_study(), gold_checks=True)
    rate(test)
    rate(test, careless=True)
    scored = Trial.objects.filter(sitting__rater__number=1, purpose="scored")
    for trial, seconds in zip(scored, (4, 900, 7), strict=True):
        scored.filter(pk=trial.pk).update(seconds_taken=seconds)
    Trial.objects.filter(sitting__rater__number=1, purpose="gold").update(passed=False)
    honest, careless = rater_quality(test)
    assert honest.checks == {"attention": Passes(4, 4), "gold": Passes(0, 1)}
    assert careless.checks["attention"] == Passes(0, 4)
    assert honest.median_seconds == 7


def test_a_gold_check_on_two_pages_is_one_check():
    test = make_open_test(make_study(), kind="mos", gold_checks=True)
    rate(test)
    assert rater_quality(test)[0].checks["gold"] == Passes(1, 1)


@pytest.mark.parametrize("kind", ["cmos", "comparative"])
def test_consistency_follows_the_clips_when_sides_swap(kind):
    test = make_open_test(make_study(items=6), kind=kind, repeats=True)
    rate(test, alpha_is_better)
    wavering = rate(test, alpha_is_better)
    Rating.objects.filter(trial__sitting__rater=wavering, trial__purpose="repeat").update(
        value=F("value") - 1
    )
    assert [row.consistency.mean_difference for row in rater_quality(test)] == [0, 1]


@pytest.mark.parametrize("kind", ["cmos", "preference"])
def test_constant_and_contrary_raters_are_flagged_but_not_those_who_always_hear_one_winner(
    kind, admin_client
):
    test = make_open_test(make_study(items=20, seconds=0.2), kind=kind)
    for _ in range(3):
        rate(test, alpha_is_better)
    rate(test, lambda output, question: 3)
    rate(test, lambda output, question: 7 - alpha_is_better(output, question))
    assert [row.flagged for row in rater_quality(test)] == [False, False, False, True, True]
    assert [str(rater) for rater in admin_client.get(page_of(test)).context["to_review"]] == ["R004", "R005"]
    assert rater_tally(test).kept == 5


def test_missing_the_hidden_reference_is_advice_and_excludes_nobody(admin_client):
    study = make_study()
    test = make_open_test(study, kind="mushra", reference_system=study.systems.get(name="alpha"))
    rate(test, lambda output, question: 90 if output.system.name == "alpha" else 40)
    rate(test, lambda output, question: 89 if output.item.key == "utt0" else 100)
    assert [row.hidden_reference for row in rater_quality(test)] == [
        HiddenReference(0, 3),
        HiddenReference(1, 3),
    ]
    assert admin_client.get(page_of(test)).text.count(">Flagged<") == 1
    assert rater_tally(test).kept == 2
    assert [HiddenReference(missed, 20).flagged for missed in (3, 4)] == [False, True]


def test_the_page_makes_no_more_queries_for_more_raters(admin_client):
    test = make_open_test(make_study(), repeats=True, gold_checks=True)
    counts = []
    for _ in range(2):
        decide(admin_client, rate(test), "exclude", "Rushed")
        rate(test)
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(page_of(test)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_after_an_exclusion_the_next_rater_refills_every_clip(admin_client):
    test = make_open_test(make_study(systems=("alpha", "beta", "gamma")), target=2)
    first, _ = rate(test), rate(test)
    stored = Rating.objects.count()
    assert Coverage(test).complete == 9
    decide(admin_client, first, "exclude", "Used loudspeakers")
    assert (Coverage(test).complete, Rating.objects.count()) == (0, stored)
    rate(test)
    assert Coverage(test).complete == 9


def test_restoring_lifts_automatic_exclusions_and_the_page_shows_who_and_why(admin_client):
    test = make_open_test(make_study())
    rater = rate(test, careless=True, language="de")
    page = decide(admin_client, rater, "restore", "Bilingual, <b>and</b> misread the beeps")
    assert rater_tally(test).kept == 1
    assert "<td>R001</td><td>Restored</td><td>admin</td><td>Bilingual, &lt;b&gt;and" in page.text


@pytest.mark.parametrize(("reason", "error"), [("  ", "Give a reason"), ("x" * 301, "within 300")])
def test_a_decision_needs_a_usable_reason(admin_client, reason, error):
    test = make_open_test(make_study())
    assert error in decide(admin_client, rate(test), "exclude", reason).text
    assert (rater_tally(test).kept, AuditEntry.objects.count()) == (1, 0)


def test_pages_about_raters_are_for_admins_only(client, django_user_model):
    test = make_open_test(make_study())
    rater, where = rate(test), [test.study.slug, test.pk]
    member = django_user_model.objects.create(username="member")
    role = next(role for role in Membership.Role if role != Membership.Role.ADMIN)
    Membership.objects.create(study=test.study, user=member, role=role)
    client.force_login(member)
    urls = [reverse(name, args=where) for name in ("test_raters", "test_pay_csv", "test_recruiting")]
    urls += [decision_url(rater, "exclude"), reverse("rater_erase", args=[*where, 1])]
    assert {client.post(url, {"reason": "None"}).status_code for url in urls} == {403}


def test_a_rater_with_one_bad_sitting_is_not_shown_as_wholly_excluded(admin_client):
    test = make_open_test(make_study(items=30), sitting_minutes=5)
    rate(test).sittings.filter(number=2).update(exclusion="Failed two checks")
    for url in (test.get_absolute_url(), reverse("test_raters", args=[test.study.slug, test.pk])):
        assert '<span class="badge error">Session 2 excluded</span>' in admin_client.get(url).text
