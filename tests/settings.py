import atexit
import os
import shutil
import sys
import tempfile

_home = tempfile.mkdtemp(prefix="earwitness-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ["EARWITNESS_HOME"] = _home
# A folder that cannot be written, so that no test starts to download a published model of a gigabyte.
os.environ["EARWITNESS_MODELS"] = os.devnull
# Without bytecode, every command that a test starts compiles its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

from evalsite.settings import DATABASES, HOME  # noqa: E402
from tests.annotation.jobs.settings import *  # noqa: E402, F403

# The tests themselves use these. A command that a test starts keeps its data in its own home folder.
SERVICES = {
    name: os.environ.pop(name)
    for name in ("DATABASE_URL", "CELERY_BROKER_URL", "EARWITNESS_S3_BUCKET")
    if name in os.environ
}

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: the live server's threads cannot share an in-memory database safely.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # it is thrown away
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
