import io
import json
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.urls import reverse

from annotation import clock
from annotation.audio_store import load_sound, storage_name, store_wav
from annotation.backups import bundle, catalogue, upgrading
from annotation.backups.archive import export_study, import_study
from annotation.backups.backup import back_up, restore
from annotation.models import Audio, Rater, Rating, Study, Trial
from annotation.reports.current import build_report
from annotation.reports.listening import choose_test
from annotation.results.writers import write
from autometrics.errors import InputError
from tests.annotation.backups.samples import audio_of, rated_study
from tests.annotation.listening.helpers import rate
from tests.factories import make_study, tone

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())
IN_BACKUP_ONLY = {
    "auth.user",
    "annotation.apitoken",
    "annotation.cachedresult",
    "annotation.cachedresult_studies",
    "annotation.invitation",
    "annotation.job",
    "annotation.membership",
    "annotation.ratingsfile",
    "annotation.readonlylink",
}
committing = pytest.mark.django_db(transaction=True)


def summary(study):
    found = json.loads(write(build_report(study, choose_test(study, None)), "json"))
    found["test"].pop("id", None)
    return found


def assert_known_figures(report):
    means = [
        pair
        for found in dicts_in(report["test"])
        if "differences" in found
        for pair in found["systems"].items()
    ]
    assert {(name, round(row["mean"], 6)) for name, row in means} == {("alpha", 4.5), ("beta", 2.5)}
    assert report["metrics"][0]["systems"]["beta"]["mean"] == pytest.approx(0.05)


def dicts_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from dicts_in(each)


def test_every_table_is_either_kept_or_left_out_on_purpose():
    listed = [*catalogue.SHARED, *catalogue.IN_ARCHIVE, *IN_BACKUP_ONLY, *catalogue.IN_NEITHER]
    assert sorted(listed) == sorted(m._meta.label_lower for m in apps.get_models(include_auto_created=True))


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_data_folder_opens(release, earwitness, tmp_path):
    with zipfile.ZipFile(release / "data-folder.zip") as file:
        file.extractall(tmp_path / "home")
    assert_known_figures(json.loads(earwitness("report", "tones", "--json").stdout))


@committing
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_backup_and_archive_open_and_take_more_ratings(release):
    restore(release / "backup.zip")
    with zipfile.ZipFile(release / "backup.zip") as file:
        stored = file.read("tables/annotation.rater.jsonl").decode()
    assert all(rater.token in stored and str(rater.created_at) in stored for rater in Rater.objects.all())
    for study in (Study.objects.get(), import_study(release / "archive.zip", name="archive.zip")):
        assert_known_figures(summary(study))
        assert all(load_sound(sha256).seconds for sha256 in audio_of(study))
        assert rate(study.tests.get()).number == 3
    with pytest.raises(InputError, match="never overwrites"):
        restore(release / "backup.zip")


@committing
def test_a_backup_neither_blocks_nor_includes_a_rater_who_works_meanwhile(tmp_path, monkeypatch, admin_user):
    study = rated_study()
    before, ratings, add = summary(study), Rating.objects.count(), bundle._add_table

    def add_while_rating(file, label, rows):
        if label == "annotation.rating":
            with ThreadPoolExecutor() as pool:
                pool.submit(lambda: (rate(study.tests.get()), connection.close())).result(20)
        return add(file, label, rows)

    monkeypatch.setattr(bundle, "_add_table", add_while_rating)
    path = tmp_path / "backup.zip"
    assert back_up(path).ratings == ratings < Rating.objects.count()
    assert path.stat().st_mode & 0o777 == 0o600
    for model in (Study, Audio, apps.get_model("annotation.recipe"), type(admin_user)):
        model.objects.all().delete()
    (cut := tmp_path / "cut.zip").write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        restore(cut)
    restore(path)
    assert summary(Study.objects.get()) == before
    assert type(admin_user).objects.get().check_password("password")


