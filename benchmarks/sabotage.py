"""Faults for a server that a benchmark itself started. Linux only."""

import contextlib
import os
import resource
import signal
import time
from pathlib import Path


def _children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def kill_service(server: int, name: str) -> None:
    """SIGKILL one of the server's services, such as `web`, with its whole process group."""
    named = (
        pid
        for pid in _children(server)
        if name.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
    )
    os.killpg(next(named), signal.SIGKILL)


def kill_everything(server: int) -> None:
    """As a power cut would. For the embedded database and broker, this is their restart."""
    services = _children(server)
    os.kill(server, signal.SIGKILL)
    for pid in services:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)


def fill_disk(server: int, seconds: float) -> None:
    """Simulated: every write to a file fails for a while, under a file size limit of zero."""

    def limit(size: int) -> None:
        for service in _children(server):
            for pid in (service, *_children(service)):
                with contextlib.suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(0)
    time.sleep(seconds)
    limit(resource.RLIM_INFINITY)
