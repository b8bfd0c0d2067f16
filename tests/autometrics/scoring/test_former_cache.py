"""What earlier versions left in the cache and in a run's folder, under a recogniser's name."""

import json

import pytest
from typer.testing import CliRunner

import earwitness
from autometrics.audio.sound import file_hash
from autometrics.cache import Cache
from autometrics.recipes import Recipe, fingerprint
from evalsite.cli import _app
from tests.batch_files import write_files
from tests.recognisers import ScriptedRecogniser
from tests.streamed_audio import counting, joined, saved, speech_like

SAMPLES = speech_like()
FILES = {
    "sound": saved(SAMPLES),
    "long_header": counting(saved(SAMPLES), 0xFFFFFFFF),
    "joined": joined(saved, SAMPLES),
    "cancelling": saved(SAMPLES[:, None] * [1, -1]),
    "unscaled": saved(SAMPLES * 32768, subtype="FLOAT"),
}
HEARD = {name: "old" if name in ("sound", "long_header") else "new" for name in FILES}
BY_NAME = {"model": "lab/whisper", "revision": "c" * 40}


@pytest.fixture
def recogniser(monkeypatch, tmp_path):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    scripted = ScriptedRecogniser(monkeypatch, lambda sound: "new")
    scripted.recipe = lambda language: Recipe(BY_NAME | {"weights_sha256": "w"}, "scripted")
    return scripted


def test_the_cache_is_used_unless_the_audio_was_misread(recogniser, tmp_path, caplog):
    files = {f"a/{name}.wav": data for name, data in FILES.items()}
    batch = write_files(tmp_path / "batch", {"meta.lst": "".join(f"{name}|Hi\n" for name in FILES), **files})
    duration = fingerprint({"metric": "duration", "version": "1"})
    cache = Cache()
    for sha256 in (file_hash(batch / name) for name in files):
        cache.put(fingerprint("transcript", sha256, fingerprint(BY_NAME)), "old")
        cache.put(fingerprint("score", "duration", duration, [sha256]), [1.0, {}])
        cache.put(fingerprint("waveform", sha256), {"seconds": 1.0})
    for _ in range(2):
        rows = earwitness.score(batch, "wer,duration", language="en").to_dict()["items"]
        assert {row["item"]: row["transcript"] for row in rows} == HEARD
        assert all(row["duration"] == {"old": 1, "new": 3}[row["transcript"]] for row in rows)
        assert ({row["details"]["wer"]["seconds"] for row in rows}, recogniser.calls) == ({3}, 3)
    assert "unscaled.wav: has float samples" in caplog.text


def test_a_runs_transcripts_are_kept_unless_the_audio_was_misread(recogniser, tmp_path):
    def lines(rows):
        return "".join(json.dumps(row) + "\n" for row in rows)

    run = write_files(tmp_path / "run", {f"audio/{name}.wav": data for name, data in FILES.items()})
    replies = ({"id": name, "text": "", "audio": f"audio/{name}.wav"} for name in FILES)
    stored = {"transcript": "old", "normalised": "old", "recipe": Recipe(BY_NAME, "before").as_dict()}
    heard = ({"id": name, "audio_sha256": file_hash(run / f"audio/{name}.wav"), **stored} for name in FILES)
    write_files(run, {"responses.jsonl": lines(replies), "transcripts.jsonl": lines(heard)})
    (data := tmp_path / "items.jsonl").write_text(lines({"id": name, "reference": "old"} for name in FILES))
    for _ in range(2):
        command = ["bench", "score", "asr", str(data), str(run), "--language", "en", "--json"]
        result = json.loads(CliRunner().invoke(_app, command, catch_exceptions=False).stdout)
        assert (result["value"], recogniser.calls) == (60, 3)
