"""A study from a version that cut streamed audio short."""

import sys

import pytest
from django.core.files.storage import default_storage
from typer.testing import CliRunner

from annotation.api.tokens import make_token
from annotation.audio_store import storage_name, store_wav
from annotation.imports.score_tables import import_score_table
from annotation.jobs.runner import claim
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.models import Audio, CachedResult, Job, Output, Score
from annotation.scoring.control import configure_scoring, pause_scoring
from annotation.studies.lifecycle import audio_checked
from autometrics.audio.containers import whole_streams
from autometrics.audio.sound import decode
from evalsite.cli import _app
from tests.factories import make_study
from tests.jobs import run_pending
from tests.streamed_audio import joined, saved, speech_like
from tests.upgrade import UPGRADE

JOINED = joined(saved, speech_like())


def upgrade():
    UPGRADE.ask_to_reread()
    run_pending()
    assert not Job.objects.exclude(status="done").exists()


@pytest.fixture
def cut(db, recogniser, monkeypatch):
    """One of four outputs is three joined seconds, of which the first was scored."""
    study = make_study(items=2)
    output = Output.objects.first()
    with monkeypatch.context() as before:
        before.setattr("autometrics.audio.sound.whole_streams", lambda data: whole_streams(data)[:1])
        Output.objects.filter(pk=output.pk).update(audio=store_wav(JOINED))
        recogniser.hear = lambda sound: f"{sound.seconds:g} seconds"
        configure_scoring(study, metrics=["wer", "duration"])
        run_pending()
    CachedResult.objects.all().delete()  # the command's tests cover what that version cached
    recogniser.calls = 0
    output.refresh_from_db()
    assert (output.audio.seconds, output.scores.get(recipe__metric="duration").value) == (1, 1)
    return output


def test_its_scores_are_computed_again_and_no_others(cut, recogniser, tmp_path, monkeypatch):
    monkeypatch.setattr("annotation.scoring.rereading._TURN_SECONDS", 0)
    study = cut.system.study
    (tmp_path / "mos.csv").write_text(f"system,item,theirs\n{cut.system.name},{cut.item.key},4\n")
    import_score_table(study, tmp_path / "mos.csv", name="mos.csv", tool="another", better="higher")
    others = set(Score.objects.exclude(output=cut, recipe__metric__in=["wer", "duration"]))
    upgrade()
    scores = {score.recipe.metric: score for score in cut.scores.all()}
    assert (scores["duration"].value, scores["wer"].details["transcript"]) == (3, "3 seconds")
    assert (recogniser.calls, Audio.objects.get(pk=cut.audio_id).seconds) == (1, 3)
    assert set(Score.objects.all()) - others == {scores["duration"], scores["wer"]}
    assert (len(others), Score.objects.count()) == (7, 9)


def test_a_paused_study_loses_the_wrong_scores_and_its_log_names_the_tests_that_played_them(cut):
    study = cut.system.study
    open_test(create_test(study=study, name="First round", kind="mos"), wait=True)
    pause_scoring(study)
    upgrade()
    assert (cut.scores.count(), Score.objects.count()) == (0, 6)
    assert "First round" in study.audit_entries.get(action="found").reason


def test_raters_hear_all_of_a_joined_file(cut):
    test = create_test(study=cut.system.study, name="Whole", kind="mos")
    open_test(test, wait=True)
    assert test.clips.get(output=cut, variant="plain").audio.seconds == decode(JOINED).seconds == 3


def test_a_misread_prompt_costs_only_the_similarity_scores_of_its_item(cut, monkeypatch):
    study = cut.system.study
    monkeypatch.setattr("autometrics.clip_models.ClipModel.run", lambda model, sound: [1, sound.seconds])
    study.items.update(prompt_audio=Output.objects.last().audio)
    other = study.items.exclude(pk=cut.item_id)
    other.update(prompt_audio=cut.audio)
    configure_scoring(study, metrics=["ss", "duration"])
    run_pending()
    pause_scoring(study)
    upgrade()
    left = Score.objects.filter(output__item__in=other).values_list("recipe__metric", flat=True)
    assert set(left) == {"wer", "duration"}
    assert Score.objects.filter(recipe__metric="ss").count() == 1


@pytest.mark.parametrize("command", ["compare", "export-archive"])
def test_a_command_gives_out_no_wrong_score_though_no_worker_has_run(cut, command, monkeypatch, tmp_path):
    for module in ("table", "admin"):
        monkeypatch.setattr(sys.modules[f"evalsite.cli.{module}"], "start_django", lambda: None)
    UPGRADE.ask_to_reread()
    gate = ["--new", "alpha", "--against", "beta", "--margin", "wer=500"]
    rest = gate if command == "compare" else [str(tmp_path / "study.zip")]
    done = CliRunner().invoke(_app, [command, cut.system.study.slug, *rest], catch_exceptions=False)
    assert (cut.scores.count(), Score.objects.count()) == (0, 6)
    assert ("Provisional" if command == "compare" else "Wrote") in done.stdout


ADDRESSES = ["/studies/{}/report/", "/studies/{}/listen/", "/studies/{}/table/", "/api/v1/studies/{}/report/"]


@pytest.fixture
def reader(client, admin_user):
    client.force_login(admin_user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {make_token(admin_user, 'test')}"
    return client


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_page_shows_no_wrong_score_though_no_worker_has_run(cut, reader, address):
    UPGRADE.ask_to_reread()
    assert reader.get(address.format(cut.system.study.slug), follow=True).status_code == 200
    assert (cut.scores.count(), Score.objects.count()) == (0, 6)


def test_a_study_that_another_studys_table_takes_in_is_checked_too(cut, reader):
    UPGRADE.ask_to_reread()
    reader.get(f"/studies/{make_study(items=2).slug}/table/?also={cut.system.study.slug}")
    assert cut.scores.count() == 0


def test_readers_are_asked_to_wait_while_a_worker_checks_and_take_over_if_it_dies(cut, reader, monkeypatch):
    monkeypatch.setattr(audio_checked, "__defaults__", (0.1,))
    UPGRADE.ask_to_reread()
    job, slug = claim(Job.objects.filter(handler="reread_audio")), cut.system.study.slug
    for address in ADDRESSES:
        reply = reader.get(address.format(slug))
        assert (reply.status_code, reply["Retry-After"]) == (503, "5")
        assert "its audio is being checked" in (reply.json()["detail"] if "api" in address else reply.text)
    Job.objects.filter(pk=job.pk).update(lease_until=job.created_at)
    assert reader.get(ADDRESSES[0].format(slug), follow=True).status_code == 200
    assert cut.scores.count() == 0


def test_the_check_waits_for_a_volume_that_is_not_mounted_and_locks_nobody_out(cut):
    study = cut.system.study
    for sha256 in Audio.objects.values_list("pk", flat=True):
        default_storage.delete(storage_name(sha256))
    UPGRADE.ask_to_reread()
    assert audio_checked(study) == study
    assert cut.scores.count() == 2
    store_wav(JOINED)
    Job.objects.update(not_before=None)
    audio_checked(study)
    assert cut.scores.count() == 0
