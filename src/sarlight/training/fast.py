"""The objective of the `fast` recipe."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import nn
from torch.optim import Adam, Optimizer

from sarlight.networks.critics import FastCritic
from sarlight.networks.fast import FastGenerator
from sarlight.networks.generator import Generator
from sarlight.networks.pretrained import Pretrained
from sarlight.training import losses
from sarlight.training.objective import Batch, Terms
from sarlight.training.optimiser import Muon
from sarlight.training.recipe import Recipe

BACKBONE, BACKBONE_WIDTHS = "resnet18.a1_in1k", (64, 128, 256)


def build_generator(recipe: Recipe, bands: int) -> Generator:
    network = recipe.network
    return FastGenerator(bands, network.stem, network.widths, network.inner, network.kernels)


class FastObjective:
    """Fidelity at a quarter of the resolution, and texture as a pretrained ResNet and a critic see it."""

    def __init__(self, recipe: Recipe, bands: int, device: torch.device) -> None:
        self.weights, rates = recipe.loss, recipe.optimiser
        self.generator = build_generator(recipe, bands)
        self.critic = FastCritic(BACKBONE_WIDTHS, recipe.network.critic)
        self.backbone = Pretrained(BACKBONE, features_only=True, out_indices=(1, 2, 3))
        self.trained = nn.ModuleDict({"generator": self.generator, "critic": self.critic})
        for network in (self.trained, self.backbone):
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        matrices = [layer.weight for layer in self.generator.modules() if isinstance(layer, nn.Conv2d)]
        others = [weight for weight in self.generator.parameters() if all(weight is not m for m in matrices)]
        adam = partial(Adam, betas=rates.betas, fused=True, capturable=device.type == "cuda")
        self.optimisers: dict[str, list[Optimizer]] = {
            "generator": [
                Muon(matrices, rates.matrix_rate, rates.momentum, rates.weight_decay),
                adam(others, rates.rate),
            ],
            "critic": [adam(self.critic.parameters(), rates.critic_rate)],
        }

    def phase(self, progress: float) -> str:
        return "warm-up" if progress < self.weights.warm_up else "full"

    def moves(self, batch: Batch, phase: str) -> Iterator[tuple[str, Terms]]:
        weights = self.weights
        made = self.generator(batch.sar).float()
        real = torch.where(
            batch.colour, batch.real, losses.coloured_like(made.detach(), batch.real, batch.valid)
        )
        made, real = (torch.where(batch.valid, picture, made.detach()) for picture in (made, real))
        terms = {
            "pixel": weights.pixel * losses.pixel(made, real),
            "structure": weights.structure * losses.structure(made, real),
            "correlation": weights.correlation * losses.discordance(made, real),
        }
        if phase == "warm-up":
            yield "generator", terms
            return

        made_features, real_features = self.backbone(made), self.backbone(real)
        self.critic.requires_grad_(False)
        terms["perceptual"] = weights.perceptual * losses.perceptual(made_features, real_features)
        terms["texture"] = weights.texture * losses.texture(made_features, real_features)
        terms["adversarial"] = weights.adversarial * losses.least_squares(self.critic(made, made_features), 1)
        yield "generator", terms

        self.critic.requires_grad_(True)
        pairs = zip([made, *made_features], [real, *real_features], strict=True)
        pictures, *features = (torch.cat([one.detach(), other]) for one, other in pairs)
        on_made, on_real = zip(*(score.chunk(2) for score in self.critic(pictures, features)), strict=True)
        yield "critic", {"critic": (losses.least_squares(on_made, 0) + losses.least_squares(on_real, 1)) / 2}
