"""One local server that stands in for Hugging Face, ModelScope and a release's downloads."""

import dataclasses
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from autometrics.weights import published

COMMIT = "c" * 40


class MockHubs(ThreadingHTTPServer):
    """Serves `files`, whose keys are `hf/OWNER/NAME/PATH`, `ms/OWNER/NAME/PATH` or `web/FILE`."""

    def __init__(self, monkeypatch, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.downloads, self.requests, self._patch = {}, [], 0, monkeypatch
        self.url = f"http://127.0.0.1:{self.server_port}"
        template = f"{self.url}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        hub = {"ENDPOINT": self.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        for name, value in (hub | {"HF_HUB_CACHE": str(folder / "hub")}).items():
            monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", self.url)
        monkeypatch.setenv("MODELSCOPE_ENDPOINT", self.url)
        monkeypatch.setenv("MODELSCOPE_CACHE", str(folder / "modelscope"))
        monkeypatch.setenv("MODELSCOPE_HOME", str(folder / "modelscope"))
        monkeypatch.setenv("EARWITNESS_HOME", str(folder / "home"))
        for name in ("MODELS", "ASR", "ASR_ZH", "SPEAKER", "UTMOS", "AUDIOBOX"):
            monkeypatch.delenv(f"EARWITNESS_{name}", raising=False)
        monkeypatch.setattr("autometrics.weights._held", {})
        self._change(published.UTMOS, sources=(published.WebFile(f"{self.url}/release/{published.UTMOS}"),))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def stand_in(self, name, files):
        """Have these bytes pass for a published model's. Its sources stay as they are."""
        pinned = published.PUBLISHED[name].files
        self._change(name, files={file: pinned[file] and _sha256(files[file]) for file in pinned})

    def serve(self, place, files):
        self.files |= {f"{place}/{name}": content for name, content in files.items()}

    def _change(self, name, **changes):
        self._patch.setitem(
            published.PUBLISHED, name, dataclasses.replace(published.PUBLISHED[name], **changes)
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        url = urlsplit(self.path)
        parts = url.path.strip("/").split("/")
        if parts[0] == "release":  # its host redirects too
            return self._reply(302, b"", Location=f"/asset/{parts[1]}")
        if parts[:2] == ["api", "models"]:
            return self._list(f"hf/{parts[2]}/{parts[3]}/")
        key = f"web/{parts[-1]}"
        if parts[:3] == ["api", "v1", "models"]:
            key = f"ms/{parts[3]}/{parts[4]}/{parse_qs(url.query)['FilePath'][0]}"
        elif parts[2:3] == ["resolve"]:
            key = "/".join(["hf", *parts[:2], *parts[4:]])
        if (body := self.server.files.get(key)) is None:
            return self._reply(404, b"{}", **{"X-Error-Code": "EntryNotFound"})
        if self.command == "GET":
            self.server.downloads.append(key)
        is_large = key.endswith((".safetensors", ".pt", ".pth"))
        etag = _sha256(body) if is_large else hashlib.sha1(body).hexdigest()
        return self._reply(200, body, ETag=f'"{etag}"', **{"X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def _list(self, prefix):
        paths = [key.removeprefix(prefix) for key in self.server.files if key.startswith(prefix)]
        listed = [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in paths]
        self._reply(200, json.dumps(listed).encode())

    def _reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _sha256(content):
    return hashlib.sha256(content).hexdigest()
