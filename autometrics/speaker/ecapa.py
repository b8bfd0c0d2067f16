"""The ECAPA-TDNN that turns WavLM's states into one vector. Attributes are named as the checkpoint's keys."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

_SLICES = 8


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


class Ecapa(nn.Module):  # type: ignore[misc]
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
