import csv
import io
import json

import numpy as np
import pytest
from django.urls import reverse
from scipy import stats

from annotation.jobs.queue import Queue
from annotation.listening.sitting.joining import add_raters, declare_language, give_consent
from annotation.models import Membership
from annotation.pages.downloads import BENCHMARK_FILES
from annotation.reports.scores import benchmark_of
from annotation.scoring.control import configure_scoring, pause_scoring, retry_scoring
from tests.annotation.bench.runs import (
    CITIES,
    add,
    scored_by_command,
    two_models,
    write_answers,
    write_lines,
    write_set,
    write_speech,
)
from tests.annotation.listening.helpers import first_trial, make_open_test, rate, seat_rater
from tests.jobs import run_pending
from tests.mock_llm import completion, scored
from tests.recognisers import ScriptedRecogniser

pytestmark = pytest.mark.django_db


def file_of(client, study, name):
    return client.get(reverse("bench_file", args=[study.slug, name]))


def test_the_workers_give_what_the_command_gives(tmp_path, admin_client):
    study = two_models(tmp_path)
    command = scored_by_command("qa", tmp_path / "set", tmp_path / "poor.jsonl")
    poor = file_of(admin_client, study, "results.json").json()["systems"][1]
    assert command.items() <= poor.items()
    # 10 + 10 + 2 + 2, and 1 for the missing one. The failure could hide anything from 1 to 10.
    assert [poor[key] for key in ("value", "missing", "failed")] == [5, 1, 1]
    assert (poor["lowest"], poor["highest"]) == pytest.approx((26 / 6, 35 / 6))
    assert [row.metric for row in study.metrics.all()] == ["bench:qa"]


def test_a_retry_asks_the_judge_about_the_failure_alone(tmp_path, llm):
    study = two_models(tmp_path)
    llm.requests.clear()
    llm.answer = lambda request: scored(5)
    configure_scoring(study, metrics=[])
    retry_scoring(study)
    run_pending()
    assert [request.material["response"] for request in llm.requests] == ["boom"]
    assert benchmark_of(study).runs["poor"].overall.failed == 0


def test_a_model_has_no_figure_until_it_is_scored(tmp_path, admin_client):
    study = two_models(tmp_path)
    pause_scoring(study)
    add(study, "late", responses=tmp_path / "good.jsonl")
    assert benchmark_of(study).as_dict()["unscored"] == {"late": 6}
    assert "late is not scored yet" in admin_client.get(reverse("bench_report", args=[study.slug])).text


def test_differences_are_a_paired_t_test_without_the_failed_item(tmp_path):
    [(_, pair)] = benchmark_of(two_models(tmp_path)).pairs
    assert (pair.a, pair.estimate.value, pair.shared_items) == ("good", 5, 5)
    assert pair.p_holm == pytest.approx(stats.ttest_rel([10] * 5, [10, 10, 2, 2, 1]).pvalue)


def test_the_report_its_chart_and_its_files(tmp_path, admin_client):
    study = two_models(tmp_path)
    page = admin_client.get(reverse("report", args=[study.slug]), follow=True).text
    assert "poor: score 5.00" in page
    assert "4.33 to 5.83" in page
    assert reverse("audits", args=[study.slug]) in page
    assert b"<svg" in admin_client.get(reverse("bench_file", args=[study.slug, "categories.svg"])).content
    rows = list(csv.DictReader(io.StringIO(file_of(admin_client, study, "items.csv").text)))
    assert (rows[8]["response"], rows[8]["reason"]) == ("'=Bonn", "It names <another> city.")
    for name in ("results.csv", "differences.csv", "items.json", "tables.md", "tables.tex", "report.html"):
        assert "poor" in file_of(admin_client, study, name).text


