"""Putting a fairseq-style speech encoder's weights into transformers' classes, and running the network."""

import re
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from autometrics.audio.sound import Samples
from autometrics.devices import inference, torch_device, tune_for_cpu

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
    return {
        _renamed(key.removeprefix(prefix)): value for key, value in tensors.items() if key.startswith(prefix)
    }


def without(tensors: Mapping[str, Tensor], *prefixes: str) -> dict[str, Tensor]:
    return {key: value for key, value in tensors.items() if not key.startswith(prefixes)}


def fill(module: nn.Module, tensors: Mapping[str, Tensor], architecture: str) -> None:
    """A strict load. Raises ValueError with a reason that fits on one line."""
    wanted = module.state_dict()
    if missing := wanted.keys() - tensors.keys():
        raise ValueError(f"its weights lack {min(missing)}")
    if unknown := tensors.keys() - wanted.keys():
        raise ValueError(f"its weights include {min(unknown)}, which {architecture} has no place for")
    if misshapen := [key for key in wanted if wanted[key].shape != tensors[key].shape]:
        raise ValueError(f"its {misshapen[0]} has the wrong shape")
    module.load_state_dict(tensors, assign=True)


def as_embedder(network: nn.Module, forward: Callable[[Tensor], Tensor]) -> Callable[[Samples], list[float]]:
    """It takes one clip at a time, since padding would change the result."""
    device = torch_device()
    tune_for_cpu(network.to(device, torch.float32).eval())

    def embed(samples: Samples) -> list[float]:
        with inference():
            return list(forward(torch.tensor(samples, device=device)[None])[0].tolist())

    return embed


def _renamed(key: str) -> str:
    for old, new in _RENAMES.items():
        key = re.sub(old, new, key)
    return key
