"""What the training loop needs from a method."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sarlight.networks.generator import Generator

Terms: TypeAlias = dict[str, Tensor]


class Batch(NamedTuple):
    """`Crops` on the device: `real` is (N, 3, H, W) from -1 to 1, and the masks broadcast against it."""

    sar: Tensor
    real: Tensor
    valid: Tensor
    colour: Tensor

    @classmethod
    def of(cls, crops: Sequence[Tensor], device: torch.device) -> "Batch":
        sar, picture, valid, colour = (part.to(device) for part in crops)
        real = picture.permute(0, 3, 1, 2) / 127.5 - 1
        sar = sar.contiguous(memory_format=torch.channels_last)
        return cls(sar, real, valid[:, None], colour[:, None, None, None])


class Objective(Protocol):
    generator: Generator
    """The network that becomes the model."""
    trained: nn.ModuleDict
    """Every network whose weights a checkpoint keeps."""
    optimisers: dict[str, list[Optimizer]]
    """Each player's optimisers."""

    def phase(self, progress: float) -> str:
        """Names the part of the run. Within one phase, every step must do the same operations."""

    def moves(self, batch: Batch, phase: str) -> Iterator[tuple[str, Terms]]:
        """Each player's weighted loss terms in turn. The loop steps that player before asking again."""
