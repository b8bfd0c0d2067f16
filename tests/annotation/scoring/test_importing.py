import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from annotation.backups.deletion import undo_import
from annotation.imports import score_files, score_tables
from annotation.imports.importing import import_folder
from annotation.imports.score_files import import_score_file
from annotation.imports.score_tables import import_score_table
from annotation.models import Score
from annotation.scoring.control import request_scoring, score_here
from annotation.studies.lifecycle import create_study
from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.metrics import find_metrics
from autometrics.options import Options
from autometrics.reading.batches.reading import open_batch
from autometrics.toolkit import Toolkit
from tests.batch_files import two_systems, wav, write_files
from tests.jobs import run_pending
from tests.reports import metric_results
from tests.scores import scored_as_dict

pytestmark = pytest.mark.django_db


@pytest.fixture
def score_file(tmp_path, recogniser):
    recogniser.hear = lambda sound: "Hello there."
    with open_batch(write_files(tmp_path / "scored", two_systems())) as batch:
        scores = scored_as_dict(batch, find_metrics(["wer"]), Toolkit(Cache(), Options(asr="large")))
    (tmp_path / "scores.json").write_text(json.dumps(scores))
    recogniser.calls = 0
    return tmp_path / "scores.json"


def study_of(folder, **changes):
    study = create_study(name="Voices", language="en")
    import_folder(study=study, path=write_files(folder / "batch", two_systems(**changes)))
    return study


def test_a_score_file_fills_in_the_study_once(tmp_path, score_file):
    study = study_of(tmp_path)
    assert import_score_file(study, score_file, name="scores.json").added == 4
    assert import_score_file(study, score_file, name="scores.json").added == 0
    (result,) = metric_results(study)
    assert (result.recipe["model"], result.is_current) == ("large", True)
    assert [summary.mean for summary in result.systems.values()] == [50, 50]


def test_other_audio_or_text_takes_no_imported_score(tmp_path, score_file):
    table = "id,text\nu1,Hello there.\nu2,Other words.\n"
    study = study_of(tmp_path, **{"b/u1.wav": wav("other"), "items.csv": table})
    imported = import_score_file(study, score_file, name="scores.json")
    assert imported.added == 1
    assert "b/u1" in imported.warnings[0]


def test_workers_do_not_mix_their_own_recipe_into_imported_scores(tmp_path, score_file):
    study = study_of(tmp_path, **{"c/u1.wav": None})
    import_score_file(study, score_file, name="scores.json")
    request_scoring(study)
    run_pending()
    assert Score.objects.filter(recipe__metric="wer").count() == 4
    score_here(study)
    run_pending()
    results = [result for result in metric_results(study) if result.key == "wer"]
    assert [(len(result.values), result.is_current) for result in results] == [(5, True), (4, False)]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: text.replace('"hashes"', '"x"'), "scores.json, item 1: has no 'hashes'"),
        (
            lambda text: text.replace('"wer": 0.0', '"wer": NaN').replace('"wer": 1', '"wer": NaN, "x": 1'),
            "not a number",
        ),
        (lambda text: text.replace('"large"', '"small"'), "recipe was edited"),
        (lambda text: text.replace('"reference_length"', '"x"'), "lacks the details"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer Earwitness"),
    ],
)
def test_a_damaged_score_file_adds_nothing(tmp_path, score_file, damage, cause):
    score_file.write_text(damage(score_file.read_text()))
    with pytest.raises(InputError, match=cause):
        import_score_file(study_of(tmp_path), score_file, name="scores.json")
    assert not Score.objects.exists()


def test_the_commands_carry_scores_from_one_machine_to_a_study(earwitness, tmp_path):
    batch, out = write_files(tmp_path / "batch", two_systems()), tmp_path / "out" / "gpu.scores"
    assert earwitness("score", batch, "--metrics=duration", "--out", out).returncode == 0
    earwitness("import", "Voices", batch)
    assert earwitness("import", "Voices", out).stdout == "Added 4 scores.\n"


@pytest.mark.parametrize(
    "table",
    [
        "system,item,UTMOS,remark\nalpha,utt0,4.5,fine\nalpha,utt1.wav,3.5,\nalpha,utt2,NaN,\n",
        "Path;utmos\r\nC:\\out\\alpha\\utt0.wav;4,5\r\n/out/alpha/utt1.wav;3,5\r\nalpha/utt2.wav;\r\n",
    ],
)
def test_a_table_from_another_tool_appears_in_the_report(admin_client, study, table):
    upload = {"file": SimpleUploadedFile("t.csv", table.encode()), "tool": "UTMOS 22", "better": "higher"}
    admin_client.post(reverse("scoring_upload", args=[study.slug]), upload)
    (result,) = metric_results(study)
    alpha, beta = result.systems.values()
    assert (result.label, alpha.mean, alpha.n, alpha.failed, beta.n) == ("utmos", 4, 2, 1, 0)
    assert "UTMOS 22" in admin_client.get(reverse("report", args=[study.slug])).text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("alpha,utt0,4\nalpha,utt1,good", "line 3: mos is 'good'"),
        ("alpha,utt1,4\nalpha,utt1,2", "line 3: scores the output of line 2 again"),
        ("alpha,utt1,1\nalpha,utt0,3", "line 3: mos is 3, but the study has 4"),
        ("gamma,utt0,4", "names no output of this study"),
    ],
)
def test_a_bad_table_is_refused_by_line_and_adds_nothing(study, tmp_path, rows, cause):
    def load(rows):
        (tmp_path / "t.csv").write_text(f"system,item,mos\n{rows}\n")
        import_score_table(study, tmp_path / "t.csv", name="t.csv", tool="", better="higher")

    load("alpha,utt0,4")
    with pytest.raises(InputError, match=cause):
        load(rows)
    assert Score.objects.count() == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("is_table", [False, True])
def test_scores_are_read_with_no_lock_so_an_import_may_be_undone_meanwhile(
    tmp_path, score_file, monkeypatch, is_table
):
    study, store, locked = study_of(tmp_path), score_files.store_recipe, []

    def undo_first(*arguments):
        locked.append(connection.in_atomic_block)
        undo_import(study.batches.get())
        return store(*arguments)

    monkeypatch.setattr(score_tables if is_table else score_files, "store_recipe", undo_first)
    (table := tmp_path / "t.csv").write_text("system,item,mos\na,u1,4\n")
    if is_table:
        imported = import_score_table(study, table, name="t.csv", tool="", better="higher")
    else:
        imported = import_score_file(study, score_file)
    assert (locked, imported.added, Score.objects.count()) == ([False], 0, 0)
