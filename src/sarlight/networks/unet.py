"""Pix2pix's generator (Isola et al. 2017)."""

import torch
from torch import Tensor, nn

from sarlight.networks.generator import Generator, Taps
from sarlight.networks.layers import initialise


class UnetGenerator(Generator):
    """Halves the resolution `levels` times, with `width` doubling up to eightfold."""

    stride_px = 1

    def __init__(self, bands: int, outputs: int, *, width: int, levels: int, window_px: int) -> None:
        super().__init__()
        self.bands, self.outputs, self.window_px = bands, outputs, window_px
        widths = [width * min(2**level, 8) for level in range(levels)]
        self.downs = nn.ModuleList([nn.Conv2d(bands, width, 4, 2, 1, bias=False)])
        self.ups = nn.ModuleList([nn.Sequential(nn.ReLU(), nn.ConvTranspose2d(2 * width, outputs, 4, 2, 1))])
        for level in range(1, levels):
            outer, inner, deepest = widths[level - 1], widths[level], level == levels - 1
            down = [nn.LeakyReLU(0.2), nn.Conv2d(outer, inner, 4, 2, 1, bias=False), nn.BatchNorm2d(inner)]
            rise = nn.ConvTranspose2d(inner if deepest else 2 * inner, outer, 4, 2, 1, bias=False)
            dropout = [nn.Dropout(0.5)] if level > 3 and not deepest else []
            self.downs.append(nn.Sequential(*down[: 2 if deepest else 3]))
            self.ups.append(nn.Sequential(nn.ReLU(), rise, nn.BatchNorm2d(outer), *dropout))
        initialise(self)

    def decode(self, sar: Tensor, encoded: Tensor, taps: Taps = None) -> Tensor:
        skips = []
        for down in self.downs:
            skips.append(encoded := down(encoded))
        features = self.ups[-1](skips.pop())
        for level in reversed(range(len(skips))):
            features = self.ups[level](torch.cat([skips[level], features], 1))
        return torch.tanh(features)
