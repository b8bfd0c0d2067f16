"""An empty database with every migration applied. Copying it is far quicker than migrating."""

import hashlib
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import django

_ROOT = Path(__file__).resolve().parent.parent
_MIGRATE = """
from django.db import connection
from evalsite.startup import start_django
start_django()
connection.close()
"""


@cache
def migrated_database():
    """The file, which is made again whenever a migration changes."""
    migrations = b"".join(map(Path.read_bytes, sorted(_ROOT.glob("annotation/migrations/*.py"))))
    digest = hashlib.sha256(migrations).hexdigest()[:16]
    file = _ROOT / ".pytest_cache" / f"migrated-{django.__version__}-{digest}.sqlite3"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as home:
            ours = ("DJANGO_", "DATABASE_URL", "CELERY_", "EARWITNESS_")
            env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
            env["EARWITNESS_HOME"] = home
            subprocess.run([sys.executable, "-c", _MIGRATE], cwd=_ROOT, env=env, check=True)
            Path(home, "earwitness.sqlite3").replace(file)
    return file


def migrated_home(home):
    """Give a data folder that database, unless it has one."""
    database = home / "earwitness.sqlite3"
    if not database.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        database.write_bytes(migrated_database().read_bytes())
    return home
