"""A scene, seen on another grid.

GDAL's warper approximates the geometry afresh for each window that it is given, so a pixel would
depend on the tile size. Here the geometry is solved on a lattice that is fixed in the new grid.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sarlight.errors import InputError
from sarlight.model.tiling import Window, tiles
from sarlight.radiometry.encoding import Encoding, Feed
from sarlight.radiometry.units import Floats
from sarlight.rasters.grid import Grid
from sarlight.rasters.placement import Placement, Points
from sarlight.rasters.scene import Scene

Geometry: TypeAlias = Callable[[Window], Points]
"""For a window of the new grid, the (2, H, W) rows and columns of the source at its pixels' centres.

They count from the corner of the source's first pixel, and are NaN where unknown.
"""

LATTICE_PX = 32
_PIECE_PX = 256
"""Resampling a piece of this size stays in the processor's cache."""
_MAX_READ_PX = 1 << 23


def lattice_points(window: Window, step_px: int) -> Window:
    """The points of a lattice that surround a window. Point (0, 0) is the centre of the first pixel."""
    top, left = window.row // step_px, window.col // step_px
    bottom, right = (window.row + window.height - 1) // step_px, (window.col + window.width - 1) // step_px
    return Window(top, left, bottom - top + 2, right - left + 2)


def lattice_centres(points: Window, step_px: int) -> tuple[Points, Points]:
    rows, cols = np.indices(points[2:])
    return (rows + points.row) * step_px + 0.5, (cols + points.col) * step_px + 0.5


def between_points(values: Points, window: Window, step_px: int) -> Points:
    """Interpolate the (..., rows, cols) values at a window's `lattice_points` to its pixels."""
    shares = np.arange(step_px) / step_px
    top, left = window.row % step_px, window.col % step_px
    wide = values[..., :-1, None] + np.diff(values)[..., None] * shares
    wide = wide.reshape(*values.shape[:-1], -1)[..., left : left + window.width]
    whole = np.diff(wide, axis=-2)[..., None, :] * shares[:, None]
    whole += wide[..., :-1, None, :]
    return np.asarray(whole.reshape(*values.shape[:-2], -1, window.width)[..., top : top + window.height, :])


def flat_geometry(source: Grid, target: Grid) -> Geometry:
    """By the two grids' own georeferencing, which knows nothing of the relief between control points."""
    there, here = Placement(source), Placement(target)
    crs = target.crs or source.crs

    def geometry(window: Window) -> Points:
        centres = lattice_centres(lattice_points(window, LATTICE_PX), LATTICE_PX)
        places = np.stack(there.to_pixels(crs, *here.to_ground(crs, *centres)))
        # Rounded, so that pixels which coincide do so exactly.
        places = np.where(np.isfinite(places), np.rint(places * 1024) / 1024, np.nan)
        return between_points(places, window, LATTICE_PX)

    return geometry


class Warped(Scene):
    """Reads as `scene` does, on `grid`.

    Finer pixels are first averaged in whole numbers, and the rest is bilinear. For SAR both are
    done in power. A pixel is valid where the nearest pixel of the scene is.
    """

    def __init__(self, scene: Scene, grid: Grid, geometry: Geometry | None = None) -> None:
        with scene.named_errors():
            self._geometry = geometry or flat_geometry(scene.source.grid, grid)
        self.source, self.bands, self.is_colour, self.grid = scene.source, scene.bands, scene.is_colour, grid
        self._scene = scene.averaged(*_looks(scene.source.grid, grid))
        self.looks = self._scene.looks

    @property
    def polarisations(self) -> list[str | None]:
        return self._scene.polarisations

    @property
    def notes(self) -> list[str]:
        return self._scene.notes

    def feeds(self, encoding: Encoding) -> list[Feed | None]:
        return self._scene.feeds(encoding)

    def read(self, window: Window) -> Floats:
        inside = window.clipped(self.grid.height, self.grid.width)
        values = np.full((len(self.polarisations), inside.height, inside.width), np.nan, np.float32)
        if values.size:
            places = self._geometry(inside)
            if self.looks != (1, 1):
                places /= np.reshape(self.looks, (2, 1, 1))
            self._resample(places, values)
        return window.padded(values, inside)

    def _resample(self, places: Points, values: Floats) -> None:
        area = _area_around(places, self._scene.grid)
        if area is None:
            return
        _, height, width = values.shape
        if area.height * area.width > _MAX_READ_PX:
            for part in tiles(height, width, -(-max(height, width) // 2)):
                self._resample(places[:, *part.slices()], values[:, *part.slices()])
            return
        linear = self._scene.to_linear(self._scene.read(area))
        for piece in tiles(height, width, _PIECE_PX):
            values[:, *piece.slices()] = self._scene.from_linear(
                _bilinear(linear, area, places[:, *piece.slices()])
            )


def _looks(source: Grid, target: Grid) -> tuple[int, int]:
    """How many whole rows and columns of the source a pixel of the target spans."""
    there, here = Placement(source), Placement(target)
    crs, row, col = target.crs or source.crs, target.height / 2, target.width / 2
    rows, cols = there.to_pixels(crs, *here.to_ground(crs, [row, row + 1, row], [col, col, col + 1]))
    spans = np.nan_to_num([np.hypot(*(axis[1:] - axis[0])) for axis in (rows, cols)], nan=1, posinf=1)
    looks = np.maximum(spans * 1.05, 1).astype(int)
    if looks.prod() > Scene.MAX_LOOKS:
        raise InputError(f"A new pixel would span {looks[0]} x {looks[1]} of the scene's; choose finer ones.")
    return int(looks[0]), int(looks[1])


def _area_around(places: Points, grid: Grid) -> Window | None:
    """The pixels that are needed, with a rim of nodata where they reach the scene's edge."""
    ends = np.array([reduce.reduce(places, axis=(1, 2)) for reduce in (np.fmin, np.fmax)])
    if np.isnan(ends).any() or (ends[1] < 0).any() or (ends[0] > (grid.height, grid.width)).any():
        return None
    (top, left), (bottom, right) = np.floor(np.clip(ends, 0, (grid.height, grid.width))).astype(int).tolist()
    return Window(top, left, bottom - top + 1, right - left + 1).grown(2)


def _bilinear(values: Floats, area: Window, places: Points) -> Floats:
    """Sample the (bands, H, W) values of `area`. Beside nodata, the nearest pixel stands alone."""
    rows, cols = (
        np.fmin(np.fmax(axis - 0.5, start), start + size - 2)  # NaN lands on the rim too
        for axis, start, size in zip(places, area[:2], area[2:], strict=True)
    )
    top, left = np.floor(rows), np.floor(cols)
    down, across = (rows - top).astype(np.float32), (cols - left).astype(np.float32)
    index: NDArray[np.intp] = ((top - area.row) * area.width + (left - area.col)).astype(np.intp)
    sampled = np.empty((len(values), *index.shape), np.float32)
    for plane, flat in zip(sampled, values.reshape(len(values), -1), strict=True):
        a, b, c, d = (flat[shift:].take(index) for shift in (0, 1, area.width, area.width + 1))
        upper, lower = a + (b - a) * across, c + (d - c) * across
        plane[:] = upper + (lower - upper) * down
        if (gaps := np.isnan(plane)).any():
            plane[gaps] = flat[index[gaps] + (down[gaps] >= 0.5) * area.width + (across[gaps] >= 0.5)]
    sampled[:, np.isnan(places[0])] = np.nan
    return sampled
