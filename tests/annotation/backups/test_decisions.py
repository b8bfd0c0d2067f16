"""The log names tests by their ids, which an import changes."""

import io
import zipfile
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from annotation.backups import archive, catalogue
from annotation.backups.archive import import_study
from annotation.listening.raters.exclusion import decisions, erase_rater, exclude_rater, restore_rater
from annotation.listening.setup.lifecycle import copy_test, open_test
from annotation.models import AuditEntry, Recipe, Score, Study
from annotation.studies import audit
from tests.annotation.backups.samples import rated_study
from tests.annotation.listening.helpers import rate
from tests.conftest import ROOT

pytestmark = pytest.mark.django_db

DECIDED = [
    [("restored", "R001", "Found a headset"), ("excluded", "R001", "On a train")],
    [("excluded", "R002", "Had flu")],
]


def archive_of(study):
    archive.export_study(study, file := io.BytesIO())
    return file


def decided_study(*, logged=True):
    """Two tests with decisions, around a draft that was deleted."""
    first = rated_study().tests.get()
    draft, second = copy_test(first), copy_test(first)
    open_test(second, wait=True)
    steps = [(first, "opened"), (draft, "deleted"), (second, "opened")]
    for test, action in steps if logged else ():
        audit.record(study=test.study, user=None, action=action, subject=f"test/{test.pk} ({test.name})")
    draft.delete()
    rate(second)
    exclude_rater(first.raters.first(), user=None, reason="On a train")
    restore_rater(first.raters.first(), user=None, reason="Found a headset")
    exclude_rater(rate(second), user=None, reason="Had flu")
    return first.study


def decided(study):
    return [
        [(e.action, e.subject[-4:], e.reason) for e in decisions(test)] for test in study.tests.order_by("pk")
    ]


def test_decisions_stay_with_their_raters_and_go_when_they_are_erased():
    study = decided_study()
    copy = import_study(archive_of(study), name="a.zip")
    again = import_study(archive_of(copy), name="b.zip")
    assert decided(study) == decided(copy) == decided(again) == DECIDED
    assert again.audit_entries.get(action="deleted").subject == "test/? (First test (copy))"
    erase_rater(copy.tests.latest("pk").raters.get(number=2))
    assert set(Study.objects.filter(audit_entries__reason="Had flu")) == {study, again}


@pytest.mark.parametrize("logged", [True, False])
def test_logs_that_the_first_release_imported_are_mended(monkeypatch, logged):
    monkeypatch.setattr(archive, "renumbered", lambda subject, ids: subject)
    study = decided_study(logged=logged)
    copy = import_study(archive_of(study), name="a.zip")
    assert decided(copy) == [[], []]
    erase_rater(copy.tests.latest("pk").raters.get(number=2))
    again = import_study(archive_of(copy), name="b.zip")

    (migration,) = (ROOT / "annotation" / "migrations").glob("*_renumber_imported_logs.py")
    mend = import_module(f"annotation.migrations.{migration.stem}").renumber_logs
    mend(apps, SimpleNamespace(connection=connection))
    assert decided(study) == DECIDED
    expected = [DECIDED[0], [("withdrew", "R002", ""), ("excluded", "R002", "")]]
    assert decided(copy) == expected
    assert AuditEntry.objects.filter(reason="Had flu").get().study == study
    assert decided(again) == expected


def test_the_judges_address_neither_leaves_nor_arrives(monkeypatch):
    study, address = rated_study(), "http://judge.internal:8000/v1"
    Recipe.objects.update(
        settings={"endpoint": address, "model": "m"}, description=f"m at {address}, rubric r"
    )
    study.metrics.update(problem=f"The judge m at {address} cannot be used: 401.")
    Score.objects.filter(output__system__name="beta").update(error=f"No reply from m at {address}.")

    def holds_address(file):
        with zipfile.ZipFile(file) as opened:
            return any(b"judge.internal" in opened.read(name) for name in opened.namelist())

    def with_recipes_as_stored(rows):
        return archive.read_rows(rows) if rows.model is Recipe else catalogue.portable_rows(rows)

    assert not holds_address(archive_of(study))
    assert import_study(archive_of(study), name="a.zip").metrics.get().recipe == Recipe.objects.get()
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "_MAY_NAME_THE_JUDGE", {})
        patch.setattr(archive, "portable_rows", with_recipes_as_stored)
        old = archive_of(study)
    assert holds_address(old)
    Recipe.objects.update(fingerprint="another installation's")
    arrived = import_study(old, name="old.zip").metrics.get()
    assert (arrived.recipe.settings, arrived.recipe.description) == ({"model": "m"}, "m, rubric r")
    assert arrived.problem == "The judge m cannot be used: 401."
