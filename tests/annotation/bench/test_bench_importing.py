import io
import json
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.imports.importing import import_folder
from annotation.models import Output, Study
from annotation.reports.scores import benchmark_of
from annotation.scoring.stored import bench_items
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from tests.annotation.bench.runs import (
    CITIES,
    add,
    two_models,
    write_answers,
    write_lines,
    write_set,
    write_speech,
)
from tests.factories import make_study, tone
from tests.jobs import run_pending

pytestmark = pytest.mark.django_db


def test_the_command_makes_a_study_and_adds_a_model_by_its_responses_alone(earwitness, tmp_path):
    data, answers = write_set(tmp_path / "set"), write_answers(tmp_path / "a.jsonl", CITIES[:4])
    first = earwitness("bench", "import", "Capitals", "qa", str(data), str(answers), "--system", "a")
    assert "New items: 6. New responses: 4. Missing: 2." in first.stdout, first.stderr
    assert "Warning: a: has no response to secret4, secret5." in first.stderr
    second = earwitness("bench", "import", "Capitals", "--responses", str(answers), "--system", "b", "--json")
    assert json.loads(second.stdout)["new_outputs"] == 4


def test_items_keep_their_audio_and_groups(tmp_path):
    study = two_models(tmp_path)
    first = next(iter(bench_items(study).values()))
    assert (first.key, first.reference, first.groups) == ("secret0", "Paris", {"category": "north"})
    assert not study.items.filter(input_audio=None).exists()


def test_responses_never_change_but_can_be_repeated_extended_or_versioned(tmp_path):
    data, file = write_set(tmp_path / "set"), tmp_path / "a.jsonl"
    study = add("S", "a", suite="qa", data=data, responses=write_answers(file, CITIES[:2])).study
    assert add(study, "a", data=data, responses=file, new_version=True).new_outputs == 0
    assert add(study, "a", responses=write_answers(file, CITIES[:3])).new_outputs == 1
    with pytest.raises(InputError, match="with other responses to secret0"):
        add(study, "a", responses=write_answers(file, ["Nice"]))
    assert add(study, "a", responses=file, new_version=True).system.label == "a (v2)"
    assert Output.objects.count() == 4


def test_a_broken_reply_imports_nothing(tmp_path):
    replies = write_speech(tmp_path / "replies", 400)
    (replies / "input4.wav").write_bytes(b"not audio")
    with pytest.raises(InputError, match=r"input4\.wav"):
        add("S", "a", suite="qa", data=write_set(tmp_path / "set"), responses=replies)
    assert not Study.objects.exists()


def test_changed_items_and_other_kinds_of_study_are_refused(tmp_path):
    study = two_models(tmp_path)
    files = {"suite": "qa", "data": tmp_path / "set", "responses": tmp_path / "good.jsonl"}
    with pytest.raises(InputError, match="holds batches of speech"):
        add(make_study(), "c", **files)
    with pytest.raises(InputError, match="holds a benchmark"):
        import_folder(study=study, path=tmp_path / "set")
    table = tmp_path / "set" / "items.jsonl"
    table.write_text(table.read_text().replace("Rome", "Milan"))
    with pytest.raises(InputError, match="in the reference of secret1"):
        add(study, "c", **files)


def zipped(folder):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"{folder.name}/{path.name}")
    return SimpleUploadedFile(f"{folder.name}.zip", file.getvalue())


def upload(client, suite, data, responses):
    study = create_study(name="Uploaded", language="en")
    sent = SimpleUploadedFile(responses.name, responses.read_bytes())
    fields = {"suite": suite, "system": "a", "language": "en", "dataset": zipped(data), "responses": sent}
    page = client.post(reverse("bench_upload", args=[study.slug]), fields, follow=True)
    assert "Waiting for a worker" in page.text
    run_pending()
    assert not study.items.exists()
    if (batch := study.batches.get()).status == "ready":
        client.post(reverse("batch_confirm", args=[study.slug, batch.pk]))
        run_pending()
        assert default_storage.listdir("uploads") == ([], [])
    study.refresh_from_db()
    return study


def test_a_zipped_kaldi_folder_is_imported_and_scored(admin_client, tmp_path):
    (data := tmp_path / "dev").mkdir()
    (data / "text").write_text("u1 one two three\nu2 four\n")
    (data / "wav.scp").write_text("u1 u1.wav\nu2 u2.wav\n")
    (answers := tmp_path / "hyp.txt").write_text("u1 one two three\nu2 five\n")
    study = upload(admin_client, "asr", data, answers)
    result = benchmark_of(study).runs["a"].overall
    assert benchmark_of(study).suite.cell(result.value).text.startswith("25.0")


def test_uploaded_data_cannot_name_input_audio_outside_the_upload(admin_client, tmp_path):
    (outside := tmp_path / "private.wav").write_bytes(tone().to_wav())
    table = write_set(tmp_path / "set") / "items.jsonl"
    table.write_text(table.read_text().replace("input0.wav", str(outside)))
    study = upload(admin_client, "qa", table.parent, write_answers(tmp_path / "a.jsonl", CITIES))
    assert [item.key for item in study.items.filter(input_audio=None)] == ["secret0"]


def test_uploaded_responses_cannot_name_audio_outside_the_upload(admin_client, tmp_path):
    (outside := tmp_path / "private.wav").write_bytes(tone().to_wav())
    answers = write_lines(tmp_path / "a.jsonl", [{"id": "secret0", "reply_audio": "../" * 20 + str(outside)}])
    study = upload(admin_client, "qa", write_set(tmp_path / "set"), answers)
    assert "names audio outside the upload" in admin_client.get(study.batches.get().get_absolute_url()).text
    assert not study.items.exists()


def test_a_refused_upload_is_checked_again_as_a_new_version_and_can_be_undone(admin_client, tmp_path):
    study = upload(
        admin_client, "qa", write_set(tmp_path / "set"), write_answers(tmp_path / "a.jsonl", CITIES)
    )
    other = SimpleUploadedFile("b.jsonl", write_answers(tmp_path / "b.jsonl", ["Nice"]).read_bytes())
    admin_client.post(reverse("bench_upload", args=[study.slug]), {"system": "a", "responses": other})
    run_pending()
    batch = study.batches.first()
    page = admin_client.get(batch.get_absolute_url())
    assert "Preview as a new version" in page.text
    fields = {field.name: field.value() or "" for field in page.context["form"]} | {"new_version": "on"}
    for step in ("batch_check", "batch_confirm"):
        admin_client.post(reverse(step, args=[study.slug, batch.pk]), fields)
        run_pending()
    assert [system.label for system in study.systems.all()] == ["a", "a (v2)"]
    admin_client.post(reverse("batch_undo", args=[study.slug, batch.pk]))
    assert [system.label for system in study.systems.all()] == ["a"]


def test_a_later_import_fills_in_input_audio_and_leaves_out_what_cannot_be_read(tmp_path):
    data, answers = write_set(tmp_path / "set"), write_answers(tmp_path / "a.jsonl", CITIES)
    (data / "input0.wav").write_bytes(b"not audio")
    study = add("S", "a", suite="qa", data=data, responses=answers).study
    assert [item.key for item in study.items.filter(input_audio=None)] == ["secret0"]
    add(study, "a", data=write_set(data), responses=answers)
    first = study.items.get(key="secret0")
    assert first.input_audio_id
    assert (first.turns.get().audio_id, first.turns.get().text) == (first.input_audio_id, first.question)
