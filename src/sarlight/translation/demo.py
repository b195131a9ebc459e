"""`demo`: the main job, on a simulated scene."""

import time
from pathlib import Path

from sarlight.model.engine import Model
from sarlight.outputs import StrPath, check_free, staged
from sarlight.progress import Progress, silent
from sarlight.translation.options import Options
from sarlight.translation.provenance import Translation
from sarlight.translation.simulation import simulate
from sarlight.translation.translate import translate_one

DEFAULT_FOLDER = Path("sarlight-demo")


def demo(
    output: StrPath = DEFAULT_FOLDER, *, overwrite: bool = False, progress: Progress = silent
) -> Translation:
    """Simulate a small SAR scene in the folder `output`, and translate it there with a preview."""
    scene, picture = Path(output, "simulated-sar.tif"), Path(output, "picture.tif")
    for path in (scene, picture, Path(output, "picture.preview.png")):
        check_free(path, overwrite=overwrite)
    with staged(scene) as scratch:
        simulate().save(scratch)
    options, started = Options(preview=True, overwrite=overwrite), time.perf_counter()
    return translate_one([scene], picture, options, Model(), progress, started)
