"""Reading a dataset's images, by the rules that translation uses."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from sarlight.datasets.alignment import MAX_SHIFT_PX
from sarlight.datasets.layout import Dataset, Pair
from sarlight.datasets.pack import Example
from sarlight.errors import AmbiguousInputError, DatasetError
from sarlight.model.painting import Mask, Pixels
from sarlight.model.tiling import Window
from sarlight.radiometry.optical import render_reflectance
from sarlight.radiometry.units import Floats
from sarlight.rasters import nodata
from sarlight.rasters.scene import Scene
from sarlight.rasters.source import BandInfo, Source, open_files

MAX_IMAGE_PX = 2**28
_VOTERS = 32
_RGB_NAMES = (("red", "b4", "b04"), ("green", "b3", "b03"), ("blue", "b2", "b02"))


def read_picture(path: Path, optical: str | None = None, partner: Scene | None = None) -> tuple[Pixels, Mask]:
    """An optical image as (H, W, 3) and where it is valid. It must show the ground of its `partner`.

    `optical` says whether values of more than 8 bits are "reflectance" or ready for "display".
    """
    with open_files([path]) as source:
        if partner:
            _check_same_ground(source, partner.source)
        names = [band.description.lower() for band in source.bands]
        bands = [next((i for i, name in enumerate(names) if name in known), -1) for known in _RGB_NAMES]
        if not (named := -1 not in bands):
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
        picture = _as_bytes(path, values, info, optical or ("reflectance" if named else None))
    return np.ascontiguousarray(np.broadcast_to(picture, (3, *valid.shape)).transpose(1, 2, 0)), valid


def _as_bytes(path: Path, values: Floats, info: BandInfo, optical: str | None) -> Pixels:
    if np.isnan(values).all():
        return np.zeros(values.shape, np.uint8)
    low, median, high = np.nanpercentile(values, [1, 50, 99])
    is_float = "float" in info.dtype
    if optical == "display":
        black, white = (-1 if low < -0.05 else 0, 1) if high <= 1.5 else (0, 255 if high <= 256 else 65535)
        return np.asarray(
            np.rint(np.clip((np.nan_to_num(values) - black) / (white - black), 0, 1) * 255), np.uint8
        )
    if optical is None and (
        median > 12000 or (is_float and (0.6 < high <= 256 or low < -0.05 * max(high, 1)))
    ):
        raise DatasetError(
            f'{path} may hold reflectance or a finished picture; write optical = "reflectance" or '
            'optical = "display" in its dataset.toml.'
        )
    return render_reflectance(values / np.float32(10000 if median > 2 else 1))


def _check_same_ground(picture: Source, sar: Source) -> None:
    sizes = [f"{source.grid.width} x {source.grid.height}" for source in (sar, picture)]
    if sizes[0] != sizes[1]:
        raise DatasetError(
            f"{sar.name} is {sizes[0]} pixels and {picture.name} is {sizes[1]}; resample them to one grid."
        )
    if (offset_px := sar.grid.offset_px(picture.grid)) > MAX_SHIFT_PX:
        raise DatasetError(
            f"{sar.name} and {picture.name} lie {offset_px:.0f} pixels apart; resample them to one grid."
        )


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
            try:
                yield scene
            except AmbiguousInputError as error:
                raise DatasetError(
                    f"Nothing tells the polarisation of {path}; write it in dataset.toml, "
                    'as in polarisation = "vh".'
                ) from error

    def read_optical(self, path: Path, partner: Scene | None = None) -> tuple[Pixels, Mask]:
        return read_picture(path, self.dataset.settings.optical, partner)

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
            picture, valid = self.read_optical(pair.optical, scene)
        return Example(
            name=pair.sar.stem,
            polarisations=scene.polarisations,
            calibrated=scene.calibrated,
            pixel_size_m=self.dataset.settings.pixel_size_m or (size_m and round(sum(size_m) / 2, 1)),
            db=db,
            picture=picture,
            valid=valid & ~np.isnan(db).any(0),
        )
