"""A scripted OpenAI-compatible server on this machine."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

JUDGE_VARIABLES = (
    "EARWITNESS_JUDGE_MODEL",
    "EARWITNESS_JUDGE_URL",
    "EARWITNESS_JUDGE_KEY",
    "EARWITNESS_JUDGE_TIMEOUT",
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def is_greeting(self):
        """The short request that follows an endpoint's first rejection, to see if it takes any."""
        return "Say OK." in json.dumps(self.body["messages"][-1])

    @property
    def material(self):
        """What a judge was given to judge."""
        return json.JSONDecoder().raw_decode(self.body["messages"][-1]["content"])[0]


@dataclass
class Response:
    """`body` is sent as JSON, or as it stands if it is a string."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


def completion(content, *, finish_reason="stop", delay=0, **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 20,
        "completion_tokens_details": {"reasoning_tokens": 8},
    }
    return Response({"model": "mock-2026", "choices": [choice], "usage": usage}, delay=delay)


def scored(score, reason="Because.", **options):
    return completion(json.dumps({"reason": reason, "score": score}), **options)


def error(status, message="Something went wrong.", *, code=None, param=None, headers=None):
    return Response({"error": {"message": message, "code": code, "param": param}}, status, headers or {})


class MockLlm:
    """A context manager. It gives the responses in `queue` first, and then `answer(request)`.

    `models` is its response to any GET."""

    def __init__(self, answer=lambda request: scored(8)):
        self.answer = answer
        self.queue = []
        self.models = Response({"error": {"message": "Not found."}}, 404)
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            queued = self.queue.pop(0) if self.queue else None
        response = queued or self.answer(request)
        time.sleep(response.delay)
        with self._lock:
            self._at_once -= 1
        return response


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.mock.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(self.server.mock.respond(Request(self.path, headers, body)))

    def _send(self, response):
        data = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        sent = {"Content-Type": "application/json", "Content-Length": len(data), **response.headers}
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(response.status)
            for name, value in sent.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass
