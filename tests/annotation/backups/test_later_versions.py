"""Today's files, opened by an invented later version whose migrations rename a column and rewrite data."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.conf import settings

from benchmarks.services import new_database
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

STORED = Path(__file__).parent / "stored" / "first"
MIGRATION = """
from django.db import migrations

def describe(apps, editor):
    studies = apps.get_model("annotation", "Study").objects.using(editor.connection.alias)
    for study in studies:
        studies.filter(pk=study.pk).update(about="Once " + study.name)

class Migration(migrations.Migration):
    dependencies = [("annotation", "{newest}")]
    operations = [
        migrations.RenameField("study", "description", "about"),
        migrations.RunPython(describe),
        migrations.RenameField("study", "about", "description"),
    ]
"""
SETTINGS = "from evalsite.settings import *\nMIGRATION_MODULES = {'annotation': 'later_migrations'}\n"
START = "from evalsite.startup import start_django; start_django()"
SHOW = f"""
{START}
from annotation.models import Rating, Study
print(Study.objects.get().description, Rating.objects.filter(counted=True).count())
"""
OPENED = "Once Tones 16\n"


@pytest.fixture
def later(tmp_path, monkeypatch):
    """Runs Python as the later version."""
    folder = shutil.copytree(ROOT / "annotation" / "migrations", tmp_path / "later_migrations")
    (folder / "9000_later.py").write_text(MIGRATION.format(newest=max(folder.glob("0*.py")).stem))
    (tmp_path / "later_settings.py").write_text(SETTINGS)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "later_settings")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))

    def run(*arguments):
        result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_a_data_folder_is_upgraded_and_its_copy_is_a_way_back(later, earwitness, tmp_path):
    with zipfile.ZipFile(STORED / "data-folder.zip") as file:
        file.extractall(home := tmp_path / "home")
    assert later("-c", SHOW) == OPENED
    assert "newer version" in earwitness("report", "tones").stderr

    [copy] = home.glob("backups/*")
    for file in home.glob("earwitness.sqlite3*"):
        file.unlink()
    copy.rename(home / "earwitness.sqlite3")
    assert "4.50" in earwitness("report", "tones").stdout


@pytest.mark.parametrize(("command", "file"), [("restore", "backup.zip"), ("import-archive", "archive.zip")])
@pytest.mark.parametrize(
    "database",
    ["embedded", pytest.param("postgresql", marks=[pytest.mark.services, pytest.mark.django_db])],
)
def test_a_backup_or_archive_is_migrated_as_it_arrives(later, monkeypatch, command, file, database):
    if database == "postgresql":
        made = new_database(settings.SERVICES["DATABASE_URL"], command)
        monkeypatch.setenv("DATABASE_URL", made["DATABASE_URL"])
    later("-c", START)  # so the tables are already the later version's
    later("-m", "evalsite", command, STORED / file)
    assert later("-c", SHOW) == OPENED
