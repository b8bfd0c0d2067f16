import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from json import dumps

import pytest
import requests

from benchmarks.server import running_server, server_log
from evalsite import server as serving
from tests.annotation.jobs import handlers
from tests.migrated import migrated_home
from tests.servers import log_in, printed, wait_for

pytestmark = pytest.mark.slow

WITH_HANDLERS = {"DJANGO_SETTINGS_MODULE": "tests.annotation.jobs.settings"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def server(home):
    with running_server(home, env=WITH_HANDLERS) as running:
        yield running


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "earwitness.sqlite3", timeout=30)) as database, database:
        return database.execute(statement, values).fetchall()


def add_job(home, handler, queue="media", **arguments):
    """Straight into the database, as if the broker had lost the message."""
    sql(
        home,
        "INSERT OR IGNORE INTO annotation_study "
        "(id, name, slug, description, language, simulated, created_at) "
        "VALUES (1, 'Voices', 'voices', '', 'en', 0, datetime())",
    )
    [(job,)] = sql(
        home,
        "INSERT INTO annotation_job (study_id, queue, handler, arguments, status, attempts, excused, error, "
        "created_at) VALUES (1, ?, ?, ?, 'waiting', 0, 0, '', datetime()) RETURNING id",
        queue,
        handler,
        dumps(arguments, default=str),
    )
    return job


def job_state(home, job):
    return sql(home, "SELECT status, attempts - excused FROM annotation_job WHERE id = ?", job)[0]


def living_processes():
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")}


def children(parent):
    return {pid: command for pid, (ppid, command) in living_processes().items() if ppid == parent}


def test_the_first_run_prints_a_login_that_works(server, home):
    session = log_in(server.url, printed(home, "Username"), printed(home, "Password"))
    assert "Log out" in session.get(server.url).text
    assert (home / "first-password").stat().st_mode & 0o777 == 0o600


def test_an_unknown_address_gets_a_helpful_page(server):
    response = requests.get(f"{server.url}/no/such/page/")
    assert response.status_code == 404
    assert "check that you have the whole link" in response.text


def test_a_port_in_use_is_a_clear_error(earwitness):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = earwitness("serve", "--port", port)
    assert result.returncode == 2
    assert f"Port {port} is in use" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_killed_web_server_comes_back(server):
    [web] = [pid for pid, command in children(server.process.pid).items() if "service web" in command]
    os.kill(web, signal.SIGKILL)
    wait_for(lambda: any("service web" in c for p, c in children(server.process.pid).items() if p != web))
    assert requests.get(f"{server.url}/login/", timeout=60).ok


def test_a_stuck_model_job_holds_up_no_media_and_is_finished_after_its_worker_is_killed(
    server, home, tmp_path
):
    slow = add_job(home, "hang_the_first_time", "models", path=tmp_path / "slow")
    [worker] = map(int, wait_for(lambda: handlers.notes(tmp_path / "slow")))
    assert worker in children(server.process.pid)
    assert os.getpriority(os.PRIO_PROCESS, worker) > os.getpriority(os.PRIO_PROCESS, server.process.pid)
    quick = add_job(home, "note", path=tmp_path / "quick")
    wait_for(lambda: job_state(home, quick) == ("done", 1))
    assert job_state(home, slow) == ("running", 1)

    os.kill(worker, signal.SIGKILL)
    sql(home, "UPDATE annotation_job SET lease_until = '2000-01-01' WHERE id = ?", slow)
    wait_for(lambda: job_state(home, slow) == ("done", 2))


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)]
)
def test_no_process_outlives_the_server_and_the_running_job_is_handed_back(tmp_path, number, status):
    with running_server(migrated_home(tmp_path), env=WITH_HANDLERS) as (_, process):
        job = add_job(tmp_path, "hang_the_first_time", path=tmp_path / "slow")
        wait_for(lambda: handlers.notes(tmp_path / "slow"))
        services = children(process.pid)
        family = {*services, *(pid for service in services for pid in children(service))}
        assert len(services) == 5
        process.send_signal(number)
        assert process.wait(20) == status
        wait_for(lambda: not family & living_processes().keys(), seconds=20)
    assert job_state(tmp_path, job) == ("waiting", 0)
    assert "Traceback" not in server_log(tmp_path)


def test_other_host_names_are_refused_by_default(server):
    assert requests.get(f"{server.url}/login/", headers={"Host": "lab.example"}).status_code == 400


@pytest.mark.parametrize(
    ("host", "configured", "expected"),
    [
        ("lab.example", False, ["localhost", "lab.example"]),
        ("::1", False, ["localhost", "[::1]"]),
        ("0.0.0.0", False, ["*"]),
        ("0.0.0.0", True, ["localhost", socket.gethostname()]),
    ],
)
def test_the_host_that_is_served_is_allowed(settings, monkeypatch, host, configured, expected):
    settings.ALLOWED_HOSTS = ["localhost"]
    monkeypatch.setattr(os, "environ", {"EARWITNESS_HOSTS": "localhost"} if configured else {})
    assert serving._allowed_hosts(host) == expected


def test_an_unknown_queue_is_a_clear_error(earwitness):
    result = earwitness("worker", "--queue", "gpu")
    assert result.returncode == 2
    assert "The queues are: media, models, api." in result.stderr


def test_a_lone_worker_runs_the_jobs_of_its_queue_alone(tmp_path):
    home = migrated_home(tmp_path / "home")
    other = add_job(home, "note", "models", path=tmp_path / "log")
    own = add_job(home, "note", "media", path=tmp_path / "log")
    env = {**os.environ, "EARWITNESS_HOME": str(home), "DJANGO_SETTINGS_MODULE": "evalsite.settings"}
    with subprocess.Popen(
        [sys.executable, "-m", "evalsite", "worker", "--queue=media"], env=env | WITH_HANDLERS
    ) as worker:
        try:
            wait_for(lambda: job_state(home, own) == ("done", 1))
        finally:
            worker.terminate()
    assert (worker.returncode, job_state(home, other)) == (0, ("waiting", 0))
