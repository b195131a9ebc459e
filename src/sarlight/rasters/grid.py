"""A raster's size and its place on the ground."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.rpc import RPC
from rasterio.transform import Affine, from_gcps

EARTH_RADIUS_M = 6_371_000


@dataclass(frozen=True)
class Grid:
    """`crs` belongs to `transform`, or else to `gcps`."""

    height: int
    width: int
    crs: CRS | None = None
    transform: Affine | None = None
    gcps: tuple[GroundControlPoint, ...] = ()
    rpcs: RPC | None = None

    @classmethod
    def of(cls, dataset: DatasetReader) -> "Grid":
        size, (gcps, gcp_crs) = (dataset.height, dataset.width), dataset.gcps
        try:
            rpcs = dataset.rpcs
        except (ValueError, KeyError, IndexError):  # incomplete coefficients place nothing
            rpcs = None
        if not dataset.transform.is_identity:
            return cls(*size, dataset.crs, dataset.transform, rpcs=rpcs)
        return cls(*size, gcp_crs, gcps=tuple(gcps), rpcs=rpcs)

    @property
    def georeferencing(self) -> dict[str, Any]:
        """The arguments that give a new rasterio dataset this place; empty if there is none."""
        given = {"crs": self.crs, "transform": self.transform, "gcps": list(self.gcps), "rpcs": self.rpcs}
        return {key: value for key, value in given.items() if value}

    def _affine(self) -> Affine | None:
        return self.transform or (from_gcps(self.gcps) if len(self.gcps) >= 3 else None)

    def matches(self, other: "Grid") -> bool:
        """Whether the two cover the same ground with the same pixels, to a tenth of a pixel."""
        mine, theirs = self._affine(), other._affine()
        if (self.height, self.width, self.crs) != (other.height, other.width, other.crs):
            return False
        if mine is None or theirs is None or mine.is_degenerate:
            return mine == theirs
        corners = [(0, 0), (self.width, 0), (0, self.height)]
        return all(math.dist(~mine @ (theirs @ corner), corner) < 0.1 for corner in corners)

    def offset_px(self, other: "Grid") -> float:
        """How far a corner of `other` lies from ours, in our pixels; zero unless both are on a map."""
        if not (self.transform and other.transform and self.crs and other.crs):
            return 0
        corners = [(0, 0), (self.width, 0), (0, self.height), (self.width, self.height)]
        places = warp.transform(
            other.crs, self.crs, *zip(*(other.transform @ c for c in corners), strict=True)
        )
        return max(math.dist(~self.transform @ (x, y), c) for c, x, y in zip(corners, *places, strict=True))

    def pixel_size_m(self) -> tuple[float, float] | None:
        """The height and width on the ground of the central pixel, whatever the CRS's own units."""
        affine = self._affine()
        if affine is None or not self.crs or not (self.crs.is_projected or self.crs.is_geographic):
            return None
        col, row = self.width / 2, self.height / 2
        xs, ys = zip(affine @ (col, row), affine @ (col, row + 1), affine @ (col + 1, row), strict=True)
        try:
            lon, lat = np.radians(warp.transform(self.crs, "EPSG:4326", xs, ys))
        except Exception:  # rasterio has no public class for PROJ's errors
            return None
        east = np.angle(np.exp(1j * (lon[1:] - lon[0]))) * np.cos(lat[0])
        height_m, width_m = (EARTH_RADIUS_M * np.hypot(east, lat[1:] - lat[0])).tolist()
        return (height_m, width_m) if height_m > 0 and width_m > 0 else None

    def multilooked(self, rows: int, cols: int) -> "Grid":
        """The grid whose pixels each cover `rows` x `cols` of these."""
        if rows == cols == 1:
            return self
        return replace(
            self,
            height=-(-self.height // rows),
            width=-(-self.width // cols),
            transform=self.transform and self.transform @ Affine.scale(cols, rows),
            gcps=tuple(
                GroundControlPoint(p.row / rows, p.col / cols, p.x, p.y, p.z, p.id) for p in self.gcps
            ),
            rpcs=self.rpcs and _multilooked_rpcs(self.rpcs, rows, cols),
        )


def _multilooked_rpcs(rpcs: RPC, rows: int, cols: int) -> RPC:
    terms = rpcs.to_dict()
    for axis, looks in (("line", rows), ("samp", cols)):
        terms[f"{axis}_off"] = (terms[f"{axis}_off"] + 0.5) / looks - 0.5  # RPCs count from pixel centres
        terms[f"{axis}_scale"] /= looks
    return RPC(**terms)
