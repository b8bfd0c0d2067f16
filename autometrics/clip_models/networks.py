"""The clip models' networks, rebuilt from their weights on transformers' encoders.

A reader raises ValueError with the cause if its file is not in the published layout. Attributes are named
as the checkpoints' keys.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import Wav2Vec2Config, Wav2Vec2Model, WavLMConfig, WavLMForXVector, WavLMModel
from transformers.utils import logging

from autometrics.audio.sound import Samples
from autometrics.clip_models import AUDIOBOX_AXES, Network
from autometrics.devices import inference, torch_device, tune_for_cpu

_WAVLM = "feature_extract.model."
_ECAPA_TRAINING_ONLY = "loss_calculator."
_XVECTOR_TRAINING_ONLY = ("classifier.", "objective.", "wavlm.masked_spec_embed")
_SLICES = 8
# Of the quality models' encoders, and of the window that Audiobox hears.
_WIDTH, _STATES, _WINDOW_SAMPLES = 768, 13, 160_000
# From a fairseq-style encoder's keys to those of transformers.
_RENAMES = {
    r"(conv_layers\.\d+)\.0\.": r"\1.conv.",
    r"(conv_layers\.\d+)\.2\.(1\.)?": r"\1.layer_norm.",
    r"^layer_norm\.": "feature_projection.layer_norm.",
    r"^post_extract_proj\.": "feature_projection.projection.",
    r"^mask_emb$": "masked_spec_embed",
    r"pos_conv\.0\.": "pos_conv_embed.conv.",
    r"\.weight_g$": ".parametrizations.weight.original0",
    r"\.weight_v$": ".parametrizations.weight.original1",
    r"\.self_attn\.": ".attention.",
    r"\.self_attn_layer_norm\.": ".layer_norm.",
    r"\.grep_linear\.": ".gru_rel_pos_linear.",
    r"\.grep_a$": ".gru_rel_pos_const",
    r"\.relative_attention_bias\.": ".rel_attn_embed.",
    r"\.fc1\.": ".feed_forward.intermediate_dense.",
    r"\.fc2\.": ".feed_forward.output_dense.",
}


def encoder_tensors(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Those under the prefix, by the names that WavLMModel and Wav2Vec2Model give them."""
    own = {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}
    for old, new in _RENAMES.items():
        own = {re.sub(old, new, key): value for key, value in own.items()}
    return own


def _filled(
    build: Callable[[], tuple[nn.Module, nn.Module]], tensors: Mapping[str, Tensor], prefix: str, name: str
) -> nn.ModuleList:
    """An encoder with the tensors under the prefix, and a head with all the others."""
    # With no storage of their own the layers take the checkpoint's, which halves the peak memory.
    with torch.device("meta"):
        modules = nn.ModuleList(build())
    rest = {key: value for key, value in tensors.items() if not key.startswith(prefix)}
    for module, own in zip(modules, (encoder_tensors(tensors, prefix), rest), strict=True):
        wanted = module.state_dict()
        if missing := wanted.keys() - own.keys():
            raise ValueError(f"its weights lack {min(missing)}")
        if unknown := own.keys() - wanted.keys():
            raise ValueError(f"its weights include {min(unknown)}, which {name} has no place for")
        if misshapen := [key for key in wanted if wanted[key].shape != own[key].shape]:
            raise ValueError(f"its {misshapen[0]} has the wrong shape")
        module.load_state_dict(own, assign=True)
    return modules


def _read_tensors(path: Path, under: str = "") -> dict[str, Tensor]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        return dict(saved[under] if under else saved)
    except Exception as error:  # torch's own message advises turning off the check against running code
        place = f" under '{under}'" if under else ""
        raise ValueError(f"it is cut short, or is not a checkpoint of plain tensors{place}") from error


def _ready(network: nn.Module, forward: Callable[[Tensor], Tensor]) -> Network:
    """It takes one clip at a time, since padding would change the result."""
    device = torch_device()
    tune_for_cpu(network.to(device, torch.float32).eval())

    def embed(samples: Samples) -> list[float]:
        with inference():
            return list(forward(torch.tensor(samples, device=device)[None])[0].tolist())

    return embed


def read_xvector(folder: Path) -> Network:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, loading = WavLMForXVector.from_pretrained(
        folder, dtype=torch.float32, local_files_only=True, output_loading_info=True
    )
    if missing := [key for key in loading["missing_keys"] if not key.startswith(_XVECTOR_TRAINING_ONLY)]:
        raise ValueError(f"its weights lack {min(missing)}")
    preprocessor = folder / "preprocessor_config.json"
    normalises = preprocessor.is_file() and json.loads(preprocessor.read_bytes()).get("do_normalize", True)

    def forward(clip: Tensor) -> Tensor:
        if normalises:
            clip = torch.nn.functional.layer_norm(clip, clip.shape, eps=1e-7)
        return model(clip).embeddings

    return _ready(model, forward)


def read_ecapa(path: Path) -> Network:
    """Seed-TTS-Eval's WavLM + ECAPA-TDNN."""
    saved = _read_tensors(path, "model")
    tensors = {key: value for key, value in saved.items() if not key.startswith(_ECAPA_TRAINING_ONLY)}
    try:
        config = _config(encoder_tensors(tensors, _WAVLM))
        wavlm, head = both = _filled(
            lambda: (WavLMModel(config), _Ecapa(tensors)), tensors, _WAVLM, "WavLM + ECAPA"
        )
    except KeyError as error:
        raise ValueError(f"it is not a WavLM + ECAPA checkpoint (it lacks {error.args[0]})") from error

    def forward(clip: Tensor) -> Tensor:
        output = wavlm(nn.functional.layer_norm(clip, clip.shape, eps=1e-5), output_hidden_states=True)
        # The last of `hidden_states` may come before the encoder's final norm, where the head needs it after.
        return head(torch.stack([*output.hidden_states[:-1], output.last_hidden_state]))

    return _ready(both, forward)


def _config(body: Mapping[str, Tensor]) -> WavLMConfig:
    width, group_width, kernel = body["encoder.pos_conv_embed.conv.parametrizations.weight.original1"].shape
    return WavLMConfig(
        hidden_size=width,
        num_hidden_layers=sum(key.endswith(".intermediate_dense.weight") for key in body),
        num_attention_heads=body["encoder.layers.0.attention.rel_attn_embed.weight"].shape[1],
        intermediate_size=len(body["encoder.layers.0.feed_forward.intermediate_dense.weight"]),
        conv_dim=[len(body[f"feature_extractor.conv_layers.{index}.conv.weight"]) for index in range(7)],
        num_conv_pos_embeddings=kernel,
        num_conv_pos_embedding_groups=width // group_width,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        conv_bias=False,
    )


class _Unit(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, kernel: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, padding="same")
        self.bn = nn.BatchNorm1d(outputs)

    def forward(self, frames: Tensor) -> Tensor:
        return self.bn(self.conv(frames).relu())


class _SlicedUnits(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        width, units = channels // _SLICES, range(_SLICES - 1)
        self.convs = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding="same", dilation=dilation) for _ in units
        )
        self.bns = nn.ModuleList(nn.BatchNorm1d(width) for _ in units)

    def forward(self, frames: Tensor) -> Tensor:
        *slices, untouched = frames.chunk(_SLICES, dim=1)
        done: list[Tensor] = []
        for part, conv, norm in zip(slices, self.convs, self.bns, strict=True):
            done.append(norm(conv(part + done[-1] if done else part).relu()))
        return torch.cat([*done, untouched], dim=1)


class _ChannelGate(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, bottleneck: int) -> None:
        super().__init__()
        self.linear1 = nn.Linear(channels, bottleneck)
        self.linear2 = nn.Linear(bottleneck, channels)

    def forward(self, frames: Tensor) -> Tensor:
        return frames * self.linear2(self.linear1(frames.mean(dim=2)).relu()).sigmoid()[..., None]


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, bottleneck: int, dilation: int) -> None:
        super().__init__()
        self.Conv1dReluBn1 = _Unit(channels, channels)
        self.Res2Conv1dReluBn = _SlicedUnits(channels, dilation)
        self.Conv1dReluBn2 = _Unit(channels, channels)
        self.SE_Connect = _ChannelGate(channels, bottleneck)

    def forward(self, frames: Tensor) -> Tensor:
        return frames + self.SE_Connect(self.Conv1dReluBn2(self.Res2Conv1dReluBn(self.Conv1dReluBn1(frames))))


class _AttentivePooling(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, bottleneck: int) -> None:
        super().__init__()
        self.linear1 = nn.Conv1d(channels, bottleneck, 1)
        self.linear2 = nn.Conv1d(bottleneck, channels, 1)

    def forward(self, frames: Tensor) -> Tensor:
        weights = self.linear2(self.linear1(frames).tanh()).softmax(dim=2)
        mean = (weights * frames).sum(dim=2)
        variance = (weights * frames.square()).sum(dim=2) - mean.square()
        return torch.cat([mean, variance.clamp(min=1e-9).sqrt()], dim=1)


class _Ecapa(nn.Module):  # type: ignore[misc]
    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        """Only the tensors' shapes are read."""
        super().__init__()
        channels, features, kernel = tensors["layer1.conv.weight"].shape
        bottleneck = len(tensors["layer2.SE_Connect.linear1.weight"])
        joined = len(tensors["conv.weight"])
        self.feature_weight = nn.Parameter(torch.empty(len(tensors["feature_weight"])))
        self.layer1 = _Unit(features, channels, kernel)
        self.layer2, self.layer3, self.layer4 = (_Block(channels, bottleneck, step) for step in (2, 3, 4))
        self.conv = nn.Conv1d(3 * channels, joined, 1)
        self.pooling = _AttentivePooling(joined, len(tensors["pooling.linear1.weight"]))
        self.bn = nn.BatchNorm1d(2 * joined)
        self.linear = nn.Linear(2 * joined, len(tensors["linear.weight"]))

    def forward(self, states: Tensor) -> Tensor:
        """`states` is layers × clips × frames × features."""
        mixed = torch.einsum("l,lctf->cft", self.feature_weight.softmax(dim=0), states)
        first = self.layer2(self.layer1(nn.functional.instance_norm(mixed + 1e-6)))
        second = self.layer3(first)
        joined = self.conv(torch.cat([first, second, self.layer4(second)], dim=1)).relu()
        return self.linear(self.bn(self.pooling(joined)))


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


def read_utmos(path: Path) -> Network:
    encoder, head = both = _filled(
        lambda: (Wav2Vec2Model(Wav2Vec2Config()), _UtmosHead()), _read_tensors(path), "wav2vec2.", "UTMOS"
    )
    return _ready(both, lambda clip: head(encoder(clip).last_hidden_state))


class _AudioboxHeads(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        axes = AUDIOBOX_AXES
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


def read_audiobox(folder: Path) -> Network:
    """Gives a value for each of the axes, in their order."""
    scales = json.loads((folder / "config.json").read_bytes())["target_transform"]
    tensors = load_file(folder / "model.safetensors")
    wavlm, heads = both = _filled(
        lambda: (WavLMModel(WavLMConfig()), _AudioboxHeads()), tensors, "wavlm_model.", "Audiobox Aesthetics"
    )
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

    score_window = _ready(both, forward)

    def score(samples: Samples) -> list[float]:
        windows = np.split(samples, range(_WINDOW_SAMPLES, len(samples), _WINDOW_SAMPLES))
        means = np.average(list(map(score_window, windows)), axis=0, weights=list(map(len, windows)))
        by_axis = zip(means, AUDIOBOX_AXES, strict=True)
        return [float(z * scales[axis]["std"] + scales[axis]["mean"]) for z, axis in by_axis]

    return score
