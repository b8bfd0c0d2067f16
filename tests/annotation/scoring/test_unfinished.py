"""Scoring that is paused, or cannot go on, hides nothing and says so."""

import csv
import io
import json
from collections import Counter

import pytest
from django.db import connection
from django.urls import reverse

from annotation.backups.deletion import delete_study, undo_import
from annotation.imports.importing import import_folder
from annotation.imports.score_tables import import_score_table
from annotation.models import CachedResult
from annotation.reports.current import build_report
from annotation.reports.records import evidence_pieces
from annotation.reports.scores import benchmark_of
from annotation.results.writers import write
from annotation.scoring.control import configure_scoring, pause_scoring, resume_scoring, retry_scoring
from annotation.scoring.progress import ScoringProgress
from annotation.scoring.stored import reported_scores
from tests.annotation.bench import runs
from tests.annotation.listening.helpers import make_open_test, rate
from tests.batch_files import write_files
from tests.factories import make_study
from tests.jobs import run_pending
from tests.reports import exported


@pytest.fixture
def scored(study, recogniser):
    configure_scoring(study, metrics=["wer", "duration"])
    run_pending()
    return study


def add_system(study, folder):
    import_folder(study=study, path=write_files(folder / "late", {"gamma/utt0.wav": None}))


def in_force(study):
    return {row.metric: row.recipe_id for row in study.metrics.all()}


def reported(study):
    return Counter(reported_scores(study).values_list("recipe", flat=True))


@pytest.mark.parametrize(
    ("change", "pending"),
    [
        ({"judge_concurrency": 2}, 0),
        ({"judge_model": "other", "speaker": "other", "asr_zh": "other"}, 0),
        ({"normaliser": "lenient"}, 6),
        ({"asr": "other"}, 6),
    ],
)
def test_while_paused_a_changed_setting_withdraws_no_score(scored, change, pending):
    before = in_force(scored)
    pause_scoring(scored)
    configure_scoring(scored, **change)
    assert (in_force(scored), ScoringProgress(scored).pending) == (before, pending)
    assert reported(scored) == dict.fromkeys(before.values(), 6)


def test_scores_stay_in_force_until_their_replacements_are_complete(scored, recogniser, monkeypatch):
    before, seen = in_force(scored), []
    monkeypatch.setattr("annotation.scoring.worker.chunk_size", lambda *_: 2)
    recogniser.hear = lambda sound: seen.append((in_force(scored), reported(scored))) or "Other words."
    configure_scoring(scored, asr="other")
    run_pending()
    assert seen == [(before, dict.fromkeys(before.values(), 6))] * 6
    assert in_force(scored)["wer"] != before["wer"]
    assert reported(scored) == dict.fromkeys([*before.values(), in_force(scored)["wer"]], 6)

    pause_scoring(scored)
    configure_scoring(scored, asr="")
    resume_scoring(scored)
    run_pending()
    assert (in_force(scored), len(seen)) == (before, 6)


def test_replacements_that_all_fail_do_not_come_into_force_until_they_are_retried(scored, recogniser):
    before, recogniser.hear = in_force(scored), lambda sound: 1 / 0
    configure_scoring(scored, asr="other")
    run_pending()
    assert (in_force(scored), ScoringProgress(scored).failed) == (before, 6)
    recogniser.hear = lambda sound: "Words."
    retry_scoring(scored)
    run_pending()
    assert in_force(scored)["wer"] != before["wer"]


def test_a_metric_that_is_switched_off_is_not_reported(scored):
    configure_scoring(scored, metrics=["duration"])
    assert reported(scored) == {in_force(scored)["duration"]: 6}


def test_an_import_that_is_undone_while_it_is_scored_fails_no_job(scored, recogniser, tmp_path):
    add_system(scored, tmp_path)
    recogniser.hear = lambda sound: undo_import(scored.batches.get()) or "Words."
    run_pending()
    connection.check_constraints()
    assert not scored.batches.exists()
    assert set(scored.jobs.values_list("status", "error")) == {("done", "")}


