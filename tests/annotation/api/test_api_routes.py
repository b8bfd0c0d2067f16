import pytest

from tests.batch_files import write_zip
from tests.jobs import run_pending

STUDY = "/api/v1/studies/voices/"


def test_a_refused_batch_lists_its_problems_and_is_not_imported(api, study, tmp_path):
    with write_zip(tmp_path / "new.zip", {"utt0.wav": None, "utt1.wav": b"not audio"}).open("rb") as file:
        batch = api.post(STUDY + "batches/", {"file": file}, format="multipart").json()
    path = f"{STUDY}batches/{batch['id']}/"
    assert "still checking" in api.post(path + "import/").json()["detail"]
    run_pending()
    problems = api.get(path + "problems/").json()["results"]
    assert [each["file"] for each in problems if each["severity"] == "error"] == ["utt1.wav"]
    refusal = api.post(path + "import/")
    assert refusal.status_code == 400
    assert "utt1.wav" in refusal.json()["detail"]
    assert study.systems.count() == 2


def test_a_new_test_has_the_forms_defaults_except_where_told(api):
    test = api.post(STUDY + "tests/", {"keys": ["utt1"], "training": False}).json()
    assert (test["name"], test["kind"], test["target"]) == ("Listening test 1", "cmos", 15)
    assert (test["systems"], test["items"], test["status"]) == (["alpha", "beta"], 1, "draft")
    assert (test["training"], test["gold_checks"], test["headphone_check"]) == (False, True, False)


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("tests/", {"systems": ["gamma"]}, "There is no system 'gamma'. This study has: alpha, beta."),
        ("tests/", {"kind": "mushra"}, "MUSHRA needs a reference"),
        ("tests/", {"target": 501}, "target: Ensure this value is less than or equal to 500."),
        ("tests/", {"sytems": ["alpha"]}, "sytems: There is no such field."),
        ("tests/", {"size": 1, "keys": ["utt0"]}, "in one way"),
        ("scoring/settings/", {"metrics": ["speed"]}, "There is no metric 'speed'"),
        ("scoring/settings/", {"judge_url": "elsewhere"}, "judge_url: There is no such field."),
    ],
)
def test_bad_input_is_a_400_that_names_the_cause(api, study, path, body, said):
    response = (api.post if path == "tests/" else api.patch)(STUDY + path, body)
    assert response.status_code == 400
    assert said in response.json()["detail"]
    assert not study.tests.exists()


def test_changing_one_scoring_setting_keeps_the_others(api):
    api.patch(STUDY + "scoring/settings/", {"judge_repeats": 3})
    saved = api.patch(STUDY + "scoring/settings/", {"normaliser": "lenient"}).json()
    assert (saved["metrics"], saved["judge_repeats"], saved["normaliser"]) == (["duration"], 3, "lenient")


def test_paused_scoring_waits_until_resumed(api):
    api.post(STUDY + "scoring/pause/")
    run_pending()
    assert api.get(STUDY + "scoring/").json()["pending"] == 4
    api.post(STUDY + "scoring/resume/")
    run_pending()
    rows = api.get(STUDY + "scoring/results/").json()["results"]
    assert [(row["system"], row["mean"], row["n"]) for row in rows] == [("alpha", 0.5, 2), ("beta", 0.5, 2)]


def test_links_open_the_raters_page_and_progress_counts_ratings(api, filled, client):
    test = f"{STUDY}tests/{filled.test.pk}/"
    (made,) = api.post(test + "links/", {"names": ["王芳"]}).json()
    assert (made["rater"], made["name"]) == ("R002", "王芳")
    assert client.get(made["link"]).status_code == 200
    assert [row["state"] for row in api.get(test + "raters/").json()["results"]] == [
        "Finished",
        "Not started",
    ]
    progress = api.get(test + "progress/").json()
    assert (progress["ratings"], progress["ratings_needed"], progress["raters_kept"]) == (4, 60, 1)


def test_lists_come_in_pages(api):
    first = api.get(STUDY + "items/", {"page_size": 1}).json()
    second = api.get(first["next"]).json()
    assert (first["count"], second["next"]) == (2, None)
    assert [row["key"] for row in first["results"] + second["results"]] == ["utt0", "utt1"]


def test_a_user_who_asks_too_often_waits_and_others_do_not(api, client_of, settings):
    settings.API_REQUESTS_PER_MINUTE = 2
    replies = [api.get(STUDY) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[-1]["Retry-After"]) <= 60
    assert client_of("researcher").get(STUDY).status_code == 200
