import os
import shutil
import subprocess
import sys
import uuid
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.core.files.storage import default_storage
from django.db import connection

from tests import clocks
from tests.migrated import migrated_database, migrated_home

pytest_plugins = ["tests.parallel"]

ROOT = Path(__file__).resolve().parent.parent
# These start from a migrated home. The rest meet an empty one, as on a first run.
_DATABASE_COMMANDS = {"import", "import-scores", "report", "user", "users", "worker"}


def pytest_addoption(parser):
    parser.addoption("--services", action="store_true", help="run the tests that use the database")


def pytest_configure(config):
    if config.getoption("--services") and not django_settings.SERVICES:
        raise pytest.UsageError("--services needs the servers that `make test-services` starts.")


def pytest_itemcollected(item):
    if "earwitness" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--services"):
        config.hook.pytest_deselected(items=[item for item in items if not _suits_services(item)])
        items[:] = filter(_suits_services, items)
        return
    for item in items:
        if item.get_closest_marker("services"):
            item.add_marker(pytest.mark.skip(reason="Run by make test-services."))


def _suits_services(item):
    marks = {mark.name for mark in item.iter_markers()}
    uses_database = "django_db" in marks or {"db", "transactional_db"} & {*item.fixturenames}
    return uses_database and not marks & {"browser", "models", "installs"}


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings):
    """On SQLite, have Django keep a copy of the migrated database in place of making one."""
    if connection.vendor == "sqlite":
        shutil.copy(migrated_database(), connection.settings_dict["TEST"]["NAME"])
    return connection.vendor == "sqlite"


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    """Ids start again after a test that commits, as on SQLite they do after one that is rolled back."""
    flush = connection.ops.sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            connection.ops,
            "sql_flush",
            lambda *given, **how: flush(*given, **how | {"reset_sequences": True}),
        )
        yield


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path_factory):
    settings.MEDIA_ROOT = tmp_path_factory.mktemp("media")
    if "EARWITNESS_S3_BUCKET" in settings.SERVICES:
        default_storage.location = f"tests/{uuid.uuid4()}"


@pytest.fixture
def clock(settings):
    """The listening rules' clock, which a test moves with `clock.advance(seconds)`."""
    settings.CLOCK = "tests.clocks.now"
    clocks.offset = timedelta()
    return clocks


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("EARWITNESS_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("EARWITNESS_REQUIRE_TEST_DATA") else pytest.skip
        stop(f"No real test data in {folder}; set EARWITNESS_TEST_DATA.")
    return folder


@pytest.fixture
def earwitness(tmp_path):
    """Run the real command, in a home folder of its own."""

    def run(*arguments, stdout=subprocess.PIPE, **environment):
        env = {**os.environ, "EARWITNESS_HOME": str(tmp_path / "home"), "COLUMNS": "160", **environment}
        env.pop("DJANGO_SETTINGS_MODULE", None)
        if _DATABASE_COMMANDS.intersection(arguments[:1]) and not environment:
            migrated_home(tmp_path / "home")
        command = [sys.executable, "-m", "evalsite", *map(str, arguments)]
        return subprocess.run(command, env=env, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # as long as for actions: other workers may have the cores
    # Playwright runs an event loop in this thread, which Django takes for async code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        found = os.environ.get("EARWITNESS_CHROMIUM") or shutil.which("chromium")
        launched = playwright.chromium.launch(executable_path=found, args=["--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def page(browser, live_server):
    """A Chromium page on the live server. An uncaught JavaScript error fails the test."""
    context = browser.new_context(base_url=live_server.url)
    opened = context.new_page()
    errors = []
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    context.close()
    assert not errors


@pytest.fixture
def admin_page(page, admin_user):
    page.goto("/login/")
    page.get_by_label("Username").fill(admin_user.username)
    page.get_by_label("Password").fill("password")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("button", name="Log out").wait_for()
    return page
