"""From measurements of single chips to the scores of a set, with intervals."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sarlight.evaluation.chips import CHIP_PX
from sarlight.evaluation.distances import MIN_FID_CHIPS, Distances

PAIRED_METRICS = ("lpips", "mse", "psnr", "ssim")
MIN_SCENES = 5
"""Resampling fewer scenes than this gives no interval worth the name."""
RESAMPLES = 200
MAX_FEATURE_CHIPS = 5000
_MAX_FID_RESAMPLE_WORK = 200 * 400**3


@dataclass(frozen=True)
class ChipMeasurement:
    """`paired` is empty without a partner. `features` and `power` are None for a chip with gaps."""

    paired: dict[str, float]
    features: Tensor | None
    real_features: Tensor | None
    power: Tensor | None


class Measurements:
    """One source's chips. Only their features and a few numbers each are kept."""

    def __init__(self) -> None:
        self.paired: list[dict[str, float]] = []
        self._scenes: list[int] = []
        self._features: list[tuple[Tensor, Tensor, int]] = []
        self._power = torch.zeros(CHIP_PX, CHIP_PX)

    def add(self, chip: ChipMeasurement, scene: int) -> None:
        self.paired.append(chip.paired)
        self._scenes.append(scene)
        if chip.features is not None and chip.real_features is not None:
            self._features.append((chip.features, chip.real_features, scene))
        if chip.power is not None:
            self._power += chip.power

    @property
    def feature_chips(self) -> int:
        return min(len(self._features), MAX_FEATURE_CHIPS)

    def scores(self) -> dict[str, float | None]:
        """None stands for a score that these chips cannot give."""
        once = np.ones(max(self._scenes) + 1)
        return self._scores(once, *self._distances()) | {
            "grid_peak": grid_peak(self._power),
            "chips": len(self.paired),
        }

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals from resampling whole scenes, since the chips of a scene are alike.

        A resample repeats chips, which raises FID, so each interval is centred on its score.
        """
        scenes = np.unique(self._scenes)
        if len(scenes) < MIN_SCENES:
            return {}
        rng, distances = np.random.default_rng(0), self._distances()
        with_fid = max(20, _MAX_FID_RESAMPLE_WORK // max(min(self.feature_chips, 2048), 1) ** 3)
        draws = [
            self._scores(
                np.bincount(rng.choice(scenes, len(scenes)), minlength=scenes[-1] + 1),
                *distances,
                fid=i < with_fid,
            )
            for i in range(RESAMPLES)
        ]
        intervals = {}
        for name, score in self._scores(np.ones(scenes[-1] + 1), *distances).items():
            values = [value for draw in draws if (value := draw[name]) is not None]
            if score is not None and values:
                low, middle, high = np.percentile(values, [2.5, 50, 97.5]).tolist()
                intervals[name] = (score + low - middle, score + high - middle)
        return intervals

    def _distances(self) -> tuple[Distances | None, list[int]]:
        if self.feature_chips < 2:
            return None, []
        kept = np.linspace(0, len(self._features) - 1, self.feature_chips).round().astype(int)
        made, real, scenes = zip(*(self._features[i] for i in kept), strict=True)
        return Distances(torch.stack(made), torch.stack(real)), list(scenes)

    def _scores(
        self,
        scene_counts: np.ndarray,
        distances: Distances | None,
        feature_scenes: list[int],
        fid: bool = True,
    ) -> dict[str, float | None]:
        scores: dict[str, float | None] = dict.fromkeys(("fid", "kid", *PAIRED_METRICS))
        counts = torch.from_numpy(scene_counts[feature_scenes])
        if distances and counts.count_nonzero() > 1:
            scores["kid"] = distances.kid(counts)
            scores["fid"] = distances.fid(counts) if fid and len(counts) >= MIN_FID_CHIPS else None
        for name in self.paired[0]:
            scores[name] = float(
                np.average([chip[name] for chip in self.paired], weights=scene_counts[self._scenes])
            )
        return scores


def grid_peak(power: Tensor) -> float | None:
    """Power at the frequencies of an 8-pixel grid over their surroundings. Real images give about 1."""
    around = F.pad(power[None], (4, 4, 4, 4), mode="circular")[0]
    grid = range(CHIP_PX // 8, CHIP_PX, CHIP_PX // 8)
    peaks = torch.stack([power[v, u] / around[v : v + 9, u : u + 9].median() for v in grid for u in grid])
    return peak if math.isfinite(peak := float(peaks.max())) else None
