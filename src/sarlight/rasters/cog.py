"""Laying compressed blocks out as a Cloud-Optimized GeoTIFF.

GDAL's COG driver copies a finished raster: it decodes it, builds overviews and compresses it all
again, which takes longer than the translation. This writes the same layout from a `Pyramid`.
"""

from itertools import chain
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile

from sarlight.rasters.gdal import LOCAL, georeferencing_optional
from sarlight.rasters.grid import Grid
from sarlight.rasters.pyramid import BLOCK_PX, Pyramid
from sarlight.rasters.tiff import LONG, SHORT, Layout, Tag, first_directory, integers

_LAYOUT = (
    "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n MASK_INTERLEAVED_WITH_IMAGERY=YES\n"
)
_LAYOUT_NOTICE = f"GDAL_STRUCTURAL_METADATA_SIZE={len(_LAYOUT):06} bytes\n{_LAYOUT}".encode()
"""What GDAL looks for after the TIFF header; see "Header ghost area" in its COG driver's docs."""
_FIRST_PRIVATE_TAG = 32768
CLASSIC_TIFF_BYTES = 4 * 10**9


def _georeferencing_tags(grid: Grid, tags: dict[str, str]) -> list[Tag]:
    """The TIFF tags in which GDAL would state this place and metadata, taken from a one-pixel file."""
    profile = {"width": 1, "height": 1, "count": 1, "dtype": "uint8", "endianness": "little"}
    with MemoryFile() as memory:
        with georeferencing_optional:
            pixel = memory.open(driver="GTiff", **profile, **grid.georeferencing)
        with pixel:
            pixel.update_tags(**tags)
        return [tag for tag in first_directory(memory.read()) if tag.code >= _FIRST_PRIVATE_TAG]


def _directory(pyramid: Pyramid, level: int, is_mask: bool, offsets: list[int], layout: Layout) -> list[Tag]:
    height, width = pyramid.shapes[level]
    tags = [
        integers(254, LONG, (level > 0) + 4 * is_mask),  # NewSubfileType: an overview, a mask
        integers(256, LONG, width),
        integers(257, LONG, height),
        integers(258, SHORT, *((1,) if is_mask else (8, 8, 8))),  # BitsPerSample
        integers(259, SHORT, 8),  # Compression: Deflate
        integers(262, SHORT, 4 if is_mask else 2),  # PhotometricInterpretation: a mask, RGB
        integers(277, SHORT, 1 if is_mask else 3),  # SamplesPerPixel
        integers(284, SHORT, 1),  # PlanarConfiguration: interleaved
        integers(322, SHORT, BLOCK_PX),
        integers(323, SHORT, BLOCK_PX),
        integers(324, layout.offset_kind, *offsets),
        integers(325, LONG, *pyramid.block_bytes(level)[:, int(is_mask)].tolist()),
    ]
    return tags if is_mask else [*tags, integers(317, SHORT, 2)]  # Predictor: horizontal differences


def write_cog(path: Path, pyramid: Pyramid, grid: Grid, tags: dict[str, str]) -> None:
    """First the directories, then the blocks: from the smallest overview on, each before its mask."""
    layout, own_tags = Layout(pyramid.stored_bytes > CLASSIC_TIFF_BYTES), _georeferencing_tags(grid, tags)
    levels = range(len(pyramid.shapes))
    order = [(0, False), (0, True), *((level, is_mask) for is_mask in (False, True) for level in levels[1:])]

    def head(position: int) -> bytes:
        offsets = {}
        for level in reversed(levels):
            sizes = pyramid.block_bytes(level)
            ends = position + np.cumsum(sizes + 8).reshape(sizes.shape)  # with its leader and its trailer
            offsets[level], position = ends - sizes - 4, int(ends[-1, -1])
        first, *others = (
            _directory(pyramid, level, is_mask, offsets[level][:, int(is_mask)].tolist(), layout)
            for level, is_mask in order
        )
        return layout.head(_LAYOUT_NOTICE, [first + own_tags, *others])

    with path.open("wb", buffering=1 << 20) as file:
        file.write(head(len(head(0))))
        for level in reversed(levels):
            for part in chain.from_iterable(pyramid.blocks(level)):
                file.writelines((len(part).to_bytes(4, "little"), part, part[-4:]))


def tags_if_whole(path: Path) -> dict[str, str]:
    """The tags of a picture. There are none if it is missing, or if a copy was cut short."""
    if not path.is_file():
        return {}
    try:
        with rasterio.Env(**LOCAL), georeferencing_optional, rasterio.open(path, driver="GTiff") as file:
            file.read_masks(
                1, window=((file.height - 1, file.height), (file.width - 1, file.width))
            )  # the last block
            return dict(file.tags())
    except RasterioError:
        return {}
