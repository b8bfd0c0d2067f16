import importlib
import pkgutil
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse

from annotation import migrations
from annotation.audio_store import storage_name
from annotation.backups import deletion
from annotation.backups.archive import export_study, import_study
from annotation.backups.deletion import undo_import
from annotation.imports.importing import import_folder
from annotation.listening.setup.item_choice import ItemChoice
from annotation.listening.setup.lifecycle import close_test, create_test, open_test
from annotation.models import Audio, Item, Job, Output, Score, Study, System
from annotation.scoring.control import configure_scoring
from annotation.studies.lifecycle import create_study
from autometrics.errors import InputError
from tests.annotation.bench import runs
from tests.annotation.listening.helpers import make_open_test
from tests.batch_files import two_systems, write_files
from tests.jobs import run_pending

MORE = {"items.csv": "id,text\nu1,Hello there.\nu3,New.\n"} | dict.fromkeys(
    ["a/u3.wav", "c/u1.wav", "c/u3.wav"]
)


@pytest.fixture
def study(db):
    made = create_study(name="Voices", language="en")
    configure_scoring(made, metrics=["duration"])
    return made


@pytest.fixture
def load(study, tmp_path_factory):
    def run(files, **options):
        import_folder(study=study, path=write_files(tmp_path_factory.mktemp("batch"), files), **options)
        run_pending()
        return study.batches.first()

    return run


def everything():
    tables = (Study, System, Item, Output, Score, Audio)
    return [set(model._base_manager.values_list("pk", flat=True)) for model in tables]


def test_undoing_leaves_the_study_as_it_was_and_the_files_can_come_again(admin_client, study, load):
    load(two_systems())
    before, batch = everything(), load(MORE)
    added = set(batch.outputs.values_list("audio", flat=True))
    url = reverse("batch_undo", args=[study.slug, batch.pk])
    assert url in admin_client.get(batch.get_absolute_url()).text
    asked = admin_client.get(url).text
    assert all(f"<li>{line}</li>" in asked for line in ("Systems: c", "Outputs: 3", "Scores: 3", "Items: 1"))
    assert everything() != before

    assert "is undone" in admin_client.post(url, follow=True).text
    assert everything() == before
    assert not any(default_storage.exists(storage_name(each)) for each in added)
    assert (study.batches.count(), study.audit_entries.get().action) == (1, "undid import")
    assert load(MORE).outputs.count() == 3


def test_items_that_a_later_import_answered_stay_and_go_with_that_one(study, load):
    first, second = load(two_systems()), load({"c/u1.wav": None})
    undo_import(first)
    assert [str(output) for output in Output.objects.all()] == ["c on u1"]
    assert [item.key for item in Item.objects.all()] == ["u1"]
    undo_import(second)
    assert not Item.objects.exists()


def test_an_import_that_an_opened_test_plays_stays_but_a_later_one_goes(admin_client, study, load):
    first = load(
        {"items.csv": "id,text\nu1,One.\nu2,Two.\n"} | dict.fromkeys(["a/u1.wav", "a/u2.wav", "b/u1.wav"])
    )
    close_test(make_open_test(study))
    before, late = everything(), load({"b/u2.wav": None})
    page = admin_client.post(reverse("batch_undo", args=[study.slug, first.pk]), follow=True).text
    assert "a listening test that has opened uses it: &#x27;First test&#x27;" in page
    undo_import(late)
    assert everything() == before


def test_a_test_that_is_being_prepared_counts_as_opened(study, load):
    batch = load(two_systems())
    open_test(create_test(study=study, name="Soon"))
    with pytest.raises(InputError, match="'Soon'"):
        undo_import(batch)


