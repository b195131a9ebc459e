"""Every command and its Python function, on a simulated input and on one ten times as large.

Usage: python benchmarks/commands.py

A command is a whole process. A function is timed in this process, with its imports done.
"""

import importlib
import os
import shutil
import tempfile
import time
from pathlib import Path

from preparation import make_scenes
from timing import SARLIGHT, timed

import sarlight

SIDES_PX, SCORED_PAIRS = (1098, 3472), (1, 10)
QUICK = ["validation.chips=0"]
SEARCH = ["search.population=8", "search.iterations=2", "search.chips=4"]


def jobs(scenes: Path, out: Path) -> dict[str, tuple[list, dict]]:
    """Each verb's arguments and options, in an order in which each has its input."""
    sar, run = sorted((scenes / "sar").glob("*.tif")), out / "run"
    return {
        "demo": ([], {"output": out / "demo"}),
        "info": ([sar], {}),
        "translate": ([sar], {"output": out / "picture.tif"}),
        "prepare": ([], {"sar": scenes / "sar", "optical": scenes / "optical", "output": out / "data"}),
        "train": ([out / "data"], {"output": run, "steps": 10, "overrides": QUICK}),
        "export": ([run], {"output": out / "small.onnx", "int8": True}),
        "compress": ([run], {"output": out / "student", "steps": 10, "overrides": SEARCH}),
        "evaluate": ([run], {"data": out / "scored", "split": "train"}),
    }


def command_line(verb: str, arguments: list, options: dict) -> list:
    words = [SARLIGHT, verb, "--quiet"]
    for argument in arguments:
        words += argument if isinstance(argument, list) else [argument]
    for name, value in options.items():
        if name == "overrides":
            words += [word for setting in value for word in ("--set", setting)]
        else:
            words += [f"--{name}"] if value is True else [f"--{name}", value]
    return words


def copy_pairs(dataset: Path, target: Path, count: int) -> None:
    for side in ("train/sar", "train/optical"):
        (target / side).mkdir(parents=True)
        for image in sorted((dataset / side).glob("*.tif"))[:count]:
            shutil.copy(image, target / side)


def measure(verb: str, arguments: list, options: dict, interface: str) -> str:
    if interface == "command":
        timing = timed(*command_line(verb, arguments, options))
        return f"{timing.seconds:.1f} s, {timing.megabytes:,.0f} MB"
    function, started = getattr(sarlight, verb), time.perf_counter()
    function(*arguments, **options)
    return f"{time.perf_counter() - started:.2f} s"


def main(work: Path) -> None:
    importlib.import_module("timm")
    cells: dict[str, list[str]] = {}
    for side_px, pairs in zip(SIDES_PX, SCORED_PAIRS, strict=True):
        make_scenes(scenes := work / str(side_px), side_px)
        for interface in ("command", "function"):
            out = scenes / interface
            os.environ["SARLIGHT_CACHE"] = str(out / "cache")
            for verb, job in jobs(scenes, out).items():
                if verb == "evaluate":
                    copy_pairs(out / "data", out / "scored", pairs)
                cells.setdefault(verb, []).append(measure(verb, *job, interface))
    print("| | Small: command | function | Large: command | function |\n|---|---|---|---|---|")
    for verb, row in cells.items():
        print(f"| `{verb}` | {' | '.join(row)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
