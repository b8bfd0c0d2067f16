"""What release 85b776a stored opens whole. That release made the files in stored/, which never change.

Its study has checkpoints 100 and 200 of a run, with two takes of six items in each of two sets. A scripted
recogniser missed 18 of the 48 words or characters of the first in each set, and 3 of the second.
Simulated raters rated two tests, and one stopped at its first look. A second study holds a benchmark, in
which `short` missed 6 words of 24. Four jobs were left in the queue: one uploads `good`, which missed 1.
"""

import csv
import hashlib
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from annotation.imports.score_files import import_score_file
from annotation.listening.raters.exclusion import erase_rater, exclude_rater
from annotation.listening.sitting.joining import add_raters
from annotation.models import Score, Study
from annotation.studies.traces import copy_before_upgrade
from evalsite.cli.imports import import_batch
from tests.annotation.listening.helpers import make_open_test
from tests.conftest import ROOT
from tests.factories import make_study
from tests.release.opening import STORED

PATTERN = "{run}/{step}/{set}/{item}_{take}.wav"
RATES = {"run-a-100": 37.5, "run-a-200": 6.25}


def opened(home, *command):
    env = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO")}
    program = [sys.executable, "-m", "tests.release.opening", *map(str, command)]
    return json.loads(subprocess.check_output(program, cwd=ROOT, env=env | {"EARWITNESS_HOME": str(home)}))


def means(systems):
    return {name: figures["mean"] for name, figures in systems.items()}


def values(table):
    """Each row's figures, in the order of the rows."""
    return [[cell["value"] for cell in row["cells"].values()] for row in table["rows"]]


def check_study(held):
    test = held["report"]["test"]
    rated = means(test["measures"]["naturalness"]["systems"])
    assert rated == pytest.approx({"run-a-100": 224 / 90, "run-a-200": 407 / 90})
    [ruling] = test["decision"]["comparisons"]
    assert (ruling["verdict"], ruling["look"], test["decision"]["stop"]) == ("worse", 1, True)
    assert [look["raters"] for look in test["decision"]["plan"]["looks"]] == [15, 19]
    scored = {(each["set"], each["metric"]): means(each["systems"]) for each in held["report"]["metrics"]}
    assert scored["test-en", "wer"] == pytest.approx(RATES)
    assert (held["transcribed"], held["unfinished_jobs"]) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize("kept_as", ["data-folder", "backup"])
def test_a_data_folder_or_backup_opens_and_its_queued_jobs_run(tmp_path, kept_as):
    if kept_as == "backup":
        held = opened(tmp_path / "home", "restore", STORED / "backup.zip")
    else:
        with zipfile.ZipFile(STORED / "data-folder.zip") as folder:
            folder.extractall(tmp_path)
        held = opened(tmp_path)
    check_study(held)
    assert held["tests"] == {"Fixed": "open", "With looks": "closed", "Being prepared": "open"}
    if kept_as == "backup":  # which holds no unfinished uploads
        assert values(held["words"]) == [[25]]
        return
    status, summary = held["batches"]["later.zip"]
    [system] = summary["systems"]
    assert (status, system["name"], system["step"], system["outputs"]) == ("ready", "later", 300, 6)
    assert sorted(values(held["words"])) == [[pytest.approx(100 / 24)], [25]]


@pytest.mark.slow
def test_an_archive_opens(tmp_path):
    check_study(opened(tmp_path / "home", "import-archive", STORED / "archive.zip"))


def test_the_metrics_cache_spares_the_recogniser(printed, stored):
    scored = printed(f"score batch --pattern {PATTERN} --metrics cer,wer --asr-zh funasr/paraformer-zh")
    assert {name: each["cer"]["mean"] for name, each in scored["sets"]["test-zh"]["systems"].items()} == RATES
    assert stored.calls == 0


@pytest.mark.django_db
def test_a_score_file_fills_in_the_study_of_its_batch(stored, monkeypatch):
    monkeypatch.setattr("evalsite.cli.imports.start_django", lambda: None)
    import_batch("Again", Path("batch"), pattern=PATTERN)
    assert not import_score_file(Study.objects.get(), Path("scores.json"), name="scores.json").warnings
    for name, rate in RATES.items():
        scores = Score.objects.filter(output__system__name=name, recipe__metric="cer", recipe__language="zh")
        assert (scores.count(), statistics.mean(scores.values_list("value", flat=True))) == (12, rate)


def test_a_score_file_is_a_source_of_the_gate(printed):
    gate = printed("compare scores.json --new run-a-200 --against run-a-100 --margin cer=1 --set test-zh")
    assert [(check["set"], check["estimate"]) for check in gate["checks"]] == [("test-zh", -31.25)]