def test_drafts_lose_what_goes_and_an_empty_one_says_so(admin_client, study, load):
    load(two_systems())
    batch = load(MORE)
    whole = create_test(
        study=study, name="Whole", kind="mushra", reference_system=study.systems.get(name="c")
    )
    emptied = create_test(study=study, name="Emptied", items=ItemChoice("list", ["u3"]))
    admin_client.post(reverse("test_action", args=[study.slug, whole.pk, "preview"]))
    assert whole.clips.exists()
    undo_import(batch)
    assert [system.name for system in whole.systems.all()] == ["a", "b"]
    assert "nothing left to play" in admin_client.get(emptied.get_absolute_url()).text
    for draft, reason in ((whole, "needs a reference"), (emptied, "no longer in the study")):
        url = reverse("test_action", args=[study.slug, draft.pk, "open"])
        assert reason in admin_client.post(url, follow=True).text
        assert admin_client.get(reverse("edit_test", args=[study.slug, draft.pk])).status_code == 200


def test_an_undoing_that_is_cut_short_shows_nothing_and_a_worker_ends_it(
    admin_client, study, load, monkeypatch
):
    load(two_systems())
    before, batch = everything(), load({name.replace("c/", "mistake/"): each for name, each in MORE.items()})
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "clear_hidden_study", lambda pk: None)
        undo_import(batch)
    item = reverse("item", args=[study.slug, study.items.get(key="u1").pk])
    for url in (study.get_absolute_url(), reverse("report", args=[study.slug]), item):
        page = admin_client.get(url)
        assert page.status_code == 200 and "mistake" not in page.text
    Job.objects.update(not_before=study.created_at)
    run_pending()
    assert everything() == before


def test_a_benchmark_run_is_undone_and_the_last_frees_the_study(study, tmp_path):
    answers = runs.write_answers(tmp_path / "answers.jsonl", runs.CITIES)
    runs.add(study, "one", suite="qa", data=runs.write_set(tmp_path / "set"), responses=answers, score=False)
    study.refresh_from_db()
    runs.add(study, "two", responses=answers, score=False)
    undo_import(study.batches.get(options__system="one"))
    assert ([system.name for system in study.systems.all()], study.items.count()) == (["two"], 6)
    undo_import(study.batches.get())
    study.refresh_from_db()
    assert (study.suite, study.items.count()) == ("", 0)


def test_an_import_can_be_undone_in_a_copy_from_an_archive(study, load, tmp_path):
    load(two_systems())
    load(MORE)
    export_study(study, tmp_path / "study.zip")
    copy = import_study(tmp_path / "study.zip", name="study.zip")
    undo_import(copy.batches.first())
    assert [Output.objects.filter(system__study=each).count() for each in (study, copy)] == [7, 4]


def upgrade_from_no_record():
    Output.objects.update(batch=None)
    Item.objects.update(batch=None)
    [name] = [
        each.name for each in pkgutil.iter_modules(migrations.__path__) if "earlier_imports" in each.name
    ]
    migration = importlib.import_module(f"{migrations.__name__}.{name}")
    migration.find_batches(apps, SimpleNamespace(connection=connection))


def test_upgrading_finds_what_each_earlier_import_added(study, load):
    batches = [load(two_systems()), load(MORE), load({"d/u1.wav": None}), load({"e/u1.wav": None})]
    # The last two were uploaded in one order, and imported in the other.
    for one, other in (batches[2:], batches[:1:-1]):
        study.batches.filter(pk=one.pk).update(summary=other.summary)
    study.systems.filter(name="b").update(name="renamed")
    upgrade_from_no_record()
    assert [sorted(map(str, batch.outputs.all())) for batch in batches[1:]] == [
        ["a on u3", "c on u1", "c on u3"],
        ["e on u1"],
        ["d on u1"],
    ]
    assert [sorted(map(str, batch.items.all())) for batch in batches[:2]] == [["u1", "u2"], ["u3"]]


def test_earlier_imports_that_cannot_be_told_apart_are_not_undone(study, load):
    load(two_systems())
    load({"d/u1.wav": None})
    last = load({"e/u1.wav": None})
    for name in "de":
        study.systems.filter(name=name).update(name=f"new {name}")
    upgrade_from_no_record()
    with pytest.raises(InputError, match="kept no record"):
        undo_import(last)
