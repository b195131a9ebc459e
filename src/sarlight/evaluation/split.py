"""The images that an evaluation runs over, paired or not."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sarlight.datasets.layout import SPLITS, Dataset
from sarlight.datasets.reading import SplitReader
from sarlight.errors import DatasetError
from sarlight.model.painting import Mask, Pixels
from sarlight.model.tiling import Window
from sarlight.settings import nearest
from sarlight.translation.preview import sar_levels


@dataclass(frozen=True)
class Item:
    """A pair, or a lone image of an unpaired split. Each counts as one scene."""

    number: int
    sar: Path | None
    optical: Path | None


@dataclass(frozen=True)
class View:
    """An item as (H, W, 3) pictures, and where all that it has is valid."""

    item: Item
    name: str
    sar: Pixels | None
    truth: Pixels | None
    valid: Mask


class Split:
    def __init__(self, dataset: Dataset, name: str) -> None:
        if name not in SPLITS:
            raise DatasetError(f"There is no split {name!r}; {nearest(name, SPLITS)}")
        self.dataset, self.name, self.reader = dataset, name, SplitReader(dataset, name)
        self.sar, self.optical = dataset.sides(name)
        if not (self.sar and self.optical):
            raise DatasetError(
                f"{dataset.path / name} needs images in sar and optical; add them, or give another --split."
            )
        self.is_paired = dataset.is_paired(name)
        sides: list[tuple[Path | None, Path | None]] = (
            [(pair.sar, pair.optical) for pair in dataset.pairs(name)]
            if self.is_paired
            else [
                *((path, None) for path in self.sar.values()),
                *((None, path) for path in self.optical.values()),
            ]
        )
        self.items = [Item(number, *paths) for number, paths in enumerate(sides)]

    def other_pictures(self) -> list[Path]:
        """The real pictures of the fullest other split."""
        return max(
            (list(self.dataset.sides(name)[1].values()) for name in SPLITS if name != self.name), key=len
        )

    def digest(self) -> bytes:
        """Changes with anything that the baselines depend on."""
        others = [(path.name, path.stat().st_size) for path in self.other_pictures()]
        digest = hashlib.sha256(repr((self.dataset.settings, self.is_paired, others)).encode())
        for path in (*self.sar.values(), *self.optical.values()):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.digest()

    def view(self, item: Item) -> View:
        if item.sar is None:
            assert item.optical
            return View(item, item.optical.stem, None, *self.reader.read_optical(item.optical))
        with self.reader.open_sar(item.sar) as scene:
            whole = Window(0, 0, scene.grid.height, scene.grid.width)
            db, first = scene.read(whole), scene.bands[0]
            if scene.source.bands[first.index].dtype == "uint8":
                grey = np.nan_to_num(scene.source.read(whole, [first.index])[0]).astype(np.uint8)
            else:
                grey = sar_levels(db[0], first.polarisation)
            sar, valid = np.dstack([grey] * 3), np.asarray(~np.isnan(db).any(0))
            if item.optical is None:
                return View(item, item.sar.stem, sar, None, valid)
            truth, truth_valid = self.reader.read_optical(item.optical, scene)
        return View(item, item.sar.stem, sar, truth, valid & truth_valid)
