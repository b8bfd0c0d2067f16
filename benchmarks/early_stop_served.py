"""One test that stops early, through a running server, with simulated raters who come by the open link.

Exits 1 unless it stops and closes by itself, at the look and with the verdict that its ratings give when
they are worked out again here, and its raw export gives the same.
"""

import io
import json
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import requests
import soundfile

import earwitness
from benchmarks.browsers import HttpBrowser
from benchmarks.fast_site import fast_site, wait_for
from benchmarks.raters import Honest, RandomClicker, Rater, ears, take_test

_TRUE_QUALITY = {"new": 3.6, "old": 3.15}
_ITEMS = 150
_CLOCK_SPEED = 50
_RATE = 8000


def _batch() -> bytes:
    """A different tone for each clip, since simulated ears go by a file's hash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        lines = (json.dumps({"id": f"s{item}", "text": f"Sentence {item}."}) for item in range(_ITEMS))
        archive.writestr("items.jsonl", "\n".join(lines))
        for number in range(2 * _ITEMS):
            tone, wav = 0.3 * np.sin(np.arange(_RATE) * (0.2 + number / 500)), io.BytesIO()
            soundfile.write(wav, tone, _RATE, format="WAV")
            archive.writestr(f"{list(_TRUE_QUALITY)[number % 2]}/s{number // 2}.wav", wav.getvalue())
    return buffer.getvalue()


def _first_clear_look(ratings: list[dict[str, Any]], finished: list[str], plan: dict[str, Any]) -> int:
    """From the ordinary analysis of each look's raters, which knows nothing of looks."""
    for number, look in enumerate(plan["looks"], 1):
        scores: dict[tuple[str, str, str], list[int]] = {}
        for row in ratings:
            if row["counts"] and row["rater"] in finished[: look["raters"]]:
                scores.setdefault((row["rater"], row["system"], row["item"]), []).append(row["score"])
        rows = (",".join([*clip, str(np.mean(each))]) for clip, each in scores.items())
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            print("rater,system,item,score", *rows, sep="\n", file=file, flush=True)
            if earwitness.analyze(file.name).to_dict()["differences"][0]["p"] < look["level"]:
                return number
    return 0


def _run() -> dict[str, Any]:
    with fast_site(_CLOCK_SPEED) as admin:
        from annotation.models import ListeningTest, Sitting, Study
        from annotation.scoring.control import configure_scoring

        study = admin.post("/new-study/", {"name": "Stops early", "language": "en"})
        Study.objects.update(simulated=True)
        configure_scoring(Study.objects.get(), metrics=[])
        admin.upload(study, _batch())
        link = admin.open_test(study, design="sequential", difference=0.35, mode="all")
        sounds, seeds = ears(), count()

        def visit() -> bool:
            """True once the link says that the test has closed."""
            seed = next(seeds)
            rater: Rater = Honest(seed, sounds, _TRUE_QUALITY, slip=0) if seed else RandomClicker(seed)
            with requests.Session() as session:
                if 'name="consent"' not in (page := session.get(link).text):
                    return "This test is closed" in page
                take_test(HttpBrowser(session, link, _CLOCK_SPEED), link, rater)
            return False

        with ThreadPoolExecutor(3) as crowd:
            list(crowd.map(lambda _: wait_for(visit, "the stop"), range(3)))
        test = wait_for(ListeningTest.objects.filter(status="closed").first, "the test to close", 60)
        sittings = Sitting.objects.filter(exclusion="").exclude(finished_at=None).order_by("finished_at")
        finished = [sitting.rater.pseudonym for sitting in sittings]
        report = admin.get(f"{study}report/summary.json").json()["test"]
        export = admin.get(f"{study}report/ratings.json")

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ratings.json").write_bytes(export.content)
        again = earwitness.analyze(Path(folder, "ratings.json")).to_dict()["decision"]
    decision = report["decision"]
    (found,), (found_again,) = decision["comparisons"], again["comparisons"]
    winner = found["a"] if found["verdict"] == "better" else found["b"]
    return {
        "simulated": True,
        "looks": [look["raters"] for look in test.plan["looks"]],
        "raters": report["raters"],
        "comparison": found,
        "minutes": decision["minutes"],
        "passed": {
            "stopped_early": decision["stop"] and decision["look"] < len(test.plan["looks"]),
            "at_the_right_look": decision["look"]
            == _first_clear_look(export.json()["ratings"], finished, test.plan),
            "right_verdict": found["stopped_early"] and winner == "new",
            "export_agrees": again["look"] == decision["look"]
            and abs(found_again["low"] - found["low"]) < 1e-9,
        },
    }


def main() -> None:
    result = _run()
    print(json.dumps(result, indent=2))
    sys.exit(not all(result["passed"].values()))


if __name__ == "__main__":
    main()
