"""Break a real server again and again, while simulated raters submit and a batch is scored.

It runs on the embedded set-up, and then on PostgreSQL, Redis and S3. Exits 1 if an acknowledged rating is
lost or stored twice, or if scoring does not finish by itself.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from benchmarks import sabotage, services
from benchmarks.browsers import HttpBrowser, Reply
from benchmarks.fast_site import clock_environment, wait_for
from benchmarks.large_import import make_batch
from benchmarks.line import Line
from benchmarks.raters import RandomClicker, take_test
from benchmarks.server import Server, running_server
from evalsite.startup import start_django

_SET_UPS = ("embedded", "services")
_RATERS = 6
_SPEED = 20
_CLIPS = 2000
_METRICS = ["loudness", "duration", "clipping"]
_PATIENCE_SECONDS = 180
_BUCKET_OUTAGE_SECONDS = 15  # longer than boto retries by itself
_LONGEST_RUN_SECONDS = 900


class _StoppedError(Exception):
    pass


class _Crowd:
    """Raters who resend until the server answers, as the real page does."""

    def __init__(self, site: str, links: list[str]) -> None:
        self.site, self._links = site, links
        self.acknowledged: dict[str, Mapping[str, int]] = {}
        self.resent = 0
        self.stop = threading.Event()

    def rate(self) -> None:
        with suppress(_StoppedError):
            while self._links:
                take_test(_PatientBrowser(self), self._links.pop(), RandomClicker(len(self._links)))

    def wait_for_progress(self) -> None:
        before = len(self.acknowledged)
        wait_for(lambda: len(self.acknowledged) > before + _RATERS, "raters to carry on", _PATIENCE_SECONDS)


class _PatientBrowser(HttpBrowser):
    def __init__(self, crowd: _Crowd) -> None:
        super().__init__(requests.Session(), crowd.site, _SPEED)
        self._crowd, self._ends = crowd, time.monotonic() + _LONGEST_RUN_SECONDS

    def post(self, path: str, data: Mapping[str, Any], *, as_json: bool = False) -> Reply:
        reply = super().post(path, data, as_json=as_json)
        if as_json and reply.status == 200:
            self._crowd.acknowledged[path.split("/")[-2]] = data
        return reply

    def _send(self, method: str, path: str, **options: Any) -> Reply:
        while not self._crowd.stop.is_set() and time.monotonic() < self._ends:
            with suppress(requests.RequestException):
                if (reply := super()._send(method, path, **options)).status < 500:
                    return reply
            self._crowd.resent += 1
            time.sleep(0.5)
        raise _StoppedError


def _prepare(folder: Path) -> list[str]:
    from annotation.imports.importing import import_folder
    from annotation.listening.setup.item_choice import ItemChoice
    from annotation.listening.setup.lifecycle import create_test, open_test
    from annotation.listening.sitting.joining import add_raters
    from annotation.scoring.control import configure_scoring
    from annotation.studies.lifecycle import create_study

    study = create_study(name="Faults", language="en", simulated=True)
    configure_scoring(study, metrics=_METRICS)
    import_folder(study=study, path=make_batch(folder, _CLIPS))
    test = create_test(study=study, name="Default settings", items=ItemChoice("sample", size=10))
    open_test(test, wait=True)
    return [rater.get_absolute_url() for rater in add_raters(test, ["Simulated rater"] * 500)]


def _scored() -> int:
    from django.db import connection

    from annotation.models import Score

    connection.close()  # the database may have restarted
    return Score.objects.filter(value__isnull=False).count()


def _wait_for_scoring(total: int) -> None:
    """A fault tests nothing about scoring while that is still waiting out the last one."""
    before = _scored()
    if before == total:
        raise RuntimeError("Scoring finished before the last fault. This machine needs more clips.")
    wait_for(lambda: _scored() > before, "scoring to move", _PATIENCE_SECONDS)


def _audit(acknowledged: Mapping[str, Mapping[str, int]]) -> dict[str, int]:
    from annotation.models import Rating

    rows = list(Rating.objects.values_list("trial__token", "slot", "question", "value"))
    stored = {(token, f"{slot}.{question}"): value for token, slot, question, value in rows}
    sent = {
        (token, name): value for token, answers in acknowledged.items() for name, value in answers.items()
    }
    counted = list(
        Rating.objects.filter(counted=True).values_list("trial__sitting__rater", "clip", "question")
    )
    return {
        "acknowledged": len(sent),
        "lost": sum(stored.get(key) != value for key, value in sent.items()),
        "duplicated": len(rows) - len(stored) + len(counted) - len(set(counted)),
    }


def _run(set_up: str) -> dict[str, Any]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = clock_environment(home, _SPEED)
        server: Server
        faults: dict[str, Callable[[], object]] = {
            "worker killed": lambda: sabotage.kill_service(server.process.pid, "models"),
            "web process killed": lambda: sabotage.kill_service(server.process.pid, "web"),
        }

        def power_cut() -> None:
            nonlocal server
            sabotage.kill_everything(server.process.pid)
            for file in home.glob("broker.sqlite3*"):
                file.unlink()
            port = urlsplit(server.url).port or 0
            server = stack.enter_context(running_server(home, env=environment, port=port))

        if set_up == "services":
            database, broker = stack.enter_context(services.postgres()), stack.enter_context(services.redis())
            bucket = stack.enter_context(services.s3())
            line = stack.enter_context(Line(bucket.environment["AWS_ENDPOINT_URL_S3"]))
            environment |= database.environment | broker.environment | bucket.environment
            environment["AWS_ENDPOINT_URL_S3"] = line.url
            faults["bucket unreachable"] = lambda: line.cut(_BUCKET_OUTAGE_SECONDS)
            faults |= {"broker restarted": broker.restart, "database restarted": database.restart}
        else:
            faults["disk full"] = lambda: sabotage.fill_disk(server.process.pid, 4)
            faults["everything killed, and the broker's file lost"] = power_cut
        os.environ.update(environment)
        start_django()
        links = _prepare(home / "batch")
        server = stack.enter_context(running_server(home, env=environment))
        crowd, total, unscored = _Crowd(server.url, links), _CLIPS * len(_METRICS), {}
        with ThreadPoolExecutor(_RATERS) as pool:
            raters = [pool.submit(crowd.rate) for _ in range(_RATERS)]
            try:
                for name, fault in faults.items():
                    _wait_for_scoring(total)
                    unscored[name] = total - _scored()
                    fault()
                    crowd.wait_for_progress()
            finally:
                crowd.stop.set()
        for rater in raters:
            rater.result()
        with suppress(TimeoutError):
            wait_for(lambda: _scored() == total, "scoring to finish", _LONGEST_RUN_SECONDS)
        scoring = {"scoring_finished": _scored() == total, "unscored_at_each_fault": unscored}
        return {**_audit(crowd.acknowledged), "requests_resent": crowd.resent, **scoring}


def _run_apart(set_up: str) -> Any:
    """Django's settings are fixed for a process's life."""
    done = subprocess.run([sys.executable, __file__, "--only", set_up], stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        sys.exit(f"Error: the {set_up} run stopped before it had a result, for the reason above.")
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_SET_UPS, help="run one set-up")
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    if options.only != "embedded":
        services.require_servers()
    if options.only:
        result = _run(options.only)
    else:
        runs = {set_up: _run_apart(set_up) for set_up in _SET_UPS}
        result = {
            name: sum(run[name] for run in runs.values()) for name in ("acknowledged", "lost", "duplicated")
        }
        result |= {"scoring_finished": all(run["scoring_finished"] for run in runs.values()), **runs}
    print(json.dumps({"simulated": True, **result}, indent=None if options.json else 2))
    sys.exit(bool(result["lost"] or result["duplicated"] or not result["scoring_finished"]))


if __name__ == "__main__":
    main()
