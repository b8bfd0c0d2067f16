"""All three phases of a benchmark with real local parts, killed midway: `python -m benchmarks.real_bench`."""

import csv
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from autometrics.storing import read_log
from autometrics.suites import read_suite
from autometrics.suites.responses import RESPONSES, TRANSCRIPTS
from benchmarks.local_llm import LocalLlm, running_llm
from benchmarks.real_data import DATA
from benchmarks.speech_model import VOICE, SpeechModel, serving

_BENCH = [sys.executable, "-m", "evalsite", "bench"]
_ITEMS = 6
_SAVED_BEFORE_THE_KILL = 3
_RECOGNISER = "openai/whisper-tiny"
_QUESTION = "What sound can you hear besides my voice?"
# The built-in rubrics are in Mandarin and allow long replies, and this judge is too small for either.
_RUBRIC = """
name = "short"
version = 1
labels = { correct = 1, "partly correct" = 0.5, wrong = 0 }
max_tokens = 48
instructions = "Does the response name the same sound as the reference? Keep the reason to five words."
"""


def main() -> None:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EARWITNESS_HOME"] = f"{scratch}/home"
        os.environ["OMP_NUM_THREADS"] = "1"  # three processes hold models, and share the cores
        data, model = _build_set(Path(scratch)), SpeechModel()
        with serving(model) as url, running_llm() as judge:
            figures = _kill_and_resume(data, Path(scratch) / "run", model, url, judge)
    print(json.dumps({**figures, "seconds": round(time.monotonic() - started)}, indent=2))
    if figures["completed_requests_repeated"] or not figures["replies"] == figures["transcripts"] == _ITEMS:
        sys.exit("A completed request was repeated, or a reply was lost.")


def _build_set(folder: Path) -> Path:
    shortest = sorted((DATA / "librispeech").rglob("*.flac"), key=lambda file: file.stat().st_size)
    with (DATA / "esc10" / "labels.csv").open() as file:
        sounds = {row["category"]: DATA / "esc10" / "audio" / row["filename"] for row in csv.DictReader(file)}
    with (folder / "clips.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["task", "label", "audio", "sound", "question"])
        for speech, (label, sound) in zip(shortest[:_ITEMS], sounds.items(), strict=False):
            table.writerow(["event", label, speech, sound, _QUESTION])
    build = ["build", "paralinguistic", f"{folder}/clips.csv", f"{folder}/set", "--language=en"]
    subprocess.run([*_BENCH, *build, f"--voice={VOICE}"], check=True, stdout=sys.stderr)
    return folder / "set"


def _kill_and_resume(data: Path, run: Path, model: SpeechModel, url: str, judge: LocalLlm) -> dict[str, Any]:
    rubric = run.with_name("rubric.toml")
    rubric.write_text(_RUBRIC)
    command = [
        *(*_BENCH, "run", "paralinguistic", str(data), f"--out={run}", f"--asr={_RECOGNISER}"),
        *(f"--model={model.name}", f"--url={url}", "--concurrency=1"),
        *(f"--judge-model={judge.model}", f"--judge-url={judge.url}", "--judge-concurrency=1"),
        f"--rubric={rubric}",
    ]
    with subprocess.Popen(command, stdout=sys.stderr) as first:
        while len(model.heard) <= _SAVED_BEFORE_THE_KILL:
            if first.poll() is not None:
                sys.exit("The run ended before it could be killed.")
            time.sleep(0.02)
        first.kill()
    saved, before = set(read_log(run / RESPONSES)), len(model.heard)
    resumed = subprocess.run(command, stdout=sys.stderr, check=False)

    _, dataset = read_suite("paralinguistic", data)
    keys = {hashlib.sha256(item.sound().to_wav()).hexdigest(): item.key for item in dataset.items}
    asked = Counter(keys[heard] for heard in model.heard)
    replies, transcripts = read_log(run / RESPONSES), read_log(run / TRANSCRIPTS)
    return {
        "saved_before_the_kill": len(saved),
        "in_flight_at_the_kill": before - len(saved),
        "requests_after_resuming": len(model.heard) - before,
        "completed_requests_repeated": sum(asked[key] - 1 for key in saved),
        "replies": sum(bool(reply["audio"]) for reply in replies.values()),
        "transcripts": len(transcripts),
        "exit_code": resumed.returncode,
        "items": [
            {
                "said": replies[row["item"]]["text"],
                "heard": row["response"],
                "value": row["value"],
                "error": row["error"],
            }
            for row in json.loads((run / "results.json").read_text())["items"]
        ],
    }


if __name__ == "__main__":
    main()
