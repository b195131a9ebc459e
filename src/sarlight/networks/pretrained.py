"""ImageNet networks from timm, with real weights or not at all."""

import os
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from sarlight.errors import ModelError

WEIGHTS_VARIABLE = "SARLIGHT_WEIGHTS"
_HUB_FILE = "model.safetensors"


def weights_file(name: str) -> Path:
    """`NAME.safetensors` in the user's folder, or else Hugging Face's `timm/NAME`, fetched once."""
    if folder := os.environ.get(WEIGHTS_VARIABLE):
        if not (path := Path(folder, f"{name}.safetensors")).is_file():
            raise ModelError(f"{path} does not exist; save {_HUB_FILE} of huggingface.co/timm/{name} there.")
        return path
    if isinstance(cached := try_to_load_from_cache(f"timm/{name}", _HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(f"timm/{name}", _HUB_FILE))
    except Exception as error:  # the hub's client raises its own, HTTP and OS errors
        raise ModelError(
            f"Cannot download the weights timm/{name} ({type(error).__name__}); connect once, or put "
            f"{name}.safetensors in a folder and set {WEIGHTS_VARIABLE} to it."
        ) from error


class Pretrained(nn.Module):
    """A frozen timm network that takes pictures from -1 to 1. `options` go to `timm.create_model`."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__()
        path = weights_file(name)
        self.network = timm.create_model(name, **options)
        try:
            missing = self.network.load_state_dict(load_file(path), strict=False).missing_keys
        except (SafetensorError, RuntimeError):
            missing = ["all"]
        if missing:
            raise ModelError(f"{path} does not hold the weights of {name}; download it again.")
        config: Any = self.network.pretrained_cfg
        mean, std = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
        self.gain: Tensor
        self.shift: Tensor
        self.register_buffer("gain", 0.5 / std)
        self.register_buffer("shift", (0.5 - mean) / std)
        self.requires_grad_(False).eval()

    def standardize(self, pictures: Tensor) -> Tensor:
        return (pictures * self.gain + self.shift).contiguous(memory_format=torch.channels_last)


class ResNetStages(Pretrained):
    """The first stages of a ResNet."""

    def __init__(self, name: str, stages: int) -> None:
        super().__init__(name, features_only=True, out_indices=tuple(range(1, stages + 1)))
        info: Any = self.network.feature_info
        self.widths: list[int] = info.channels()
        fold_batch_norms(self.network)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features: list[Tensor] = self.network(self.standardize(pictures))
        return features


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each BatchNorm into the convolution registered just before it, in a network in eval mode."""
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (conv_name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
            if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                setattr(parent, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
