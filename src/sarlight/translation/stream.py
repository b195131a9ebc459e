"""The read-run-write stream: each core takes a tile from the scene to the sink."""

from collections.abc import Callable

from sarlight.errors import InputError
from sarlight.model.engine import Model
from sarlight.model.painting import Mask, Painter, Pixels
from sarlight.model.tiling import Window, round_up, tiles
from sarlight.parallel import in_threads
from sarlight.progress import Progress
from sarlight.radiometry.units import Floats
from sarlight.rasters.pyramid import BLOCK_PX
from sarlight.rasters.scene import Scene

DEFAULT_TILE_PX = 1024
MAX_TILE_PX = 8192


def tile_size(tile_px: int) -> int:
    """The size asked for, in whole blocks of the output."""
    if not 0 < tile_px <= MAX_TILE_PX:
        raise InputError(f"--tile is {tile_px}; give 1 to {MAX_TILE_PX} pixels.")
    return round_up(tile_px, BLOCK_PX)


def stream(
    scene: Scene, model: Model, sink: Callable[[Window, Pixels, Mask], None], tile_px: int, progress: Progress
) -> None:
    """Paint every tile and hand it to `sink`, which is called from several threads."""
    encoding = model.card.encoding
    feeds = scene.feeds(encoding)

    def read(window: Window) -> Floats:
        return encoding.encode(scene.read(window), feeds)

    paint = Painter(model.run, model.card, read, (scene.grid.height, scene.grid.width))

    def work(window: Window) -> bool:
        picture, valid = paint(window)
        sink(window, picture, valid)
        return bool(valid.any())

    windows = tiles(scene.grid.height, scene.grid.width, tile_size(tile_px))
    painted = False
    for done, any_valid in enumerate(in_threads(work, windows), 1):
        painted |= any_valid
        progress("Translating", done / len(windows))
    if not painted:
        raise InputError(f"{scene.source.name}: no pixel is valid in every band; give one band alone.")
