import csv
import io
import json
import sys

import pytest
from typer import Typer
from typer.testing import CliRunner

from annotation.api.tokens import make_token
from annotation.listening.setup.lifecycle import close_test
from annotation.models import Membership, Output, Rating, Recipe, Score, StudyMetric
from autometrics.errors import InputError
from evalsite.cli.report import report
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import opinion, store_error_rates
from tests.factories import make_study


@pytest.fixture
def study(db):
    study = make_study(items=4)
    store_error_rates(study, "wer", {"alpha": [0, 10, 20, 50], "beta": [30, None, 10]})
    study.items.filter(key__in=["utt0", "utt1"]).update(tags=["length=short", "hard"])
    study.items.filter(key__in=["utt2", "utt3"]).update(tags=["length=long"])
    return study


@pytest.fixture
def test(study):
    test = make_open_test(study, target=2)
    rate(test, lambda output, question: 1, careless=True)
    for lean in (0, 1):
        rate(test, opinion(lean))
    return test


def fetch(client, study, name, **query):
    response = client.get(f"/studies/{study.slug}/figures/{name}", query)
    assert response.streaming
    text = response.getvalue().decode("utf-8-sig")
    return json.loads(text) if name.endswith("json") else list(csv.DictReader(io.StringIO(text)))


def where(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def test_each_output_has_its_scores_tags_and_the_mean_of_the_ratings_that_count(admin_client, study, test):
    Score.objects.filter(value=50).update(details={"transcript": "sentence three", "deletions": 1})
    rows = fetch(admin_client, study, "outputs.json")["outputs"]
    assert [row["wer"] for row in rows] == [0, 10, 20, 50, 30, None, 10, None]
    assert [row.get("wer_error") for row in rows[4:]] == [None, "Undecodable.", None, None]
    assert (rows[3]["transcript"], rows[3]["wer_deletions"]) == ("sentence three", 1)
    assert rows[0]["tags"] == ["length=short", "hard"]
    assert [row[f"test{test.pk}_naturalness"] for row in rows] == [4.5] * 4 + [2, 2.5, 2, 2.5]
    assert {(row[f"test{test.pk}_cmos"], row[f"test{test.pk}_cmos_n"]) for row in rows[:4]} == {(4, 2)}
    lines = fetch(admin_client, study, "outputs.csv")
    assert (lines[0]["tags"], lines[3]["wer"], lines[5]["wer_error"]) == (
        "length=short; hard",
        "50.0",
        "Undecodable.",
    )
    assert set(lines[0]) == {name for row in rows for name in row}


def test_only_the_take_that_was_played_has_ratings(admin_client, study, test):
    played = Output.objects.get(system__name="alpha", item__key="utt0")
    Output.objects.create(system=played.system, item=played.item, take="2")
    rows = where(fetch(admin_client, study, "outputs.json")["outputs"], system="alpha", item="utt0")
    assert [(row["take"], row[f"test{test.pk}_cmos"]) for row in rows] == [("", 4), ("2", None)]


def test_an_answer_about_a_pair_counts_for_one_output_and_against_the_other(admin_client, study):
    test = make_open_test(study, kind="preference")
    rate(test, opinion(0))
    found = fetch(admin_client, study, "outputs.json")
    [column] = found["tests"][0]["measures"]
    assert {(row["system"], row[column], row["provisional"]) for row in found["outputs"]} == {
        ("alpha", 1, True),
        ("beta", -1, True),
    }
    [short] = where(fetch(admin_client, study, "breakdowns.json")["breakdowns"], group="short", test=test.pk)
    assert (short["system"], short["versus"], short["estimate"], short["items"]) == ("alpha", "beta", 1, 2)


def test_a_second_recognisers_transcript_gets_a_column_of_its_own(admin_client, study):
    store_error_rates(study, "cer", {"alpha": [5]})
    Score.objects.filter(value=0).update(details={"transcript": "one"})
    Score.objects.filter(value=5).update(details={"transcript": "won"})
    first = fetch(admin_client, study, "outputs.csv")[0]
    assert (first["transcript"], first["cer_transcript"]) == ("one", "won")


def test_users_text_stays_text_in_a_spreadsheet(admin_client, study):
    study.items.update(text="=1+1", tags=["@tag"])
    study.systems.filter(name="alpha").update(name="-alpha")
    for model in (Recipe, StudyMetric):
        model.objects.update(metric="=mine")
    first = fetch(admin_client, study, "outputs.csv")[0]
    assert [first[name] for name in ("text", "tags", "system", "'=mine")] == [
        "'=1+1",
        "'@tag",
        "'-alpha",
        "0.0",
    ]
    assert where(fetch(admin_client, study, "breakdowns.csv"), group="'@tag", system="'-alpha")
    assert fetch(admin_client, study, "outputs.json")["outputs"][0]["text"] == "=1+1"


def test_breakdowns_have_every_grouping_and_measure_unrounded(admin_client, study, test):
    rows = fetch(admin_client, study, "breakdowns.json")["breakdowns"]
    assert {row["by"] for row in rows} == {"length", "tag", "language"}
    assert {row["measure"] for row in rows} == {"cmos", "naturalness", "prosody", "wer"}
    [long] = where(rows, group="long", measure="wer", system="alpha")
    assert [long[name] for name in ("estimate", "low", "high", "items")] == pytest.approx(
        [35, 0, 225.593, 2], abs=1e-3
    )
    [short] = where(rows, group="short", measure="prosody", system="beta")
    assert (short["estimate"], short["ratings"]) == (1.25, 4)
    assert len(fetch(admin_client, study, "breakdowns.csv")) == len(rows)
    assert {row["measure"] for row in fetch(admin_client, study, "breakdowns.csv", test="none")} == {"wer"}


def test_a_group_is_never_pooled_across_sets(admin_client, study):
    for key, name in {"utt0": "easy", "utt1": "easy", "utt2": "hard", "utt3": "hard"}.items():
        study.items.filter(key=key).update(test_set=name, key=f"{name}/{key}")
    rows = where(fetch(admin_client, study, "breakdowns.json")["breakdowns"], by="language", system="alpha")
    assert [(row["set"], row["estimate"]) for row in rows] == [("easy", 5), ("hard", 35)]
    last = fetch(admin_client, study, "outputs.csv")[-1]
    assert (last["set"], last["item"]) == ("hard", "utt3")


@pytest.mark.parametrize("name", ["outputs.csv", "breakdowns.json"])
def test_a_researcher_has_them_once_no_test_is_open(client, django_user_model, study, test, name):
    user = django_user_model.objects.create_user("researcher")
    Membership.objects.create(study=study, user=user, role="researcher")
    client.force_login(user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {make_token(user, 'tests')}"
    addresses = [f"/studies/{study.slug}/figures/{name}", f"/api/v1/studies/{study.slug}/report/files/{name}"]
    assert [client.get(address, {"test": "none"}).status_code for address in addresses] == [403, 403]
    close_test(test)
    assert all(b"alpha" in client.get(address).getvalue() for address in addresses)


def test_the_command_gives_the_same_files(admin_client, study, test, monkeypatch, tmp_path):
    monkeypatch.setattr(sys.modules[report.__module__], "start_django", lambda: None)
    app = Typer()
    app.command()(report)

    def run(*words):
        return CliRunner().invoke(app, ["Voices", *map(str, words)], catch_exceptions=False).stdout

    assert json.loads(run("--breakdowns", "--json")) == fetch(admin_client, study, "breakdowns.json")
    run("--outputs", "--out", tmp_path / "all.csv")
    served = admin_client.get(f"/studies/{study.slug}/figures/outputs.csv")
    assert (tmp_path / "all.csv").read_bytes() == served.getvalue()
    with pytest.raises(InputError, match="Choose one"):
        run("--outputs", "--raw")
    with pytest.raises(InputError, match=r"\.csv or \.json"):
        run("--outputs", "--out", tmp_path / "all.tex")


def test_a_right_answer_in_abx_is_no_rating_against_the_baseline(admin_client, study):
    test = make_open_test(study, kind="abx")
    rate(test)
    answers = dict(Rating.objects.filter(counted=True).values_list("clip__output__item__key", "value"))
    rows = fetch(admin_client, study, "outputs.json")["outputs"]
    [column] = [name for name in rows[0] if name.startswith(f"test{test.pk}_") and not name.endswith("_n")]
    assert answers and {row["item"]: row[column] for row in where(rows, system="beta")} == answers
    assert [row[column] for row in where(rows, system="alpha")] == [None] * 4
