"""Getting a machine's speed out of PyTorch: its GPUs, and what its processor is quick at."""

import contextlib
import ctypes
import functools
import logging
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from autometrics.errors import ModelError, first_line

_log = logging.getLogger(__name__)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_FEW_ROWS = 64
_INSTRUCTIONS_FOR = {"bfloat16": {"avx512_bf16", "bf16"}, "float16": {"amx_fp16"}, "int8": {"avx2"}}


def _named_device() -> str:
    return os.environ.get("EARWITNESS_DEVICE", "").strip().lower()


def torch_device() -> str:
    """The one that EARWITNESS_DEVICE names, or else CUDA if there is one. Raises ModelError."""
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    device = _named_device() or ("cuda" if found["cuda"] else "cpu")
    if not found.get(device):
        choices = " or ".join(name for name in found if found[name])
        raise ModelError(
            f"EARWITNESS_DEVICE is '{device}', which PyTorch lacks here. Set it to {choices}. "
            f"{_card_out_of_reach()}".strip()
        )
    return device


def check_gpu() -> str:
    """Run one operation on the device. Raises ModelError if that fails, and says if a card goes unused."""
    import torch

    device = torch_device()
    if device == "cpu":
        unused = "" if _named_device() else _card_out_of_reach()
        return unused and f"{unused} Until then, models run on the CPU, which is far slower."
    try:
        (torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)).sum().item()
    except (AssertionError, RuntimeError) as error:
        raise ModelError(
            f"PyTorch {torch.__version__} sees a GPU, but cannot compute on it ({first_line(error)}). If the "
            "card is an older one, install PyTorch's cu126 build. EARWITNESS_DEVICE=cpu does without it."
        ) from error
    return ""


@functools.cache
def warn_of_unused_gpu() -> None:
    """Once, before a model loads. Raises ModelError if the device does not work."""
    if warning := check_gpu():
        _log.warning("Warning: %s", warning)


def _card_out_of_reach() -> str:
    import torch

    if torch.cuda.is_available() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return ""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
    if not (cards := listed.strip().splitlines()):
        return ""
    card = cards[0].replace(", ", " with driver ", 1)
    cause = f"is built for CUDA {torch.version.cuda}" if torch.version.cuda else "is built without CUDA"
    return (
        f"nvidia-smi sees a GPU ({card}), but PyTorch {torch.__version__} {cause} and cannot use it. "
        "Install a build of PyTorch that suits the driver: the cu126 build suits those before 580."
    )


def visible_gpus() -> list[str]:
    """Those that scoring may use, as CUDA_VISIBLE_DEVICES names them. This process imports no torch."""
    if _named_device() not in ("", "cuda"):
        return []
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in map(str.strip, named.split(",")) if gpu not in ("", "-1")]
    if not has_gpu_driver():
        return []
    # The driver also lists cards that this PyTorch cannot use, and their workers would share the CPU.
    count = "import torch; print(torch.cuda.device_count() * torch.cuda.is_available())"
    with contextlib.suppress(subprocess.SubprocessError, ValueError):
        asked = subprocess.run(
            [sys.executable, "-P", "-c", count], capture_output=True, timeout=120, check=True
        )
        return [str(gpu) for gpu in range(int(asked.stdout))]
    return []


def has_gpu_driver() -> bool:
    return bool(shutil.which("nvidia-smi") or shutil.which("rocm-smi"))


def worker_environment(gpu: str, workers: int) -> dict[str, str]:
    """For one of several scoring processes: a GPU of its own, and a fair share of the cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // workers))
    return {"CUDA_VISIBLE_DEVICES": gpu, "OMP_NUM_THREADS": threads}


@functools.cache
def _processor_words() -> frozenset[str]:
    """Its maker and its instruction sets, where Linux lists them."""
    listing = Path("/proc/cpuinfo")
    return frozenset(listing.read_text().split() if listing.exists() else ())


def working_precision(precision: str) -> str:
    """The one to compute in, and so to name in a recipe. A run from the cache must not wait for torch."""
    has_gpu = has_gpu_driver() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
    if (_named_device() or ("cuda" if has_gpu else "cpu")) != "cpu":
        lack = "int8 is not for GPUs" if precision == "int8" else ""
    else:  # a processor imitates the instructions that it lacks, about nine times slower
        is_slow = precision != "float32" and not _INSTRUCTIONS_FOR[precision] & _processor_words()
        lack = f"this processor is slow at {precision}" if is_slow else ""
    if lack:
        _log.warning("Warning: %s, so the recogniser computes in float32, and its recipe says so.", lack)
    return "float32" if lack else precision


def _amd_linear(inputs: Any, weight: Any, bias: Any) -> Any:
    """PyTorch multiplies with Intel's MKL, which on AMD leaves AVX-512 unused, and is slow on a few rows."""
    import torch

    if "avx512f" in _processor_words() or inputs.shape[:-1].numel() <= _FEW_ROWS:
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return torch.nn.functional.linear(inputs, weight, bias)


def _int8_linear(layer: Any) -> Callable[[Any], Any]:
    """Each row of the input has its own scale, so neither a batch nor a draft can change a clip's result."""
    import torch

    # With 7 bits, two products fit in the 16 bits in which AVX2 adds them.
    scales = layer.weight.detach().abs().amax(dim=1).clamp(min=1e-12) / 63
    packed = torch.ops.onednn.qlinear_prepack((layer.weight / scales[:, None]).round().to(torch.int8), None)
    zeros, layer.weight = torch.zeros(len(scales), dtype=torch.long), None

    def forward(inputs: Any) -> Any:
        steps = inputs.abs().amax(dim=-1, keepdim=True).clamp(min=1e-12) / 127
        levels = (inputs / steps).add_(128.5).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(steps)
        return outputs if layer.bias is None else outputs.add_(layer.bias)

    return forward


def tune_for_cpu(network: Any, *, in_int8: bool = False) -> None:
    """Speed up a network that is ready to run. Unless `in_int8`, only float32's rounding may differ."""
    import torch

    weight = next(network.parameters())
    if weight.device.type != "cpu":
        if in_int8:
            raise ModelError("int8 is not for GPUs. Choose another precision, or set EARWITNESS_DEVICE=cpu.")
        return
    if platform.libc_ver()[0] == "glibc":
        # Or each layer hands its working memory back to the kernel, which must clear it for the next.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1536 << 20)
    uses_onednn = "AuthenticAMD" in _processor_words() and torch.backends.mkldnn.is_available()
    for layer in (each for each in network.modules() if type(each) is torch.nn.Linear):
        if in_int8:
            layer.forward = _int8_linear(layer)
        elif weight.dtype == torch.float32 and uses_onednn:
            layer.forward = functools.partial(_amd_linear, weight=layer.weight, bias=layer.bias)


def release_memory() -> None:
    """Inputs of many lengths leave holes in the heap that `tune_for_cpu` keeps, so it grows with each."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def inference() -> Iterator[None]:
    """Run any model inside this."""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with (
        torch.inference_mode(),
        # Left alone, cuDNN runs float32 convolutions at a lower precision.
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        # Not cuDNN's attention, which is compiled again for each new length.
        sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]),
    ):
        yield
