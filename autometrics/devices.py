"""Getting a machine's speed out of PyTorch: its GPUs, and what its processor is quick at."""

import contextlib
import ctypes
import functools
import logging
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_log = logging.getLogger(__name__)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@functools.cache
def _processor_words() -> frozenset[str]:
    """Its maker and its instruction sets, where Linux lists them."""
    listing = Path("/proc/cpuinfo")
    return frozenset(listing.read_text().split() if listing.exists() else ())


@functools.cache
def working_precision(precision: str, device: str) -> str:
    """A processor without instructions for 16-bit numbers imitates them, up to nine times slower."""
    needs = {"bfloat16": {"avx512_bf16", "bf16"}, "float16": {"amx_fp16"}}
    if device != "cpu" or precision not in needs or needs[precision] & _processor_words():
        return precision
    _log.warning("This processor is slow at %s, so the recogniser computes in float32.", precision)
    return "float32"


def prefers_onednn() -> bool:
    """PyTorch multiplies float32 matrices with Intel's MKL, which leaves AMD's AVX-512 unused."""
    import torch

    return {"AuthenticAMD", "avx512f"} <= _processor_words() and bool(torch.backends.mkldnn.is_available())


def onednn_linear(inputs: Any, weight: Any, bias: Any = None) -> Any:
    import torch

    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def tune_for_cpu(network: Any) -> None:
    """Speed up a network that is ready to run. Its results change by float32's rounding at most."""
    import torch

    weight = next(network.parameters())
    if weight.device.type != "cpu":
        return
    if platform.libc_ver()[0] == "glibc":
        # Or each layer hands its working memory back to the kernel, which must clear it for the next.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1536 << 20)
    if weight.dtype == torch.float32 and prefers_onednn():
        for layer in network.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = functools.partial(onednn_linear, weight=layer.weight, bias=layer.bias)


@contextlib.contextmanager
def inference() -> Iterator[None]:
    import torch

    # Left alone, cuDNN runs float32 convolutions at a lower precision.
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield
