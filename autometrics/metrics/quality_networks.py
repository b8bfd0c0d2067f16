"""UTMOS and Audiobox Aesthetics, rebuilt from their weights on transformers' encoders."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import Wav2Vec2Config, Wav2Vec2Model, WavLMConfig, WavLMModel

from autometrics.audio.sound import Samples
from autometrics.speaker.networks import as_embedder, encoder_tensors, fill, without

_WIDTH = 768
_STATES = 13
_WINDOW_SAMPLES = 160_000


class _UtmosHead(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.domain_emb, self.judge_emb = (nn.Parameter(torch.empty(1, 128)) for _ in range(2))
        self.blstm = nn.LSTM(_WIDTH + 2 * 128, 512, batch_first=True, bidirectional=True)
        self.projection = nn.Sequential(nn.Linear(1024, 2048), nn.ReLU(), nn.Linear(2048, 1))

    def forward(self, frames: Tensor) -> Tensor:
        fixed = torch.cat([self.domain_emb, self.judge_emb], dim=1).expand(1, frames.shape[1], -1)
        by_frame: Tensor = self.projection(self.blstm(torch.cat([frames, fixed], dim=2))[0])
        return 2 * by_frame.mean(dim=1) + 3


def read_utmos(path: Path) -> Callable[[Samples], list[float]]:
    """Raises ValueError with the cause if the file is not in the published layout."""
    try:
        tensors = dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # torch's own message advises turning off the check against running code
        raise ValueError("it is cut short, or is not a checkpoint of plain tensors") from error
    # With no storage of their own the layers take the checkpoint's, which halves the peak memory.
    with torch.device("meta"):
        encoder, head = Wav2Vec2Model(Wav2Vec2Config()), _UtmosHead()
    fill(encoder, encoder_tensors(tensors, "wav2vec2."), "UTMOS")
    fill(head, without(tensors, "wav2vec2."), "UTMOS")
    return as_embedder(nn.ModuleList([encoder, head]), lambda clip: head(encoder(clip).last_hidden_state))


class _AudioboxHeads(nn.Module):  # type: ignore[misc]
    def __init__(self, axes: Sequence[str]) -> None:
        super().__init__()
        self.layer_weights = nn.ParameterDict({axis: nn.Parameter(torch.empty(_STATES)) for axis in axes})
        self.proj_layer = nn.ModuleDict({axis: _projection() for axis in axes})

    def forward(self, states: Tensor) -> Tensor:
        """Takes each state's mean over the frames, and gives a standard score for each axis."""
        mixes = {axis: self.layer_weights[axis].softmax(0) @ states for axis in self.proj_layer}
        return torch.cat(
            [self.proj_layer[axis](nn.functional.normalize(mixes[axis], dim=0)) for axis in mixes]
        )


def _projection() -> nn.Sequential:
    blocks = [(nn.Linear(_WIDTH, _WIDTH), nn.LayerNorm(_WIDTH), nn.GELU()) for _ in range(4)]
    return nn.Sequential(*(layer for block in blocks for layer in block), nn.Linear(_WIDTH, 1))


def read_audiobox(
    folder: Path, scales: Mapping[str, Mapping[str, float]]
) -> Callable[[Samples], list[float]]:
    """Gives a value for each axis of `scales`, which holds its mean and std."""
    tensors = load_file(folder / "model.safetensors")
    with torch.device("meta"):
        wavlm, heads = WavLMModel(WavLMConfig()), _AudioboxHeads(list(scales))
    fill(wavlm, encoder_tensors(tensors, "wavlm_model."), "Audiobox Aesthetics")
    fill(heads, without(tensors, "wavlm_model."), "Audiobox Aesthetics")
    states: list[Tensor] = []
    for layer in wavlm.encoder.layers:
        layer.register_forward_pre_hook(lambda _, given: states.append(given[0].mean(dim=1)))

    def forward(window: Tensor) -> Tensor:
        # The padding changes the first convolution's group norm, so it must be there.
        length = window.shape[1]
        frames = wavlm.feature_extractor(nn.functional.pad(window, (0, _WINDOW_SAMPLES - length))).mT
        # The makers zero the padding's frames and hide them from attention. Leaving them out is the same.
        real = frames[:, : math.ceil(length / (_WINDOW_SAMPLES // frames.shape[1]))]
        states.clear()
        last = wavlm.encoder(wavlm.feature_projection(real)[0]).last_hidden_state
        scores: Tensor = heads(torch.cat([*states, last.mean(dim=1)]))
        return scores[None]

    score_window = as_embedder(nn.ModuleList([wavlm, heads]), forward)

    def score(samples: Samples) -> list[float]:
        windows = [
            samples[start : start + _WINDOW_SAMPLES] for start in range(0, len(samples), _WINDOW_SAMPLES)
        ]
        means = np.average(list(map(score_window, windows)), axis=0, weights=list(map(len, windows)))
        return [
            float(z * scale["std"] + scale["mean"]) for z, scale in zip(means, scales.values(), strict=True)
        ]

    return score
