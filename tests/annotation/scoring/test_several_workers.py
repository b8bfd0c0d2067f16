"""Several GPUs. No card is used: a GPU is a name that a worker is given."""

import pytest

from annotation.jobs import runner
from annotation.jobs.queue import Queue
from annotation.models import Job, Score
from annotation.scoring import worker
from annotation.scoring.control import configure_scoring, request_scoring
from annotation.scoring.progress import ScoringProgress
from evalsite import server
from tests.factories import make_study
from tests.jobs import run_pending


@pytest.fixture
def split(db, settings, recogniser):
    """A study of 7 items and 2 systems, whose job has become three."""
    settings.SCORING_SHARDS = 3
    study = make_study(items=7, seconds=0.1)
    configure_scoring(study, metrics=["wer"])
    job = runner.claim(runner.due_jobs().filter(queue=Queue.MODELS))
    worker.score_study(**job.arguments)
    runner.finish(job)
    return study


def claim_all():
    return list(iter(lambda: runner.claim(runner.due_jobs().filter(queue=Queue.MODELS)), None))


def test_each_worker_scores_other_items_and_together_they_score_all(split, recogniser):
    counts = []
    for job in claim_all():
        before = Score.objects.count()
        worker.score_study(**job.arguments)
        counts.append(Score.objects.count() - before)
    assert sorted(counts) == [4, 4, 6]
    assert (recogniser.calls, ScoringProgress(split).pending) == (14, 0)


def test_a_shard_keeps_to_its_items_from_turn_to_turn(split, recogniser, monkeypatch):
    monkeypatch.setattr(worker, "_TURN_SECONDS", -1)
    first, *_ = claim_all()
    worker.score_study(**first.arguments)
    assert Job.objects.get(queue=Queue.MODELS, status=Job.Status.WAITING).arguments == first.arguments


def test_a_shard_is_not_started_while_it_is_running(split):
    first, *_ = claim_all()
    worker.score_study(split.pk)
    assert claim_all() == []
    runner.finish(first)
    assert [job.arguments for job in claim_all()] == [first.arguments]


def test_a_shard_that_stopped_is_reported_until_scoring_is_asked_for_again(split):
    runner.fail(runner.claim(runner.due_jobs().filter(queue=Queue.MODELS)), "The card fell off the bus.")
    run_pending()
    assert ScoringProgress(split).problems == ["The worker stopped: The card fell off the bus."]
    request_scoring(split)
    run_pending()
    assert (ScoringProgress(split).problems, ScoringProgress(split).pending) == ([], 0)


@pytest.mark.parametrize(
    ("visible", "device", "expected"),
    [("2,5", "", [("2", "2"), ("5", "2")]), ("3", "", [(None, None)]), ("0,1", "cpu", [(None, None)])],
)
def test_one_scoring_worker_runs_for_each_gpu(monkeypatch, visible, device, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("EARWITNESS_DEVICE", device)
    monkeypatch.setattr(server, "supervise", (started := []).extend)
    server.run_workers(Queue)
    scoring = [each.environment for each in started if list(each.arguments) == ["worker", "models"]]
    assert [(e.get("CUDA_VISIBLE_DEVICES"), e.get("EARWITNESS_SCORING_SHARDS")) for e in scoring] == expected
    assert len(started) == len(scoring) + 3
