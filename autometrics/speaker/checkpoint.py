"""Seed-TTS-Eval's speaker model, rebuilt from its checkpoint on transformers' WavLM."""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import WavLMConfig, WavLMModel

from autometrics.audio.sound import Samples
from autometrics.speaker.ecapa import Ecapa
from autometrics.speaker.fairseq_keys import encoder_tensors, fill, without
from autometrics.speaker.running import as_embedder

_WAVLM = "feature_extract.model."
_TRAINING_ONLY = "loss_calculator."


def read_checkpoint(path: Path) -> Callable[[Samples], list[float]]:
    """Raises ValueError with the cause if the file is not in the official layout."""
    tensors = _read_tensors(path)
    body, rest = encoder_tensors(tensors, _WAVLM), without(tensors, _WAVLM, _TRAINING_ONLY)
    try:
        # With no storage of their own the layers take the checkpoint's, which halves the peak memory.
        with torch.device("meta"):
            wavlm, head = WavLMModel(_config(body)), Ecapa(rest)
    except KeyError as error:
        raise ValueError(f"it is not a WavLM + ECAPA checkpoint (it lacks {error.args[0]})") from error
    fill(wavlm, body, "WavLM + ECAPA")
    fill(head, rest, "WavLM + ECAPA")

    def forward(clip: Tensor) -> Tensor:
        output = wavlm(nn.functional.layer_norm(clip, clip.shape, eps=1e-5), output_hidden_states=True)
        # The last of `hidden_states` may come before the encoder's final norm, where the head needs it after.
        return head(torch.stack([*output.hidden_states[:-1], output.last_hidden_state]))

    return as_embedder(nn.ModuleList([wavlm, head]), forward)


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True)["model"])
    except Exception as error:  # torch's own message advises turning off the check against running code
        raise ValueError("it is cut short, or is not a checkpoint of plain tensors under 'model'") from error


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
