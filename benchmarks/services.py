"""Real PostgreSQL and Redis, and moto's S3 server, on free ports of this machine, for benchmarks and tests.

`python -m benchmarks.services COMMAND...` runs a command with the environment variables for all three.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

_START_SECONDS = 120


class MissingProgramError(RuntimeError):
    pass


@dataclass
class Service:
    """A running server. `environment` holds the variables that point Earwitness at it."""

    environment: dict[str, str]
    command: Sequence[str]
    folder: Path
    is_ready: Callable[[], bool]
    stop_signal: signal.Signals = signal.SIGKILL
    user: str | None = None
    _process: subprocess.Popen[bytes] = field(init=False)

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as file:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=os.environ | self.environment,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)

    def stop(self) -> None:
        """As in a crash: the server gets no time to save anything."""
        self._process.send_signal(self.stop_signal)
        self._process.wait()

    def restart(self) -> None:
        """Crash, then start on the same port and folder."""
        self.stop()
        self.start()


@contextmanager
def postgres(*options: str) -> Iterator[Service]:
    """Each option is a server setting, such as "fsync=off"."""
    # PostgreSQL refuses to run as root, and another user may be shut out of root's own TMPDIR.
    user = "nobody" if os.geteuid() == 0 else None
    url = f"postgres://earwitness@127.0.0.1:{(port := _free_port())}/postgres"
    with tempfile.TemporaryDirectory(prefix="earwitness-postgres-", dir="/tmp" if user else None) as folder:
        if user:
            shutil.chown(folder, user)
        initdb = [_postgres_program("initdb"), "--username=earwitness", "--auth=trust", "--no-sync"]
        initdb += ["--encoding=UTF8", "--no-locale", "data"]
        subprocess.run(initdb, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        chosen = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *options)
        command = [_postgres_program("postgres"), "-D", "data", *(f"--{option}" for option in chosen)]
        # SIGQUIT is PostgreSQL's immediate stop: the next start recovers from the write-ahead log.
        service = Service(
            {"DATABASE_URL": url}, command, Path(folder), lambda: _connects(url), signal.SIGQUIT, user
        )
        with _running(service):
            yield service


@contextmanager
def redis() -> Iterator[Service]:
    """It saves nothing, so a restart loses every message."""
    port = _free_port()
    command = [
        _program("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--save",
        "",
    ]
    environment = {"CELERY_BROKER_URL": f"redis://127.0.0.1:{port}/0"}
    with (
        tempfile.TemporaryDirectory(prefix="earwitness-redis-") as folder,
        _running(Service(environment, command, Path(folder), lambda: _listens(port))) as service,
    ):
        yield service


@contextmanager
def s3() -> Iterator[Service]:
    port = _free_port()
    # With all of these given, boto looks nowhere else for credentials or an address.
    environment = {
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    # moto's own server spends much of each request on finding which of its services is meant.
    app = "moto.moto_server.werkzeug_app:create_backend_app('s3')"
    command = [sys.executable, "-m", "flask", f"--app={app}", "run", "--host=127.0.0.1", f"--port={port}"]
    with (
        tempfile.TemporaryDirectory(prefix="earwitness-s3-") as folder,
        _running(Service(environment, command, Path(folder), lambda: _listens(port))) as service,
    ):
        environment |= new_bucket(environment, "earwitness")
        yield service


def require_servers() -> None:
    """Exit with what to install, unless PostgreSQL and Redis are both here."""
    try:
        _postgres_program("initdb")
        _program("redis-server", "redis-server")
    except MissingProgramError as error:
        print(f"Error: {error} `make servers` does that as root.", file=sys.stderr)
        sys.exit(2)


def new_database(url: str, name: str) -> dict[str, str]:
    """Make an empty database on the server at `url`, and give the variable that points at it."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(psycopg.sql.SQL("CREATE DATABASE {}").format(psycopg.sql.Identifier(name)))
    return {"DATABASE_URL": f"{url.rpartition('/')[0]}/{name}"}


def new_bucket(environment: dict[str, str], name: str) -> dict[str, str]:
    """Make an empty bucket on the environment's S3 server, and give the variable that points at it."""
    _s3_resource(environment).create_bucket(Bucket=name)
    return {"EARWITNESS_S3_BUCKET": name}


def _s3_resource(environment: dict[str, str]) -> Any:
    import boto3

    session = boto3.Session(
        aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
        region_name=environment["AWS_DEFAULT_REGION"],
    )
    return session.resource("s3", endpoint_url=environment["AWS_ENDPOINT_URL_S3"])


@contextmanager
def _running(service: Service) -> Iterator[Service]:
    service.start()
    try:
        yield service
    finally:
        service.stop()


def _program(name: str, package: str) -> str:
    if found := shutil.which(name):
        return found
    raise MissingProgramError(f"'{name}' is needed on PATH. On Debian, install the package {package}.")


def _postgres_program(name: str) -> str:
    # Debian keeps the server's programs off PATH.
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(installed[-1]) if installed else _program(name, "postgresql")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _connects(url: str) -> bool:
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


def _main(command: list[str]) -> int:
    require_servers()
    # Tests empty their tables often, and nothing crashes the server under them.
    # Tests roll their rows back, so autovacuum would record full tables as empty, and spoil plans at random.
    with postgres("fsync=off", "autovacuum=off") as database, redis() as broker, s3() as storage:
        environment = os.environ | database.environment | broker.environment | storage.environment
        return subprocess.run(command, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
