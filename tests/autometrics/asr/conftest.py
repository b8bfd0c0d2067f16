import pytest

from autometrics import devices
from autometrics.cache import Cache


@pytest.fixture
def cache(tmp_path):
    opened = Cache(tmp_path / "cache")
    yield opened


@pytest.fixture
def reduced(request, monkeypatch):
    """A precision that is really computed: 16 bits on any processor, if slowly, and int8 where it can be."""
    monkeypatch.setenv("EARWITNESS_DEVICE", "cpu")
    words = devices._processor_words() | {"avx512_bf16", "amx_fp16"}
    monkeypatch.setattr(devices, "_processor_words", lambda: words)
    if devices.working_precision(request.param) != request.param:
        pytest.skip("int8 needs AVX2")
    return request.param
