import pytest

from autometrics import devices

ZEN_3 = "AuthenticAMD avx2"
ZEN_5 = "AuthenticAMD avx2 avx512f avx512_bf16"
XEON = "GenuineIntel avx2 avx512f"


@pytest.fixture
def processor(monkeypatch):
    devices.working_precision.cache_clear()
    yield lambda words: monkeypatch.setattr(devices, "_processor_words", lambda: frozenset(words.split()))
    devices.working_precision.cache_clear()


@pytest.mark.parametrize(
    ("words", "device", "asked", "used"),
    [
        (ZEN_3, "cpu", "bfloat16", "float32"),
        (XEON, "cpu", "bfloat16", "float32"),
        (ZEN_5, "cpu", "bfloat16", "bfloat16"),
        (ZEN_5, "cpu", "float16", "float32"),
        (ZEN_3, "cuda", "bfloat16", "bfloat16"),
        (ZEN_3, "cpu", "float32", "float32"),
    ],
)
def test_a_precision_that_the_processor_lacks_is_widened_with_a_warning(
    processor, caplog, words, device, asked, used
):
    processor(words)
    assert devices.working_precision(asked, device) == used
    assert ("computes in float32" in caplog.text) == (used != asked)


@pytest.mark.parametrize(("words", "uses_onednn"), [(ZEN_5, True), (ZEN_3, False), (XEON, False)])
def test_only_amd_with_avx512_leaves_mkl_and_the_values_stay(processor, monkeypatch, words, uses_onednn):
    import torch

    if not torch.backends.mkldnn.is_available():
        pytest.skip("This PyTorch has no oneDNN.")
    network = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Linear(16, 4, bias=False))
    inputs = [torch.randn(8), torch.randn(5, 8), torch.randn(2, 8, 5).mT, torch.randn(2, 3, 5, 8)]
    expected = [network(each) for each in inputs]
    calls, linear = [], torch.nn.functional.linear
    monkeypatch.setattr(torch.nn.functional, "linear", lambda *given: calls.append(1) or linear(*given))
    processor(words)
    devices.tune_for_cpu(network)
    with devices.inference():
        torch.testing.assert_close([network(each) for each in inputs], expected)
    assert (not calls) == uses_onednn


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