def test_the_page_offers_a_chart_only_once_something_is_graded(tmp_path, admin_client):
    failing = write_answers(tmp_path / "a.jsonl", ["boom"] * 6)
    study = add("Failing", "a", suite="qa", data=write_set(tmp_path / "set"), responses=failing).study
    page, chart = (
        reverse("bench_report", args=[study.slug]),
        reverse("bench_file", args=[study.slug, "categories.svg"]),
    )
    assert chart not in admin_client.get(page).text
    for name in BENCHMARK_FILES:
        assert file_of(admin_client, study, name).status_code == 200
    add(study, "b", responses=write_answers(tmp_path / "b.jsonl", CITIES))
    assert chart in admin_client.get(page).text


@pytest.mark.parametrize(("show", "numbers"), [("wrong", [2, 3]), ("failed", [4]), ("missing", [5])])
def test_items_are_filtered_by_grade(tmp_path, admin_client, show, numbers):
    page = admin_client.get(reverse("listen", args=[two_models(tmp_path).slug]), {"show": show})
    assert [item.key for item, _ in page.context["rows"]] == [f"secret{n}" for n in numbers]


def test_the_list_of_items_has_every_models_grade(tmp_path, admin_client):
    page = admin_client.get(reverse("listen", args=[two_models(tmp_path).slug]))
    assert [system.label for system in page.context["form"].columns] == ["good", "poor"]
    poor = [cells[1][1][0].scores[0].value if cells[1][1] else "Missing" for _, cells in page.context["rows"]]
    assert poor == ["10 out of 10"] * 2 + ["2 out of 10"] * 2 + ["Failed", "Missing"]


def test_a_transcripts_errors_are_marked_in_the_list_and_on_its_page(tmp_path, admin_client):
    (data := tmp_path / "text").write_text("u1 The cat sat.\nu2 A dog ran.\n")
    (heard := tmp_path / "hyp.txt").write_text("u1 the hat sat\nu2 a dog ran\n")
    study = add("Words", "a", suite="asr", language="en", data=data, responses=heard).study
    for address in (
        reverse("listen", args=[study.slug]),
        reverse("item", args=[study.slug, study.items.first().pk]),
    ):
        assert admin_client.get(address).text.count("<del>cat</del> <ins>hat</ins>") == 1


def test_an_item_shows_its_audio_grades_and_reasons(tmp_path, admin_client):
    study = two_models(tmp_path)
    item = study.items.get(key="secret2")
    page = admin_client.get(reverse("item", args=[study.slug, item.pk])).text
    audio = reverse("item_audio", args=[study.slug, item.pk, item.input_audio_id])
    for shown in (audio, "2 out of 10", "It names &lt;another&gt; city."):
        assert shown in page
    assert admin_client.get(audio).status_code == 200


def test_stepeval_has_every_model_above_one_set_of_published_rows(tmp_path, llm):
    llm.answer = lambda request: completion(json.dumps({"reason": "对", "label": "correct"}))
    items = [{"id": n, "question": "男还是女？", "reference": "男", "category": "gender"} for n in "xy"]
    data = write_lines(tmp_path / "items.jsonl", items)
    answers = write_lines(tmp_path / "a.jsonl", [{"id": "x", "response": "男"}])
    study = add("Step", "a", suite="paralinguistic", data=data, responses=answers).study
    add(study, "b", responses=answers)
    tables = benchmark_of(study).tables
    names, partial = ([row[0].text for row in tables[key].rows] for key in ("suite-1", "suite-2"))
    assert names[:2] == ["a (strict credit)", "b (strict credit)"]
    assert [name.endswith("(published)") for name in names[2:]] == [True] * 7
    assert partial == ["a (partial credit)", "b (partial credit)"]
    assert benchmark_of(study).tables["by-category"].rows[0][0].text == "Gender"


