"""Whether a run that is killed at random moments ends with the weights of an uninterrupted one.

Usage: python benchmarks/kills.py KILLS WORK train|compress ARGUMENT...

The arguments are those of the command, with --steps and without -o. Each kill is a SIGKILL at a random
moment after the rerun first writes to the run, so that the kills spread over all its stages.
"""

import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from timing import SARLIGHT

from sarlight.model.run import RunFolder, read_log


def start(arguments: list[str], run: RunFolder) -> subprocess.Popen:
    """Returns once the command has written its manifest."""
    began = time.time()
    process = subprocess.Popen([SARLIGHT, *arguments, "-o", run.path, "--quiet", "--device", "cpu"])
    while process.poll() is None and not (run.manifest.exists() and run.manifest.stat().st_mtime > began):
        time.sleep(0.02)
    return process


def main(kills: int, work: Path, arguments: list[str]) -> None:
    whole, killed, chance = RunFolder(work / "whole"), RunFolder(work / "killed"), random.Random(0)
    process, began = start(arguments, whole), time.monotonic()
    assert process.wait() == 0
    seconds, done = time.monotonic() - began, 0
    while done < kills:
        process = start(arguments, killed)
        # Later kills wait longer, so that some come after each checkpoint.
        time.sleep(chance.uniform(0, seconds * (0.15 + 0.2 * done / kills)))
        process.kill()
        assert process.wait() in (0, -9)
        done += process.returncode == -9
        state = (killed.supernet.spent()[0], len(read_log(killed.search_log)), killed.spent()[0])
        print(
            "Exit {}; logged: supernet step {}, {} search lines, step {}".format(process.returncode, *state)
        )
    assert start(arguments, killed).wait() == 0
    a, b = (load_file(run.checkpoint) for run in (whole, killed))
    same = sum(np.array_equal(a[name], b[name]) for name in a)
    print(f"After {kills} kills, {same} of {len(a)} tensors are identical.")
    print(
        "The model files are",
        "identical." if whole.model.read_bytes() == killed.model.read_bytes() else "not.",
    )


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
