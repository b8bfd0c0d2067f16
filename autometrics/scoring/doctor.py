"""Which models, devices and endpoints this machine can use, and fetching the models ahead of time."""

import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autometrics.clip_models import PURPOSES
from autometrics.devices import check_gpu, torch_device
from autometrics.errors import ModelError, first_line
from autometrics.judge import probe, shutdown_date
from autometrics.metrics import all_metrics
from autometrics.metrics.base import Metric
from autometrics.ordering import group_values
from autometrics.samples import AudioFile, Failure, Sample
from autometrics.text.languages import language_name
from autometrics.toolkit import Toolkit
from autometrics.weights import fetch_model, is_local_path, needs_download, require_extra


@dataclass(frozen=True)
class Finding:
    """`status` is `works` (it ran), `found` (it is here, untried), `absent` (not fetched) or `unusable`."""

    part: str
    status: str
    detail: str


def examine(toolkit: Toolkit, languages: Sequence[str], *, trial_clip: Path | None) -> Iterator[Finding]:
    """With a clip, each model is also fetched, loaded and run on it. Without one, nothing is downloaded."""
    yield _device()
    for metric in all_metrics():
        if metric.key == "judge":
            yield _judge(toolkit)
            continue
        # The metrics of time only read what `synth` recorded.
        covered = () if metric.only_timed else filter(metric.covers, languages)
        tried = ((_try(metric, code, toolkit, trial_clip), language_name(code)) for code in covered)
        by_result = group_values(tried)
        for result, names in by_result.items():
            yield Finding(f"{metric.key}, {', '.join(names)}" if len(by_result) > 1 else metric.key, *result)


def fetch_models(
    metrics: Sequence[Metric], languages: Sequence[str], toolkit: Toolkit, into: Path | None
) -> Iterator[Finding]:
    """One finding for each model that the metrics need. With no folder, each goes where scoring puts it."""
    covered = [(metric, language) for metric in metrics for language in languages if metric.covers(language)]
    names = [name for metric, language in covered for name in _model_names(metric, language, toolkit)]
    for name in dict.fromkeys(names):
        try:
            require_extra("huggingface_hub")
            if not is_local_path(name):
                yield Finding(name, "found", f"is in {fetch_model(name, toolkit.cache, into)}")
            elif Path(name).expanduser().exists():
                yield Finding(name, "found", "is your own file or folder, and stays where it is")
            else:
                raise OSError("there is no such file or folder")
        except (ModelError, OSError, ValueError) as error:
            yield Finding(name, "unusable", f"cannot be used: {first_line(error).rstrip('.')}")


def _model_names(metric: Metric, language: str, toolkit: Toolkit) -> list[str]:
    """Empty for a metric that needs no model, or whose model comes with its package."""
    purposes = [metric.stage] if metric.stage in PURPOSES else []
    # A dialogue's turns are found by the recogniser.
    if metric.stage in ("asr", "judge") or metric.only_dialogues:
        purposes.append("asr")
    return [toolkit.model_name(purpose, language) for purpose in purposes]


def _device() -> Finding:
    if importlib.util.find_spec("torch") is None:
        return Finding("device", "unusable", 'PyTorch is absent. In a clone, run pip install ".[metrics]".')
    import torch

    try:
        device, unused_card = torch_device(), check_gpu()
    except ModelError as error:
        return Finding("device", "unusable", str(error))
    if unused_card:
        return Finding("device", "unusable", unused_card)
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
        if names := _model_names(metric, language, toolkit):
            require_extra("torch", "transformers")
        if clip is None and (absent := list(filter(needs_download, names))):
            return "absent", f"{' and '.join(absent)} {'is' if len(absent) == 1 else 'are'} not here yet"
        description = metric.recipe(language, toolkit).description
        if clip is None or metric.calls_api or metric.only_dialogues:  # other metrics run their models
            return "found", description
        sample = Sample(language=language, text="Hello", audio=AudioFile(clip), prompt_audio=AudioFile(clip))
        [outcome] = metric.measure_all([sample], toolkit)
    except ModelError as error:
        return "unusable", str(error)
    return ("unusable", outcome.reason) if isinstance(outcome, Failure) else ("works", description)
