"""Where a scene's stored values come from: files through GDAL, or an array."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from sarlight.errors import InputError
from sarlight.model.tiling import Window
from sarlight.radiometry.units import Floats
from sarlight.rasters.grid import Grid

_WARNINGS_LOCK = threading.Lock()  # catch_warnings changes global state

MAX_BANDS = 64
MAX_PIXELS = 10**11
"""Over 200 Sentinel-1 scenes. A larger size is more likely a damaged header."""


@dataclass(frozen=True)
class BandInfo:
    """What a file declares about one band."""

    dtype: str
    file_name: str = ""
    description: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    """The file's and the band's tags, with upper-case keys."""
    scale: float = 1.0
    offset: float = 0.0


class Source(Protocol):
    name: str
    grid: Grid
    bands: list[BandInfo]

    def read(self, window: Window, bands: Sequence[int]) -> Floats:
        """Stored values inside the grid as a new (bands, H, W) array, with NaN for declared nodata."""


def _as_floats(values: NDArray[Any], invalid: NDArray[np.bool_] | None) -> Floats:
    with np.errstate(over="ignore"):  # float64 nodata lies beyond float32
        floats: Floats = (np.abs(values) if np.iscomplexobj(values) else values).astype(
            np.float32, copy=False
        )
    if invalid is not None:
        floats[invalid] = np.nan
    return floats


class ArraySource:
    """A (bands, H, W) or (H, W) array; NaN or a mask marks nodata."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array[None] if array.ndim == 2 else array
        if self._array.ndim != 3 or not array.size or len(self._array) > MAX_BANDS:
            raise InputError(f"An array of shape {array.shape} is no scene; give (H, W) or (bands, H, W).")
        if array.dtype.kind not in "uifc":
            raise InputError(f"An array of {array.dtype} is no scene; give numbers.")
        self.name = "The array"
        self.grid = Grid(*self._array.shape[1:])
        self.bands = [BandInfo(array.dtype.name)] * len(self._array)

    def read(self, window: Window, bands: Sequence[int]) -> Floats:
        values = self._array[list(bands), *window.slices()]
        return _as_floats(np.ma.getdata(values), np.ma.getmaskarray(values) if np.ma.isMA(values) else None)


class FileSource:
    """The bands of one or more rasters on one grid. Any thread may read."""

    def __init__(self, datasets: Sequence[DatasetReader]) -> None:
        self.name = " + ".join(dataset.name for dataset in datasets)
        self.grid = Grid.of(datasets[0])
        self.files = [Path(name) for dataset in datasets for name in dataset.files]
        self._lock = threading.Lock()
        self._origins = [
            (dataset, index)
            for dataset in datasets
            for index, colour in zip(dataset.indexes, dataset.colorinterp, strict=True)
            if colour != ColorInterp.alpha
        ]
        self.bands = [_band_info(dataset, index) for dataset, index in self._origins]
        if not all(self.grid.matches(Grid.of(dataset)) for dataset in datasets[1:]):
            raise InputError(
                f"{self.name}: these do not share one grid; warp them to one, or give one alone."
            )

    def cache_bytes(self, height_px: int) -> int:
        """The block cache that GDAL needs so as to decode each block once for a row of windows."""
        need = 0
        for dataset, index in self._origins:
            block_rows, block_cols = dataset.block_shapes[index - 1]
            # Strips must all stay. Tiles that drop out are decoded twice at worst, so cap those.
            width = dataset.width if block_cols == dataset.width else min(dataset.width, 16384)
            pixel_bytes = np.dtype(dataset.dtypes[index - 1].replace("complex_int16", "complex64")).itemsize
            need += min(height_px + 2 * block_rows, dataset.height) * width * pixel_bytes
        return need

    def read(self, window: Window, bands: Sequence[int]) -> Floats:
        values = np.empty((len(bands), window.height, window.width), np.float32)
        for plane, band in zip(values, bands, strict=True):
            plane[:] = self._read_band(*self._origins[band], window)
        return values

    def _read_band(self, dataset: DatasetReader, index: int, window: Window) -> Floats:
        area = rasterio.windows.Window(window.col, window.row, window.width, window.height)
        try:
            with self._lock:
                values = dataset.read(index, window=area)
                nodata, flags = dataset.nodatavals[index - 1], dataset.mask_flag_enums[index - 1]
                invalid = (
                    dataset.read_masks(index, window=area) == 0 if MaskFlags.per_dataset in flags else None
                )
                palette = (
                    dataset.colormap(index) if dataset.colorinterp[index - 1] == ColorInterp.palette else None
                )
        except RasterioError as error:
            raise _unreadable(dataset.name, error) from error
        if nodata is not None and not np.isnan(nodata):
            with np.errstate(over="ignore"):
                invalid = values == nodata if invalid is None else invalid | (values == nodata)
        if palette:
            values = _grey_levels(dataset.name, palette, values)
        return _as_floats(values, invalid)


def _grey_levels(name: str, palette: dict[int, tuple[int, ...]], indices: NDArray[Any]) -> NDArray[Any]:
    colours = np.array([palette[entry][:3] for entry in range(len(palette))])
    if np.ptp(colours, axis=1)[indices].any():
        raise InputError(f"{name} is a colour picture, not SAR; give the grey image or the backscatter.")
    return np.asarray(colours[indices, 0])


def _band_info(dataset: DatasetReader, index: int) -> BandInfo:
    tags = {key.upper(): value for key, value in (dataset.tags() | dataset.tags(index)).items()}
    if unit := dataset.units[index - 1]:
        tags["UNITS"] = unit
    return BandInfo(
        dtype=dataset.dtypes[index - 1],
        file_name=Path(dataset.name).stem,
        description=dataset.descriptions[index - 1] or "",
        tags=tags,
        scale=dataset.scales[index - 1],
        offset=dataset.offsets[index - 1],
    )


def _unreadable(name: str, error: BaseException) -> InputError:
    while error.__cause__:
        error = error.__cause__
    return InputError(f"{name} is damaged or incomplete ({error}); download or copy it again.")


def open_raster(path: Path) -> DatasetReader:
    """Open a file, or say why it is no raster that can be read."""
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the raster files in it.")
    try:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            dataset = rasterio.open(path)
    except RasterioError as error:
        if "not recognized" not in str(error):
            raise _unreadable(str(path), error) from error
        raise InputError(f"{path} is not a raster; give a GeoTIFF, VRT, PNG or JPEG.") from error
    if not 0 < dataset.count <= MAX_BANDS or dataset.height * dataset.width > MAX_PIXELS:
        dataset.close()
        raise InputError(
            f"{path} has {dataset.count} bands of {dataset.width} x {dataset.height} pixels; "
            f"give a raster of 1 to {MAX_BANDS} bands and at most {MAX_PIXELS:.0e} pixels."
        )
    return dataset


@contextmanager
def open_files(paths: Sequence[Path]) -> Iterator[FileSource]:
    # By default GDAL returns a truncated JPEG padded with grey, and a truncated PNG with noise.
    strict = rasterio.Env(GDAL_ERROR_ON_LIBJPEG_WARNING=True, GDAL_PNG_WHOLE_IMAGE_OPTIM=False)
    with strict, ExitStack() as stack:
        yield FileSource([stack.enter_context(open_raster(path)) for path in paths])
