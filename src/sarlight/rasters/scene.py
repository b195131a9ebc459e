"""A SAR scene, read window by window in dB."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from sarlight.errors import InputError
from sarlight.model.tiling import Window, tiles
from sarlight.radiometry.encoding import Encoding, Feed
from sarlight.radiometry.inference import cells_of
from sarlight.radiometry.polarisation import parse_polarisations
from sarlight.radiometry.units import Floats, multilook, parse_units
from sarlight.rasters import nodata
from sarlight.rasters.interpretation import interpret, is_colour
from sarlight.rasters.source import Source

SYNTHETIC_TAG = "SARLIGHT_SYNTHETIC"
PIXEL_SIZE_TOLERANCE = 1.5
_SAMPLE_PX, _SAMPLES_PER_SIDE = 128, 8
_MIN_CELLS = 16
_READ_BUDGET_PX = 1 << 21


class Scene:
    """A source whose units and polarisations have been decided, once, from a sample of all of it."""

    def __init__(
        self, source: Source, pol: str | Sequence[str] | None = None, units: str | None = None
    ) -> None:
        given = (
            None if pol is None else parse_polarisations(pol),
            None if units is None else parse_units(units),
        )
        self.source = source
        self.grid = source.grid
        self.looks = (1, 1)
        self._zero_borders = self._has_zero_borders()
        cells = self._sample()
        self.is_colour = is_colour(source.bands, cells)
        with self._named_errors():
            if SYNTHETIC_TAG in source.bands[0].tags:
                raise InputError("it is a picture that sarlight made; give the SAR scene.")
            self.bands = interpret(source.bands, cells, *given)

    @property
    def polarisations(self) -> list[str | None]:
        return [band.polarisation for band in self.bands]

    @property
    def calibrated(self) -> bool:
        return all(band.units != "dn" for band in self.bands)

    def feeds(self, encoding: Encoding) -> list[Feed | None]:
        """Which band each input of a network gets."""
        with self._named_errors():
            takes_colour = not encoding.is_named and len(encoding.bands) == 3
            if (
                self.is_colour
                and not takes_colour
                and self.bands[0].polarisation_from not in ("option", "metadata")
            ):
                raise InputError(
                    "it is a colour picture, not SAR; give the grey image or the backscatter, or name "
                    "the bands of a false-colour composite, as in --pol vv,vh,-."
                )
            return encoding.feeds(self.polarisations, calibrated=self.calibrated)

    def fit_pixel_size(self, range_m: tuple[float, float] | None) -> None:
        """Multilook a scene that is too fine for a model, and refuse one that is too coarse."""
        size_m = self.source.grid.pixel_size_m()
        if range_m is None or size_m is None:
            return
        finest_m, coarsest_m = range_m
        if max(size_m) > coarsest_m * PIXEL_SIZE_TOLERANCE * 1.01:
            raise InputError(
                f"{self.source.name}: its pixels are {max(size_m):.0f} m and the model knows {finest_m:g} to "
                f"{coarsest_m:g} m; use a finer product, or add --any-resolution."
            )
        rows, cols = (round(finest_m / m) if m * PIXEL_SIZE_TOLERANCE < finest_m else 1 for m in size_m)
        if rows * cols > _READ_BUDGET_PX // 16:
            raise InputError(
                f"{self.source.name}: its pixels are {min(size_m):.2g} m, which no SAR has; correct its "
                "georeferencing, or add --any-resolution."
            )
        self.looks = (rows, cols)
        self.grid = self.source.grid.multilooked(rows, cols)

    def read(self, window: Window) -> Floats:
        """(bands, H, W) dB on `grid`, with NaN for nodata and outside the scene."""
        rows, cols = self.looks
        if rows == cols == 1:
            return self._read_db(window)
        inside = window.clipped(self.grid.height, self.grid.width)
        db = np.empty((len(self.polarisations), inside.height, inside.width), np.float32)
        for part in tiles(inside.height, inside.width, int((_READ_BUDGET_PX / (rows * cols)) ** 0.5)):
            row, col = inside.row + part.row, inside.col + part.col
            fine = self._read_db(Window(row * rows, col * cols, part.height * rows, part.width * cols))
            db[:, *part.slices()] = self._multilook(fine)
        return window.padded(db, inside)

    def _multilook(self, values: Floats) -> Floats:
        return multilook(values, *self.looks)

    def _read_db(self, window: Window) -> Floats:
        values = self._read_stored(window, [band.index for band in self.bands])
        db = np.empty(values.shape, np.float32)
        for band, stored, plane in zip(self.bands, values, db, strict=True):
            band.scaling.to_db(stored, out=plane)
        return db

    def _read_stored(self, window: Window, bands: Sequence[int]) -> Floats:
        outer = window.grown(nodata.SLIVER_PX)
        inside = outer.clipped(self.source.grid.height, self.source.grid.width)
        values = outer.padded(self.source.read(inside, bands), inside)
        nodata.mask_undeclared(values, zero_borders=self._zero_borders)
        return values[:, *window.slices(outer)]

    def _has_zero_borders(self) -> bool:
        """An 8-bit stretch also clips lakes to zero, so there it takes two black corners."""
        if self.source.bands[0].dtype != "uint8":
            return True
        corners = nodata.corners_of(self.grid.height, self.grid.width)
        return sum(not self.source.read(corner, [0]).any() for corner in corners) >= 2

    def _sample(self) -> list[Floats]:
        """Each band's cells from windows spread over the scene, or from all of it if those are empty."""
        height, width, bands = self.grid.height, self.grid.width, range(len(self.source.bands))

        def spans(size: int) -> list[tuple[int, int]]:
            if size <= _SAMPLE_PX * _SAMPLES_PER_SIDE:
                return [(0, size)]
            starts = np.linspace(0, size - _SAMPLE_PX, _SAMPLES_PER_SIDE)
            return [(int(start), _SAMPLE_PX) for start in starts]

        def cells_in(window: Window) -> list[Floats]:
            values = np.maximum(self._read_stored(window, bands), np.float32(nodata.LOWEST_VALUE))
            return [cells_of(plane) for plane in values]

        spread = [cells_in(Window(row, col, h, w)) for row, h in spans(height) for col, w in spans(width)]
        cells = [np.concatenate(parts) for parts in zip(*spread, strict=True)]
        if all(len(band) >= _MIN_CELLS for band in cells):
            return cells
        for window in tiles(height, width, _SAMPLE_PX * _SAMPLES_PER_SIDE):
            cells = [max(pair, key=len) for pair in zip(cells, cells_in(window), strict=True)]
            if all(len(band) >= _MIN_CELLS for band in cells):
                break
        return cells

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"{self.source.name}: {error}") from None
