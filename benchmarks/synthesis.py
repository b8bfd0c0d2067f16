"""How exactly `earwitness synth` times a server with known delays, and what it costs beside a bare loop.

python -m benchmarks.synthesis [--items 200]
"""

import argparse
import base64
import json
import os
import struct
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import httpx2
import numpy as np

import earwitness
from autometrics.storing import read_log

RATE = 24_000


def pcm(seconds: float, *, silence: float = 0, hertz: float = 220) -> bytes:
    tone = 9000 * np.sin(2 * np.pi * hertz * np.arange(round((seconds - silence) * RATE)) / RATE)
    return bytes(2 * round(silence * RATE)) + tone.astype("<i2").tobytes()


def wav_header(size: int = 0xFFFFFFFF, rate: int = RATE) -> bytes:
    """By default, that of a stream whose length is not known yet."""
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return (
        b"RIFF"
        + struct.pack("<I", min(size + 36, 0xFFFFFFFF))
        + b"WAVEfmt "
        + layout
        + b"data"
        + struct.pack("<I", size)
    )


def event(**fields: object) -> bytes:
    return f"data: {json.dumps(fields)}\n\n".encode()


@dataclass
class Reply:
    """Each part is sent so many seconds after the request. Unless it `ends`, the connection is then cut."""

    parts: Sequence[tuple[float, bytes]]
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "audio/wav"})
    status: int = 200
    ends: bool = True


def streamed(style: str, chunks: Sequence[tuple[float, bytes]]) -> Reply:
    """The same PCM as each kind of server streams it. Headers come at once, before any audio."""
    events = {"Content-Type": "text/event-stream"}
    if style == "wav":
        return Reply([(0, wav_header()), *chunks])
    if style == "pcm":
        return Reply(chunks, {"Content-Type": "audio/pcm"})
    if style == "openai-events":
        deltas = [
            (at, event(type="speech.audio.delta", audio=base64.b64encode(data).decode()))
            for at, data in chunks
        ]
        return Reply([(0, b": hello\n\n"), *deltas, (0, event(type="speech.audio.done"))], events)
    files = [(at, base64.b64encode(wav_header(len(data)) + data).decode()) for at, data in chunks]
    return Reply(
        [*((at, event(audio={"data": data})) for at, data in files), (0, b"data: [DONE]\n\n")], events
    )


STYLES = ("wav", "pcm", "openai-events", "sglang-events")
# Three chunks of 0.2 s, the first with 0.05 s of silence. The player waits 0.2 s for the last.
KNOWN_CHUNKS = ((0.1, pcm(0.2, silence=0.05)), (0.2, pcm(0.2)), (0.7, pcm(0.2)))
KNOWN_SECONDS = {"ttfa": 0.15, "total": 0.7, "longest_wait": 0.2}


class SpeechServer(ThreadingHTTPServer):
    """A stand-in for a speech endpoint. `answer` is given each request's body."""

    request_queue_size = 128

    def __init__(self, answer: Callable[[dict[str, Any]], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[dict[str, Any]] = []
        self.keys: set[str] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: SpeechServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        started = time.perf_counter()
        self.server.requests.append(body)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.answer(body)
        self.close_connection = not reply.ends
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {**reply.headers, "Transfer-Encoding": "chunked"}.items():
                self.send_header(name, value)
            self.end_headers()
            for at, data in reply.parts:
                time.sleep(max(started + at - time.perf_counter(), 0))
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n" * reply.ends)

    def log_message(self, *arguments: object) -> None:
        pass


def timing_errors(style: str, folder: Path, items: int, concurrency: int = 1) -> list[dict[str, float]]:
    """For each output, the measured seconds minus the known ones."""
    with SpeechServer(lambda body: streamed(style, KNOWN_CHUNKS)) as server:
        earwitness.synth(
            _list(folder, items), folder / "out", url=server.url, model="m", concurrency=concurrency
        )
    timings = [record["timing"] for record in read_log(folder / "out/m/synth.jsonl").values()]
    measured = [{**timing, "total": timing["rtf"] * 0.6} for timing in timings]
    return [{name: each[name] - known for name, known in KNOWN_SECONDS.items()} for each in measured]


def _list(folder: Path, items: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "list.lst").write_text("".join(f"u{n}|This is sentence number {n}.\n" for n in range(items)))
    return folder / "list.lst"


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _costs(folder: Path, items: int) -> dict[str, float]:
    """In milliseconds for each output of 5 s, against a server that answers at once."""
    reply, listed = streamed("wav", [(0, pcm(0.5))] * 10), _list(folder, items)
    with SpeechServer(lambda body: reply) as server, httpx2.Client() as client:

        def bare_loop() -> None:
            for n in range(items):
                sound = client.post(f"{server.url}/audio/speech", json={"input": "Hello."}).content
                (folder / f"{n}.wav").write_bytes(sound)

        def synth() -> None:
            assert earwitness.synth(listed, folder / "out", url=server.url, model="m").complete

        def score() -> None:
            assert earwitness.score(folder / "out", "ttfa,rtf").complete

        runs = {"bare_loop": bare_loop, "synth": synth, "synth_again": synth, "score": score}
        return {name: round(1000 * _seconds(run) / items, 2) for name, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--items", type=int, default=200, help="The small list; the large one is ten times it."
    )
    items = parser.parse_args().items
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EARWITNESS_HOME"] = scratch
        worst = {}
        for style, concurrency in [*((style, 1) for style in STYLES), ("wav", 8)]:
            errors = timing_errors(
                style, Path(scratch, f"{style}-{concurrency}"), 8 * concurrency, concurrency
            )
            largest = max(abs(error) for each in errors for error in each.values())
            worst[f"{style}, concurrency {concurrency}"] = round(1000 * largest, 1)
        costs = {size: _costs(Path(scratch, str(size)), size) for size in (items, 10 * items)}
    print(json.dumps({"worst_error_ms": worst, "ms_per_output": costs}, indent=2))


if __name__ == "__main__":
    main()
