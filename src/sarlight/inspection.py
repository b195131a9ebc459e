"""`info`: what a path holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sarlight.datasets.layout import Dataset
from sarlight.errors import InputError
from sarlight.model.engine import Model, names_bundled
from sarlight.model.run import RunFolder
from sarlight.outputs import StrPath
from sarlight.rasters.description import describe_raster


def info(
    path: StrPath | None = None, *, pol: str | Sequence[str] | None = None, units: str | None = None
) -> dict[str, Any]:
    """Describe a scene, picture, dataset, run or model; by default the bundled model.

    The key "kind" says which it is. `pol` and `units` apply to a scene, as in `translate`.
    """
    if path is None or names_bundled(path) or Path(path).suffix.lower() == ".onnx":
        return {"kind": "model"} | Model(path).describe()
    if not (path := Path(path)).is_dir():
        return describe_raster(path, pol, units)
    if (run := RunFolder(path)).is_run():
        return {"kind": "run"} | (Model(path).describe() if run.model.exists() else {}) | run.describe()
    if Dataset.is_at(path):
        return {"kind": "dataset"} | Dataset(path).describe()
    raise InputError(f"{path} is neither a run nor a dataset with train/sar; name a file in it.")