def test_a_difference_between_percentages_is_in_points(tmp_path):
    for name, text in {"ref": "u1 a b\nu2 c d\n", "hyp": "u1 a b\nu2 c x\n"}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    data = tmp_path / "ref.txt"
    study = add("Words", "a", suite="asr", language="en", data=data, responses=data).study
    add(study, "b", responses=tmp_path / "hyp.txt")
    table = benchmark_of(study).tables["differences"]
    assert (table.columns[1], table.rows[0][1].text) == ("Difference (percentage points)", "−25.0000")
    assert "%" not in table.rows[0][1].detail


def test_spoken_replies_go_from_the_judge_to_a_cmos_report(tmp_path, monkeypatch, client, admin_client, llm):
    recogniser = ScriptedRecogniser(monkeypatch, lambda sound: "Paris")
    files = {
        "suite": "qa",
        "data": write_set(tmp_path / "set"),
        "responses": write_speech(tmp_path / "a", 400),
    }
    study = add("Spoken", "a", score=False, **files).study
    add(study, "b", score=False, responses=write_speech(tmp_path / "b", 500))
    run_pending(Queue.MODELS)
    assert (recogniser.calls, llm.requests) == (12, [])
    run_pending(Queue.API)
    assert recogniser.calls == 12
    assert benchmark_of(study).runs["a"].overall.value == pytest.approx((10 + 5 * 2) / 6)

    test = make_open_test(study)
    newcomer = add_raters(test, [""])[0]
    give_consent(newcomer)
    declare_language(newcomer, "en")
    assert "Their words may differ" in client.get(newcomer.get_absolute_url()).text
    trial = first_trial(client, seat_rater(test).rater)
    [turn] = trial["turns"]
    assert turn["text"].startswith("Which is capital")
    assert client.get(turn["audio"]).status_code == 200
    assert not any(word in json.dumps(trial) for word in ["secret", "north", "south", *CITIES])

    for _ in range(2):
        rate(test, lambda output, question: 5 if output.system.name == "a" else 2)
    report = admin_client.get(reverse("report", args=[study.slug]), {"test": test.pk})
    means = report.context["document"].findings.headline.analysis.systems
    assert {name: mean.estimate.value for name, mean in means.items()} == {"a": 5, "b": 2}


def test_a_researcher_cannot_download_responses_while_a_test_is_open(tmp_path, client, django_user_model):
    files = {
        "suite": "qa",
        "data": write_set(tmp_path / "set"),
        "responses": write_speech(tmp_path / "a", 400),
    }
    study = add("Spoken", "a", score=False, **files).study
    make_open_test(study)
    user = django_user_model.objects.create_user("researcher")
    study.memberships.create(user=user, role=Membership.Role.RESEARCHER)
    client.force_login(user)
    assert [file_of(client, study, name).status_code for name in ("items.csv", "results.csv")] == [403, 200]


@pytest.mark.realdata
def test_published_error_rates_and_their_paired_difference(real_data):
    folder = real_data / "asr-outputs"
    files = {"suite": "asr", "data": folder / "reference.tsv", "responses": folder / "rnnt.tsv"}
    study = add("Libri", "rnnt", language="en", **files).study
    add(study, "nnlm", responses=folder / "rnnt-nnlm.tsv")
    results = benchmark_of(study)
    values = {name: run.overall.value for name, run in results.runs.items()}
    assert values["nnlm"] / values["rnnt"] == pytest.approx(2.7902 / 3.6538, abs=1e-4)
    assert results.suite.cell(values["rnnt"]).text.startswith("3.65")

    grades = {name: r.graded.values() for name, r in results.runs.items()}
    [(_, pair)] = results.pairs
    assert (pair.a, pair.reliable) == ("nnlm", True)
    # The delta method's standard error of a ratio of sums.
    words = np.array([each.measurement.details["reference_length"] for each in grades["rnnt"]])
    gaps = np.subtract(*([each.measurement.value for each in grades[name]] for name in ("nnlm", "rnnt")))
    error = np.sqrt(((words * (gaps - pair.estimate.value)) ** 2).sum()) / words.sum()
    assert pair.estimate.interval.se == pytest.approx(error, rel=0.1)
