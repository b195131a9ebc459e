"""ILF-BDSNet's final generator, as the yardstick for speed. Its weights are random, which costs the same."""

import time

import torch
from torch import Tensor, nn

INNER_WIDTHS = [16 * width for width in (32, 16, 32, 16, 16, 24, 32, 20, 32)]
PARAMETERS = 6_838_211


def separable(inputs: int, outputs: int) -> list[nn.Module]:
    depthwise = nn.Conv2d(inputs, inputs, 3, groups=inputs)
    return [nn.ReflectionPad2d(1), depthwise, nn.Conv2d(inputs, outputs, 1), nn.InstanceNorm2d(outputs)]


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def student() -> nn.Module:
    def activated(*layers: nn.Module) -> list[nn.Module]:
        return [*layers, nn.InstanceNorm2d(layers[-1].out_channels), nn.ReLU(inplace=True)]

    layers = activated(nn.ReflectionPad2d(3), nn.Conv2d(3, 32, 7))
    for width in (32, 64, 128, 256):
        layers += activated(nn.Conv2d(width, 2 * width, 3, 2, 1))
    for inner in INNER_WIDTHS:
        layers.append(Residual(*separable(512, inner), nn.ReLU(inplace=True), *separable(inner, 512)))
    for width in (256, 128, 64, 32):
        layers += activated(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, output_padding=1))
    network = nn.Sequential(Residual(*layers, nn.ReflectionPad2d(3), nn.Conv2d(32, 3, 7)), nn.Tanh()).eval()
    assert sum(weight.numel() for weight in network.parameters()) == PARAMETERS
    return network


@torch.inference_mode()
def megapixels_per_second() -> float:
    """In plain fp32 PyTorch on all cores: the median rate on 256-pixel chips, at its best batch size."""
    network, rates = student(), []
    for batch in (1, 2, 8):
        chips, seconds = torch.rand(batch, 3, 256, 256), []
        for _ in range(2 + 24 // batch):
            started = time.perf_counter()
            network(chips)
            seconds.append(time.perf_counter() - started)
        rates.append(batch * 256**2 / 1e6 / torch.tensor(seconds[2:]).median().item())
    return max(rates)


if __name__ == "__main__":
    print(megapixels_per_second())
