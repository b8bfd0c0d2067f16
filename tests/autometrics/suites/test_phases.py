import json

import pytest
from scipy.stats import binomtest
from typer.testing import CliRunner

from autometrics.cache import Cache
from autometrics.samples import Failure, Measurement
from autometrics.storing import read_log
from autometrics.suites import find_suite
from autometrics.suites.data import BenchItem, Dataset
from autometrics.suites.responses import TRANSCRIPTS, read_responses
from autometrics.suites.scoring import ScoredRun, Scorer
from autometrics.toolkit import Toolkit
from evalsite.cli.bench import bench
from tests.autometrics.suites.by_rule import result_of
from tests.batch_files import wav, write_files
from tests.factories import tone
from tests.recognisers import ScriptedRecogniser

ITEMS = [
    BenchItem(key=f"u{n}", language="en", reference="a b", groups={"half": str(n // 2)}) for n in range(4)
]


def test_a_missing_response_counts_as_one_and_a_failure_gives_a_range():
    outcomes = {"u0": Measurement(10), "u1": Measurement(7), "u2": Failure("No verdict.")}
    result = result_of(find_suite("qa"), ITEMS, outcomes)
    figure = result.overall
    assert (figure.value, figure.n, figure.missing, figure.failed) == (6, 4, 1, 1)
    assert (figure.lowest, figure.highest) == (19 / 4, 28 / 4)
    assert [each.value for each in result.groups["half"].values()] == [8.5, 1]


def test_accuracy_has_wilsons_interval():
    outcomes = {item.key: Measurement(item.key != "u0") for item in ITEMS}
    figure = result_of(find_suite("instructions"), ITEMS, outcomes).overall
    assert (figure.low, figure.high) == pytest.approx(tuple(binomtest(3, 4).proportion_ci(method="wilson")))


def test_transcription_resumes_and_redoes_only_changed_audio(tmp_path, monkeypatch):
    recogniser = ScriptedRecogniser(monkeypatch, lambda sound: "Hello, there!")
    files = {"u0.wav": None, "u1.wav": None, "u2.wav": tone(amplitude=0).to_wav(), "u3.wav": b"not audio"}
    folder = write_files(tmp_path / "run", files)

    def transcribe(cache_name):
        run = ScoredRun(find_suite("asr"), Dataset(ITEMS), "")
        scorer = Scorer(run, read_responses(folder, ITEMS), Toolkit(Cache(tmp_path / cache_name)))
        return run, scorer.transcribe(lambda done, total: None)

    first, _ = transcribe("one")
    records = read_log(folder / TRANSCRIPTS)
    assert [record["normalised"] for record in records.values()] == ["hello there", "hello there", ""]
    assert list(first.failures) == ["u3"]
    recogniser.calls = 0
    (folder / "u1.wav").write_bytes(wav("other"))
    assert (transcribe("two")[1], recogniser.calls) == (1, 1)


def test_the_command_counts_what_it_transcribed_kept_and_failed_on(tmp_path, monkeypatch):
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    ScriptedRecogniser(monkeypatch, lambda sound: "a b")
    write_files(tmp_path, {"ref": "u0 a b\nu1 a b\nu2 a b\n", "run/u0.wav": None, "run/u1.wav": b"not audio"})

    def transcribe():
        arguments = ["transcribe", "asr", str(tmp_path / "ref"), str(tmp_path / "run"), "--json"]
        result = CliRunner().invoke(bench, arguments)
        counts = json.loads(result.stdout)
        return result.exit_code, counts["transcribed"], counts["kept"], counts["failed"]

    assert transcribe() == (1, 1, 0, 1)
    (tmp_path / "run" / "u1.wav").write_bytes(wav("other"))
    assert transcribe() == (0, 1, 1, 0)
