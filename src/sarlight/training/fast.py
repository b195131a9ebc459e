"""The objective of the `fast` recipe."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Adam, Optimizer

from sarlight.networks.critics import FastCritic
from sarlight.networks.fast import FastGenerator
from sarlight.networks.generator import Generator
from sarlight.networks.pretrained import ResNetStages
from sarlight.training.objective import Batch, Terms
from sarlight.training.optimiser import Muon
from sarlight.training.recipe import Recipe


def build_generator(recipe: Recipe, bands: int) -> Generator:
    return FastGenerator(bands, **recipe.network.model_dump())


def least_squares(scores: Sequence[Tensor], target: float) -> Tensor:
    return torch.stack([(score.float() - target).square().mean() for score in scores]).sum()


def unit(features: Tensor) -> Tensor:
    return features * (features.float().square().sum(1, keepdim=True) + 1e-6).rsqrt()


def texture_gap(made: Tensor, real: Tensor, mode: str) -> Tensor:
    a, b = (x.float().permute(0, 2, 3, 1).flatten(1, 2) for x in (made, real))
    if mode.endswith("B"):
        a, b = a.flatten(0, 1)[None], b.flatten(0, 1)[None]
    scale = b.var((0, 1)).mean()
    if mode.startswith("sw"):
        d = F.normalize(torch.randn(a.shape[2], 32, device=a.device), dim=0)
        return ((a @ d).mT.sort()[0] - (b @ d).mT.sort()[0]).square().mean() / scale
    if mode.startswith("ms"):
        return ((a.mean(1) - b.mean(1)).square() + ((a.var(1) + 1e-5).sqrt() - (b.var(1) + 1e-5).sqrt()).square()).mean() / scale
    ma, mb = a.mean(1, keepdim=True), b.mean(1, keepdim=True)
    ca, cb = ((x - m).mT @ (x - m) / x.shape[1] for x, m in ((a, ma), (b, mb)))
    return (ma - mb).square().mean() / scale + (ca - cb).square().mean() / cb.square().mean() * 0.5


def spectrum_gap(made: Tensor, real: Tensor) -> Tensor:
    def log_power(pictures: Tensor) -> Tensor:
        power = torch.view_as_real(torch.fft.rfft2(pictures.float(), norm="ortho")).square().sum(-1)
        return F.avg_pool2d(power.mean(0)[None], 4).add(1e-5).log()

    return (log_power(made) - log_power(real)).square().mean()


def grid_strength(pictures: Tensor) -> Tensor:
    count, _, height, width = pictures.shape
    phases = pictures.float().reshape(count, 3, height // 16, 16, width // 16, 16).mean((0, 2, 4))
    return (phases - phases.mean((1, 2), keepdim=True)).square().mean()


def with_colour_of(made: Tensor, grey: Tensor) -> Tensor:
    """A grey picture's structure, with the hue and mean brightness of `made`."""
    brightness = made.mean(1, keepdim=True)
    level = (brightness - grey[:, :1]).mean((2, 3), keepdim=True)
    return made - brightness + grey + level


class FastObjective:
    def __init__(self, recipe: Recipe, bands: int, device: torch.device) -> None:
        self.weights, settings = recipe.loss, recipe.optimiser
        w = self.weights
        self.generator = build_generator(recipe, bands)
        self.backbone = ResNetStages(w.backbone, w.stages)
        self.critic = FastCritic(self.backbone.widths, w.cw, w.cs, w.fw, w.fk)
        self.trained = nn.ModuleDict({"generator": self.generator, "critic": self.critic})
        for network in (self.trained, self.backbone):
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        matrices = [m.weight for m in self.generator.modules() if isinstance(m, nn.Conv2d) and settings.matrix_rate]
        others = [p for p in self.generator.parameters() if all(p is not m for m in matrices)]
        self.optimisers: dict[str, list[Optimizer]] = {
            "generator": [Adam(others, settings.rate, settings.betas, fused=True)]
            + ([Muon(matrices, settings.matrix_rate, settings.momentum, settings.weight_decay)] if matrices else []),
            "critic": [Adam(self.critic.parameters(), settings.critic_rate, settings.betas, fused=True)],
        }

    def moves(self, batch: Batch, progress: float) -> Iterator[tuple[str, Terms]]:
        weights = self.weights
        made = self.generator(batch.sar).float()
        real = torch.where(batch.colour, batch.real, with_colour_of(made.detach(), batch.real))
        made = torch.where(batch.valid, made, real)
        terms = {"pixel": weights.pixel * F.avg_pool2d(made - real, weights.pool).abs().mean()}
        if progress < weights.warm_up:
            yield "generator", terms
            return
        made_features, real_features = self.backbone(made), self.backbone(real)
        pairs = list(zip(made_features, real_features, strict=True))
        terms["perceptual"] = weights.perceptual * sum((unit(a) - unit(b)).square().sum(1).mean() for a, b in pairs)
        if weights.texture:
            with torch.autocast(made.device.type, enabled=False):
                terms["texture"] = weights.texture * sum(texture_gap(a, b, weights.tmode) for a, b in pairs)
        if weights.spectrum:
            terms["spectrum"] = weights.spectrum * spectrum_gap(made, real)
        if weights.grid:
            terms["grid"] = weights.grid * grid_strength(made - real)
        if not weights.adversarial:
            yield "generator", terms
            return
        self.critic.requires_grad_(False)
        terms["adversarial"] = weights.adversarial * least_squares(self.critic(made, made_features), 1)
        yield "generator", terms

        self.critic.requires_grad_(True)
        scores = self.critic(torch.cat([made.detach(), real]), [torch.cat([a.detach(), b]) for a, b in pairs])
        on_made, on_real = zip(*(score.chunk(2) for score in scores), strict=True)
        yield "critic", {"critic": (least_squares(on_made, 0) + least_squares(on_real, 1)) / 2}
