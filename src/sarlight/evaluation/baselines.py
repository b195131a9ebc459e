"""What gives a score its meaning: two answers that know nothing, and real pictures of other places."""

from collections.abc import Iterator
from functools import cached_property
from itertools import cycle
from pathlib import Path

import numpy as np

from sarlight.datasets.reading import SplitReader
from sarlight.datasets.sampling import cut
from sarlight.evaluation.chips import chip_windows, spread
from sarlight.evaluation.sources import Source
from sarlight.evaluation.split import Split, View
from sarlight.model.painting import Mask, Pixels
from sarlight.model.tiling import Window

_COLOUR_IMAGES = 64


class FlatColour(Source):
    """The mean colour of the split's real pictures."""

    name, kind = "One flat colour", "baseline"

    def __init__(self, split: Split) -> None:
        self._paths, self._reader = list(split.optical.values()), split.reader

    @cached_property
    def _colour(self) -> Pixels:
        images = (self._reader.read_optical(self._paths[i]) for i in spread(_COLOUR_IMAGES, len(self._paths)))
        means = [picture[valid].mean(0) for picture, valid in images if valid.any()]
        return np.asarray(np.rint(np.mean(means or [[0, 0, 0]], axis=0)), np.uint8)

    def paint(self, view: View) -> tuple[Pixels, Mask] | None:
        return None if view.sar is None else (np.broadcast_to(self._colour, view.sar.shape), view.valid)


class SarItself(Source):
    name, kind = "The SAR image", "baseline"

    def paint(self, view: View) -> tuple[Pixels, Mask] | None:
        return None if view.sar is None else (view.sar, view.valid)


class OtherPlaces(Source):
    """Real chips of another split: the floor for FID and KID at this number of chips.

    Without another split, every second picture of this one is scored against the rest.
    """

    name, kind = "Real pictures of other places", "baseline"

    def __init__(self, split: Split) -> None:
        own, others = list(split.optical.values()), split.other_pictures()
        self._truths = set(own if others else own[: len(own) // 2 * 2 : 2])
        others = others or own[1::2]
        self._chips = _chips_of(split.reader, [others[i] for i in spread(len(self._truths), len(others))])

    def paint(self, view: View) -> tuple[Pixels, Mask] | None:
        if view.item.optical not in self._truths:
            return None
        picture, valid = np.zeros((*view.valid.shape, 3), np.uint8), np.zeros_like(view.valid)
        for window, (chip, chip_valid) in zip(chip_windows(view.valid), self._chips, strict=False):
            size = Window(0, 0, window.height, window.width)
            picture[window.slices()], valid[window.slices()] = cut(chip, size), cut(chip_valid, size)
        return picture, valid


def _chips_of(reader: SplitReader, paths: list[Path]) -> Iterator[tuple[Pixels, Mask]]:
    """The pictures' chips, over again for as long as they are asked for, if they have any."""
    found = False
    for number, path in enumerate(cycle(paths)):
        if number == len(paths) and not found:
            return
        picture, valid = reader.read_optical(path)
        for window in chip_windows(valid):
            found = True
            yield picture[window.slices()], valid[window.slices()]


def baselines_for(split: Split) -> list[Source]:
    return [FlatColour(split), SarItself(), OtherPlaces(split)]
