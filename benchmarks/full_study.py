"""A whole study through a running server: upload, scoring, simulated raters of known preferences, report.

Exits 1 unless every clip gets its raters, the careless rater is excluded, the known order comes back and
WER agrees with the published loop's.
"""

import argparse
import io
import json
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import requests

from benchmarks.browsers import HttpBrowser
from benchmarks.fast_site import Admin, fast_site, wait_for
from benchmarks.raters import Honest, RandomClicker, Rater, ears, take_test
from benchmarks.real_data import DATA

_BATCH = DATA / "tts-en"
_TRUE_QUALITY = {"human": 4.4, "piper-ljspeech": 3.7, "piper-john": 3.0, "espeak": 1.7}
_HONEST_RATERS = 15
_CLOCK_SPEED = 50
# Another resampler changes a few transcripts, so means are compared within this many points.
_WER_TOLERANCE = 3


def _zipped(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return buffer.getvalue()


def _rate(link: str, rater: Rater) -> str:
    with requests.Session() as session:
        return take_test(HttpBrowser(session, link, _CLOCK_SPEED), link, rater)


def _scored_report(admin: Admin, study: str) -> Any:
    report = admin.get(f"{study}report/summary.json").json()
    systems = [system for metric in report["metrics"] for system in metric["systems"].values()]
    return report if systems and not any(system["pending"] for system in systems) else None


def _run() -> dict[str, Any]:
    expected = json.loads((_BATCH / "whisper-base.expected.json").read_text())
    with fast_site(_CLOCK_SPEED, EARWITNESS_ASR=expected["model"]) as admin:
        from annotation.models import Sitting, Study
        from annotation.scoring.control import configure_scoring

        study = admin.post("/new-study/", {"name": "Full study", "language": "en"})
        Study.objects.update(simulated=True)
        configure_scoring(Study.objects.get(), metrics=["cer", "wer"])
        admin.upload(study, _zipped(_BATCH))
        link, sounds = admin.open_test(study), ears()
        honest = (Honest(seed, sounds, _TRUE_QUALITY, slip=0) for seed in range(1, _HONEST_RATERS + 1))
        raters = [RandomClicker(0), *honest]
        with ThreadPoolExecutor(4) as crowd:
            paths = list(crowd.map(lambda rater: _rate(link, rater), raters))
        report = wait_for(lambda: _scored_report(admin, study), "the scores")
        excluded = {s.rater.get_absolute_url() for s in Sitting.objects.exclude(exclusion="")}
        only_careless_excluded = excluded == {paths[0]}

    test = report["test"]
    cmos = {name: system["mean"] for name, system in test["measures"]["cmos"]["systems"].items()}
    (wer,) = (metric["systems"] for metric in report["metrics"] if metric["metric"] == "wer")
    gap = max(abs(wer[name]["mean"] - known["mean"]) for name, known in expected["systems"].items())
    return {
        "simulated": True,
        "raters": test["raters"],
        "fewest_raters_on_a_clip": test["coverage"]["fewest"],
        "cmos": cmos,
        "wer": {name: system["mean"] for name, system in wer.items()},
        "largest_wer_gap": gap,
        "passed": {
            "every_clip_has_15": test["coverage"]["fewest"] >= 15 and test["coverage"]["clips"] == 80,
            "only_the_careless_rater_is_excluded": only_careless_excluded,
            "order_comes_back": sorted(cmos, key=lambda name: -cmos[name]) == list(_TRUE_QUALITY),
            "wer_agrees": gap <= _WER_TOLERANCE and all(system["n"] == 20 for system in wer.values()),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one line")
    compact = parser.parse_args().json
    started = time.monotonic()
    result: dict[str, Any] = _run() | {"seconds": round(time.monotonic() - started)}
    print(json.dumps(result, indent=None if compact else 2))
    sys.exit(0 if all(result["passed"].values()) else 1)


if __name__ == "__main__":
    main()
