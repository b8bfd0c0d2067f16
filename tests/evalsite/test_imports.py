"""What each process loads. Heavy libraries cost every process memory, and every start its seconds."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.migrated import migrated_home

pytestmark = pytest.mark.slow

NEVER_AT_START = {
    *("av", "boto3", "funasr", "jiwer", "librosa", "openai", "openpyxl", "pandas", "pyarrow", "pyloudnorm"),
    *("sacrebleu", "scipy.signal", "scipy.stats", "torch", "transformers"),
}
ONLY_FOR_THE_WEB = {"evalsite.urls", "numpy", "rest_framework", "scipy"}
STARTS = {
    "command": "import evalsite.cli",
    "supervisor": "startup.start_django(); import evalsite.server",
    "worker": "from evalsite.celery import app; app.loader.init_worker(); import annotation.jobs.runner",
    "sweeper": "startup.set_up_django(); import annotation.jobs.runner",
}
OPEN_TESTS = """
from evalsite.startup import start_django
start_django()
from annotation.listening.setup.lifecycle import create_test, open_test
from tests.factories import make_study
for language in ("en", "zh"):
    open_test(create_test(study=make_study(language, language=language), name="Defaults"), wait=True)
"""
RATE = """
import evalsite.wsgi
from django.conf import settings
from annotation.models import ListeningTest, Sitting
from benchmarks.browsers import LocalBrowser
from benchmarks.raters import Honest, RandomClicker, ears, take_test
settings.CLOCK = "benchmarks.browsers.local_now"
browser, before = LocalBrowser(), set(sys.modules)
for test in ListeningTest.objects.all():
    for rater in (Honest(1, ears(), {"alpha": 4, "beta": 2}, slip=0), RandomClicker(1)):
        take_test(browser, f"/join/{test.open_link_token}/", rater)
assert Sitting.objects.exclude(finished_at=None).exists()
"""


@pytest.fixture
def imported_by(tmp_path):
    """The modules that some code imports in a new process, since it last set `before`."""

    def run(code):
        script = f"import json, sys\nbefore = set()\n{code}\nprint(json.dumps([*{{*sys.modules}} - before]))"
        env = os.environ | {"EARWITNESS_HOME": str(migrated_home(tmp_path))}
        env.pop("DJANGO_SETTINGS_MODULE", None)
        return set(json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=env)))

    return run


@pytest.mark.parametrize("process", STARTS)
def test_a_process_starts_without_the_views_or_any_heavy_library(imported_by, process):
    loaded = imported_by(f"from evalsite import startup; {STARTS[process]}")
    assert "evalsite.startup" in loaded
    assert not loaded & (NEVER_AT_START | ONLY_FOR_THE_WEB)


def test_the_web_process_starts_with_the_views_and_no_heavy_library(imported_by):
    loaded = imported_by("import evalsite.wsgi")
    assert "evalsite.urls" in loaded
    assert not loaded & NEVER_AT_START


def test_no_raters_request_waits_for_an_import(imported_by):
    imported_by(OPEN_TESTS)
    assert sorted(imported_by(RATE)) == []


def test_a_program_that_opens_a_study_keeps_its_own_garbage_collection(imported_by):
    start = "from evalsite.startup import start_django; start_django()"
    imported_by(f"import gc; own = gc.get_threshold(); {start}; assert gc.get_threshold() == own")
