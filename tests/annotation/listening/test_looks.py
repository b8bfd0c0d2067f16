import json
import random
import re
from collections import Counter

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

import earwitness
from annotation.backups.archive import export_study, import_study
from annotation.listening import looks
from annotation.listening.kinds.base import KINDS
from annotation.listening.planning.plans import Playable, Pool, plan_trials
from annotation.listening.planning.workload import Pace
from annotation.listening.raters.exclusion import erase_rater, exclude_rater, restore_rater
from annotation.listening.raters.progress import rater_progress
from annotation.listening.setup.lifecycle import create_test, follow_up, open_test
from annotation.listening.simulation import answer_trial
from annotation.listening.sitting.joining import add_raters, admit
from annotation.listening.sitting.sittings import current_trial
from annotation.reports.breakdowns import breakdown_tables, groupings
from annotation.reports.current import build_report
from annotation.reports.raw import raw_csv, raw_json
from annotation.results.figures import findings_as_dict
from annotation.results.writers import write
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate, seat_rater
from tests.annotation.listening.raters.test_recruiting import pay_rows
from tests.factories import make_study
from tests.jobs import run_pending
from tests.reports import findings_of

pytestmark = pytest.mark.django_db


def stopping_test(kind="cmos", systems=("alpha", "beta"), first=15, baseline="", **fields):
    """With three looks, two raters apart, and two items for each rater."""
    study = make_study(systems=systems, items=12, seconds=0.4, prompts=KINDS[kind].plays_prompt)
    if KINDS[kind].plays_reference_system:
        fields["reference_system"] = study.systems.first()
    fields["baseline"] = study.systems.filter(name=baseline).first()
    difference = 0.4 if KINDS[kind].answers else {"preference": 0.3, "mushra": 25}.get(kind, 1)
    test = make_open_test(study, kind=kind, design="sequential", difference=difference, **fields)
    test.plan["looks"] = [{"raters": first + 2 * n, "level": 0.01 * (n + 1)} for n in range(3)]
    test.target, test.items_per_rater = 19, 2
    test.save()
    return test


def favouring(system, step=1):
    noise = random.Random(system)
    return lambda output, question: step * (1 + 3 * (output.system.name == system) + noise.randint(0, 1))


def rated(test, *favourites, step=1):
    scores = {name: favouring(name, step) for name in favourites}
    raters = [rate(test, scores[name]) for name in favourites]
    run_pending()
    test.refresh_from_db()
    return raters


def verdicts(test):
    test.refresh_from_db()
    return [(each.verdict, each.look) for each in looks.decision_of(test).rulings]


@pytest.mark.parametrize(("items", "each"), [(600, 12), (600, 7), (20, 12)])
def test_raters_get_fresh_items_and_share_one_in_six(items, each):
    clips = [Playable(2 * item + system, item, system, 5) for item in range(items) for system in (0, 1)]
    pool = Pool.of(clips, target=1, pace=Pace(2, 20, KINDS["cmos"]))
    pool.fresh_items, heard = each, Counter()
    for seed in range(36):
        trials = plan_trials(pool, rated=set(), rng=random.Random(seed))
        assert len({trial.item for trial in trials}) == len(trials) == each
        heard.update(trial.item for trial in trials)
        for trial in trials:
            pool.record(trial)
    assert max(heard.values()) - min(heard.values()) == 1
    if items > 36 * each:
        assert 2 * list(heard.values()).count(2) == 36 * each / 6
    assert not pool.needs_more_from({0, 1})


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_stops_at_its_first_look_and_its_export_gives_the_same_report(kind, tmp_path):
    test = stopping_test(kind, first=9)
    rated(test, *["beta"] * 9, step=20 if kind == "mushra" else 1)
    # In ABX the second system is told from the first.
    assert verdicts(test) == [("better" if kind == "abx" else "worse", 1)] and test.status == "closed"
    own = json.loads(json.dumps(findings_as_dict(findings_of(test))))
    assert not own["provisional"]
    for name, export in (("r.csv", raw_csv), ("r.json", raw_json)):
        (tmp_path / name).write_text("".join(export(test)))
        (again,) = earwitness.analyze(tmp_path / name).to_dict()["decision"]["comparisons"]
        assert again == pytest.approx(own["decision"]["comparisons"][0])
    pairs = [pair for each in own["measures"].values() for pair in each["differences"]]
    assert {pair["p"] for pair in pairs} == {None}


