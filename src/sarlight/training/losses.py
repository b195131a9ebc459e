"""Loss terms. Pictures are (N, 3, H, W) from -1 to 1, and features are lists of (N, C, H, W)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

_AREA = (2, 3)


def _centred(images: Tensor) -> Tensor:
    return images - images.mean(_AREA, keepdim=True)


def pixel(made: Tensor, real: Tensor) -> Tensor:
    """L1 on 4x4 means."""
    return F.avg_pool2d(made - real, 4).abs().mean()


def structure(made: Tensor, real: Tensor) -> Tensor:
    """`pixel` without each crop's mean colour. Under a wrong mean, L1 pushes every pixel the same way."""
    return _centred(F.avg_pool2d(made - real, 4)).abs().mean()


def discordance(made: Tensor, real: Tensor) -> Tensor:
    """One less the concordance correlation of smoothed brightness, damped where both are flat."""
    a, b = (_centred(F.avg_pool2d(pictures.mean(1, keepdim=True), 8, 4)) for pictures in (made, real))
    return ((a - b).square().mean(_AREA) / ((a.square() + b.square()).mean(_AREA) + 2e-3)).mean()


def perceptual(made: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """Squared distance between feature vectors of unit length, summed over the maps."""

    def unit(features: Tensor) -> Tensor:
        return features * (features.float().square().sum(1, keepdim=True) + 1e-6).rsqrt()

    return torch.stack(
        [(unit(a) - unit(b)).square().sum(1).mean() for a, b in zip(made, real, strict=True)]
    ).sum()


def texture(made: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """Squared distance between each crop's feature means and spreads, relative to the real variance."""

    def moments(features: Tensor) -> tuple[Tensor, Tensor]:
        return features.mean(_AREA), (_centred(features).square().mean(_AREA) + 1e-5).sqrt()

    gaps = []
    for a, b in zip(made, real, strict=True):
        (mean_a, std_a), (mean_b, std_b) = moments(a.float()), moments(b.float())
        variance = std_b.square().mean() + mean_b.var(0, correction=0).mean()
        gaps.append(((mean_a - mean_b).square() + (std_a - std_b).square()).mean() / variance)
    return torch.stack(gaps).sum()


def least_squares(scores: Sequence[Tensor], target: float) -> Tensor:
    """LSGAN, summed over the discriminators."""
    return torch.stack([(score.float() - target).square().mean() for score in scores]).sum()


def coloured_like(made: Tensor, grey: Tensor, valid: Tensor) -> Tensor:
    """A grey picture with the hue and mean brightness of `made`: a target that teaches structure alone."""
    change = (grey - made.mean(1, keepdim=True)) * valid
    return (
        made
        + (change - change.sum(_AREA, keepdim=True) / valid.sum(_AREA, keepdim=True).clamp(min=1)) * valid
    )
