"""What other people's servers require of their clients."""

import os
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, TCPServer
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.files.base import ContentFile

from benchmarks.server import running_server
from evalsite.s3 import BucketStorage
from tests.conftest import ROOT

# The worker's connection, then the one by which a web process wakes it.
CONNECT = """
import contextlib, django
from evalsite.celery import app
django.setup()
from annotation.jobs.queue import wake
for use in (lambda: app.connection_for_read().connect(), lambda: wake("media")):
    with contextlib.suppress(Exception):
        use()
    print(flush=True)
    input()
"""


@pytest.fixture
def tls_server(tmp_path):
    """Stands for a Redis with its own certificate, and keeps whatever clients entrust to it."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificate, key)

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), context.wrap_socket(self.request, server_side=True) as client:
                heard.append(client.recv(1000))

    with serving(TCPServer(("127.0.0.1", 0), Handler)) as port:
        yield port, certificate, heard


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.mark.parametrize("trusted", [False, True])
def test_the_brokers_password_goes_only_to_a_server_with_a_trusted_certificate(tls_server, tmp_path, trusted):
    port, certificate, heard = tls_server
    url = f"rediss://:hunter22@127.0.0.1:{port}/0" + (f"?ssl_ca_certs={certificate}" if trusted else "")
    env = {
        "CELERY_BROKER_URL": url,
        "DJANGO_SETTINGS_MODULE": "evalsite.settings",
        "EARWITNESS_HOME": tmp_path,
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", CONNECT], env=os.environ | env, cwd=ROOT, **pipes) as client:
        leaked = []
        while client.stdout.readline():
            leaked.append(b"hunter22" in b"".join(heard))
            heard.clear()
            client.stdin.write("\n")
    assert leaked == [trusted, trusted]


@pytest.fixture
def bucket(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)

    def at(address):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", address)
        return BucketStorage(bucket_name="voices")

    return at


@pytest.mark.parametrize(("size", "wanted"), [(10, False), (17 << 20, False), (10, True)])
def test_uploads_carry_amazons_checksums_only_on_request(bucket, monkeypatch, size, wanted):
    sent = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            sent.append(str(self.headers).lower())
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = b"<Result><UploadId>1</UploadId></Result>"
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nETag: 1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )

        do_POST = do_PUT

    if wanted:
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port:
        storage = bucket(f"http://127.0.0.1:{port}")
        storage.save("clip", ContentFile(bytes(size)))
        storage.connection.meta.client.close()
    assert {"checksum" in headers for headers in sent} == {wanted}


@pytest.mark.parametrize("size", [10, 17 << 20])
def test_a_file_is_read_whole_and_knows_its_size(bucket, size):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (size, b"x" * size))

    with (
        serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as port,
        bucket(f"http://127.0.0.1:{port}").open("clip") as file,
    ):
        assert file.size == size and file.read() == b"x" * size


@pytest.mark.parametrize(
    ("host", "place"),
    [
        ("oss-cn-hangzhou.aliyuncs.com", "voices.oss-cn-hangzhou.aliyuncs.com/clip"),
        ("cos.ap-beijing.myqcloud.com", "voices.cos.ap-beijing.myqcloud.com/clip"),
        ("storage.example.org", "storage.example.org/voices/clip"),
    ],
)
def test_the_bucket_is_named_in_the_host_where_the_provider_insists(bucket, host, place):
    # Making an address sends nothing.
    assert bucket(f"https://{host}").url("clip").startswith(f"https://{place}?")


def test_a_proxys_idle_connection_is_kept_past_gunicorns_two_seconds(tmp_path):
    with (
        running_server(tmp_path, env={"EARWITNESS_PROXIES": "1"}) as server,
        closing(HTTPConnection(urlsplit(server.url).netloc)) as proxy,
    ):
        for pause in (4, 0):
            proxy.request("GET", "/health/")
            assert b"status" in proxy.getresponse().read()
            time.sleep(pause)


def test_the_gpu_file_gives_a_gpu_to_the_service_that_runs_the_models():
    base, gpu = (yaml.safe_load((ROOT / name).read_text()) for name in ("compose.yaml", "compose.gpu.yaml"))
    [(name, service)] = gpu["services"].items()
    assert base["services"][name]["command"] == ["worker"]
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
