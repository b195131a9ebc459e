"""Render the Sentinel training sets to one haze-free look, as the datasets that recipe.toml names.

Usage: python render.py DATA OUTPUT [--hold-out]

No test split is read. --hold-out sets some sentinel-world scenes aside as validation data, for
comparing recipes; the bundled model trains on them too.
"""

import csv
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image

from sarlight.parallel import in_threads
from sarlight.radiometry.optical import render_reflectance

HAZE = np.array([0.022, 0.040, 0.066])
"""Red, green and blue path reflectance of a clear sky, which L1C products include."""
TRANSMITTANCE = np.array([0.88, 0.82, 0.76])
WATER = np.array([0.012, 0.034, 0.052])
US_WHITE = {"T11SLT": (0.210, 0.203, 0.197), "T11SMT": (0.237, 0.227, 0.216), "T14RNT": (0.225, 0.228, 0.208)}
"""The L1C reflectance of the value 255 in each granule, estimated from its darkest pixels and its towns."""
HELD_OUT = (
    "groupE", "groupI", "fall_139", "000aa810", "ben_29UPU", "625200_5923200", "403560_6944820",
    "587580_5394000", "405960_6130440", "546780_4258020", "556380_7073640",
)  # fmt: skip


def without_haze(top_of_atmosphere: NDArray) -> NDArray:
    return np.maximum((top_of_atmosphere - HAZE) / TRANSMITTANCE, 0.004)


def place(dataset: Path, split: str, side: str, name: str) -> Path:
    (folder := dataset / split / side).mkdir(parents=True, exist_ok=True)
    return folder / name


def save_picture(path: Path, reflectance: NDArray, valid: NDArray | bool = True) -> None:
    alpha = np.broadcast_to(valid, reflectance.shape[:2]) * np.uint8(255)
    Image.fromarray(np.dstack([render_reflectance(reflectance), alpha])).save(path, compress_level=1)


def save_sar(path: Path, db: NDArray, polarisations: tuple[str, ...]) -> None:
    count, height, width = db.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="float32") as file:
        file.write(db)
        file.descriptions = polarisations


def rows_of(folder: Path, splits: tuple[str, ...]) -> list[dict[str, str]]:
    with (folder / "index.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["split"] in splits]


def render_us(folder: Path, output: Path) -> None:
    def render(row: dict[str, str]) -> None:
        texas = row["granule"] == "T14RNT"
        dataset, split, name = output / ("san-antonio" if texas else "los-angeles"), row["split"], row["id"]
        sar, optical = (
            np.asarray(Image.open(next((folder / split / side).glob(f"{name}.*")))) for side in ("sar", "optical")
        )
        db = 20 * np.log10(np.maximum(sar, 4) / 255) - (11.5 if texas else 8.5)
        save_sar(place(dataset, split, "sar", f"{name}.tif"), db[None], ("VH",))
        reflectance = without_haze(optical / 255 * US_WHITE[row["granule"]])
        save_picture(place(dataset, split, "optical", f"{name}.png"), reflectance, optical[..., 2] > 50)

    list(in_threads(render, rows_of(folder, ("train", "val"))))


def render_world(folder: Path, output: Path, hold_out: bool) -> None:
    names = {"SEN12": "sen12ms-cr", "BioMa": "biomassters", "BigEa": "bigearthnet"}
    for row in rows_of(folder, ("train",)):
        # Dunes are as dark and even as the sea in these VV-only chips, and would teach sand over water.
        if row["flag"] == "snow" or row["id"].startswith("desert"):
            continue
        dataset, name = output / names[row["source"][:5]], row["id"]
        split = "val" if hold_out and row["scene"].endswith(HELD_OUT) else "train"
        shutil.copyfile(folder / "train/sar" / f"{name}.tif", place(dataset, split, "sar", f"{name}.tif"))
        with rasterio.open(folder / "train/optical" / f"{name}.tif") as file:
            reflectance = file.read().transpose(1, 2, 0) / 10000
        if row["optical_level"] == "L1C":
            reflectance = without_haze(reflectance)
        save_picture(place(dataset, split, "optical", f"{name}.png"), reflectance)


def render_sen1_2(folder: Path, output: Path) -> None:
    """Its stretch cannot be undone, so 0 to 255 is taken as a usual range of reflectance."""
    for sar in sorted(folder.glob("*/s1_*/*.png")):
        if sar.parent.name == "s1_90":  # its SAR is stretched nearly to white
            continue
        optical = sar.parents[1] / sar.parent.name.replace("s1", "s2") / sar.name.replace("_s1_", "_s2_")
        shutil.copyfile(sar, place(output, "train", "sar", sar.name))
        reflectance = np.array([0.016, 0.022, 0.014]) + (np.asarray(Image.open(optical)) / 255) ** 1.4 * [0.19, 0.16, 0.13]
        save_picture(place(output, "train", "optical", sar.name), reflectance)


def render_grey(folder: Path, output: Path) -> None:
    """Only its structure is used, so it keeps its level and gets the look's usual contrast."""
    for sar in sorted((folder / "train/sar").iterdir()):
        shutil.copyfile(sar, place(output, "train", "sar", sar.name))
        grey = Image.open(folder / "train/optical" / sar.name).convert("L").point(lambda value: 40 + value * 0.6)
        grey.save(place(output, "train", "optical", f"{sar.stem}.png"), compress_level=1)


def simulate_sea(output: Path, count: int = 96, side: int = 256) -> None:
    """Simulated open sea from calm to rough, with wind patches and ships, paired with flat water."""
    rng = np.random.default_rng(0)
    for number in range(count):
        wind = np.asarray(Image.fromarray(rng.normal(size=(5, 5)).astype("f4")).resize((side, side), Image.BICUBIC))
        roughness = rng.random()
        level_db = np.array([-25 + 11 * roughness, rng.uniform(-33, -24.5)])[:, None, None]
        power = 10 ** ((level_db + wind * rng.random() * [[[1.2]], [[0.3]]]) / 10)
        for _ in range(rng.poisson(1)):
            (row, col), (height, width) = rng.integers(side, size=2), rng.permutation([rng.integers(2, 5), rng.integers(2, 20)])
            power[:, row : row + height, col : col + width] = 10 ** (rng.uniform(-0.5, 1.5) - np.array([[[0]], [[0.8]]]))
        # GRD pixels are finer than the resolution, so neighbours share their speckle.
        looks, shared = rng.uniform(3, 12), rng.integers(1, 3)
        noise = rng.gamma(looks / shared**2, shared**2 / looks, (2, side + shared - 1, side + shared - 1))
        speckle = np.lib.stride_tricks.sliding_window_view(noise, (shared, shared), (1, 2)).mean((3, 4))
        save_sar(place(output, "train", "sar", f"{number}.tif"), 10 * np.log10(power * speckle), ("VV", "VH"))
        save_picture(place(output, "train", "optical", f"{number}.png"), np.broadcast_to(WATER, (side, side, 3)))


def main(data: Path, output: Path, hold_out: bool) -> None:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    render_us(data / "sentinel-us", output)
    render_world(data / "sentinel-world", output, hold_out)
    render_sen1_2(data / "sen1-2", output / "sen1-2")
    render_grey(data / "sen1-2-grey", output / "sen1-2-grey")
    simulate_sea(output / "simulated-sea")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--hold-out"]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), hold_out=len(sys.argv) == 4)
