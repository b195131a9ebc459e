"""One pass over a split, in which every source shares the work on each real chip."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from sarlight.evaluation.chips import chip_windows
from sarlight.evaluation.judges import Judges
from sarlight.evaluation.measurements import ChipMeasurement, Measurements
from sarlight.evaluation.sources import Source
from sarlight.evaluation.split import Item, Split, View
from sarlight.model.engine import Mask, Pixels
from sarlight.model.tiling import Window
from sarlight.progress import Progress


@dataclass(frozen=True)
class Case:
    """A chip of the first source, with its LPIPS if it has a partner."""

    item: Item
    window: Window
    lpips: float | None


def score_split(
    split: Split, sources: Sequence[Source], judges: Judges, progress: Progress
) -> tuple[list[Measurements], list[Case]]:
    measurements, cases = [Measurements() for _ in sources], []
    for item in split.items:
        view = split.view(item)
        if not (windows := chip_windows(view.valid)):
            continue
        painted = [source.paint(view) for source in sources]
        for done, window in enumerate(windows):
            progress("Scoring", (item.number + done / len(windows)) / len(split.items))
            chips = _measure_chip(view, window, painted, judges)
            for chip, collected in zip(chips, measurements, strict=True):
                if chip:
                    collected.add(chip, item.number)
            if chips[0] and item.sar:
                cases.append(Case(item, window, chips[0].paired.get("lpips")))
    return measurements, cases


def _measure_chip(
    view: View, window: Window, painted: Sequence[tuple[Pixels, Mask] | None], judges: Judges
) -> list[ChipMeasurement | None]:
    area = window.slices()
    shared = view.valid[area]
    real = np.zeros((*shared.shape, 3), np.uint8) if view.truth is None else view.truth[area]
    shared_truth = cache(partial(judges.study, real, shared))

    def measure(picture: Pixels, own_valid: Mask) -> ChipMeasurement | None:
        valid = shared & own_valid[area]
        if not chip_windows(valid):
            return None
        if view.truth is None:
            return judges.measure_alone(picture[area], valid)
        chip = judges.measure(
            picture[area], shared_truth() if (valid == shared).all() else judges.study(real, valid)
        )
        return (
            chip
            if view.sar is not None
            else ChipMeasurement({}, chip.features, chip.real_features, chip.power)
        )

    def truth_alone() -> ChipMeasurement | None:
        return ChipMeasurement(real_features=shared_truth().features) if view.sar is None else None

    return [measure(*made) if made else truth_alone() for made in painted]
