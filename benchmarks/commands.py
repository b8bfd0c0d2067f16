"""The main commands through the shell, Python and the API, on a small input and one ten times its size.

python -m benchmarks.commands [--items 100]

The model speaks noise and the metrics need no model, so the times are Earwitness's own.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import earwitness
from benchmarks.server import running_server
from evalsite.startup import set_up_django

_METRICS = ["duration", "rtf"]
_RATINGS_PER_CLIP = 15
_MODEL = """
import numpy as np
def speak(text):
    return np.random.default_rng().uniform(-0.3, 0.3, 16_000), 16_000
"""
_Times = dict[tuple[str, str], float]  # seconds, by command and way
_Step = tuple[str, Callable[[], object]]


def _write_inputs(items: int) -> None:
    """Each way gets a folder that already holds the system to compare against."""
    Path("model.py").write_text(_MODEL)
    Path("list.lst").write_text("".join(f"u{n}|This is sentence number {n}.\n" for n in range(items)))
    for way in ("shell", "python"):
        earwitness.synth("list.lst", way, "model.py:speak", system="old")
    draw = random.Random(items)
    rows = (
        f"r{rater},{system},u{item},{draw.randint(1, 5)}\n"
        for item in range(items)
        for rater in draw.sample(range(items + _RATINGS_PER_CLIP), _RATINGS_PER_CLIP)
        for system in ("old", "new")
    )
    Path("ratings.csv").write_text("rater,system,item,score\n" + "".join(rows))


def _shell(study: earwitness.Study) -> Iterator[_Step]:
    def step(line: str) -> _Step:
        command = [sys.executable, "-m", "evalsite", *line.split()]
        return line.split()[0], partial(subprocess.run, command, check=True, capture_output=True)

    yield step("synth list.lst --out shell --function model.py:speak --system new")
    yield step(f"score shell --metrics {','.join(_METRICS)} --out shell.json")
    yield step("analyze ratings.csv")
    yield step("table shell.json")
    yield step("compare shell.json --new new --against old --margin rtf=1")
    yield step(f"import {study.slug} shell")
    study.scores()
    yield step(f"report {study.slug}")
    yield step(f"samples {study.slug} --out shell-site")


def _python() -> Iterator[_Step]:
    yield "synth", lambda: earwitness.synth("list.lst", "python", "model.py:speak", system="new")
    yield "score", lambda: earwitness.score("python", _METRICS, out="python.json")
    yield "analyze", lambda: earwitness.analyze("ratings.csv")
    yield "table", lambda: earwitness.table("python.json")
    yield "compare", lambda: earwitness.compare("python.json", new="new", against="old", margin={"rtf": 1})


def _api(study: earwitness.Study) -> Iterator[_Step]:
    study.steer_scoring("pause")
    yield "import", lambda: study.import_batch("python")
    yield "score", lambda: (study.steer_scoring("resume"), study.scores())
    yield "report", study.report
    yield "table", study.table
    yield "compare", lambda: study.compare(new="new", against="old", margin={"rtf": 1})
    yield "samples", lambda: study.samples("api-site")


def _seconds(client: earwitness.Client, folder: Path, items: int) -> _Times:
    folder.mkdir()
    os.chdir(folder)
    _write_inputs(items)
    studies = [client.create_study(f"{way} {folder.name}", "en") for way in ("shell", "api")]
    for study in studies:
        study.scoring_settings(metrics=_METRICS)
    ways = {"python": _python(), "api": _api(studies[1])}
    if folder.name != "warm-up":  # a new process has nothing to warm up
        ways["shell"] = _shell(studies[0])
    found = {}
    for way, steps in ways.items():
        for command, run in steps:
            started = time.perf_counter()
            run()
            found[command, way] = time.perf_counter() - started
    return found


def _figures(small: _Times, large: _Times) -> dict[str, dict[str, dict[str, float]]]:
    figures: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for (command, way), seconds in large.items():
        quickest = min(each for (name, _), each in large.items() if name == command)
        figures[command][way] = {
            "small_seconds": round(small[command, way], 2),
            "large_seconds": round(seconds, 2),
            "large_over_small": round(seconds / small[command, way], 1),
            "large_over_quickest_way": round(seconds / quickest, 1),
        }
    return figures


def _token() -> str:
    set_up_django()
    from django.contrib.auth.models import User

    from annotation.api.tokens import make_token

    return make_token(User.objects.create_superuser("benchmark"), "benchmark")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100, help="The small input's; each has two outputs.")
    items = parser.parse_args().items
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory() as scratch, running_server(home := Path(scratch, "home")) as server:
        os.environ["EARWITNESS_HOME"] = str(home)
        client = earwitness.Client(server.url, _token())
        sizes = {"warm-up": 5, "small": items, "large": 10 * items}
        _, small, large = (_seconds(client, Path(scratch, name), size) for name, size in sizes.items())
        print(
            json.dumps({"items": [items, 10 * items], "commands": _figures(small, large)}, indent=2),
            flush=True,
        )


if __name__ == "__main__":
    main()
