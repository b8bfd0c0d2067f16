import pytest
from django.urls import reverse

from annotation.models import Job, Membership, Output, Score
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.scoring.worker import score_study
from tests.jobs import run_pending


def panel(client, study):
    return client.get(reverse("scoring_panel", args=[study.slug])).text


@pytest.fixture
def researcher_client(client, study, django_user_model):
    user = django_user_model.objects.create_user("reader")
    Membership.objects.create(study=study, user=user, role=Membership.Role.RESEARCHER)
    client.force_login(user)
    return client


def test_the_panel_names_the_model_and_refreshes_until_the_work_is_done(admin_client, study, recogniser):
    configure_scoring(study, asr="openai/whisper-base")
    waiting = panel(admin_client, study)
    assert all(text in waiting for text in ["data-refresh", "0 of 6<", "openai/whisper-base"])
    run_pending()
    done = panel(admin_client, study)
    assert "6 of 6<" in done
    assert "data-refresh" not in done


def test_only_admins_learn_whose_output_failed(admin_client, researcher_client, study, recogniser):
    Output.objects.filter(system__name="beta", item__key="utt1").update(audio=None)
    score_study(study.pk)
    secrets = ["beta", "utt1", "no audio"]
    assert all(secret in panel(admin_client, study) for secret in secrets)
    seen = panel(researcher_client, study)
    assert "Done, with failures" in seen
    assert not any(secret in seen for secret in secrets)


@pytest.mark.parametrize("path", ["do/retry/", "do/pause/", "settings/", "upload/"])
def test_only_admins_steer_scoring(researcher_client, study, path):
    assert researcher_client.post(reverse("scoring_panel", args=[study.slug]) + path).status_code == 403
    assert not Job.objects.exists()


def test_a_job_that_failed_is_shown_and_can_be_retried(admin_client, study, recogniser):
    request_scoring(study)
    Job.objects.update(status=Job.Status.FAILED, error="Out of memory")
    assert "Out of memory" in panel(admin_client, study)
    admin_client.post(reverse("scoring_action", args=[study.slug, "retry"]))
    run_pending()
    assert "Out of memory" not in panel(admin_client, study)
    assert Score.objects.count() == 12


@pytest.mark.browser
def test_an_admin_picks_a_model_and_watches_scoring_finish(admin_page, study, recogniser):
    admin_page.goto(study.get_absolute_url())
    admin_page.get_by_role("link", name="Metrics and models").click()
    admin_page.get_by_role("textbox", name="Recogniser", exact=True).fill("my/whisper")
    admin_page.get_by_role("button", name="Save").click()
    admin_page.get_by_text("Waiting for a worker").wait_for()
    run_pending()
    admin_page.get_by_role("row", name="WER").get_by_text("6 of 6").wait_for()
    assert "scripted as my/whisper" in admin_page.locator("#scoring").inner_text()
