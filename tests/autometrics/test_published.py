"""Fetching, on stand-ins behind a local server: the real weights are gigabytes, and not always in reach."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

import earwitness
from autometrics.cache import Cache
from autometrics.toolkit import choose_recogniser, find_recogniser
from autometrics.weights import find_weights
from autometrics.weights.published import (
    PUBLISHED,
    SEACO,
    UTMOS,
    WAVLM,
    fetch_published,
    protocol_model_not_used,
)
from evalsite.cli import _app
from tests.batch_files import write_files
from tests.factories import tone
from tests.mock_hubs import COMMIT, MockHubs
from tests.voices import speaker_model

pytest.importorskip("torch")

ZIPVOICE = "hf/k2-fsa/TTS_eval_models/speaker_similarity"
BEZZAM = "hf/bezzam/wavlm_large_finetune_seed_tts_eval"
SOUL = f"hf/Soul-AILab/SoulX-Singer-Preprocess/{SEACO.partition('/')[2]}"
SPEAKER = {WAVLM: b"stands in for the speaker model"}
QUALITY = {UTMOS: b"stands in for UTMOS"}
PARAFORMER = {
    "config.yaml": b"model: SeacoParaformer",
    "tokens.json": b"[]",
    "am.mvn": b"means",
    "model.pt": b"stands in for SeACo",
}
WHISPER = {"config.json": b'{"model_type": "whisper"}', "vocab.json": b"{}", "model.safetensors": b"weights"}


@pytest.fixture(autouse=True)
def hubs(monkeypatch, tmp_path):
    """The networks are replaced too, by ones that take only the stand-ins."""

    def read(architecture, file):
        assert file.read_bytes() in (SPEAKER[WAVLM], QUALITY[UTMOS])
        return lambda samples: [len(samples) / 16000]

    monkeypatch.setattr("autometrics.clip_models.Architecture.read", read)
    monkeypatch.chdir(tmp_path)
    with MockHubs(monkeypatch, tmp_path) as mock:
        for name, files in ((WAVLM, SPEAKER), (UTMOS, QUALITY), (SEACO, PARAFORMER)):
            mock.stand_in(name, files)
        yield mock


@pytest.fixture
def cache(tmp_path):
    opened = Cache(tmp_path / "cache")
    yield opened


def scored(metric, seconds=1.0, **options):
    files = {"items.csv": "id,text,prompt_audio\nu1,Hi,p.wav", "p.wav": tone(150).to_wav()}
    batch = write_files(Path("batch"), files | {"a/u1.wav": tone(seconds=seconds).to_wav()})
    return earwitness.score(batch, metric, language="en", **options).to_dict()


def run(*arguments):
    return CliRunner().invoke(_app, arguments, catch_exceptions=False)


def kept(folder="home/models"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())


@pytest.mark.parametrize("first", [None, b"another model", SPEAKER[WAVLM]])
def test_the_speaker_model_comes_once_from_the_first_source_with_its_digest(hubs, monkeypatch, capfd, first):
    hubs.serve(ZIPVOICE, {WAVLM: first})
    hubs.serve(BEZZAM, SPEAKER)
    recipe = scored("ss")["recipes"]["ss"]["en"]
    assert (recipe["model"], protocol_model_not_used(recipe)) == (WAVLM, "")
    assert hubs.downloads[-1] == f"{ZIPVOICE if first == SPEAKER[WAVLM] else BEZZAM}/{WAVLM}"
    assert "100%" in capfd.readouterr().err
    hubs.requests = 0
    monkeypatch.setattr("autometrics.weights._held", {})
    assert (scored("ss", seconds=2)["items"][0]["ss"], hubs.requests, kept()) == (1, 0, [WAVLM])


def test_with_no_source_the_error_says_what_to_download_and_where_to_put_it(hubs, tmp_path):
    hubs.serve(BEZZAM, {WAVLM: b"another model"})
    Path(WAVLM).write_text("a file in the current folder that nobody named")
    [problem] = scored("ss")["problems"]
    for part in ("published SHA-256", "huggingface.co/bezzam/", f"the folder {tmp_path}/home/models."):
        assert part in problem
    assert (len(hubs.downloads), kept()) == (1, [])
    Path(WAVLM).rename(f"home/models/{WAVLM}")
    assert "does not have the published SHA-256. Delete it" in scored("ss")["problems"][0]
    write_files(Path("home/models"), SPEAKER)
    assert scored("ss")["items"][0]["ss"] == 1


def test_a_file_that_is_named_may_have_any_digest_and_is_known_by_it(hubs, cache):
    write_files(Path(), {WAVLM: b"my own", "renamed.pth": SPEAKER[WAVLM]})
    own, renamed = ({"metric": "ss", **speaker_model(n, cache).settings} for n in (WAVLM, "renamed.pth"))
    assert (protocol_model_not_used(own), protocol_model_not_used(renamed), hubs.requests) == (WAVLM, "", 0)


@pytest.mark.parametrize(("body", "cause"), [(None, "HTTP 404"), (b"a page about quotas", "SHA-256")])
def test_utmos_is_fetched_in_the_same_way(hubs, body, cause):
    hubs.serve("web", {UTMOS: body})
    assert cause in scored("utmos")["problems"][0]
    assert kept() == []
    hubs.serve("web", QUALITY)
    assert (scored("utmos", seconds=2)["items"][0]["utmos"], kept()) == (2, [UTMOS])


@pytest.mark.parametrize("source", [f"ms/{SEACO}", SOUL])
def test_mandarin_gets_seaco_from_its_makers_or_else_that_folder_alone(hubs, cache, source):
    hubs.serve(f"ms/{SEACO}", PARAFORMER | {"am.mvn": b"other means"})
    hubs.serve("hf/Soul-AILab/SoulX-Singer-Preprocess", {"separator/model.pt": b"not wanted"})
    hubs.serve(source, PARAFORMER)
    weights = find_weights(choose_recogniser("", "zh"), cache)
    assert hubs.requests == 0
    assert (
        weights.load(lambda folder: {file.name: file.read_bytes() for file in folder.iterdir()}) == PARAFORMER
    )
    assert [key for key in hubs.downloads if key.endswith("model.pt")] == [f"{source}/model.pt"]


def test_jobs_that_start_together_download_once(hubs, tmp_path):
    hubs.serve("web", QUALITY)
    with ThreadPoolExecutor(4) as jobs:
        list(jobs.map(lambda _: fetch_published(PUBLISHED[UTMOS], tmp_path / "models"), range(4)))
    assert (len(hubs.downloads), kept("models")) == (1, [UTMOS])


def test_a_hub_model_is_known_before_its_weights_download_and_in_any_copy(hubs, cache):
    hubs.serve("hf/lab/whisper", WHISPER)
    before = find_weights("lab/whisper", cache)
    assert "hf/lab/whisper/model.safetensors" not in hubs.downloads
    before.load(lambda folder: (folder / "model.safetensors").read_bytes())
    copy = write_files(shutil.copytree(before.path, Path("copy")), {"notes.txt": "Copied on Monday."})
    (copy / "config.json").write_text('{\r\n  "model_type": "whisper", "transformers_version": "5"}')
    assert {find_weights(name, cache).sha256 for name in ("lab/whisper", "copy")} == {before.sha256}
    for changed in ("generation_config.json", "model.safetensors"):
        known = find_weights("copy", cache).sha256
        (copy / changed).write_text('{"max_length": 9}')
        assert find_weights("copy", cache).sha256 != known


def test_doctor_names_each_model_and_downloads_nothing(hubs, monkeypatch):
    monkeypatch.setattr("autometrics.scoring.doctor.probe", lambda options: "a mock")
    monkeypatch.setattr("autometrics.scoring.doctor.shutdown_date", lambda options: None)
    write_files(Path("home/models"), SPEAKER)
    findings = {each["part"]: each for each in json.loads(run("doctor", "--json").stdout)}
    absent = {
        part: each["detail"].split()[0] for part, each in findings.items() if each["status"] == "absent"
    }
    assert absent.items() >= {
        ("wer, English", "openai/whisper-large-v3"),
        ("cer, Mandarin Chinese", SEACO),
        ("utmos", UTMOS),
        ("audiobox_pq", "facebook/audiobox-aesthetics"),
    }
    assert (findings["ss"]["status"], findings["ss"]["detail"].split()[0], hubs.requests) == (
        "found",
        WAVLM,
        0,
    )


def test_a_staged_folder_serves_a_machine_with_no_network(hubs, monkeypatch, tmp_path, cache):
    for place, files in ((ZIPVOICE, SPEAKER), ("web", QUALITY), (f"ms/{SEACO}", PARAFORMER)):
        hubs.serve(place, files)
    hubs.serve("hf/openai/whisper-large-v3", WHISPER | {"pytorch_model.bin": b"the same again"})
    command = ["models", "fetch", "--metrics", "cer,ss,utmos,dnsmos", "--to", "staged"]
    assert f"EARWITNESS_MODELS={tmp_path}/staged" in run(*command).stdout
    online = find_recogniser("openai/whisper-large-v3", cache).recipe("en").as_dict()
    downloads = len(hubs.downloads)
    assert (run(*command).exit_code, len(hubs.downloads)) == (0, downloads)
    assert len(kept("staged")) == 1 + 1 + len(PARAFORMER) + len(WHISPER) + 1  # and Whisper's commit

    Path("staged").rename("moved")
    for folder in ("hub", "home"):
        shutil.rmtree(folder)
    monkeypatch.setenv("EARWITNESS_MODELS", "moved")
    monkeypatch.setattr(socket.socket, "connect", lambda *given: pytest.fail("It went online."))
    row = scored("ss,utmos")["items"][0]
    assert (row["ss"], row["utmos"]) == (1, 1)
    assert find_recogniser("openai/whisper-large-v3", cache).recipe("en").as_dict() == online
    assert online["revision"] == COMMIT
    for name, file in (("openai/whisper-large-v3", "model.safetensors"), (SEACO, "model.pt")):
        assert find_weights(name, cache).load(lambda folder, file=file: (folder / file).read_bytes())


def test_fetching_goes_on_past_a_model_that_fails_and_then_exits_1(hubs):
    hubs.serve("web", QUALITY)
    done = run("models", "fetch", "--metrics", "wer,ss,utmos", "--language", "en")
    assert (done.exit_code, kept()) == (1, [UTMOS])
    assert [line.split()[0] for line in done.stderr.splitlines() if "cannot be used" in line] == [
        "openai/whisper-large-v3",
        WAVLM,
    ]


def test_doctor_does_not_vouch_for_another_file_under_the_published_name(hubs, monkeypatch):
    monkeypatch.setattr("autometrics.scoring.doctor.probe", lambda options: "a mock")
    monkeypatch.setattr("autometrics.scoring.doctor.shutdown_date", lambda options: None)
    write_files(Path("home/models"), {UTMOS: QUALITY[UTMOS][:9]})
    [utmos] = [each for each in json.loads(run("doctor", "--json").stdout) if each["part"] == "utmos"]
    assert (utmos["status"], "published SHA-256" in utmos["detail"], hubs.requests) == ("unusable", True, 0)


def test_a_hub_models_weights_show_their_download_in_a_log_too(hubs, cache, capfd):
    hubs.serve("hf/lab/whisper", WHISPER)
    find_weights("lab/whisper", cache).load(lambda folder: (folder / "model.safetensors").read_bytes())
    assert "model.safetensors: 100%" in capfd.readouterr().err
