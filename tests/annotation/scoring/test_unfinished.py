"""Scoring that is paused, or cannot go on, hides nothing and says so."""

import csv
import io
import json

import pytest
from django.urls import reverse

from annotation.bench.figures import figures_csv
from annotation.bench.results import study_results
from annotation.evidence.exports import evidence_pieces
from annotation.imports.importing import import_folder
from annotation.imports.score_tables import import_score_table
from annotation.jobs.runner import run_pending
from annotation.reports.formats.charts import charts_of
from annotation.reports.formats.exports import export
from annotation.reports.wording.document import study_document
from annotation.scoring.control import configure_scoring, pause_scoring, resume_scoring
from annotation.scoring.progress import scoring_progress
from annotation.scoring.results import metric_results
from tests.annotation.bench import runs
from tests.annotation.listening.helpers import make_open_test, rate
from tests.batch_files import write_files


@pytest.fixture
def scored(study, recogniser):
    configure_scoring(study, metrics=["wer", "duration"])
    run_pending()
    return study


def add_system(study, folder):
    import_folder(study=study, path=write_files(folder / "late", {"gamma/utt0.wav": None}))


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"judge_concurrency": 2}, {"wer", "duration"}),
        ({"judge_model": "other", "speaker": "other", "asr_zh": "other"}, {"wer", "duration"}),
        ({"normaliser": "lenient"}, {"duration"}),
        ({"asr": "other"}, {"duration"}),
    ],
)
def test_while_paused_a_setting_withdraws_only_the_scores_that_it_affects(scored, change, shown):
    pause_scoring(scored)
    configure_scoring(scored, **change)
    assert {result.key for result in metric_results(scored) if result.is_current} == shown
    assert (b"Provisional" in export(study_document(scored, None), "tables.md")[0]) == (len(shown) == 1)


def test_every_export_is_marked_until_paused_scoring_has_finished(scored, clock, tmp_path):
    test = make_open_test(scored, target=1)
    rate(test)

    def marks():
        document = study_document(scored, test)
        files = {
            name: export(document, name)[0].decode("utf-8-sig")
            for name in ("tables.tex", "summary.csv", "summary.json")
        }
        rows = [row for row in csv.DictReader(io.StringIO(files["summary.csv"])) if row["row"] == "metric"]
        rows += csv.DictReader(io.StringIO("".join(evidence_pieces(scored, "outputs.csv"))))
        charts = [charts_of(document)["metrics"], charts_of(study_document(scored, None))["means"]]
        return {
            "Provisional" in files["tables.tex"],
            json.loads(files["summary.json"])["unfinished_scoring"],
            *(row["provisional"].lower() == "true" for row in rows),
            *("Provisional" in str(chart.specify()["title"]) for chart in charts),
        }

    pause_scoring(scored)
    add_system(scored, tmp_path)
    assert marks() == {True}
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
    assert scoring_progress(scored).problems == []
    add_system(scored, tmp_path)
    admin_client.post(reverse("scoring_action", args=[scored.slug, "resume"]))
    run_pending()
    [problem] = scoring_progress(scored).problems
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
        rows = csv.DictReader(io.StringIO(figures_csv(study_results(study))))
        assert {row["provisional"].lower() for row in rows} == {expected}
        run_pending()
