"""What `serve` and `worker` run. Import it once Django is started."""

import errno
import os
from collections.abc import Iterable
from socket import AF_INET, AF_INET6, create_server, gethostname, socket

from django.conf import settings

from annotation.jobs.queue import Queue
from autometrics.devices import visible_gpus, worker_environment
from autometrics.errors import InputError
from evalsite.service import Service, supervise

_EVERY_ADDRESS = frozenset({"0.0.0.0", "::"})
_BACKLOG = 2048


def listen(host: str, port: int, option: str = "--port") -> socket:
    """The supervisor holds the socket, so visitors wait rather than fail while the web process restarts."""
    host = host.strip("[]")
    family = AF_INET6 if ":" in host else AF_INET
    try:
        return create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Stop what uses it, or choose another with {option}."
            ) from error
        if error.errno == errno.EACCES:
            raise InputError(f"You may not use port {port}. Choose one above 1023 with {option}.") from error
        raise InputError(
            f"Cannot listen on '{host}' ({error.strerror}). Give --host this machine's own name or address, "
            "or 0.0.0.0 for all of them."
        ) from error


def base_url(host: str, listener: socket) -> str:
    return f"http://{_name_in_urls(host)}:{listener.getsockname()[1]}"


def run_server(
    host: str, listener: socket, raters: socket | None = None, raters_origin: str = "", workers: bool = True
) -> None:
    """`raters` is a second port, and `raters_origin` is what the links to it begin with."""
    environment = {
        "EARWITNESS_HOSTS": ",".join(_allowed_hosts(host)),
        "EARWITNESS_RATERS_URL": raters_origin,
        # gunicorn forks, which macOS otherwise punishes with a crash once a thread is running.
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    }
    servers = [_web_server("web server", listener, environment)]
    if raters:
        # Its own processes, which load no other page. Tunnels differ in the host that they pass on, and
        # no rater's page makes an address from it.
        only = {"EARWITNESS_RATERS_ONLY": "1", "EARWITNESS_HOSTS": "*", "EARWITNESS_URL": ""}
        servers.append(_web_server("raters' web server", raters, environment | only))
    run_workers(Queue if workers else [], beside=servers)


def _web_server(name: str, listener: socket, environment: dict[str, str]) -> Service:
    return Service(name, ["web", str(listener.fileno())], [listener.fileno()], environment)


def run_workers(queues: Iterable[Queue], beside: Iterable[Service] = ()) -> None:
    workers = [worker for queue in queues for worker in _workers(queue)]
    supervise([*beside, *workers, Service("sweeper", ["sweeper"])])


def _workers(queue: Queue) -> list[Service]:
    """One for a queue, but one for each GPU where models run."""
    gpus = visible_gpus() if queue == Queue.MODELS else []
    if len(gpus) < 2:
        return [Service(f"{queue} worker", ["worker", queue])]
    shards = {"EARWITNESS_SCORING_SHARDS": os.environ.get("EARWITNESS_SCORING_SHARDS") or str(len(gpus))}
    own = {gpu: worker_environment(gpu, len(gpus)) | shards for gpu in gpus}
    return [Service(f"{queue} worker on GPU {gpu}", ["worker", queue], environment=own[gpu]) for gpu in gpus]


def _name_in_urls(host: str) -> str:
    host = host.strip("[]")
    if host in _EVERY_ADDRESS:
        return gethostname()
    return f"[{host}]" if ":" in host else host


def _allowed_hosts(host: str) -> list[str]:
    # Listening on every address, we cannot know the names by which colleagues reach this machine.
    names_are_known = settings.PUBLIC_ORIGIN or "EARWITNESS_HOSTS" in os.environ
    if host.strip("[]") in _EVERY_ADDRESS and not names_are_known:
        return ["*"]
    return [*settings.ALLOWED_HOSTS, _name_in_urls(host)]
