"""`earwitness demo` as users get it: installed outside the checkout, without the `metrics` extra."""

import re
import subprocess
import sys

import pytest
import requests

from benchmarks.server import running_server, server_log
from tests.conftest import ROOT
from tests.servers import log_in, printed, wait_for

pytestmark = pytest.mark.installs


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The bin folder of an empty environment. The second install finds the dependencies there."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.fixture(params=["wheel", "git"])
def command(request, programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # As the README has it. An older pip refuses this form without a host.
    source = "earwitness @ git+" + ROOT.as_uri().replace("file://", "file://localhost")
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        [source] = tmp_path.glob("*.whl")
    run(programs / "pip", "uninstall", "--yes", "earwitness")
    run(programs / "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
    return [programs / "earwitness", "demo"]


def test_the_installed_demo_serves_its_pages_and_says_how_to_add_the_metrics(command, tmp_path):
    home = tmp_path / "home"
    with running_server(home, command=command) as (url, _):
        welcome = requests.get(printed(home, "Rater link"))
        assert welcome.ok
        assets = re.findall(r'"(/static/[^"]+)"', welcome.text)
        assert assets
        assert all(requests.get(url + asset).ok for asset in assets)

        admin = log_in(url, printed(home, "Username"), printed(home, "Password"))
        report = admin.get(printed(home, "Full report")).text
        assert all(word in report for word in ["piper-cori", "espeak-ng", "simulated"])
        wait_for(lambda: "[metrics]" in admin.get(f"{url}/studies/demo/").text)
        assert "[metrics]" in server_log(home)
    assert "Traceback" not in server_log(home)
