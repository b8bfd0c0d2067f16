"""Finding out which models, devices and endpoints this machine can use."""

import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autometrics.judge import probe, shutdown_date
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Metric
from autometrics.samples import AudioFile, Failure, Sample
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit
from autometrics.weights import ModelError, torch_device


@dataclass(frozen=True)
class Finding:
    """`status` is `works` (it ran), `found` (its files are there or on the hub, untried) or `unusable`."""

    part: str
    status: str
    detail: str


def examine(toolkit: Toolkit, languages: Sequence[str], *, trial_clip: Path | None) -> Iterator[Finding]:
    """With a clip, each model is also loaded and run on it."""
    yield _device()
    for metric in all_metrics():
        if metric.key == "judge":
            yield _judge(toolkit)
            continue
        by_result: dict[tuple[str, str], list[str]] = {}
        for language in filter(metric.covers, languages):
            by_result.setdefault(_try(metric, language, toolkit, trial_clip), []).append(
                language_name(language)
            )
        for result, names in by_result.items():
            yield Finding(f"{metric.key}, {', '.join(names)}" if len(by_result) > 1 else metric.key, *result)


def _device() -> Finding:
    if importlib.util.find_spec("torch") is None:
        return Finding("device", "unusable", 'PyTorch is absent. In a clone, run pip install ".[metrics]".')
    import torch

    try:
        device = torch_device()
    except ModelError as error:
        return Finding("device", "unusable", str(error))
    if device == "cuda":
        gpu = torch.cuda.get_device_properties(0)
        return Finding("device", "works", f"{gpu.name}, {gpu.total_memory / 2**30:.0f} GiB")
    if device == "mps":
        return Finding("device", "works", "Apple's GPU (MPS)")
    detail = f"CPU, {torch.get_num_threads()} threads"
    if torch.backends.mps.is_available():
        detail += "; EARWITNESS_DEVICE=mps would use Apple's GPU"
    elif not torch.cuda.is_available():
        detail += f"; PyTorch {torch.__version__} sees no CUDA GPU"
    return Finding("device", "works", detail)


def _judge(toolkit: Toolkit) -> Finding:
    try:
        status, detail = "works", probe(toolkit.options)
    except ModelError as error:
        status, detail = "unusable", str(error)
    if date := shutdown_date(toolkit.options):
        detail = f"{detail.rstrip('.')}. Its shutdown date is {date}."
    return Finding("judge", status, detail)


def _try(metric: Metric, language: str, toolkit: Toolkit, clip: Path | None) -> tuple[str, str]:
    try:
        description = metric.recipe(language, toolkit).description
        if clip is None or metric.calls_api:
            return "found", description
        sample = Sample(language=language, text="Hello", audio=AudioFile(clip), prompt_audio=AudioFile(clip))
        [outcome] = metric.measure_all([sample], toolkit)
    except ModelError as error:
        return "unusable", str(error)
    return ("unusable", outcome.reason) if isinstance(outcome, Failure) else ("works", description)
