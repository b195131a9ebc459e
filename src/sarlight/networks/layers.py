"""Parts and treatments that several networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

EPSILON = 1e-5


class InstanceNorm(nn.Module):
    """Without affine terms. On a CPU, a batch norm of each image is much faster than PyTorch's own."""

    def forward(self, features: Tensor) -> Tensor:
        if not features.is_cpu:
            return F.instance_norm(features, eps=EPSILON)
        return torch.cat(
            [F.batch_norm(one, None, None, training=True, eps=EPSILON) for one in features.split(1)]
        )


@torch.no_grad()
def initialise(network: nn.Module) -> None:
    """Kernels from N(0, 0.02) and biases at zero, as in pix2pix and CycleGAN."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and not layer.weight.is_meta:
            layer.weight.normal_(0, 0.02)
            if layer.bias is not None:
                layer.bias.zero_()


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each BatchNorm into the convolution registered just before it. timm's may hold the activation."""
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d | nn.ConvTranspose2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm, conv.transposed))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))


def first_channels(tensor: Tensor, shape: torch.Size) -> Tensor:
    """The part of a wide network's tensor that a narrower one uses, as a view."""
    return tensor[tuple(map(slice, shape))]
