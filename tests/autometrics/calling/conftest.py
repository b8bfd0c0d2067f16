import json
import sys

import pytest

from benchmarks.synthesis import SpeechServer, pcm, streamed

TEXTS = {"a": "Good morning to you all.", "b": "Hello.", "c": "-See you at {seed}; $(touch pwned)."}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    """Each test starts in a folder of its own, with list.jsonl in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("autometrics.calling._FIRST_WAIT_SECONDS", 0.001)
    for name in ("EARWITNESS_MODEL_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    rows = [{"id": key, "text": text, "language": "en"} for key, text in TEXTS.items()]
    (tmp_path / "list.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def server():
    """It speaks for 0.01 s per letter, and 0.1 s longer for each step of the seed."""

    def answer(body):
        return streamed("wav", [(0, pcm(len(body["input"]) / 100 + body["seed"] / 10))])

    with SpeechServer(answer) as running:
        yield running