def test_scores_an_analysis_and_benchmark_results_are_sources_of_the_table(printed):
    assert all(
        {rate} <= {*row}
        for rate, row in zip(RATES.values(), values(printed("table scores.json")), strict=True)
    )
    assert sorted(values(printed("table analysis.json"))) == [
        [pytest.approx(62 / 24)],
        [pytest.approx(106 / 24)],
    ]
    assert sorted(values(printed("table run bench.json"))) == [[pytest.approx(100 / 24)], [25]]


@pytest.mark.parametrize("file", ["ratings.csv", "ratings.json"])
def test_raw_ratings_are_analysed(printed, file):
    assert means(printed(f"analyze {file}")["systems"]) == pytest.approx(
        {"run-a-100": 62 / 24, "run-a-200": 106 / 24}
    )


def test_a_plan_decides_on_ratings(printed):
    with Path("ratings-with-looks.csv").open(encoding="utf-8-sig") as file:
        assert len({row["rater"] for row in csv.DictReader(file)}) == 15
    decision = printed("analyze ratings-with-looks.csv --plan plan.json")["decision"]
    assert (decision["look"], decision["stop"]) == (1, True)
    assert abs(decision["comparisons"][0]["estimate"]) == pytest.approx(183 / 90)


def test_a_runs_folder_is_scored_again(printed):
    scored = printed("bench score asr spoken-words run")
    assert (scored["value"], scored["n"], scored["missing"]) == (25, 6, 0)


@pytest.mark.realdata
@pytest.mark.slow
def test_an_embedding_stands_in_for_its_prompt(printed, real_data):
    clips = real_data / "speaker-checkpoint"
    Path("voice/a").mkdir(parents=True)
    Path("voice/a/u1.wav").write_bytes((clips / "a.wav").read_bytes())
    Path("embedding.json").rename("voice/b.json")
    Path("voice/items.csv").write_text("id,text,prompt_embedding\nu1,Hello there,b.json\n")
    scored = printed(f"score voice --language en --metrics ss --speaker {clips / 'tiny_wavlm_ecapa.pth'}")
    expected = json.loads((clips / "expected.json").read_text())["cosine"]["a.wav|b.wav"]
    assert scored["items"][0]["ss"] == pytest.approx(expected, abs=1e-3)


def test_a_rater_who_withdrew_under_that_release_leaves_the_older_copies_at_the_upgrade(earwitness, tmp_path):
    with zipfile.ZipFile(STORED / "data-folder.zip") as folder:
        live = Path(folder.extract("earwitness.sqlite3", tmp_path / "home"))
        older = Path(folder.extract("earwitness.sqlite3", tmp_path / "home/backups"))
    older = older.rename(older.with_name("before-upgrade-20261201-090000.sqlite3"))
    for path, change in ((older, "label = 'Wilhelmina'"), (live, "label = '', withdrawn = 1")):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"UPDATE annotation_rater SET {change} WHERE id = 1")
    assert b"Wilhelmina" in older.read_bytes()
    assert earwitness("studies").returncode == 0
    assert b"Wilhelmina" not in older.read_bytes()


@pytest.mark.django_db
def test_an_erased_rater_leaves_the_copy_that_was_made_before_an_upgrade(settings, tmp_path):
    settings.HOME = tmp_path
    path = copy_before_upgrade("20270101")
    with zipfile.ZipFile(STORED / "data-folder.zip") as folder:
        Path(folder.extract("earwitness.sqlite3", path.parent)).rename(path)
    test = make_open_test(make_study())
    rater, other = add_raters(test, ["Wilhelmina", "Other"])
    # A copy's raters have the same ids, and PostgreSQL does not number from 1 in each test.
    for number, each in enumerate((rater, other), 1):
        test.raters.filter(pk=each.pk).update(id=number)
        each.pk = number
    exclude_rater(other, reason="sat beside WILHELMINA", user=None)
    with closing(sqlite3.connect(path)) as copy, copy:
        change = "UPDATE annotation_rater SET token = ?, label = ?, exclusion = ? WHERE id = ?"
        copy.execute(change, [rater.token, "Wilhelmina", "", 1])
        copy.execute(change, [other.token, "Other", "sat beside WILHELMINA", 2])
        [(before,)] = copy.execute("SELECT count(*) FROM annotation_rating")
    erase_rater(rater)
    assert b"wilhelmina" not in path.read_bytes().lower()
    with closing(sqlite3.connect(path)) as copy:
        assert copy.execute("SELECT id FROM annotation_rater WHERE withdrawn").fetchall() == [(1,)]
        assert 0 < copy.execute("SELECT count(*) FROM annotation_rating").fetchone()[0] < before
        assert copy.execute("PRAGMA foreign_key_check").fetchall() == []


def test_no_released_migration_is_edited():
    released = sorted((ROOT / "annotation/migrations").glob("0*.py"))[:14]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in released)).hexdigest()
    assert digest == "89e343daf0bb12e161e517f3c9357a7bfbb8993d51459b31b5b60ed96b2cbfc0"
