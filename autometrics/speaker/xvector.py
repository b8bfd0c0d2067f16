"""A WavLM x-vector model in transformers' own format."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from transformers import WavLMForXVector
from transformers.utils import logging

from autometrics.audio.sound import Samples
from autometrics.speaker.running import as_embedder

_TRAINING_ONLY = ("classifier.", "objective.", "wavlm.masked_spec_embed")


def read_xvector(folder: Path) -> Callable[[Samples], list[float]]:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, loading = WavLMForXVector.from_pretrained(
        folder, dtype=torch.float32, local_files_only=True, output_loading_info=True
    )
    if missing := [key for key in loading["missing_keys"] if not key.startswith(_TRAINING_ONLY)]:
        raise ValueError(f"its weights lack {min(missing)}")
    preprocessor = folder / "preprocessor_config.json"
    normalises = preprocessor.is_file() and json.loads(preprocessor.read_bytes()).get("do_normalize", True)

    def forward(clip: Tensor) -> Tensor:
        if normalises:
            clip = torch.nn.functional.layer_norm(clip, clip.shape, eps=1e-7)
        return model(clip).embeddings

    return as_embedder(model, forward)
