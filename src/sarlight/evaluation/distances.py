"""FID and KID between two sets of (N, D) features, in forms that make resampling cheap.

Each takes `counts`, which say how often each row of both sets occurs in a resample.
"""

import torch
from torch import Tensor

MIN_FID_CHIPS = 50
"""Below this, an FID says more about the number of chips than about the pictures."""


class Distances:
    def __init__(self, made: Tensor, real: Tensor) -> None:
        self._made, self._real = made.double(), real.double()
        pairs = ((self._made, self._made), (self._real, self._real), (self._made, self._real))
        self._kernels = [(a @ b.T / a.shape[1] + 1) ** 3 for a, b in pairs]

    def fid(self, counts: Tensor) -> float:
        rows, counts = counts.nonzero()[:, 0], counts[counts > 0].double()
        means = [counts @ features[rows] / counts.sum() for features in (self._made, self._real)]
        gain = (counts / (counts.sum() - 1)).sqrt()[:, None]
        a, b = (
            (features[rows] - mean) * gain
            for features, mean in zip((self._made, self._real), means, strict=True)
        )
        if len(a) > a.shape[1]:
            a, b = torch.linalg.qr(a, mode="r").R, torch.linalg.qr(b, mode="r").R
        # The trace of the root of the covariances' product, from a matrix no larger than N x N.
        cross = torch.linalg.svdvals(a @ b.T).sum()
        return float((means[0] - means[1]).square().sum() + a.square().sum() + b.square().sum() - 2 * cross)

    def kid(self, counts: Tensor) -> float:
        """The unbiased estimate over all pairs. Copies of one chip do not count as a pair."""
        counts = counts.double()
        made, real, across = self._kernels
        pairs = counts.sum() ** 2 - counts.square().sum()
        within = sum((counts @ k @ counts - counts.square() @ k.diagonal()) / pairs for k in (made, real))
        return float(within - 2 * (counts @ across @ counts) / counts.sum() ** 2)
