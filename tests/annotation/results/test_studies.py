import json
import random
import sys

import pytest
from playwright.sync_api import expect

from annotation.listening.setup.lifecycle import close_test
from annotation.models import Membership, Output, Recipe
from annotation.reports.current import source_of
from annotation.results.joining import results_of
from annotation.results.paper_layout import Choices, lay_out_paper
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import opinion, store_error_rates
from tests.annotation.reports.runs import scored_study
from tests.annotation.results.files import gate_of, run, write_scores
from tests.factories import make_study
from tests.reports import findings_of

RATES = {"alpha": [10, 0, 10, 0, 10, 0], "beta": [30, 20, 30, 90, 30, 30]}
GATE = {"new": "beta", "against": "alpha"}


@pytest.fixture
def study(db):
    made = make_study(items=6, seconds=1.0)
    store_error_rates(made, "wer", RATES)
    return made


def rated(study, **fields):
    test = make_open_test(study, **fields)
    for lean in (0, 1, 0, 1):
        rate(test, opinion(lean))
    return test


@pytest.fixture
def researcher(client, django_user_model, study):
    user = django_user_model.objects.create_user("researcher")
    study.memberships.create(user=user, role=Membership.Role.RESEARCHER)
    client.force_login(user)
    return client


def table_of(study, **choices):
    return lay_out_paper(results_of(source_of(study)), Choices(**choices)).shown


def texts(table):
    return [["*" * cell.strong + cell.text.partition(" ±")[0] for cell in row] for row in table.rows]


def test_a_studys_metrics_and_ratings_stand_together_with_their_warnings(study):
    study.simulated = True
    study.save()
    rated(study)
    table = table_of(study)
    assert table.columns == ["System", "WER (%) ↓", "CMOS ↑"]
    assert texts(table) == [["alpha", "*5.00", "*4.00"], ["beta", "38.33", "1.75"]]
    assert "CMOS: Simulated ratings" in table.caption
    assert "CMOS: Provisional: more ratings are needed." in table.caption
    assert texts(table_of(study, columns=["prosody"])) == [["alpha", "*3.50"], ["beta", "1.25"]]


def test_a_test_over_two_sets_has_a_column_for_each(db):
    study = make_study(items=6, seconds=1.0)
    study.items.filter(key__lt="utt4").update(test_set="easy")
    study.items.filter(key__gte="utt4").update(test_set="hard")
    test = make_open_test(study)
    for _ in range(2):
        rate(test, lambda output, question: 2 if output.item.test_set == "hard" else 4)
    table = table_of(study)
    assert (table.groups, texts(table)[0]) == (["", "easy", "hard"], ["alpha", "*4.00", "*2.00"])


def test_the_gate_takes_the_reports_difference_and_minds_a_missing_output(study):
    [pair] = findings_of(rated(study, target=4)).headline.analysis.differences
    [check] = gate_of(results_of(source_of(study)), "alpha", "beta", ["cmos=0.1"]).checks
    assert (check.verdict, check.figures[1]) == ("pass", pytest.approx(pair.estimate.interval.low))
    other = make_study("Gaps", items=6, seconds=1.0)
    Output.objects.filter(system__study=other, system__name="alpha", item__key="utt0").delete()
    test = rated(other, target=4)
    test.items.set(other.items.all())
    assert gate_of(results_of(source_of(other)), "alpha", "beta", ["cmos=0.1"]).verdict == "inconclusive"


@pytest.mark.parametrize("kind", ["comparative", "preference"])
def test_a_failed_output_keeps_a_test_of_pairs_from_passing(db, kind):
    study = make_study(systems=["alpha", "beta", "gamma"], items=8, seconds=1.0)
    Output.objects.filter(system__name="alpha", item__key="utt0").update(
        audio=None, synthesis={"error": "No."}
    )
    test = make_open_test(study, kind=kind, target=3)
    dice = random.Random(1)
    for _ in range(3):
        rate(test, lambda output, question: dice.randint(1, 3) + 2 * (output.system.name == "alpha"))
    [check] = gate_of(results_of(source_of(study)), "alpha", "beta", [f"{kind}=0.4"]).checks
    assert (check.verdict, check.absent) == ("inconclusive", 1)


def test_a_margin_on_every_listening_score_passes_over_an_abx_test(study):
    rated(study, target=4)
    rate(make_open_test(study, name="Can they tell?", kind="abx"))
    results = results_of(source_of(study))
    assert [each.verdict for each in gate_of(results, "alpha", "beta", ["score=0.1"]).checks] == ["pass"]
    with pytest.raises(InputError, match="no direction"):
        gate_of(results, "alpha", "beta", ["abx=0.1"])


