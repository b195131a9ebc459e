"""Time and peak memory of a whole command."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SARLIGHT = Path(sys.executable).with_name("sarlight")

# A child inherits its parent's peak memory, so a small process in between starts the command.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, peak / 1e6)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    stdout: str


def timed(*command: object) -> Timing:
    """Run a command to its end, start-up included."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    )
    stdout, _, figures = done.stdout.rstrip().rpartition("\n")
    return Timing(*map(float, figures.split()), stdout)
