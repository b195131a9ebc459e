"""Laying compressed blocks out as a Cloud-Optimized GeoTIFF.

GDAL's COG driver copies a finished raster: it decodes it, builds overviews and compresses it all
again, which takes longer than the translation. This writes the same layout from a `Pyramid`.
"""

import io
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import tifffile
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile

from sarlight.rasters.gdal import georeferencing_optional
from sarlight.rasters.grid import Grid
from sarlight.rasters.pyramid import BLOCK_PX, Pyramid

_LAYOUT = (
    "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n MASK_INTERLEAVED_WITH_IMAGERY=YES\n"
)
_LAYOUT_NOTICE = f"GDAL_STRUCTURAL_METADATA_SIZE={len(_LAYOUT):06} bytes\n{_LAYOUT}".encode()
"""What GDAL looks for after the TIFF header; see "Header ghost area" in its COG driver's docs."""
_FIRST_PRIVATE_TAG = 32768
_TEXT = tifffile.DATATYPE.ASCII
CLASSIC_TIFF_BYTES = 4 * 10**9


def _georeferencing_tags(grid: Grid, tags: dict[str, str]) -> list[Any]:
    """The TIFF tags in which GDAL would state this place and metadata, taken from a one-pixel file."""
    with MemoryFile() as memory, georeferencing_optional():
        with memory.open(
            driver="GTiff", width=1, height=1, count=3, dtype="uint8", **grid.georeferencing
        ) as pixel:
            pixel.update_tags(**tags)
        with tifffile.TiffFile(io.BytesIO(memory.read())) as file:
            ours = [tag.astuple() for tag in file.pages.first.tags.values() if tag.code >= _FIRST_PRIVATE_TAG]
    # tifffile ends text with a null of its own.
    return [
        (code, kind, count, data[:-1] if kind == _TEXT else data, once)
        for code, kind, count, data, once in ours
    ]


def _write_directories(path: Path, pyramid: Pyramid, grid: Grid, tags: dict[str, str]) -> None:
    """Write the directories of every level's picture and mask, with no blocks yet."""
    pictures: list[tuple[int, dict[str, Any]]] = []
    masks: list[tuple[int, dict[str, Any]]] = []
    for level, shape in enumerate(pyramid.shapes):
        overview = int(level > 0)
        page: dict[str, Any] = {
            "shape": (*shape, 3),
            "dtype": np.uint8,
            "photometric": "rgb",
            "predictor": 2,
            "subfiletype": overview,
        }
        pictures.append((level, page | {"extratags": [] if level else _georeferencing_tags(grid, tags)}))
        masks.append(
            (level, {"shape": shape, "dtype": np.bool_, "photometric": "mask", "subfiletype": 4 | overview})
        )
    with tifffile.TiffWriter(path, bigtiff=pyramid.stored_bytes > CLASSIC_TIFF_BYTES, byteorder="<") as file:
        file.filehandle.write(_LAYOUT_NOTICE)
        for level, page in (pictures[0], masks[0], *pictures[1:], *masks[1:]):
            empty = repeat(b"", pyramid.block_count(level))
            file.write(
                empty,
                tile=(BLOCK_PX, BLOCK_PX),
                compression="zlib",
                metadata=None,
                software="sarlight",
                **page,
            )


def write_cog(path: Path, pyramid: Pyramid, grid: Grid, tags: dict[str, str]) -> None:
    _write_directories(path, pyramid, grid, tags)
    places: dict[tuple[tuple[int, int], bool], list[tuple[int, int]]] = {}
    with path.open("ab", buffering=1 << 20) as file:
        position = file.tell()
        for level, shape in reversed(list(enumerate(pyramid.shapes))):
            for parts in pyramid.blocks(level):
                for is_mask, part in zip((False, True), parts, strict=True):
                    places.setdefault((shape, is_mask), []).append((position + 4, len(part)))
                    position += (
                        file.write(len(part).to_bytes(4, "little")) + file.write(part) + file.write(part[-4:])
                    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in list(tiff.pages):
            assert isinstance(page, tifffile.TiffPage)
            offsets, sizes = zip(*places[(page.imagelength, page.imagewidth), page.is_mask], strict=True)
            page.tags["TileOffsets"].overwrite(offsets)
            page.tags["TileByteCounts"].overwrite(sizes)


def tags_if_whole(path: Path) -> dict[str, str]:
    """The tags of a picture. There are none if it is missing, or if a copy was cut short."""
    if not path.is_file():
        return {}
    try:
        with georeferencing_optional(), rasterio.open(path, driver="GTiff") as file:
            file.read_masks(
                1, window=((file.height - 1, file.height), (file.width - 1, file.width))
            )  # the last block
            return dict(file.tags())
    except RasterioError:
        return {}
