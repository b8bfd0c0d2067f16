import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from autometrics.audio.sound import Sound
from evalsite.cli.bench import bench


def _tone(hertz, seconds, level=0.2, rate=16000):
    return Sound(
        (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32), rate
    )


@pytest.fixture
def tone():
    return _tone


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Run `bench build` in a folder of its own. Bad input raises InputError."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    for name in ("EARWITNESS_JUDGE_KEY", "EARWITNESS_SPEECH_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        result = CliRunner().invoke(bench, ["build", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def service():
    """A stand-in for speech and chat endpoints. `speak` and `chat` are given each request's body."""
    state = SimpleNamespace(requests=[], keys=[], speak=lambda body: (200, _tone(3000, 1).to_wav()))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append(body)
            state.keys.append(self.headers["Authorization"])
            if self.path == "/v1/audio/speech":
                status, data = state.speak(body)
            else:
                reply = {"choices": [{"message": {"content": state.chat(body)}, "finish_reason": "stop"}]}
                status, data = 200, json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        state.speech = ["--speech-url", url, "--speech-model", "tts", "--voice", "alloy"]
        state.writer = ["--judge-url", url, "--judge-model", "writer"]
        yield state
        server.shutdown()
