import pytest
from django.db import IntegrityError
from django.db.migrations.loader import MigrationLoader

from annotation.backups.archive import _scratch_database
from annotation.backups.upgrading import migrate_to, newest_state
from annotation.imports.importing import import_folder
from annotation.imports.score_tables import import_score_table
from annotation.models import AuditEntry, Score, System
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from tests.annotation.bench import runs
from tests.batch_files import wav, write_files
from tests.factories import make_study


@pytest.fixture
def study(db):
    return create_study(name="Voices", language="en")


@pytest.fixture
def load(study, tmp_path_factory):
    def run(*systems):
        folder = tmp_path_factory.mktemp("batch")
        files = {f"{name}/u1.wav": wav(f"{folder}{name}") for name in systems}
        path = write_files(folder, {"items.csv": "id,text\nu1,Hello.\n"} | files)
        import_folder(study=study, path=path, new_version=True)
        return sorted(system.label for system in study.systems.all())

    return run


def test_a_folder_named_like_a_version_is_refused(study, load):
    load("ours")
    load("ours")
    with pytest.raises(InputError, match="is the label of version 2 of 'ours'"):
        load("ours (v2)")
    with pytest.raises(IntegrityError):
        study.systems.create(name="ours (v2)")


def test_a_new_version_passes_over_a_label_that_is_taken(load):
    load("ours", "ours (v2)")
    assert load("ours", "ours (v3)") == ["ours", "ours (v2)", "ours (v3)", "ours (v4)"]


def test_a_benchmarks_models_have_labels_of_their_own_too(study, tmp_path):
    data = runs.write_set(tmp_path / "set")

    def add(name, answer):
        responses = runs.write_answers(tmp_path / "answers.jsonl", [answer])
        study.refresh_from_db()
        options = {"suite": "qa", "data": data, "responses": responses, "score": False}
        return runs.add(study, name, new_version=True, **options).system.label

    assert [add("m", "A"), add("m (v2)", "B"), add("m", "C")] == ["m", "m (v2)", "m (v3)"]
    with pytest.raises(InputError, match="is the label of version 3 of 'm'"):
        add("m (v3)", "D")


@pytest.mark.slow
def test_upgrading_parts_two_systems_that_shared_a_label(db):
    first = [("annotation", "0001_initial")]
    with _scratch_database() as old:
        migrate_to(old, first)
        then = MigrationLoader(None).project_state(first).apps.get_model
        study = then("annotation", "Study").objects.using(old.alias).create(name="Old", slug="old")
        for name, version in [("ours", 1), ("ours", 2), ("ours (v2)", 1), ("ours (v2)", 2)]:
            study.systems.create(name=name, version=version)
        migrate_to(old, [key for key in newest_state() if key[0] == "annotation"])
        labels = [system.label for system in System.objects.using(old.alias).order_by("pk")]
        assert labels == ["ours", "ours (v2)", "ours (v2) [2]", "ours (v2) [2] (v2)"]
        assert "ours (v2) → ours (v2) [2]" in AuditEntry.objects.using(old.alias).get().reason


@pytest.mark.parametrize(
    ("names", "scored"),
    [(["a (v1)"], ["a"]), (["a (v2)"], ["a (v2)"]), (["a", "a (v2)"], ["a", "a (v2)"]), (["a"], None)],
)
def test_a_table_of_scores_must_say_which_version_it_means(db, tmp_path, names, scored):
    study = make_study(systems=("a", "b"), items=1)
    study.systems.filter(name="b").update(name="a", version=2)
    (table := tmp_path / "t.csv").write_text("system,item,pesq\n" + "".join(f"{n},utt0,3\n" for n in names))
    given = {"name": "t.csv", "tool": "", "better": "higher"}
    if scored is None:
        with pytest.raises(InputError, match=r"t.csv, line 2: .* 'a \(v1\)', 'a \(v2\)'"):
            import_score_table(study, table, **given)
    else:
        import_score_table(study, table, **given)
    assert sorted(score.output.system.label for score in Score.objects.all()) == (scored or [])
