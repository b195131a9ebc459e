"""How well the bundled model's brightness follows the real pictures', on places that it has not seen.

Usage: python benchmarks/fidelity.py SENTINEL_WORLD

It prints mean correlations over the test pairs that index.csv does not flag as snow or open water.
"""

import csv
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

import sarlight


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    with (folder / "index.csv").open() as index:
        names = [row["id"] for row in csv.DictReader(index) if row["split"] == "test" and not row["flag"]]
    correlations = defaultdict(list)
    for name in names:
        db, reflectance = (
            rasterio.open(folder / f"test/{side}/{name}.tif").read() for side in ("sar", "optical")
        )
        truth = gaussian_filter(np.sqrt(reflectance.mean(0)), 3).ravel()
        inputs = {"vv,vh": db, "vv": db[0], "vh": db[1]}
        guesses = {pol: sarlight.translate(bands, pol=pol).mean(2) for pol, bands in inputs.items()}
        for label, brightness in (guesses | {"inverted VH, no model": -db[1]}).items():
            correlations[label].append(np.corrcoef(gaussian_filter(brightness, 3).ravel(), truth)[0, 1])
    for label, values in correlations.items():
        print(f"{label}: {np.mean(values):.2f} over {len(values)} pairs")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
