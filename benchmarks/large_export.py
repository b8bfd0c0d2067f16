"""Export a test's raw ratings at a tenth of the full size and at the full size, each in a fresh process.

Exits 1 if time grows faster than the ratings, or if memory grows by more than a fifth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.large_import import make_batch
from evalsite.startup import start_django

_MOST_TIME = 12
_MOST_MEMORY = 1.2


def _export(out: Path) -> dict[str, Any]:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "evalsite", "report", "large", "--raw", "--out", out])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit("The export failed.")
    seconds = time.monotonic() - started
    with out.open("rb") as file:
        rows = sum(1 for _ in file) - 1
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    figures = {"wall_s": seconds, "cpu_s": usage.ru_utime + usage.ru_stime, "peak_mb": peak_mb}
    return {"rows": rows, **{name: round(value, 1) for name, value in figures.items()}}


def _fill(folder: Path, ratings: int) -> None:
    start_django()
    from annotation.imports.importing import import_folder
    from annotation.listening.setup.lifecycle import create_test, open_test
    from annotation.listening.simulation import simulate_rater
    from annotation.models import ListeningTest
    from annotation.studies.lifecycle import create_study
    from benchmarks.many_ratings import fill_ratings

    if not (test := ListeningTest.objects.first()):
        study = create_study(name="Large", language="en", simulated=True)
        import_folder(study=study, path=make_batch(folder / "batch", 80))
        open_test(test := create_test(study=study, name="Default settings"), wait=True)
        simulate_rater(test, lambda output, question: 3)
    fill_ratings(test, ratings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=1_000_000)
    ratings = parser.parse_args().ratings
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EARWITNESS_HOME"] = str(Path(scratch, "home"))
        for size in (ratings // 10, ratings):
            # In a process of its own, because a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(_fill, Path(scratch), size).result()
            runs.append(_export(Path(scratch, "ratings.csv")))
    small, large = runs
    ratios = {name: round(large[name] / small[name], 2) for name in ("wall_s", "cpu_s", "peak_mb")}
    print(json.dumps({"simulated": True, "tenth": small, "full": large, "ratios": ratios}, indent=2))
    sys.exit(ratios["cpu_s"] > _MOST_TIME or ratios["peak_mb"] > _MOST_MEMORY or large["rows"] < ratings)


if __name__ == "__main__":
    main()
