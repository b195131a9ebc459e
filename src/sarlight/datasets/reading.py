"""Reading a dataset's images, by the rules that translation uses."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from sarlight.datasets.layout import Dataset, Pair
from sarlight.datasets.pack import Example
from sarlight.errors import AmbiguousInputError, DatasetError
from sarlight.model.engine import Mask, Pixels
from sarlight.model.tiling import Window
from sarlight.radiometry.optical import render_reflectance
from sarlight.rasters import nodata
from sarlight.rasters.scene import Scene
from sarlight.rasters.source import open_files

MAX_IMAGE_PX = 2**28
_VOTERS = 32
_RGB_NAMES = (("red", "b4", "b04"), ("green", "b3", "b03"), ("blue", "b2", "b02"))


def read_picture(path: Path) -> tuple[Pixels, Mask]:
    """An optical image as (H, W, 3) and where it is valid. All but 8-bit images hold reflectance."""
    with open_files([path]) as source:
        names = [band.description.lower() for band in source.bands]
        bands = [next((i for i, name in enumerate(names) if name in known), -1) for known in _RGB_NAMES]
        if -1 in bands:
            if len(names) not in (1, 3):
                raise DatasetError(
                    f"{path} has {len(names)} bands; give red, green and blue alone, or describe them "
                    "as B4, B3 and B2."
                )
            bands = list(range(len(names)))
        values = source.read(Window(0, 0, source.grid.height, source.grid.width), bands)
        info = source.bands[bands[0]]
    if info.dtype != "uint8":
        nodata.mask_undeclared(values, zero_borders=True)
    # A declared nodata of 0 or 255 also hits one band of a dark or bright pixel.
    valid = np.asarray(~np.isnan(values).all(0))
    if info.dtype == "uint8":
        picture = np.nan_to_num(values).astype(np.uint8)
    else:
        values = values * np.float32(info.scale) + np.float32(info.offset)
        times_10000 = valid.any() and np.nanmedian(values) > 2
        picture = render_reflectance(values / np.float32(10000 if times_10000 else 1))
    return np.ascontiguousarray(np.broadcast_to(picture, (3, *valid.shape)).transpose(1, 2, 0)), valid


def read_partner(path: Path, partner: Path, shape: tuple[int, ...]) -> tuple[Pixels, Mask]:
    """A picture that must have the (H, W) `shape` of its partner."""
    picture, valid = read_picture(path)
    if valid.shape != shape:
        raise DatasetError(
            f"{partner} is {shape[1]} x {shape[0]} pixels and {path} is {valid.shape[1]} x {valid.shape[0]}; "
            "resample them to one grid."
        )
    return picture, valid


class SplitReader:
    """The examples of one split. An image whose units are ambiguous takes those of its fellows."""

    def __init__(self, dataset: Dataset, split: str) -> None:
        self.dataset, self._sar_paths = dataset, list(dataset.sides(split)[0].values())
        self._usual_units: str | None = None

    @contextmanager
    def open_sar(self, path: Path) -> Iterator[Scene]:
        settings = self.dataset.settings
        with open_files([path]) as source:
            if source.grid.height * source.grid.width > MAX_IMAGE_PX:
                raise DatasetError(
                    f"{path} is larger than 16,384 x 16,384 pixels; cut it into smaller images."
                )
            try:
                scene = Scene(source, settings.polarisation, settings.units)
            except AmbiguousInputError:
                scene = Scene(source, settings.polarisation, self._vote_on_units())
            yield scene

    def _vote_on_units(self) -> str:
        if self._usual_units is None:
            votes: Counter[str] = Counter()
            for path in self._sar_paths[:: max(1, len(self._sar_paths) // _VOTERS)]:
                with suppress(AmbiguousInputError), open_files([path]) as source:
                    votes[Scene(source, self.dataset.settings.polarisation).bands[0].units] += 1
            if len(votes) != 1:
                raise DatasetError(
                    f'The SAR units of {self.dataset.path} are unclear; write units = "power", '
                    '"amplitude" or "db" in its dataset.toml.'
                )
            self._usual_units = next(iter(votes))
        return self._usual_units

    def read(self, pair: Pair) -> Example:
        with self.open_sar(pair.sar) as scene:
            db = scene.read(Window(0, 0, scene.grid.height, scene.grid.width))
            size_m = scene.grid.pixel_size_m()
        picture, valid = read_partner(pair.optical, pair.sar, db.shape[1:])
        return Example(
            name=pair.sar.stem,
            polarisations=scene.polarisations,
            calibrated=scene.calibrated,
            pixel_size_m=self.dataset.settings.pixel_size_m or (size_m and round(sum(size_m) / 2, 1)),
            db=db,
            picture=picture,
            valid=valid & ~np.isnan(db).any(0),
        )
