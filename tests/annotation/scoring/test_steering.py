from django.core import serializers
from django.urls import reverse

from annotation.jobs.queue import Queue
from annotation.models import CachedResult, Job, Recipe, Score
from annotation.scoring.control import cancel_scoring, configure_scoring, pause_scoring, request_scoring
from annotation.scoring.progress import ScoringProgress
from tests.factories import make_study
from tests.jobs import run_pending
from tests.mock_llm import MockLlm, completion
from tests.reports import metric_results


def test_a_pause_stops_after_the_chunk_and_holds_until_resumed(admin_client, recogniser):
    study = make_study(items=10, seconds=0.1)
    recogniser.hear = lambda sound: pause_scoring(study) or "Sentence."
    request_scoring(study)
    run_pending()
    request_scoring(study)
    run_pending()
    assert recogniser.calls == 8
    recogniser.hear = lambda sound: "Sentence."
    admin_client.post(reverse("scoring_action", args=[study.slug, "resume"]))
    run_pending()
    assert (recogniser.calls, ScoringProgress(study).pending) == (20, 0)


def test_cancelled_scoring_starts_again_with_the_next_import(study, recogniser):
    request_scoring(study)
    cancel_scoring(study)
    run_pending()
    assert not Score.objects.exists()
    request_scoring(study)
    run_pending()
    assert Score.objects.count() == 12


def test_a_model_that_cannot_load_stops_only_its_own_metric(study, recogniser):
    configure_scoring(study, metrics=["ss", "wer", "duration"], speaker="/nowhere/wavlm.pth")
    run_pending()
    progress = ScoringProgress(study)
    assert [metric.scored for metric in progress.metrics] == [0, 6, 6]
    assert "/nowhere/wavlm.pth" in progress.problems[0]


def test_a_new_normaliser_reuses_the_transcripts_and_is_kept_apart(study, recogniser):
    recogniser.hear = lambda sound: "Sentence number zero."
    configure_scoring(study, metrics=["wer"])
    run_pending()
    configure_scoring(study, normaliser="lenient")
    run_pending()
    lenient, seed = metric_results(study)
    assert (recogniser.calls, lenient.is_current, seed.is_current) == (6, True, False)
    assert (min(lenient.values.values()), round(min(seed.values.values()))) == (0, 33)


def test_the_judge_runs_on_its_own_queue_from_stored_transcripts(
    admin_client, study, recogniser, monkeypatch
):
    with MockLlm() as llm:
        monkeypatch.setenv("EARWITNESS_JUDGE_URL", llm.url)
        monkeypatch.setenv("EARWITNESS_JUDGE_KEY", "sk-very-secret")
        llm.queue = [completion(None, refusal="No, sk-very-secret.")]
        configure_scoring(study, metrics=["judge"], judge_concurrency=1)
        run_pending(Queue.MODELS)
        assert (recogniser.calls, llm.requests) == (6, [])
        run_pending(Queue.API)
    assert recogniser.calls == 6
    (result,) = metric_results(study)
    assert set(result.values.values()) == {8}
    assert Score.objects.filter(value=None).first().details["replies"]
    assert "Tokens in" in admin_client.get(reverse("report", args=[study.slug])).text
    rows = [row for model in (CachedResult, Job, Recipe, Score) for row in model.objects.all()]
    assert "sk-very-secret" not in serializers.serialize("json", rows)