def test_a_set_that_scoring_has_not_reached_keeps_the_gate_from_passing(db):
    study = scored_study({"alpha": [1, 2, 1], "beta": [1, 2, 1.1]}, test_set="easy")
    scored_study({"alpha": [None] * 3, "beta": [None] * 3}, study=study, test_set="hard")
    gate = gate_of(results_of(source_of(study)), **GATE, margins=["wer=1"])
    assert [(check.result.test_set, check.verdict, check.absent) for check in gate.checks] == [
        ("easy", "pass", 0),
        ("hard", "inconclusive", 3),
    ]
    table = table_of(study)
    assert (table.groups, texts(table)[0]) == (["", "easy", "hard"], ["alpha", "*1.33", "–"])
    assert "Provisional" in table.caption


def test_a_test_that_nobody_has_rated_yet_keeps_the_gate_waiting_and_stays_out_of_the_table(study):
    make_open_test(study)
    assert gate_of(results_of(source_of(study)), **GATE, margins=["cmos=0.1"]).verdict == "inconclusive"
    assert table_of(study).columns == ["System", "WER (%) ↓"]


def test_unscored_outputs_of_a_retired_system_leave_a_column_final(db):
    study = scored_study({"alpha": [1, 2, 1], "beta": [2, 2, 1], "old": [1, 2, None]})
    assert "Provisional" in table_of(study).caption
    study.systems.filter(name="old").update(retired=True)
    assert "Provisional" not in table_of(study).caption


def test_a_name_that_fits_several_versions_is_refused(db):
    study = scored_study({"alpha": [1, 2, 1], "beta": [1, 2, 1], "newer": [9, 9, 8]})
    study.systems.filter(name="newer").update(name="beta", version=2)
    results = results_of(source_of(study))
    with pytest.raises(InputError, match=r"'beta \(v1\)', 'beta \(v2\)'"):
        gate_of(results, **GATE, margins=["wer=1"])
    assert gate_of(results, "beta (v2)", "beta", ["wer=1"]).verdict == "fail"


@pytest.mark.parametrize(
    ("language", "wer", "shown"),
    [("zh", [1, 2], ["CER"]), ("zh", [1, 3], ["CER", "WER"]), ("en", [1, 2], ["CER", "WER"])],
)
def test_wer_is_not_shown_where_it_only_repeats_cer(db, language, wer, shown):
    study = scored_study({"alpha": [1, 2]}, metric="cer")
    scored_study({"alpha": wer}, study=study)
    for rows in (study.items, study.metrics, Recipe.objects):
        rows.update(language=language)
    assert [heading[:3] for heading in table_of(study).columns[1:]] == shown
    assert table_of(study, columns=["wer"]).columns[1].startswith("WER")


def test_answers_about_pairs_are_shown_against_one_system(study):
    test = make_open_test(study, kind="comparative")
    for _ in range(3):
        rate(test, lambda output, question: 5 if output.system.name == "alpha" else 3)
    [pair] = findings_of(test).headline.analysis.differences
    table = table_of(study, columns=["comparative"])
    assert table.columns[1] == "Comparative score vs. beta ↑"
    assert texts(table) == [["alpha", f"*{pair.estimate.value:.2f}"], ["beta", "0.00"]]


@pytest.mark.parametrize(
    ("kind", "baseline", "heading", "figures"),
    [
        ("comparative", None, "Comparative score (least squares) ↑", ["1.33", "0.33", "−1.67"]),
        ("comparative", "b", "Comparative score vs. b ↑", ["1.00", "0.00", "−2.00"]),
        ("preference", "b", "Preference vs. b ↑", ["1.00", "0.50", "0.00"]),
        ("preference", None, "Preference vs. c ↑", ["1.00", "1.00", "0.50"]),
    ],
)
def test_three_systems_are_ranked_jointly_or_shown_against_the_baseline(db, kind, baseline, heading, figures):
    study = make_study(systems="abc", items=3)
    test = make_open_test(study, kind=kind, baseline=study.systems.filter(name=baseline).first())
    rate(test, lambda output, question: {"a": 4, "b": 3, "c": 1}[output.system.name])
    table = table_of(study, columns=[kind])
    assert table.columns[1] == heading
    assert {name: text.strip("*") for name, text in texts(table)} == dict(zip("abc", figures, strict=True))


