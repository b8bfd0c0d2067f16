"""What `serve` and `worker` run. Import it once Django is started."""

import errno
import os
import socket
from collections.abc import Iterable

from django.conf import settings

from annotation.jobs.queue import Queue
from autometrics.errors import InputError
from evalsite.supervisor import Service, supervise

_EVERY_ADDRESS = frozenset({"0.0.0.0", "::"})
_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    """The supervisor holds the socket, so visitors wait rather than fail while the web process restarts."""
    host = host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Stop what uses it, or choose another with --port."
            ) from error
        if error.errno == errno.EACCES:
            raise InputError(f"You may not use port {port}. Choose one above 1023 with --port.") from error
        raise InputError(
            f"Cannot listen on '{host}' ({error.strerror}). Give --host this machine's own name or address, "
            "or 0.0.0.0 for all of them."
        ) from error


def base_url(host: str, listener: socket.socket) -> str:
    return f"http://{_name_in_urls(host)}:{listener.getsockname()[1]}"


def run_server(host: str, listener: socket.socket, *, workers: bool = True) -> None:
    environment = {
        "EARWITNESS_HOSTS": ",".join(_allowed_hosts(host)),
        # gunicorn forks, which macOS otherwise punishes with a crash once a thread is running.
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    }
    web = Service("web server", ["web", str(listener.fileno())], [listener.fileno()], environment)
    _supervise_with_workers([web], Queue if workers else [])


def run_workers(queues: Iterable[Queue]) -> None:
    _supervise_with_workers([], queues)


def _supervise_with_workers(others: list[Service], queues: Iterable[Queue]) -> None:
    workers = [Service(f"{queue} worker", ["worker", queue]) for queue in queues]
    supervise([*others, *workers, Service("sweeper", ["sweeper"])])


def _name_in_urls(host: str) -> str:
    host = host.strip("[]")
    if host in _EVERY_ADDRESS:
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _allowed_hosts(host: str) -> list[str]:
    # Listening on every address, we cannot know the names by which colleagues reach this machine.
    names_are_known = settings.PUBLIC_ORIGIN or "EARWITNESS_HOSTS" in os.environ
    if host.strip("[]") in _EVERY_ADDRESS and not names_are_known:
        return ["*"]
    return [*settings.ALLOWED_HOSTS, _name_in_urls(host)]
