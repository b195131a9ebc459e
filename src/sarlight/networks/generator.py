"""What every generator offers to training, export and translation."""

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

CHIP_PX = 256


class Generator(nn.Module):
    """Maps (N, bands, H + 2 halo, W + 2 halo) to a picture (N, 3, H, W) from -1 to 1.

    H and W are multiples of `stride_px`. Values beyond the range are clipped on export.
    """

    bands: int
    stride_px: int
    halo_px: int

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def gmacs(self) -> float:
        """True multiply-accumulates for each 256 x 256 pixels of a large image, in billions."""

        def macs(rows: int, cols: int) -> float:
            size = (CHIP_PX * chips + 2 * self.halo_px for chips in (rows, cols))
            with torch.no_grad(), FlopCounterMode(display=False) as counter:
                self(torch.zeros(1, self.bands, *size, device=next(self.parameters()).device))
            return float(counter.get_total_flops()) / 2

        # The count is bilinear in height and width; this is its area term, free of the halo.
        return (macs(2, 2) - 2 * macs(2, 1) + macs(1, 1)) / 1e9

    def for_export(self) -> tuple[nn.Module, int]:
        """A network that paints square cells of pixels, and the side of a cell.

        It gives (N, side * side * 3, H / side, W / side) in grey levels, ordered by row, column and colour.
        """
        raise NotImplementedError


def to_levels(picture: Tensor) -> Tensor:
    """A generator's (N, 3, H, W) output as (N, H, W, 3) bytes."""
    return (picture.float() * 127.5 + 127.5).round().clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1)