def test_a_test_runs_itself_and_keeps_one_history(admin_client, monkeypatch):
    test = stopping_test()
    slow, uninvited = seat_rater(test), add_raters(test, [""])[0]
    rate(test, favouring("beta"), language="de")
    rate(test, favouring("beta"), careless=True)
    first = rated(test, *["alpha"] * 14)[0]
    report = reverse("report", args=[test.study.slug])
    page = admin_client.get(report).text
    assert "no verdict before the first look" in page and "Holm" not in page and "reliably" not in page
    assert "14 of 15" in admin_client.get(test.get_absolute_url()).text

    # Two finish before the job runs, and the job dies after it has decided.
    rate(test, favouring("alpha"))
    spare = rate(test, favouring("alpha"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(looks, "_at_work", lambda test: 1 / 0)
        looks.take_looks(test.pk)
    assert verdicts(test) == [(None, 0)]
    run_pending()
    assert verdicts(test) == [("better", 1)] and spare.number not in test.history["looks"][0]["raters"]
    assert test.study.audit_entries.filter(action="stopped").count() == 1
    assert "stopped at look 1 of 3" in admin_client.get(test.get_absolute_url()).text
    assert "is closed" in admin_client.get(reverse("join", args=[test.open_link_token])).text
    assert "is closed" in admin_client.get(uninvited.get_absolute_url()).text

    stored = test.history["looks"]
    assert test.status == "open" and admin_client.get(slow.rater.get_absolute_url()).context["trial"]
    trial = current_trial(slow)
    while trial:
        trial = answer_trial(trial, favouring("beta"))
    rated(test)
    assert test.status == "closed" and test.history["looks"] == stored
    page = admin_client.get(report).text
    assert "alpha is better than beta." in page and "99.00%" in page and "slightly too large" in page
    assert "Holm" not in page and "The full design would take" in page
    assert "after 15, 17 and 19 raters" in build_report(test.study, test).methods

    exclude_rater(first, user=None, reason="Shared the link")
    assert verdicts(test) == [("better", 1)] and spare.number in test.history["looks"][0]["raters"]
    assert "recomputed" in admin_client.get(report).text
    restore_rater(first, user=None, reason="A mistake")
    test.refresh_from_db()
    assert test.history["looks"][0]["raters"] == stored[0]["raters"]

    admin_client.post(reverse("test_action", args=[test.study.slug, test.pk, "go-on"]))
    test.refresh_from_db()
    assert test.status == "open" and looks.LookProgress(test).raters_wanted == 2
    rated(test, "beta", "beta")
    assert len(test.history["looks"]) == 3 and test.status == "closed" and verdicts(test) == [("better", 1)]


def test_a_stopped_test_closes_by_itself_once_its_last_rater_is_idle(clock, admin_client):
    def minutes_until_it_looks_again():
        (job,) = test.study.jobs.filter(status="waiting")
        return round((job.not_before - timezone.now()).total_seconds() / 60)

    test = stopping_test(first=5)
    slow = seat_rater(test)
    clock.advance(10 * 60)
    rated(test, *["alpha"] * 5)
    test.study.jobs.filter(pk__lt=test.study.jobs.latest("pk").pk).delete()
    assert (test.status, minutes_until_it_looks_again()) == ("open", 20)
    clock.advance(15 * 60)
    answer_trial(current_trial(slow), favouring("beta"))
    clock.advance(5 * 60)
    rated(test)
    assert (test.status, minutes_until_it_looks_again()) == ("open", 25)
    clock.advance(25 * 60)
    rated(test)
    assert test.status == "closed"

    assert not test.study.jobs.filter(status="waiting").exists()

    # The rater who paused has worked, so is paid.
    assert slow.rater.completion_code in admin_client.get(slow.rater.get_absolute_url()).text
    row = pay_rows(admin_client, test)[0]
    assert (row["advice"], row["code"]) == ("pay", slow.rater.completion_code)
    assert row["why"] == "Answered 1 of 6 trials before the test closed"
    assert rater_progress(test)[0].state == "Unfinished"


def shown_state(client, test):
    """The badges of its page, and whether its link takes raters."""
    heading = re.search(r"<h1>(.*?)</h1>", client.get(test.get_absolute_url()).text, re.DOTALL)[1]
    link = Client().get(reverse("join", args=[test.open_link_token])).text
    return re.findall(r">([^<]+)</span>", heading), "agree to take part" in link


def test_a_tests_badges_agree_with_its_link(admin_client):
    test = stopping_test(first=5)
    slow = seat_rater(test)
    first, second, *_ = rated(test, *["alpha"] * 5)
    assert shown_state(admin_client, test) == (["Finishing", "Stopped by itself"], False)
    exclude_rater(first, user=None, reason="Shared the link")
    assert shown_state(admin_client, test) == (["Open"], True)
    exclude_rater(slow.rater, user=None, reason="Left")
    slow.rater.sittings.update(finished_at=timezone.now())
    rated(test, "alpha")
    assert shown_state(admin_client, test) == (["Closed", "Stopped by itself"], False)
    exclude_rater(second, user=None, reason="Shared the link")
    assert shown_state(admin_client, test) == (["Closed"], False)
    restore_rater(second, user=None, reason="A mistake")
    open_test(test)
    assert shown_state(admin_client, test) == (["Open"], True)


def test_a_withdrawal_that_undoes_the_stop_leaves_it_provisional_until_reopened():
    test = stopping_test(first=5)
    erase_rater(rated(test, *["alpha"] * 5)[3])
    assert verdicts(test) == [(None, 0)] and test.status == "closed"
    assert "undid its stop" in findings_of(test).provisional
    open_test(test)
    rated(test, "alpha")
    assert verdicts(test) == [("better", 1)] and not findings_of(test).provisional


def test_the_open_link_admits_what_the_next_look_needs_and_idle_places_come_free(client, clock):
    test = stopping_test()
    assert len(list(iter(lambda: admit(test), None))) == 18
    assert "try this link again later" in client.get(reverse("join", args=[test.open_link_token])).text
    clock.advance(31 * 60)
    assert admit(test)


def test_undecided_comparisons_are_followed_up_with_the_variances_that_were_found():
    test = stopping_test(systems=("alpha", "beta", "gamma"), first=5)
    with pytest.raises(InputError, match="no undecided"):
        follow_up(test)
    test.plan["difference"] = 0.01
    test.save()
    rated(test, *["alpha"] * 9)
    assert verdicts(test) == [("better", 1), ("better", 1), ("undecided", 3)]
    with pytest.raises(InputError, match="last look"):
        looks.go_on(test)
    draft = follow_up(test)
    assert [system.name for system in draft.systems.all()] == ["beta", "gamma"]
    assert draft.history == {} and draft.plan["comparisons"] == 1 and test.name in draft.plan["basis"]


def test_a_draft_whose_pool_is_too_small_says_what_it_could_find():
    with pytest.raises(InputError, match=r"cannot find 0\.25\. A difference of .* is within reach"):
        create_test(study=make_study(items=5), name="Few", design="sequential", difference=0.25)


def test_the_form_offers_the_saving_beside_the_full_design(admin_client):
    study = make_study(items=60, seconds=0.1)
    form = {"name": "A", "kind": "cmos", "systems": [each.pk for each in study.systems.all()], "seed": 1}
    form |= {"mode": "sample", "size": 20, "design": "full", "target": 15, "sitting_minutes": 20}
    shown = admin_client.post(reverse("test_estimate", args=[study.slug]), form)
    assert shown.context["saving"].saved > 0 and "not single clips" in shown.text


def test_verdicts_against_a_baseline_keep_their_systems_through_a_rename_and_an_archive(tmp_path):
    test = stopping_test("comparative", ("alpha", "beta", "gamma"), first=6, baseline="beta")
    rated(test, *["beta"] * 6)
    test.study.systems.filter(name="alpha").update(name="zeta")
    export_study(test.study, tmp_path / "study.zip")
    twin = import_study(tmp_path / "study.zip", name="Twin").tests.get()
    looks.take_looks(twin.pk)
    twin.refresh_from_db()
    assert twin.history == test.history
    figures = findings_as_dict(findings_of(twin))
    found = {(each["a"], each["b"]): each["verdict"] for each in figures["decision"]["comparisons"]}
    assert found == {("zeta", "beta"): "worse", ("gamma", "beta"): "worse"}
    zeta = figures["measures"]["comparison"]["against_baseline"]["zeta"]
    assert (zeta["verdict"], zeta["reliable"], zeta["level"]) == ("worse", True, 0.01) and zeta["high"] < 0


def test_between_looks_no_export_or_table_of_pairs_has_an_interval(admin_client, tmp_path):
    test = stopping_test("preference", ("alpha", "beta", "gamma"))
    test.study.items.update(tags=["all"])
    rated(test, *["alpha", "beta"] * 2)
    findings = findings_of(test)
    measure = findings_as_dict(findings)["measures"]["preference"]
    pairs = [*measure["differences"], *measure["all_raters"]["differences"]]
    assert {(pair["p"], pair["se"], pair["naive"]["se"]) for pair in pairs} == {(None, None, None)}
    assert "ranking" not in measure
    report = build_report(test.study, test)
    (row,) = breakdown_tables(report, "tag", groupings(test.study)["tag"])[0].rows
    assert {cell.detail for cell in row[1:]} == {"no interval"}
    for suffix in ("html", "md", "tex", "xlsx", "csv"):
        written = write(report, suffix)
        assert written and b"Holm" not in written