def test_the_commands_take_a_study_beside_a_file(study, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["evalsite.cli.table"], "start_django", lambda: None)
    write_scores(tmp_path / "s.json", {"": {"alpha": [0.5, 0.7]}}, metric="ss")
    made = json.loads(run("table voices s.json --json").stdout)
    assert [cell["value"] for cell in made["rows"][0]["cells"].values()] == [5, 0.6]
    assert run("compare Voices --new beta --against alpha --margin wer=1").exit_code == 1


def test_single_items_are_hidden_from_a_researcher_while_a_test_is_open(study, researcher):
    def shown():
        page = researcher.get("/studies/voices/compare/", {**GATE, "margin:wer": 1}).content.decode()
        assert "Fail: in 1 of 1 check" in page
        return "utt3" in page

    assert shown()
    test = rated(study)
    assert not shown()
    close_test(test)
    assert shown()


def test_another_study_joins_only_for_its_members(study, researcher):
    store_error_rates(make_study("Secret", systems=["gamma"], items=6), "cer", {"gamma": RATES["alpha"]})
    for path in ("table/", "table/table.md"):
        page = researcher.get(f"/studies/voices/{path}", {"also": "secret"}).content.decode()
        assert "You have no study" in page
        assert "gamma" not in page


def test_a_study_with_no_results_says_so(admin_client):
    make_study()
    assert "nothing to put in a table" in admin_client.get("/studies/voices/table/").content.decode()
    assert "needs two systems" in admin_client.get("/studies/voices/compare/").content.decode()


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_the_preview_follows_the_choices_which_survive_a_reload(admin_page, study):
    page = admin_page
    page.goto("/studies/voices/")
    page.get_by_role("link", name="Table for a paper").click()
    names = page.locator("#preview tbody th")
    page.get_by_label("Rename beta").fill("<Ours>")
    page.get_by_label("Move beta up").click()
    page.get_by_label("Decimals of WER").fill("1")
    expect(names).to_have_text(["<Ours>", "alpha"])
    expect(page.locator("#preview td strong")).to_have_text("5.0 ± 5.7")
    store_error_rates(study, "cer", RATES)
    page.reload()
    expect(names).to_have_text(["<Ours>", "alpha"])
    expect(page.locator("#preview td strong")).to_have_text(["5.0 ± 5.7", "5.00 ± 5.75"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").click()
    assert "| &lt;Ours&gt; | 38.3 ±" in download.value.path().read_text()
    page.context.set_offline(True)
    page.get_by_label("alpha is a reference").check()
    expect(page.get_by_text("The preview is out of date")).to_be_visible()
    page.context.set_offline(False)
    expect(names).to_have_text(["alpha", "<Ours>"])


@pytest.mark.browser
@pytest.mark.django_db(transaction=True)
def test_a_checks_verdict_is_in_view_on_a_phone(admin_page, study):
    admin_page.set_viewport_size({"width": 360, "height": 740})
    admin_page.goto("/studies/voices/compare/")
    admin_page.get_by_label("New system").select_option("beta")
    admin_page.get_by_label("Against").select_option("alpha")
    admin_page.get_by_label("WER").fill("1")
    admin_page.get_by_role("button", name="Compare").click()
    verdict = admin_page.get_by_role("columnheader", name="Verdict").bounding_box()
    assert verdict["x"] + verdict["width"] <= 360


def test_each_margin_on_the_page_applies_to_the_measure_that_it_was_given_for(study, admin_client):
    rated(study, name="Quick", kind="mos", target=4)
    rated(study, name="Full", target=4)
    asked = {**GATE, "margin:mos": 0.1, "margin:naturalness": 4}
    gate = admin_client.get("/studies/voices/compare/", asked).context["gate"]
    assert {(check.result.measure.subject, check.margin, check.verdict) for check in gate.checks} == {
        ("Quick", 0.1, "fail"),
        ("Full", 4, "pass"),
    }


def test_an_output_that_came_after_a_test_opened_still_counts_as_unplayed(db):
    study = make_study(items=3, seconds=0.1, systems="abc")
    late = Output.objects.get(system__name="a", item__key="utt0")
    Output.objects.filter(pk=late.pk).delete()
    test = make_open_test(study, kind="comparative")
    test.items.set(study.items.all())
    late.save()
    assert findings_of(test).unplayed == {"a": 1, "b": 0, "c": 0}
