import pytest
from django.core.files.storage import default_storage

from annotation.models import Job, Output, Score
from annotation.scoring.control import configure_scoring, request_scoring, retry_scoring
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.worker import score_study
from autometrics.errors import ModelError
from tests.factories import make_study
from tests.jobs import run_pending
from tests.reports import metric_results


def score(study):
    request_scoring(study)
    run_pending()


def test_asking_again_queues_nothing_more(study, recogniser):
    request_scoring(study)
    score(study)
    score(study)
    assert list(Job.objects.values_list("queue", "status")) == [("models", "done")]
    assert (Score.objects.count(), recogniser.calls) == (12, 6)


def test_a_second_study_with_the_same_audio_reuses_the_transcripts(study, recogniser):
    score(study)
    copy = make_study("Copy", systems=("alpha", "beta", "gamma"))
    score(copy)
    assert (ScoringProgress(copy).done, recogniser.calls) == (18, 9)


def test_a_long_study_is_scored_in_turns_that_each_keep_their_work(db, recogniser, monkeypatch):
    monkeypatch.setattr("annotation.scoring.worker._TURN_SECONDS", -1)
    study = make_study(items=10)
    score_study(study.pk)
    progress = ScoringProgress(study)
    assert (progress.done, progress.total, progress.is_active) == (16, 40, True)
    run_pending()
    assert (ScoringProgress(study).pending, recogniser.calls) == (0, 20)


def test_a_lost_file_fails_alone_and_a_retry_scores_only_it(study, recogniser):
    output = Output.objects.first()
    name = f"audio/{output.audio_id[:2]}/{output.audio_id}"
    with default_storage.open(name) as file:
        default_storage.delete(name)
        score(study)
        default_storage.save(name, file)
    assert {failure.output for failure in Score.objects.filter(error__contains="storage")} == {output}
    assert recogniser.calls == 5
    retry_scoring(study)
    run_pending()
    assert (Score.objects.filter(error="").count(), recogniser.calls) == (12, 6)


def test_a_model_that_will_not_load_stops_scoring_and_blames_no_output(study, recogniser):
    def refuse(sound):
        raise ModelError("Supply a model.")

    recogniser.hear = refuse
    score(study)
    progress = ScoringProgress(study)
    assert (progress.problems, progress.failed, progress.is_active) == (["Supply a model."], 0, False)
    recogniser.hear = lambda sound: "Sentence."
    retry_scoring(study)
    run_pending()
    progress = ScoringProgress(study)
    assert (progress.problems, progress.pending) == ([], 0)


def test_a_new_recogniser_is_reported_apart_from_the_old_one(study, recogniser):
    score(study)
    recogniser.hear = lambda sound: ""
    configure_scoring(study, asr="deaf")
    run_pending()
    alpha = study.systems.first().pk
    found = [
        (result.recipe["model"], result.is_current, result.systems[alpha].mean)
        for result in metric_results(study)
        if result.key == "wer"
    ]
    assert found == [("deaf", True, 100), ("openai/whisper-large-v3", False, pytest.approx(200 / 9))]


def test_changing_the_recogniser_midway_drops_the_old_one_after_its_chunk(db, recogniser):
    study = make_study(items=10)
    recogniser.hear = lambda sound: configure_scoring(study, asr="new") or "Sentence."
    score(study)
    assert Score.objects.filter(recipe__settings__model="new").count() == 40
    assert recogniser.calls == 8 + 20