def test_deleting_a_study_clears_from_the_cache_what_no_other_study_used(scored, recogniser, admin_user):
    def holding(text):
        return sum(text in json.dumps(row.value) for row in CachedResult.objects.all())

    CachedResult.objects.create(key="from an earlier release", value="Whose?")
    other = make_study("Other", systems=("alpha", "delta"), items=1)
    recogniser.hear = lambda sound: "Only in the other."
    configure_scoring(other, metrics=["wer"])
    run_pending()
    texts = ("Whose?", "Sentence number 0.", "Only in the other.")
    assert list(map(holding, texts)) == [1, 12, 2]  # in a transcript and in a score, for each clip
    delete_study(scored, user=admin_user)
    assert list(map(holding, texts)) == [0, 1, 2]
    delete_study(other, user=admin_user)
    assert not CachedResult.objects.exists()
    assert not CachedResult.studies.through.objects.exists()


def test_every_export_is_marked_until_paused_scoring_has_finished(scored, clock, tmp_path):
    test = make_open_test(scored, target=1)
    rate(test)

    def marks():
        document = build_report(scored, None)
        files = {
            name: exported(document, name).decode("utf-8-sig")
            for name in ("tables.tex", "summary.csv", "summary.json")
        }
        rows = [row for row in csv.DictReader(io.StringIO(files["summary.csv"])) if row["row"] == "metric"]
        rows += csv.DictReader(io.StringIO("".join(evidence_pieces(scored, "outputs.csv", {}))))
        charts = document.charts.values()
        return {
            "Provisional" in files["tables.tex"],
            json.loads(files["summary.json"])["unfinished_scoring"],
            *(row["provisional"].lower() == "true" for row in rows),
            *("Provisional" in str(chart.specify()["title"]) for chart in charts),
        }

    pause_scoring(scored)
    add_system(scored, tmp_path)
    assert marks() == {True}
    assert not build_report(scored, test).scores_due  # the test did not play the new system
    resume_scoring(scored)
    run_pending()
    assert marks() == {False}


@pytest.mark.parametrize("metric", ["wer", "theirs"])
def test_score_now_says_why_imported_scores_cannot_be_completed(admin_client, scored, tmp_path, metric):
    rows = "".join(f"{system},utt{n},4\n" for system in ("alpha", "beta") for n in range(3))
    import_score_table(
        scored,
        write_files(tmp_path, {"s.csv": f"system,item,theirs\n{rows}"}) / "s.csv",
        name="s.csv",
        tool="Tool",
        better="higher",
    )
    if metric == "wer":
        scored.metrics.filter(metric="wer").delete()
        scored.metrics.filter(imported=True).update(metric="wer")
    assert ScoringProgress(scored).problems == []
    add_system(scored, tmp_path)
    admin_client.post(reverse("scoring_action", args=[scored.slug, "resume"]))
    run_pending()
    [problem] = ScoringProgress(scored).problems
    assert "Outputs that lack one: 1." in problem and ("score here" in problem) == (metric == "wer")
    assert problem in admin_client.get(scored.get_absolute_url()).text


def test_each_button_says_what_follows(admin_client, scored, tmp_path):
    def press(action):
        return admin_client.post(reverse("scoring_action", args=[scored.slug, action]), follow=True).text

    assert "Nothing is left to score." in press("resume")
    add_system(scored, tmp_path)
    assert "Scoring is paused. Scores that wait until it goes on: 2." in press("pause")
    assert "Scores queued for the workers: 2." in press("resume")


def test_a_benchmarks_csv_files_are_provisional_while_a_model_waits(db, tmp_path):
    data = runs.write_lines(
        tmp_path / "items.jsonl", [{"id": f"secret{n}", "text": "One.", "language": "en"} for n in range(2)]
    )
    answers = runs.write_answers(tmp_path / "answers.jsonl", ["One.", "Two."])
    study = runs.add("Heard", "first", suite="asr", data=data, responses=answers).study
    runs.add(study, "second", responses=answers, score=False)
    for expected in ("true", "false"):
        rows = csv.DictReader(io.StringIO(write(benchmark_of(study), "csv").decode("utf-8-sig")))
        assert {row["provisional"].lower() for row in rows} == {expected}
        run_pending()
