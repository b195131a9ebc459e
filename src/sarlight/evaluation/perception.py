"""The pretrained networks behind FID, KID and LPIPS. Pictures are (N, 3, H, W) from -1 to 1."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sarlight.errors import InputError, ModelError
from sarlight.networks.devices import has_bf16
from sarlight.networks.pretrained import WEIGHTS_VARIABLE, Pretrained

INCEPTION, VGG = "inception_v3.tv_in1k", "vgg16.tv_in1k"
TENSORFLOW_INCEPTION = "weights-inception-2015-12-05-6726825d.pth"


class TimmInception(Pretrained):
    weights = f"timm/{INCEPTION}"
    resizing = "bilinear to 299 x 299, half-pixel centres, no antialiasing"

    def __init__(self) -> None:
        super().__init__(INCEPTION, num_classes=0)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = super().forward(F.interpolate(pictures, 299, mode="bilinear"))
        return features


class TensorFlowInception(nn.Module):
    """The network behind published FIDs, as torchmetrics runs it."""

    weights = f"torch-fidelity/{TENSORFLOW_INCEPTION}"
    resizing = "bilinear to 299 x 299, as TensorFlow 1 does it"

    def __init__(self) -> None:
        from torchmetrics.image.fid import NoTrainInceptionV3

        super().__init__()
        path = os.environ.get(WEIGHTS_VARIABLE) and str(
            Path(os.environ[WEIGHTS_VARIABLE], TENSORFLOW_INCEPTION)
        )
        try:
            self.network = NoTrainInceptionV3("inception-v3-compat", ["2048"], path or None)
        except Exception as error:  # whatever downloading or unpickling raised
            raise ModelError(
                f"Cannot load {path or TENSORFLOW_INCEPTION} ({type(error).__name__}); get it from the "
                f"releases of github.com/toshas/torch-fidelity, and set {WEIGHTS_VARIABLE} to its folder."
            ) from error

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.network((pictures * 127.5 + 127.5).round().to(torch.uint8))
        return features


def load_inception(name: str) -> TimmInception | TensorFlowInception:
    if name not in ("timm", "tensorflow"):
        raise InputError(f"There are no Inception weights {name!r}; use --inception timm or tensorflow.")
    return TimmInception() if name == "timm" else TensorFlowInception()


class Lpips(Pretrained):
    """Zhang et al. (2018) on VGG-16, in two halves, so that a real picture's half can be reused."""

    weights = f"timm/{VGG}, with the linear weights that torchmetrics ships"
    TAPS = (3, 8, 15, 22, 29)

    def __init__(self) -> None:
        super().__init__(VGG, part="features")
        package = find_spec("torchmetrics")  # importing it takes seconds
        if package is None or package.origin is None:
            raise ModelError('LPIPS needs torchmetrics; in sarlight\'s folder, run: pip install ".[train]"')
        file = Path(package.origin).parent / "functional/image/lpips_models/vgg.pth"
        linear = torch.load(file, map_location="cpu", weights_only=True).values()
        self.linear = nn.ParameterList(weight.flatten() for weight in linear).requires_grad_(False)

    def taps(self, picture: Tensor) -> Iterator[Tensor]:
        """One picture's (C, H, W) maps of unit-length vectors, computed as they are asked for."""
        device = picture.device
        # Without AVX-512, NNPACK's Winograd convolution beats PyTorch's default on all but small maps.
        winograd = (
            device.type == "cpu"
            and torch.backends.cpu.get_cpu_capability() == "AVX2"
            and torch.backends.nnpack.is_available()
        )
        x = self.standardize(picture).contiguous(
            memory_format=torch.contiguous_format if winograd else torch.channels_last
        )
        for index, layer in enumerate(self.network.children()):
            if winograd and isinstance(layer, nn.Conv2d) and layer.in_channels > 3 and min(x.shape[2:]) >= 32:
                x = torch._nnpack_spatial_convolution(x, layer.weight, layer.bias, 1)
            elif winograd and isinstance(layer, nn.MaxPool2d):
                x = _max_pool(x)
            else:
                with torch.autocast(
                    device.type, torch.bfloat16, enabled=device.type == "cpu" and has_bf16(device)
                ):
                    x = layer(x)
            if index in self.TAPS:
                features = x[0].float()
                yield features * features.square().sum(0).clamp_(min=1e-24).rsqrt_()

    def distance(self, made: list[Tensor], real: list[Tensor], valid: Tensor) -> float:
        """The mean over valid pixels, given both pictures' taps and an (H, W) mask."""
        total = 0.0
        for a, b, linear in zip(made, real, self.linear, strict=True):
            gap = linear @ (a - b).square_().flatten(1)
            share = F.adaptive_avg_pool2d(valid[None].float(), (a.shape[1], a.shape[2])).flatten()
            total += float(gap @ share / share.sum())
        return total


def _max_pool(x: Tensor) -> Tensor:
    """2x2 max pooling, which PyTorch's own does slowly on this memory layout."""
    x = x[..., : x.shape[2] // 2 * 2, : x.shape[3] // 2 * 2]
    x = torch.maximum(x[..., ::2, :], x[..., 1::2, :])
    return torch.maximum(x[..., ::2], x[..., 1::2])
