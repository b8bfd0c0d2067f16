import pickle
import threading
import zlib
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.models import F
from django.utils import timezone

from annotation.backups.catalogue import IN_ARCHIVE
from annotation.figure_cache import changes, store
from annotation.figure_cache.store import remembered
from annotation.listening.raters.exclusion import erase_rater
from annotation.models import Recipe, Study
from annotation.models.jobs import CachedFigures, ChangeMark
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.helpers import store_error_rates
from tests.factories import make_study

pytestmark = pytest.mark.django_db


def computes(study):
    """Whether asking now has to compute."""
    calls = []
    remembered(study, "figures", calls.append)
    return bool(calls)


def tiny_study(name="Voices"):
    return make_study(name, items=1, seconds=0.05)


def test_it_is_computed_once_and_from_the_study_as_it_is_stored():
    study = tiny_study()
    Study.objects.update(name="Renamed")
    assert remembered(study, "name", lambda study: study.name) == "Renamed"
    assert remembered(study, "name", pytest.fail) == "Renamed"
    assert remembered(study, "another name", lambda study: 7) == 7


def test_any_write_to_any_of_a_studys_tables_is_a_new_state_of_that_study_alone():
    study, other = tiny_study(), tiny_study("Other")
    rate(make_open_test(study))
    store_error_rates(study, "wer", {"alpha": [10]})
    assert computes(study) and computes(other)
    written = set()
    for label, path in reversed(IN_ARCHIVE.items()):
        model = apps.get_model(label)
        if row := model._base_manager.filter(**{path: study.pk}).values_list("pk", flat=True).first():
            rows, column = model._base_manager.filter(pk=row), model._meta.concrete_fields[-1].attname
            assert not computes(study)
            rows.update(**{column: F(column)})
            assert computes(study), label
            written.add(model._meta.model_name)
    assert written >= {"study", "system", "score", "rating", "sitting", "rater", "listeningtest_items"}
    assert not computes(other)


def test_adding_and_deleting_rows_and_changing_a_shared_one_are_new_states():
    study = tiny_study()
    for change in (
        lambda: store_error_rates(study, "wer", {"alpha": [10]}),
        lambda: Recipe.objects.update(label="Errors"),
        lambda: study.systems.get(name="alpha").outputs.get().scores.all().delete(),
    ):
        computes(study)
        change()
        assert computes(study)
    assert CachedFigures.objects.count() == 1


def test_every_table_of_an_archive_is_watched():
    statements = " ".join(changes._triggers(connection.vendor, apps))
    for table in (apps.get_model(label)._meta.db_table for label in IN_ARCHIVE):
        assert all(f"AFTER {event} ON {table} " in statements for event in ("INSERT", "UPDATE", "DELETE"))


def test_an_erasure_leaves_nothing_even_of_figures_that_were_being_computed():
    study = tiny_study()
    test = make_open_test(study)
    first, second = (test.raters.create(number=number, label=f"Ann{number}") for number in (1, 2))

    def names(study):
        return list(test.raters.values_list("label", flat=True))

    remembered(study, "names", names)
    assert "Ann1" in pickle.loads(zlib.decompress(CachedFigures.objects.get().content))
    erase_rater(first)
    assert not CachedFigures.objects.exists()
    assert "Ann2" in remembered(study, "names", lambda study: (names(study), erase_rater(second))[0])
    assert not CachedFigures.objects.exists()


def test_what_was_computed_across_a_change_is_not_kept():
    study = tiny_study()
    remembered(study, "figures", lambda study: study.items.update(text="Changed"))
    assert not CachedFigures.objects.exists()


def test_other_code_does_not_read_what_this_code_stored(monkeypatch):
    study = tiny_study()
    computes(study)
    monkeypatch.setattr(store, "_software", lambda: "a later version")
    assert computes(study)


def test_neither_a_failure_nor_a_killed_process_keeps_the_next_reader_waiting(monkeypatch):
    study = tiny_study()
    monkeypatch.setattr(store.time, "sleep", pytest.fail)
    with pytest.raises(ZeroDivisionError):
        remembered(study, "figures", lambda study: 1 / 0)
    assert computes(study)
    CachedFigures.objects.update(content=None, claimed_at=timezone.now() - timedelta(minutes=5))
    assert computes(study) and not computes(study)


def test_a_database_that_cannot_be_written_still_gives_the_figures():
    def refuse_writes(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    study = tiny_study()
    with connection.execute_wrapper(refuse_writes):
        assert remembered(study, "figures", lambda study: 7) == 7


@pytest.mark.django_db(transaction=True)
def test_a_second_reader_waits_for_the_first(monkeypatch):
    study, is_waiting, found = tiny_study(), threading.Event(), []
    monkeypatch.setattr(store.time, "sleep", lambda seconds: is_waiting.set())

    def read():
        found.append(remembered(study, "figures", lambda study: "second"))
        connection.close()

    def compute(study):
        reader.start()
        assert is_waiting.wait(20)
        return "first"

    reader = threading.Thread(target=read)
    remembered(study, "figures", compute)
    reader.join()
    assert found == ["first"]


@pytest.mark.django_db(transaction=True)
def test_nothing_is_kept_during_migrations_and_watching_resumes_after_them():
    study = tiny_study()
    for resume in (changes.keep_watching, lambda: call_command("migrate", verbosity=0)):
        changes.stop_watching()
        assert computes(study) and computes(study)
        resume()
        assert computes(study) and not computes(study)
        study.items.update(text="Changed")
        assert computes(study)
    study.delete()
    assert not CachedFigures.objects.exists() and not ChangeMark.objects.exists()
