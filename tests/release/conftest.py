import json
import sys
import zipfile

import pytest

from evalsite import cli
from tests.recognisers import ScriptedRecogniser
from tests.release.opening import STORED


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a folder with the release's files, and with its data folder's cache."""
    with zipfile.ZipFile(STORED / "files.zip") as files:
        files.extractall(tmp_path)
    with zipfile.ZipFile(STORED / "data-folder.zip") as folder:
        folder.extract("metrics-cache.sqlite3", tmp_path / "home")
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return ScriptedRecogniser(monkeypatch)


@pytest.fixture
def printed(stored, monkeypatch, capsys):
    """The JSON that a command prints."""

    def run(command):
        monkeypatch.setattr(sys, "argv", ["earwitness", *command.split(), "--json"])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        output = capsys.readouterr()
        assert ended.value.code != 2, output.err
        return json.loads(output.out)

    return run
