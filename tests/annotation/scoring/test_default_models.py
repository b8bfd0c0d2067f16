"""Similarity without being asked for, and studies from before the defaults were the protocol's."""

import pytest
from django.urls import reverse

from annotation.models import Score, ScoringSettings
from annotation.reports.scores import score_observations
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.worker import settings_of
from autometrics.recipes import Recipe
from tests.factories import make_study
from tests.jobs import run_pending
from tests.upgrade import UPGRADE

pytestmark = pytest.mark.django_db


def upgrade():
    UPGRADE.name_former_defaults()


def metrics_after_an_import(study):
    request_scoring(study)
    return settings_of(study).metrics


def test_a_study_with_prompts_gets_similarity_until_someone_chooses(admin_client):
    study = make_study(items=1, prompts=True)
    assert metrics_after_an_import(make_study("No prompts", items=1)) == ["cer", "wer"]
    assert metrics_after_an_import(study) == ["cer", "wer", "ss"]
    configure_scoring(study, metrics=["cer", "wer"])
    assert metrics_after_an_import(study) == ["cer", "wer"]


def test_choosing_only_a_model_before_the_prompts_arrive_leaves_the_metrics_open(admin_client):
    study = make_study(items=1)
    form = {"metrics": ["cer", "wer"], "asr": "mine", "normaliser": "seed", "precision": "float32"}
    form |= {"judge_repeats": 1, "judge_concurrency": 8}
    assert admin_client.post(reverse("scoring_settings", args=[study.slug]), form).status_code == 302
    study.items.update(prompt_embedding={"model": "m", "revision": "r", "vector": [1]})
    assert metrics_after_an_import(study) == ["cer", "wer", "ss"]


def test_a_speaker_model_that_cannot_be_had_stops_only_similarity(recogniser):
    study = make_study(items=1, prompts=True)
    request_scoring(study)
    run_pending()
    progress = ScoringProgress(study)
    assert [metric.scored for metric in progress.metrics] == [2, 2, 0]
    assert "Download wavlm_large_finetune.pth yourself" in progress.problems[0]


def test_similarity_passes_over_a_set_with_no_prompts_and_fails_an_item_that_lost_its_own(
    recogniser, monkeypatch
):
    monkeypatch.setattr("autometrics.clip_models.ClipModel.run", lambda model, sound: [1.0])
    study = make_study(items=3, prompts=True)
    _, lost, plain = study.items.order_by("pk")
    study.items.filter(pk=lost.pk).update(prompt_audio=None)
    study.items.filter(pk=plain.pk).update(prompt_audio=None, test_set="plain", key=f"plain/{plain.key}")
    request_scoring(study)
    run_pending()
    similarity = ScoringProgress(study).metrics[-1]
    assert (similarity.outputs, similarity.scored, similarity.failed, similarity.pending) == (4, 2, 2, 0)
    current, _ = score_observations(study, study.systems.all())
    assert [each.test_set for each in current if each.measure.key == "ss"] == [""]


def test_an_older_study_keeps_its_metrics_and_the_recogniser_that_scored_it(recogniser):
    scored, unscored = (make_study(name, items=1, language="zh", prompts=True) for name in "ab")
    configure_scoring(scored, metrics=["cer"], asr_zh="funasr/paraformer-zh")
    run_pending()
    ScoringSettings.objects.update(options={})
    upgrade()
    assert settings_of(scored).options == {"asr_zh": "funasr/paraformer-zh"}
    assert (settings_of(unscored).options, metrics_after_an_import(unscored)) == ({}, ["cer", "wer"])


def test_a_study_that_had_moved_on_from_the_old_default_is_not_sent_back(recogniser, monkeypatch):
    study = make_study(items=1, language="zh")
    configure_scoring(study, asr_zh="funasr/paraformer-zh")
    run_pending()
    monkeypatch.setenv("EARWITNESS_ASR_ZH", "/models/seaco")
    configure_scoring(study, asr_zh="")
    run_pending()
    upgrade()
    assert settings_of(study).options == {}


def test_an_older_study_keeps_the_speaker_model_of_its_embeddings():
    study = make_study(items=1)
    study.items.update(prompt_embedding={"model": "microsoft/wavlm-base-plus-sv", "revision": "r"})
    upgrade()
    assert settings_of(study).options == {"speaker": "microsoft/wavlm-base-plus-sv"}


@pytest.mark.parametrize("before", [{}, {"weights_sha256": "w"}])
def test_scores_stay_in_force_when_the_models_folder_is_copied(study, recogniser, before):
    def use(folder, **weights):
        recogniser.recipe = lambda language: Recipe(
            {"model": folder, "revision": "f" * 64, **weights}, folder
        )
        configure_scoring(study, metrics=["wer"], asr=folder)
        run_pending()
        return Score.objects.values("recipe").distinct().count(), ScoringProgress(study).pending

    assert use("first", **before) == use("copy", weights_sha256="w") == (1, 0)
    assert use("retrained", weights_sha256="other", revision="e" * 64) == (2, 0)
