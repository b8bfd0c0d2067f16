import weakref
from unittest.mock import Mock

import pytest

from autometrics.cache import Cache
from autometrics.devices import check_gpu, torch_device, warn_of_unused_gpu
from autometrics.errors import ModelError
from autometrics.recipes import Recipe, differences, fingerprint
from autometrics.scoring.doctor import _device
from autometrics.toolkit import find_recogniser
from autometrics.weights import find_weights, hold_model
from tests.factories import tone


def test_a_folders_revision_follows_its_files(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_text("first")
    cache = Cache(tmp_path / "cache")
    first = find_weights(str(folder), cache).revision
    assert find_weights(str(folder), cache).revision == first
    (folder / "model.safetensors").write_text("retrained")
    assert find_weights(str(folder), cache).revision != first


def test_a_model_is_kept_until_another_is_needed_and_freed_before_that_loads():
    class Model:
        pass

    held = weakref.ref(hold_model("first", Model))
    assert hold_model("first", Model) is held()
    assert hold_model("second", lambda: "freed" if held() is None else "still held") == "freed"


@pytest.mark.parametrize(
    ("has", "asked", "device"),
    [("mps", "", "cpu"), ("mps", " MPS", "mps"), ("cuda", "", "cuda"), ("cuda", "cpu", "cpu")],
)
def test_cuda_is_used_where_it_is_found_and_mps_only_on_request(monkeypatch, has, asked, device):
    monkeypatch.setattr("torch.cuda.is_available", lambda: has == "cuda")
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: has == "mps")
    monkeypatch.setenv("EARWITNESS_DEVICE", asked)
    assert torch_device() == device


@pytest.mark.parametrize("asked", ["mps", "gpu"])
def test_a_device_that_is_not_there_is_never_replaced_by_the_cpu(monkeypatch, asked):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setenv("EARWITNESS_DEVICE", asked)
    with pytest.raises(ModelError, match=f"EARWITNESS_DEVICE is '{asked}'.*cpu"):
        torch_device()


@pytest.fixture
def card(monkeypatch, tmp_path):
    """A stand-in for nvidia-smi that lists one card, which PyTorch does not see."""
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'Tesla V100, 535.10'\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for name in ("EARWITNESS_DEVICE", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)


def test_a_card_that_torch_cannot_use_is_told_before_a_model_loads(card, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("autometrics.weights.warn_of_unused_gpu", warn_of_unused_gpu.__wrapped__)
    monkeypatch.setattr(
        "autometrics.asr.whisper._read_folder", Mock(side_effect=OSError("it has no weights"))
    )
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    with pytest.raises(ModelError, match="no weights"):
        find_recogniser(str(tmp_path), Cache(tmp_path / "cache")).transcribe(tone(), "en")
    assert "Tesla V100 with driver 535.10" in caplog.text
    assert _device().status == "unusable"


@pytest.mark.parametrize(("name", "value"), [("EARWITNESS_DEVICE", "cpu"), ("CUDA_VISIBLE_DEVICES", "")])
def test_a_card_that_was_set_aside_on_purpose_is_not_mentioned(card, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert check_gpu() == ""


def test_a_card_that_torch_sees_but_has_no_kernels_for_is_an_error(card, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", Mock(side_effect=RuntimeError("no kernel image is available")))
    with pytest.raises(ModelError, match=r"no kernel image.*cu126"):
        check_gpu()


HUB, FOLDER = {"model": "lab/a", "revision": "c" * 40}, {"model": "copy", "revision": "f" * 64}
KNOWN = {"weights_sha256": "w", "comparable_with_papers": False}


@pytest.mark.parametrize(
    ("ours", "theirs", "unlike"),
    [
        (HUB | KNOWN, FOLDER | KNOWN, []),
        (HUB | KNOWN, HUB, []),
        (FOLDER, FOLDER | {"model": "original"}, []),
        (HUB | KNOWN, HUB | KNOWN | {"weights_sha256": "edited"}, ["weights_sha256"]),
        (HUB | KNOWN | {"precision": "float16"}, FOLDER | KNOWN, ["precision"]),
        (HUB, FOLDER, ["model", "revision"]),
        ({"model": "judge-a", "revision": "1"}, {"model": "judge-b", "revision": "1"}, ["model"]),
        ({"model": "a", "asr": HUB | KNOWN}, {"model": "b", "asr": FOLDER | KNOWN}, ["model"]),
    ],
)
def test_recipes_differ_by_their_weights_and_not_their_names(ours, theirs, unlike):
    assert list(differences(ours, theirs)) == list(differences(theirs, ours)) == unlike


def test_a_recipe_knows_the_fingerprint_that_it_had_before_its_weights_were_recorded():
    now = Recipe({"asr": HUB | KNOWN}, "")
    assert now.fingerprint == Recipe({"asr": FOLDER | KNOWN}, "").fingerprint
    assert now.former_fingerprint == Recipe({"asr": HUB}, "").fingerprint == fingerprint({"asr": HUB})
