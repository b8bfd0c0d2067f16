"""A real language model behind `transformers serve`, for benchmarks and tests."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import requests

_SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
_START_SECONDS = 600
_STOP_SECONDS = 10


class LocalLlm(NamedTuple):
    url: str  # ends in /v1
    model: str


@contextmanager
def running_llm(model: str = _SMALL_MODEL) -> Iterator[LocalLlm]:
    """Serve on a free port of this machine until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [str(Path(sys.executable).with_name("transformers")), "serve", model]
    # Many CPUs emulate the checkpoint's bfloat16 slowly.
    options = ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*command, *options], stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            if not _comes_up(process, f"http://127.0.0.1:{port}/health"):
                log.seek(0)
                raise RuntimeError(
                    f"The model's server did not start:\n{log.read().decode(errors='replace')}"
                )
            yield LocalLlm(f"http://127.0.0.1:{port}/v1", model)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()


def _comes_up(process: subprocess.Popen[bytes], health_url: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if requests.get(health_url, timeout=_START_SECONDS).ok:
                return True
        time.sleep(0.2)
    return False
