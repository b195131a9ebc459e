"""A frozen 3x3 convolution by Winograd's F(4x4, 3x3) (Lavin and Gray 2016).

It needs a quarter of the multiplications, and on a CPU runs wide layers twice as fast as PyTorch's own.
"""

from functools import cached_property
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sarlight.networks.devices import has_bf16

_POINTS = (0, 1, -1, 2, -2)
_VALUES_PER_PASS = 2**15
"""Rows of tiles are taken a few at a time, so that their transforms stay in the processor's cache."""


def _transforms() -> list[Tensor]:
    """For the input, the kernel and the output: 2-D interpolation at `_POINTS` and infinity."""

    def powers(count: int) -> Tensor:
        rows = [[point**power for power in range(count)] for point in _POINTS]
        return torch.tensor([*rows, [0] * (count - 1) + [1]], dtype=torch.float64)

    matrices = (torch.linalg.inv(powers(6)).T, powers(3), powers(4).T)
    return [torch.kron(matrix.contiguous(), matrix.contiguous()).float() for matrix in matrices]


class _Kernel:
    """A kernel with padding 1, transformed, to be applied to one channels-last image."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._into, of_kernel, self._back = _transforms()
        taps = weight.permute(2, 3, 1, 0)
        self._kernel = (of_kernel @ taps.reshape(9, -1)).view(36, *taps.shape[2:])
        self._bias = bias

    def __call__(self, images: Tensor) -> Tensor:
        count, inputs, height, width = images.shape
        padded = F.pad(images.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4))
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        rows, cols = tiles.shape[3:5]
        result = images.new_empty(count, rows, 4, cols, 4, len(self._bias))
        step = max(1, _VALUES_PER_PASS // (cols * inputs))
        for first, row in product(range(0, count, together := max(1, step // rows)), range(0, rows, step)):
            part = (slice(first, first + together), slice(row, row + step))
            spectra = (self._into @ tiles[:, :, *part].reshape(36, -1)).view(36, -1, inputs)
            blocks = self._back @ (spectra @ self._kernel).view(36, -1)
            blocks = blocks.view(4, 4, *result[part].shape[:2], cols, -1)
            torch.add(blocks.permute(2, 3, 0, 4, 1, 5), self._bias, out=result[part])
        return result.view(count, 4 * rows, 4 * cols, -1)[:, :height, :width].permute(0, 3, 1, 2)


class WinogradConv(nn.Module):
    """Stands in for a frozen convolution with padding 1 and a bias. Gradients pass through it."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        self._weight = conv.weight.detach()
        self.kernel = _Kernel(self._weight, conv.bias.detach())

    @cached_property
    def adjoint(self) -> _Kernel:
        return _Kernel(self._weight.transpose(0, 1).flip(2, 3), torch.zeros(self._weight.shape[1]))

    def forward(self, images: Tensor) -> Tensor:
        result: Tensor = _Convolution.apply(images, self)
        return result


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, conv: WinogradConv) -> Tensor:
        context.conv = conv
        return conv.kernel(images).detach()  # no view, so that a ReLU may change it in place

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.conv.adjoint(gradients[0]), None


def fastest_layers(vgg: nn.Module, device: torch.device) -> list[nn.Module]:
    """A frozen VGG's layers, with its wide convolutions replaced wherever that is faster."""
    winograd = device.type == "cpu" and not has_bf16(device)
    return [
        WinogradConv(layer) if winograd and isinstance(layer, nn.Conv2d) and layer.in_channels > 64 else layer
        for layer in vgg.children()
    ]
