"""The real `earwitness serve`, for benchmarks and tests."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import requests

_START_SECONDS = 300
_STOP_SECONDS = 20


class Server(NamedTuple):
    url: str  # with no slash at its end
    process: subprocess.Popen[bytes]


def server_log(home: Path) -> str:
    """All that the latest server in this home folder has printed."""
    return (home / "server.log").read_text()


@contextmanager
def running_server(
    home: Path,
    *,
    env: Mapping[str, str] = {},
    command: Sequence[str] = (sys.executable, "-m", "evalsite", "serve"),
    port: int = 0,
) -> Iterator[Server]:
    """Serve on a free port of this machine until the block ends. On a first run it makes an admin."""
    home.mkdir(parents=True, exist_ok=True)
    inherited = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(
            [*command, f"--port={port}"],
            env={**inherited, "EARWITNESS_HOME": str(home), **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        yield Server(_wait_until_serving(process, home), process)
    finally:
        process.terminate()
        try:
            process.wait(_STOP_SECONDS)
        finally:
            process.kill()


def _wait_until_serving(process: subprocess.Popen[bytes], home: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if announced := re.search(r"running at (\S+)/\n", server_log(home)):
            if requests.get(f"{announced[1]}/login/", allow_redirects=False, timeout=_START_SECONDS).ok:
                return announced[1]
            break
        time.sleep(0.1)
    raise RuntimeError(f"The server did not start:\n{server_log(home)}")
