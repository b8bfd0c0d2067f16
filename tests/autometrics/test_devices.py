import sys
from pathlib import Path

import pytest

from autometrics import devices
from autometrics.asr.whisper import Whisper
from autometrics.weights import Weights

ZEN_3 = "AuthenticAMD avx2"
ZEN_5 = "AuthenticAMD avx2 avx512f avx512_bf16"
XEON = "GenuineIntel avx2 avx512f"


@pytest.fixture
def processor(monkeypatch):
    return lambda words: monkeypatch.setattr(devices, "_processor_words", lambda: frozenset(words.split()))


@pytest.mark.parametrize(
    ("words", "has_gpu", "environment", "asked", "used"),
    [
        (ZEN_3, False, {}, "bfloat16", "float32"),
        (XEON, False, {}, "bfloat16", "float32"),
        (ZEN_5, False, {}, "bfloat16", "bfloat16"),
        (ZEN_5, False, {}, "float16", "float32"),
        (ZEN_3, True, {}, "bfloat16", "bfloat16"),
        (ZEN_3, True, {"EARWITNESS_DEVICE": "cpu"}, "bfloat16", "float32"),
        (ZEN_3, True, {"CUDA_VISIBLE_DEVICES": ""}, "bfloat16", "float32"),
        (ZEN_3, False, {"EARWITNESS_DEVICE": "mps"}, "float16", "float16"),
        (ZEN_3, False, {}, "float32", "float32"),
        (ZEN_3, False, {}, "int8", "int8"),
        (ZEN_3, True, {}, "int8", "float32"),
        ("asimd", False, {}, "int8", "float32"),
    ],
)
def test_a_precision_that_the_machine_lacks_is_widened_in_the_recipe_and_with_a_warning(
    processor, caplog, monkeypatch, words, has_gpu, environment, asked, used
):
    processor(words)
    monkeypatch.setattr(devices, "has_gpu_driver", lambda: has_gpu)
    for name in ("EARWITNESS_DEVICE", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setitem(sys.modules, "torch", None)
    weights = Weights(name="w", revision="0", sha256="", published_as="", path=Path(), config={})
    recipe = Whisper(weights, asked).recipe("en")
    assert (recipe.settings["precision"], recipe.description) == (used, f"w (0), {used}, greedy")
    assert ("computes in float32" in caplog.text) == (used != asked)


@pytest.mark.skipif("avx2" not in devices._processor_words(), reason="int8 needs AVX2")
def test_int8_is_close_and_no_row_depends_on_another():
    import torch

    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Linear(64, 4, bias=False))
    network[0].weight.data[0] = 1  # with the row of ones, the largest sums that there can be
    inputs = torch.stack([torch.randn(64), 1000 * torch.randn(64), torch.ones(64), torch.zeros(64)])
    expected = network(inputs).detach()
    devices.tune_for_cpu(network, in_int8=True)
    with devices.inference():
        together, singly = network(inputs[None])[0], torch.cat([network(row[None]) for row in inputs])
    errors = (together - expected).norm(dim=1) / expected.norm(dim=1)
    assert 0 < errors.max() < 0.1
    assert torch.equal(together, singly)


@pytest.mark.parametrize(("words", "rows_in_mkl"), [(ZEN_5, set()), (ZEN_3, {300}), (XEON, {1, 5, 10, 300})])
def test_amd_leaves_mkl_where_that_is_slow_and_the_values_stay(processor, monkeypatch, words, rows_in_mkl):
    import torch

    if not torch.backends.mkldnn.is_available():
        pytest.skip("This PyTorch has no oneDNN.")
    network = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Linear(16, 4, bias=False))
    inputs = [torch.randn(8), torch.randn(5, 8), torch.randn(2, 8, 5).mT, torch.randn(2, 3, 50, 8)]
    expected = [network(each) for each in inputs]
    rows, linear = set(), torch.nn.functional.linear
    monkeypatch.setattr(
        torch.nn.functional,
        "linear",
        lambda given, *rest: rows.add(given[..., 0].numel()) or linear(given, *rest),
    )
    processor(words)
    devices.tune_for_cpu(network)
    with devices.inference():
        torch.testing.assert_close([network(each) for each in inputs], expected)
    assert rows == rows_in_mkl


@pytest.mark.parametrize(("usable", "gpus"), [(True, ["0", "1", "2"]), (False, [])])
def test_cards_count_only_if_pytorch_can_use_them(tmp_path, monkeypatch, usable, gpus):
    (tmp_path / "nvidia-smi").touch(0o700)
    (tmp_path / "torch.py").write_text(
        f"class cuda: device_count = lambda: 3; is_available = lambda: {usable}"
    )
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("CUDA_VISIBLE_DEVICES", "EARWITNESS_DEVICE"):
        monkeypatch.delenv(name, raising=False)
    assert devices.visible_gpus() == gpus
