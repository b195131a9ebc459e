"""A model's measured time and memory. Run as a module, this measures the model that it is given."""

import json
import statistics
import subprocess
import sys
import time

import numpy as np
import psutil

from sarlight.evaluation.chips import CHIP_PX
from sarlight.model.engine import Model

_MIN_RUNS, _MIN_SECONDS = 7, 0.3


def measure_cost(model: Model) -> dict[str, float]:
    """`ms_per_chip` and `peak_memory_bytes`, from a fresh process, where nothing else holds memory."""
    command = [sys.executable, "-P", "-m", __name__, str(model.path.resolve()), model.device]
    cost: dict[str, float] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return cost


def _bytes_in_use(device: str) -> int:
    if device == "cpu":
        return psutil.Process().memory_info().rss
    import torch

    free, total = torch.cuda.mem_get_info()
    return total - free


def _measure_here(path: str, device: str) -> dict[str, float]:
    before = _bytes_in_use(device)
    model = Model(path, device)
    side = CHIP_PX + 2 * model.card.halo_px
    shape = (len(model.card.encoding.bands), side, side)
    chip = np.random.default_rng(0).normal(0, 0.3, shape).astype(np.float32)
    model.run(chip)
    seconds: list[float] = []
    while len(seconds) < _MIN_RUNS or sum(seconds) < _MIN_SECONDS:
        started = time.perf_counter()
        model.run(chip)
        seconds.append(time.perf_counter() - started)
    # ONNX Runtime keeps what it has once allocated, so the memory held now is the peak.
    return {
        "ms_per_chip": 1000 * statistics.median(seconds),
        "peak_memory_bytes": _bytes_in_use(device) - before,
    }


if __name__ == "__main__":
    print(json.dumps(_measure_here(*sys.argv[1:])))
