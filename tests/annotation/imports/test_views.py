import threading
from contextlib import contextmanager

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse

from annotation.imports import uploads
from annotation.jobs.queue import Queue
from annotation.models import Batch, Membership, Output
from annotation.studies.lifecycle import create_study
from tests.batch_files import two_systems, wav, write_files, write_zip
from tests.jobs import run_pending


@pytest.fixture
def study(db):
    return create_study(name="Voices", language="en")


@pytest.fixture
def upload(admin_client, study, tmp_path):
    def run(files):
        with write_zip(tmp_path / "run.zip", files).open("rb") as file:
            url = admin_client.post(reverse("batch_upload", args=[study.slug]), {"file": file}).url
        run_pending(Queue.MEDIA)
        return url

    return run


@pytest.fixture
def press(admin_client):
    def run(url, action, **fields):
        admin_client.post(f"{url}{action}/", fields)
        run_pending(Queue.MEDIA)
        return admin_client.get(url).text

    return run


def start(client, study, **fields):
    announced = {"name": "run", "size": 10, "count": 1, "is_folder": True} | fields
    return client.post(reverse("batch_start", args=[study.slug]), announced)


def stored(folder=""):
    """What is in a folder of the storage. On a disk, that includes empty folders."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return []
    return folders + files


def test_nothing_is_added_until_the_preview_is_confirmed(admin_client, upload, press):
    url = upload(two_systems())
    assert "2 items and 4 outputs" in admin_client.get(url).text
    assert not Output.objects.exists() and stored("uploads")
    admin_client.post(f"{url}confirm/")
    assert "Added" in press(url, "confirm")
    assert Output.objects.count() == 4 and not stored("uploads")


def test_the_preview_counts_the_texts_with_markup(admin_client, upload):
    assert "Markup in" not in admin_client.get(upload(two_systems())).text
    tagged = two_systems() | {"items.csv": "id,text\nu1,[laughs] Well.\nu2,Is 3 < 5?\n"}
    assert "Markup in 1 text:" in admin_client.get(upload(tagged)).text


def test_discarding_removes_the_upload(upload, press):
    press(upload(two_systems()), "discard")
    assert not Batch.objects.exists() and not any(map(stored, stored()))


def test_a_refused_batch_shows_its_problems_as_text_and_cannot_be_confirmed(admin_client, upload, press):
    url = upload(two_systems() | {"a/u1.wav": b"junk", "b/<i>.wav": None})
    page = press(url, "confirm")
    assert "1 error, 1 warning" in page and "b/&lt;i&gt;.wav" in page
    assert admin_client.get(f"{url}problems.txt").text.startswith("error: a/u1.wav: is damaged")
    assert not Output.objects.exists()


def test_a_clash_becomes_a_new_version_without_uploading_again(study, upload, press):
    press(upload(two_systems()), "confirm")
    url = upload({"a/u1.wav": wav("retrained")})
    assert "Preview as a new version" in press(url, "confirm")
    assert "New version, v2" in press(url, "check", new_version="on")
    press(url, "confirm")
    assert [system.label for system in study.systems.all()] == ["a", "a (v2)", "b"]


def test_a_job_that_keeps_failing_is_shown_and_can_be_tried_again(upload, press, monkeypatch):
    url = upload(two_systems())
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "apply_plan", lambda *_, **__: 1 / 0)
        assert "Try again" in press(url, "confirm")
    assert "Ready to import" in press(url, "check")


@pytest.mark.parametrize(("fields", "message"), [({"size": 10**11}, "50 GB"), ({"count": 10**6}, "200,000")])
def test_an_upload_past_the_limits_is_refused_before_it_is_sent(admin_client, study, fields, message):
    assert message in start(admin_client, study, **fields).json()["error"]


@pytest.mark.parametrize(
    ("stream", "message"),
    [(b'["../x.wav", 1]\nx', "leaves the batch"), (b'["x.wav", 9]\nx', "cut short"), (b"junk", "damaged")],
)
def test_a_bad_folder_stream_is_refused(admin_client, study, press, stream, message):
    url = start(admin_client, study).json()["url"]
    admin_client.post(f"{url}parts/0/", stream, content_type="application/octet-stream")
    assert "did not arrive" in admin_client.post(f"{url}finish/2/").json()["error"]
    assert message in press(url, "finish/1")


def test_a_researcher_may_look_but_not_change_and_a_stranger_sees_nothing(
    client, django_user_model, study, upload
):
    url, user = upload(two_systems()), django_user_model.objects.create_user("ria")
    client.force_login(user)
    assert client.get(url).status_code == 404
    Membership.objects.create(study=study, user=user, role=Membership.Role.RESEARCHER)
    assert client.get(url).status_code == 200
    actions = ["confirm", "discard", "check", "parts/0", "finish/1"]
    assert {client.post(f"{url}{action}/").status_code for action in actions} == {403}
    assert start(client, study).status_code == 403


@contextmanager
def media_worker():
    stop = threading.Event()

    def work():
        while not stop.wait(0.1):
            run_pending(Queue.MEDIA)
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.browser
@pytest.mark.parametrize(("label", "write"), [("A zip", write_zip), ("Or a folder", write_files)])
def test_a_browser_uploads_in_parts_and_survives_a_lost_one(
    admin_page, study, tmp_path, monkeypatch, label, write
):
    monkeypatch.setattr("annotation.imports.views.PART_BYTES", 5000)
    files = two_systems() | {"模型/u1.wav": None, ".DS_Store": b"x"}
    admin_page.route("**/parts/1/", lambda route: route.abort(), times=1)
    admin_page.goto(reverse("batch_upload", args=[study.slug]))
    admin_page.get_by_label(label).set_input_files(write(tmp_path / "run", files))
    with media_worker():
        admin_page.get_by_role("button", name="Upload and check").click()
        admin_page.get_by_role("button", name="Import", exact=True).click()
        admin_page.get_by_text("Added 2 items and 5 outputs").wait_for()
    assert Batch.objects.get().parts == 4
    assert [system.name for system in study.systems.all()] == ["a", "b", "模型"]


@pytest.mark.browser
def test_the_preview_settles_a_layout_and_a_pattern_with_no_second_upload(admin_page, study, tmp_path):
    audio = {f"{system}/run/gen_{key}.wav": None for system in "ab" for key in ("u1", "u2")}
    files = {"items.csv": "u1|anna|Good morning.\nu2|bo|Not yet.\n", **audio}
    admin_page.set_viewport_size({"width": 390, "height": 800})
    admin_page.goto(reverse("batch_upload", args=[study.slug]))
    admin_page.get_by_label("Or a folder").set_input_files(write_files(tmp_path / "run", files))
    with media_worker():
        admin_page.get_by_role("button", name="Upload and check").click()
        admin_page.get_by_text("fields other than an id and then a text").wait_for()
        admin_page.get_by_label("Columns").fill("id,speaker,text")
        admin_page.get_by_role("button", name="Check again", exact=True).click()
        admin_page.get_by_text("the text is field 3").wait_for()
        admin_page.get_by_role("button", name="Check again with this pattern").click()
        admin_page.get_by_text("will add 2 items and 4 outputs").wait_for()
        admin_page.get_by_role("button", name="Import", exact=True).click()
        admin_page.get_by_text("Added 2 items and 4 outputs").wait_for()
    assert list(study.items.values_list("speaker", "text")) == [("anna", "Good morning."), ("bo", "Not yet.")]
    assert Batch.objects.get().options["pattern"] == "{system}/run/gen_{item}.wav"


def test_the_previews_encoding_overrules_the_guess(upload, press):
    url = upload({"items.csv": "id,text,language\nu1,Żółć,pl\n".encode("cp1250"), "a/u1.wav": None})
    assert "CP1250; the text is the column" in (page := press(url, "check", encoding="cp1250"))
    assert "Żółć" in page
    assert "is not an encoding" in press(url, "check", encoding="polish")


def test_a_zip_with_a_table_for_each_set_is_imported_set_by_set(admin_client, study, upload, press):
    tables = {"test-en.csv": "id,text\n1,Good morning.\n", "test-zh.csv": "id,text\n1,早上好。\n"}
    url = upload({**tables, "ours/test-en/gen_1.wav": wav("200"), "ours/test-zh/gen_1.wav": wav("300")})
    assert "the option “Pattern of the audio&#x27;s names”" in admin_client.get(url).text
    press(url, "check", pattern="{system}/{set}/gen_{item}.wav")
    press(url, "confirm")
    assert set(Output.objects.values_list("system__name", "item__key", "item__text", "item__language")) == {
        ("ours", "test-en/1", "Good morning.", "en"),
        ("ours", "test-zh/1", "早上好。", "zh"),
    }


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ({"items.csv": "id,text\n1,Добрый день\n"}, "the option “Language”"),
        ({"items.txt": "Good morning to you.\nGood night.\n"}, "the option “Columns”"),
        ({"items.csv": "id,text\n1,Größe und Grüße\n".encode("cp1252")}, "the option “Encoding”"),
    ],
)
def test_advice_on_the_page_names_its_fields_and_no_flag(admin_client, upload, table, advice):
    url = upload({**table, "ours/1.wav": wav("200")})
    page = admin_client.get(url).text
    assert advice in page
    assert " --" not in page + admin_client.get(f"{url}problems.txt").text
