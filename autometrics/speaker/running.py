"""Running a network on one clip at a time, since padding would change the result."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from autometrics.audio.sound import Samples
from autometrics.weights import torch_device


def as_embedder(network: nn.Module, forward: Callable[[Tensor], Tensor]) -> Callable[[Samples], list[float]]:
    device = torch_device()
    network.to(device, torch.float32).eval()

    def embed(samples: Samples) -> list[float]:
        # Left alone, cuDNN runs float32 convolutions at a lower precision.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return list(forward(torch.tensor(samples, device=device)[None])[0].tolist())

    return embed