@pytest.mark.django_db
def test_an_archive_passes_through_the_pages_with_the_same_report_and_no_links(admin_client):
    study = rated_study()
    data = b"".join(admin_client.post(reverse("study_archive", args=[study.slug])).streaming_content)
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        everything = b"".join(map(file.read, file.namelist()))
    assert not [rater for rater in Rater.objects.all() if rater.token.encode() in everything]
    (upload := io.BytesIO(data)).name = "tones.zip"
    admin_client.post(reverse("import_archive"), {"archive": upload})
    copy = Study.objects.get(slug="tones-2")
    assert summary(copy) == summary(study)
    trials = catalogue.of_study(Trial, copy.pk)
    played = {heard["clip"] for trial in trials for heard in (*trial.stimuli, *trial.context)}
    assert played <= set(copy.tests.values_list("clips", flat=True))


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("manifest", b'"version": 1', b'"version": 2', "newer version"),
        ("manifest", b"0001_initial", b"9999_later", "newer version"),
        ("audio/", b"RIFF", b"RIFX", "does not match its hash"),
        ("tables/annotation.trial", b'"clip": ', b'"clip": 999', "a clip that the archive lacks"),
        ("tables/annotation.system", b"[", b"[999", "damaged"),
    ],
)
def test_an_altered_archive_is_refused_and_adds_nothing(member, old, new, message):
    export_study(rated_study(), good := io.BytesIO())
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad := io.BytesIO(), "w") as target:
        for name in source.namelist():
            data = source.read(name)
            target.writestr(name, data.replace(old, new) if name.startswith(member) else data)
    with pytest.raises(InputError, match=message):
        import_study(bad, name="bad.zip")
    assert Study.objects.count() == 1


@committing
def test_the_embedded_database_is_copied_before_an_upgrade(monkeypatch):
    monkeypatch.setattr(upgrading, "newest_state", lambda: [("annotation", "9999_later")])
    make_study("Kept before the upgrade", systems=[])
    upgrading.upgrade_database()
    copies = [b"Kept before the upgrade" in path.read_bytes() for path in settings.HOME.glob("backups/*")]
    assert copies == ([True] if connection.vendor == "sqlite" else [])


@pytest.mark.django_db
def test_a_database_from_a_newer_version_is_refused():
    MigrationRecorder(connection).record_applied("annotation", "9999_later")
    with pytest.raises(InputError, match="newer version"):
        upgrading.upgrade_database()


@pytest.mark.parametrize("release", RELEASES)
def test_the_commands_restore_into_a_new_home_and_carry_a_study_on(release, earwitness, tmp_path):
    def run(*arguments):
        result = earwitness(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("restore", release / "backup.zip")
    run("export-archive", "tones", tmp_path / "study.zip")
    run("import-archive", tmp_path / "study.zip")
    assert_known_figures(json.loads(run("report", "tones-2", "--json")))
    assert "studies: 2" in run("backup", tmp_path / "again.zip")

    backup = (tmp_path / "again.zip").read_bytes()
    for command in (["backup"], ["export-archive", "tones"]):
        assert "--replace" in earwitness(*command, tmp_path / "again.zip").stderr
    assert (tmp_path / "again.zip").read_bytes() == backup
    assert "studies: 2" in run("backup", tmp_path / "again.zip", "--replace")


@pytest.mark.django_db
def test_a_nul_that_sqlite_held_inside_json_does_not_stop_a_move_to_postgresql():
    bundle.load_rows(Study, [{"slug": "s", "notes": ["a\0b"], "created_at": clock.now()}], connection)
    assert Study.objects.get().notes == ["a\0b" if connection.vendor == "sqlite" else "a\ufffdb"]


@committing
@pytest.mark.skipif(bool(settings.SERVICES), reason="A bucket's files pass through buffers of their own.")
def test_backup_and_restore_never_hold_a_whole_audio_file(tmp_path):
    audio = store_wav(tone().to_wav() + bytes(40 << 20), tone())
    tracemalloc.start()
    try:
        back_up(tmp_path / "backup.zip")
        default_storage.delete(storage_name(audio.pk))
        Audio.objects.all().delete()
        restore(tmp_path / "backup.zip")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < audio.size == default_storage.size(storage_name(audio.pk))
