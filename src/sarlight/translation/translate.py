"""`translate`: from a SAR scene to a picture."""

import os
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, overload

import numpy as np
import rasterio
from numpy.typing import NDArray

from sarlight.errors import InputError
from sarlight.model.engine import Model
from sarlight.model.painting import Mask, Pixels
from sarlight.model.tiling import Window
from sarlight.outputs import StrPath, as_paths, check_free, staged
from sarlight.progress import Progress, silent
from sarlight.rasters.naming import group_by_scene
from sarlight.rasters.picture import scene_for
from sarlight.rasters.scene import Scene
from sarlight.rasters.source import ArraySource, FileSource, open_files
from sarlight.rasters.writing import driver_for, picture_file, sidecars_of
from sarlight.translation.preview import Preview, input_levels
from sarlight.translation.provenance import Translation, tags_for, used_bands
from sarlight.translation.stream import DEFAULT_TILE_PX, stream, tile_size

_BASE_CACHE_BYTES = 48 << 20


@overload
def translate(
    source: NDArray[Any],
    *,
    model: StrPath | Model | None = ...,
    pol: str | Sequence[str] | None = ...,
    units: str | None = ...,
    tile: int = ...,
    device: str = ...,
    progress: Progress = ...,
) -> Pixels: ...


@overload
def translate(
    source: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    model: StrPath | Model | None = ...,
    pol: str | Sequence[str] | None = ...,
    units: str | None = ...,
    any_resolution: bool = ...,
    tile: int = ...,
    device: str = ...,
    preview: bool = ...,
    overwrite: bool = ...,
    progress: Progress = ...,
) -> Translation: ...


def translate(
    source: NDArray[Any] | StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    model: StrPath | Model | None = None,
    pol: str | Sequence[str] | None = None,
    units: str | None = None,
    any_resolution: bool = False,
    tile: int = DEFAULT_TILE_PX,
    device: str = "cpu",
    preview: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Pixels | Translation:
    """Paint a SAR scene as an optical picture.

    A file, or one file per polarisation, is written to `output` (.tif, .png or .jpg). An array of
    (H, W) or (bands, H, W) comes back as (H, W, 3) bytes, black where it has no data.
    `pol` and `units` are needed only where the input leaves them open. `tile` changes no pixel.
    A loaded `Model` saves loading it for each call, and keeps its own device.
    """
    started = time.perf_counter()
    engine = model if isinstance(model, Model) else Model(model, device)
    if isinstance(source, np.ndarray):
        if output is not None or preview:
            raise InputError("An array is translated to an array; leave out output and preview.")
        encoding = engine.card.encoding
        if encoding.takes_pictures and source.ndim == 3 and source.shape[0] != 3 == source.shape[2]:
            source = source.transpose(2, 0, 1)
        return paint_scene(scene_for(ArraySource(source), encoding, pol, units), engine, tile, progress)[0]
    if output is None:
        raise InputError("A file is translated to a file; give the output's name.")

    inputs, output = as_paths(source), Path(output)
    driver_for(output)
    preview_path = output.with_name(f"{output.stem}.preview.png") if preview else None
    scenes = group_by_scene(inputs)
    with open_files(scenes[0] if len(scenes) == 1 else inputs) as files:
        if len(scenes) > 1 and pol is None:
            raise InputError(
                f"{scenes[0][0]} and {scenes[1][0]} look like different scenes; translate each alone, or "
                "name them with --pol if they are bands of one."
            )
        for path in filter(None, (output, preview_path)):
            check_free(path, overwrite=overwrite, inputs=[*files.files, engine.path])
        with _block_cache(files, tile_size(tile)):
            scene = scene_for(files, engine.card.encoding, pol, units)
            bands = used_bands(scene, engine)
            if not any_resolution:
                scene.fit_pixel_size(engine.card.pixel_size_m)
            _write(scene, engine, output, preview_path, tags_for(scene, engine, inputs), tile, progress)
    size, seconds = (scene.grid.height, scene.grid.width), round(time.perf_counter() - started, 3)
    return Translation(inputs, output, preview_path, *size, bands, scene.looks, engine.sha256, seconds)


def paint_scene(
    scene: Scene, model: Model, tile: int = DEFAULT_TILE_PX, progress: Progress = silent
) -> tuple[Pixels, Mask]:
    """A scene's whole picture in memory, and where it is valid."""
    size = (scene.grid.height, scene.grid.width)
    picture, valid = np.empty((*size, 3), np.uint8), np.empty(size, np.bool_)

    def keep(window: Window, tile_picture: Pixels, tile_valid: Mask) -> None:
        picture[window.slices()], valid[window.slices()] = tile_picture, tile_valid

    stream(scene, model, keep, tile, progress)
    return picture, valid


def _block_cache(files: FileSource, tile_px: int) -> Any:
    """Size GDAL's cache to the job, unless the user has. Its default is a share of all memory."""
    if "GDAL_CACHEMAX" in os.environ or "GDAL_CACHEMAX" in rasterio.env.getenv():
        return nullcontext()
    return rasterio.Env(GDAL_CACHEMAX=_BASE_CACHE_BYTES + files.cache_bytes(tile_px + 256))


def _write(
    scene: Scene,
    model: Model,
    output: Path,
    preview_path: Path | None,
    tags: dict[str, str],
    tile: int,
    progress: Progress,
) -> None:
    grid, polarisation = scene.grid, scene.polarisations[0]
    caption = " ".join(filter(None, ("Simulated" * ("SARLIGHT_SIMULATED" in tags), "SAR", polarisation)))
    encoding = model.card.encoding
    caption = "Input" if encoding.takes_pictures else caption
    preview = Preview(grid.height, grid.width, caption) if preview_path else None
    with staged(output) as scratch:
        with picture_file(scratch, grid, tags) as pyramid:

            def keep(window: Window, picture: Pixels, valid: Mask) -> None:
                pyramid.add(window, picture, valid)
                if preview:
                    preview.add(window, input_levels(scene.read(window), polarisation), picture, valid)

            stream(scene, model, keep, tile, progress)
        if preview and preview_path:
            preview.save(scratch.with_name(preview_path.name), tags)
        for sidecar in sidecars_of(output):  # GDAL would apply an earlier picture's to the new one
            sidecar.unlink(missing_ok=True)
