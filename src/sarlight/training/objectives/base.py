"""What the training loop needs from a method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from sarlight.networks.generator import Generator
from sarlight.radiometry.encoding import MID_LEVEL, Encoding
from sarlight.training import losses
from sarlight.training.optimiser import Muon
from sarlight.training.recipe import MuonSettings, Recipe

Terms: TypeAlias = dict[str, Tensor]
Moves: TypeAlias = Iterator[tuple[str, Terms]]


class Draw(NamedTuple):
    """A step's number from 1, the finished share of the run, and chance that follows from the seed."""

    number: int
    progress: float
    rng: np.random.Generator


class Tutor(nn.Module):
    """Runs the generator for a paired objective. Compression's also picks subnets, and adds terms."""

    def prepare(self, draw: Draw) -> None:
        pass

    def forward(self, generator: Generator, sar: Tensor) -> tuple[Tensor, Terms]:
        return generator(sar), {}


@dataclass(frozen=True)
class Setup:
    """`sides` has the encoding of the data's first side and, for an unpaired method, that of its second."""

    sides: Sequence[Encoding]
    device: torch.device
    tutor: Tutor = field(default_factory=Tutor)
    processes: int = 1


class Objective:
    """A subclass builds its discriminators, calls `enlist`, and states its losses in `moves`."""

    def __init__(self, recipe: Recipe, setup: Setup) -> None:
        self._settings, self._device, self.tutor = recipe.optimiser, setup.device, setup.tutor
        self.generators = build_generators(recipe, setup.sides)
        self.generator = self.generators["generator"]

    def enlist(self, critic: nn.Module, **others: nn.Module) -> None:
        """Sets `trained`, which is all that a checkpoint keeps, and each player's `optimisers`."""
        rates, device = self._settings, self._device
        self.trained = nn.ModuleDict({**self.generators, "tutor": self.tutor, "critic": critic, **others})
        self.trained.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for layer in self.trained.modules():
            if isinstance(layer, nn.BatchNorm2d) and rates.frozen_norms:
                layer.eval()
        painters = nn.ModuleDict(self.generators)
        weights = [*painters.parameters(), *self.tutor.parameters()]
        self.optimisers: dict[str, list[Optimizer]] = {"generator": []}
        if isinstance(rates, MuonSettings):
            matrices = [layer.weight for layer in painters.modules() if isinstance(layer, nn.Conv2d)]
            weights = [weight for weight in weights if all(weight is not matrix for matrix in matrices)]
            self.optimisers["generator"] = [
                Muon(matrices, rates.matrix_rate, rates.momentum, rates.weight_decay)
            ]
        adam = partial(Adam, betas=rates.betas, fused=True, capturable=device.type == "cuda")
        self.optimisers["generator"].append(adam(weights, rates.rate))
        self.optimisers["critic"] = [adam(critic.parameters(), rates.critic_rate)]

    def phase(self, progress: float) -> str:
        """Names the part of the run. Within one phase, every step must launch the same kernels."""
        return "full"

    def prepare(self, draw: Draw) -> None:
        """Make the step's random choices. `moves` may be a replay, so they must reach it in tensors."""
        self.tutor.prepare(draw)

    def moves(self, crops: Sequence[Tensor], phase: str) -> Moves:
        """Each player's weighted loss terms in turn. The loop steps that player alone before asking again.

        So one pass of a discriminator serves both players.
        """
        raise NotImplementedError

    def paint(self, crops: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor, Terms]:
        """From paired `Crops`: the input, the generator's picture, its target, and the tutor's terms.

        Where the truth is masked, the target is the picture itself, and no gradient flows.
        """
        sar, picture, valid, colour = crops
        sar, valid = channels_last(sar), valid[:, None]
        made, terms = self.tutor(self.generator, sar)
        made, real = made.float(), picture.permute(0, 3, 1, 2) / MID_LEVEL - 1
        real = torch.where(
            colour[:, None, None, None], real, losses.coloured_like(made.detach(), real, valid)
        )
        made, real = (torch.where(valid, image, made.detach()) for image in (made, real))
        return sar, made, real, terms


def build_generators(recipe: Recipe, sides: Sequence[Encoding]) -> dict[str, Generator]:
    if recipe.paired:
        return {"generator": recipe.generator(sides[0])}
    first, second = sides
    return {
        "generator": recipe.generator(first, len(second.bands)),
        "reverse": recipe.generator(second, len(first.bands)),
    }


def channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
