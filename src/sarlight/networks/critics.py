"""The small discriminators of the `fast` recipe."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm


def _head(*layers: tuple[int, int, int, int]) -> nn.Sequential:
    """Spectral-norm convolutions, each given as (inputs, outputs, kernel, stride)."""
    modules: list[nn.Module] = []
    for inputs, outputs, kernel, stride in layers:
        modules += [
            spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)),
            nn.LeakyReLU(0.2),
        ]
    return nn.Sequential(*modules[:-1])


class FastCritic(nn.Module):
    """PatchGANs on the picture at full and half resolution, and a head on each pretrained feature map."""

    def __init__(self, feature_widths: Sequence[int], width: int) -> None:
        super().__init__()
        wide = 4 * width
        self.on_pixels = nn.ModuleList(
            _head((3, width, 4, 2), (width, 2 * width, 4, 2), (2 * width, wide, 4, 2), (wide, 1, 3, 1))
            for _ in range(2)
        )
        self.on_features = nn.ModuleList(
            _head((inputs, wide, 1, 1), (wide, wide, 3, 2), (wide, 1, 1, 1)) for inputs in feature_widths
        )

    def forward(self, pictures: Tensor, features: Sequence[Tensor]) -> list[Tensor]:
        heads, inputs = [*self.on_pixels, *self.on_features], [pictures, F.avg_pool2d(pictures, 2), *features]
        return [head(seen) for head, seen in zip(heads, inputs, strict=True)]
