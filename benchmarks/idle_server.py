"""The memory of an idle `earwitness serve`, and the time that it takes to restart, beside the release's.

Needs Linux, and a clone that holds the release. Exits 1 if it takes over 550 MB, or over half the time.
"""

import argparse
import compileall
import io
import json
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack, chdir
from pathlib import Path

import psutil
import requests

from benchmarks.server import Server, running_server, server_log

_ROOT = Path(__file__).resolve().parent.parent
_RELEASE = "0c45f1d"
_PACKAGES = ("annotation", "autometrics", "evalsite")
_MOST_MEGABYTES = 550
_MOST_TIME = 0.5
_PAGES = 20  # enough to reach every web process
_QUIET_SECONDS = 2
_QUIET_CPU_SECONDS = 0.1


def _unpack_release(folder: Path) -> Path:
    packed = subprocess.check_output(["git", "archive", _RELEASE], cwd=_ROOT)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _serving(tree: Path, home: Path) -> AbstractContextManager[Server]:
    return running_server(home, env={"PYTHONPATH": str(tree), "EARWITNESS_WEB_PROCESSES": "2"})


def _family(server: Server) -> list[psutil.Process]:
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def _wait_until_idle(server: Server) -> float:
    """Returns the CPU seconds that all the processes have used."""

    def used() -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in _family(server)))

    while True:
        before = used()
        time.sleep(_QUIET_SECONDS)
        if used() - before < _QUIET_CPU_SECONDS:
            return before


def _restart(tree: Path, home: Path) -> dict[str, float]:
    """From asking an idle server to stop until the next one sends a page. Then that one's memory."""
    with ExitStack() as running:
        _wait_until_idle(running.enter_context(_serving(tree, home)))
        asked = time.monotonic()
        running.close()
        server = running.enter_context(_serving(tree, home))
        seconds = time.monotonic() - asked
        cpu_seconds = _wait_until_idle(server)
        for _ in range(_PAGES):
            requests.get(f"{server.url}/login/", timeout=60).raise_for_status()
        memory = sum(process.memory_full_info().pss for process in _family(server))
    if "Starting it again" in server_log(home):
        sys.exit(f"Error: a process died, so the figures would be wrong.\n{server_log(home)}")
    return {"pss_megabytes": memory / 1e6, "restart_seconds": seconds, "start_cpu_seconds": cpu_seconds}


def _measure(rounds: int) -> dict[str, dict[str, float]]:
    # The release's workers import from the current folder first.
    with tempfile.TemporaryDirectory(prefix="earwitness-benchmark-") as folder, chdir(folder):
        trees = {"release": _unpack_release(Path(folder, "release")), "now": _ROOT}
        for tree in trees.values():
            for package in _PACKAGES:
                compileall.compile_dir(tree / package, quiet=1)  # as pip does
        # One server at a time, because two would split the cost of the libraries that they share.
        runs = [
            {name: _restart(tree, Path(folder, f"home-{name}")) for name, tree in trees.items()}
            for _ in range(rounds)
        ]
    return {
        name: {key: round(statistics.median(run[name][key] for run in runs), 1) for key in runs[0][name]}
        for name in trees
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="figures are medians (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print one line")
    options = parser.parse_args()
    result = _measure(max(1, options.rounds))
    now = result["now"]
    ratios = {key: round(now[key] / before, 2) for key, before in result["release"].items()}
    print(json.dumps({**result, "ratios": ratios}, indent=None if options.json else 2))
    sys.exit(now["pss_megabytes"] > _MOST_MEGABYTES or ratios["restart_seconds"] > _MOST_TIME)


if __name__ == "__main__":
    main()
