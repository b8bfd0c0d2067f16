import weakref

import pytest

from autometrics.cache import Cache
from autometrics.errors import InputError
from autometrics.weights import ModelError, find_weights, hold_model, torch_device


def test_a_folders_revision_follows_its_files(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors").write_text("first")
    with Cache(tmp_path / "cache") as cache:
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


def test_a_damaged_cache_is_named_with_its_cure(tmp_path):
    (tmp_path / "cache").write_text("not a database" * 100)
    with pytest.raises(InputError, match="safe to delete"):
        Cache(tmp_path / "cache")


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
