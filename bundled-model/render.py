"""Render the Sentinel training sets to one haze-free look, as the datasets that sentinel-1.toml names.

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
from scipy.ndimage import gaussian_filter

from sarlight.datasets.alignment import aligned
from sarlight.datasets.layout import Dataset
from sarlight.datasets.reading import SplitReader
from sarlight.model.tiling import Window
from sarlight.parallel import in_threads
from sarlight.radiometry.optical import render_reflectance, without_haze
from sarlight.radiometry.polarisation import typical_db

WATER = np.array([0.008, 0.024, 0.040])
US_WHITE = {"T11SLT": (0.210, 0.203, 0.197), "T11SMT": (0.237, 0.227, 0.216), "T14RNT": (0.225, 0.228, 0.208)}
"""The L1C reflectance of the value 255 in each granule, estimated from its darkest pixels and its towns."""
HELD_OUT = (
    "groupE", "groupI", "fall_139", "000aa810", "ben_29UPU", "625200_5923200", "403560_6944820",
    "587580_5394000", "405960_6130440", "546780_4258020", "556380_7073640",
)  # fmt: skip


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
            np.asarray(Image.open(next((folder / split / side).glob(f"{name}.*"))))
            for side in ("sar", "optical")
        )
        db = 20 * np.log10(np.maximum(sar, 4) / 255) - (11.5 if texas else 8.5)
        save_sar(place(dataset, split, "sar", f"{name}.tif"), db[None], ("VH",))
        reflectance = without_haze((optical / 255 * US_WHITE[row["granule"]]).T).T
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
            reflectance = without_haze(reflectance.T).T
        save_picture(place(dataset, split, "optical", f"{name}.png"), reflectance)


def render_sen1_2(folder: Path, output: Path) -> None:
    """Its stretch cannot be undone, so 0 to 255 is taken as a usual range of reflectance."""
    for sar in sorted(folder.glob("*/s1_*/*.png")):
        if sar.parent.name == "s1_90":  # its SAR is stretched nearly to white
            continue
        optical = sar.parents[1] / sar.parent.name.replace("s1", "s2") / sar.name.replace("_s1_", "_s2_")
        shutil.copyfile(sar, place(output, "train", "sar", sar.name))
        reflectance = np.array([0.016, 0.022, 0.014]) + (np.asarray(Image.open(optical)) / 255) ** 1.4 * [
            0.19,
            0.16,
            0.13,
        ]
        save_picture(place(output, "train", "optical", sar.name), reflectance)


def render_grey(folder: Path, output: Path) -> None:
    """Only its structure is used, so it keeps its level and gets the look's usual contrast."""
    for sar in sorted((folder / "train/sar").iterdir()):
        shutil.copyfile(sar, place(output, "train", "sar", sar.name))
        grey = (
            Image.open(folder / "train/optical" / sar.name).convert("L").point(lambda value: 40 + value * 0.6)
        )
        grey.save(place(output, "train", "optical", f"{sar.stem}.png"), compress_level=1)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], knots: int) -> NDArray:
    coarse = Image.fromarray(rng.standard_normal((knots, knots), np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))


def real_speckle(output: Path) -> list[NDArray]:
    """Rendered training images of open sea, as (2, 256, 256) power over its mean."""

    def sea(path: str, corner: tuple[int, int] = (0, 0)) -> NDArray:
        with rasterio.open(output / f"{path}.tif") as file:
            power = 10 ** (file.read()[:, *Window(*corner, 256, 256).slices()] / 10)
        return power / power.mean((1, 2), keepdims=True)

    pacific = np.concatenate([sea("los-angeles/train/sar/059", corner) for corner in ((768, 0), (512, 0))])
    return [pacific, *(sea(f"sen12ms-cr/train/sar/sen12mscr_spring_101_{chip}") for chip in (30, 31, 32))]


def simulated_water(
    rng: np.random.Generator, seas: list[NDArray], shape: tuple[int, int], brightest_db: tuple[float, float]
) -> NDArray:
    """VV and VH power with patches of wind. Most speckle is real, or the network would learn to spot ours."""
    vv_db, vh_db = brightest_db
    level_db = np.array([rng.uniform(-24, vv_db), rng.triangular(-32, vh_db - 2, vh_db)])[:, None, None]
    wind_db = smooth_noise(rng, shape, 5) * rng.random() * np.array([1.2, 0.4])[:, None, None]
    if rng.random() < 0.75:
        sea = seas[0 if rng.random() < 0.5 else rng.integers(len(seas))]
        speckle = np.roll(sea, rng.integers(256, size=2), (1, 2))[:, : shape[0], : shape[1]]
    else:  # GRD pixels are finer than the resolution, so neighbours may share their speckle
        looks, shared = rng.uniform(3, 12), rng.integers(1, 3)
        noise = rng.gamma(looks / shared**2, shared**2 / looks, (2, *np.add(shape, shared - 1)))
        speckle = np.lib.stride_tricks.sliding_window_view(noise, (shared, shared), (1, 2)).mean((3, 4))
    return 10 ** ((level_db + wind_db) / 10) * speckle


def simulate_sea(output: Path, seas: list[NDArray], count: int = 96, side: int = 256) -> None:
    """Open sea from calm to rough, with ships, paired with flat water."""
    rng = np.random.default_rng(0)
    for number in range(count):
        power = simulated_water(rng, seas, (side, side), brightest_db=(-14.5, -24.5))
        for _ in range(rng.poisson(1)):
            row, col = rng.integers(side, size=2)
            height, width = rng.permutation([rng.integers(2, 5), rng.integers(2, 20)])
            ship_db = rng.uniform(-5, 15) - np.array([0, 8])[:, None, None]
            power[:, row : row + height, col : col + width] = 10 ** (ship_db / 10)
        save_sar(place(output, "train", "sar", f"{number}.tif"), 10 * np.log10(power), ("VV", "VH"))
        save_picture(
            place(output, "train", "optical", f"{number}.png"), np.broadcast_to(WATER, (side, side, 3))
        )


def flooded_share(rng: np.random.Generator, shape: tuple[int, int], harbours: bool) -> NDArray:
    """How much of each pixel a random coast, lake district, river or harbour covers."""
    falloff = rng.uniform(0.2, 1.2)  # from marsh to a smooth coast
    relief = sum(smooth_noise(rng, shape, knots) * (3 / knots) ** falloff for knots in (3, 7, 17, 41))
    kind = rng.uniform(0, 1.1 if harbours else 0.75)
    if kind < 0.55:
        water = relief > np.quantile(relief, rng.uniform(0.35, 0.9))
    elif kind < 0.75:
        course = smooth_noise(rng, shape, 4)
        water = np.abs(course - np.median(course)) < rng.uniform(0.12, 0.35) + 0.04 * relief
    else:
        basins = Image.fromarray(rng.random(rng.integers(5, 14, size=2)) < 0.4)
        turned = basins.resize((512, 512), Image.Resampling.NEAREST).rotate(rng.uniform(0, 90))
        water = np.asarray(turned)[128 : 128 + shape[0], 128 : 128 + shape[1]]
    return gaussian_filter(water.astype(np.float32), 0.6)


def simulate_shores(output: Path, seas: list[NDArray], count: int = 120, side: int = 256) -> None:
    """Real land partly under simulated water. Real shores are too few to teach a sharp waterline."""
    rng = np.random.default_rng(1)
    for name in ("los-angeles", "san-antonio", "sen12ms-cr", "bigearthnet", "biomassters", "sen1-2"):
        reader = SplitReader(
            Dataset(output.with_name(name), {"polarisation": "vv"} if name == "sen1-2" else {}), "train"
        )
        lands = [aligned(reader.read(pair)) for pair in rng.permutation(reader.dataset.pairs("train"))[:24]]
        for number in range(count):
            land = lands[number % len(lands)]
            corner = (rng.integers(max(size - side, 0) + 1) for size in land.valid.shape)
            window = Window(*corner, side, side).clipped(*land.valid.shape).slices()
            db, picture = land.db[:, *window], land.picture[window]
            if np.percentile(db[0], 20) < typical_db(land.polarisations[0]) - 6.5:  # it has water of its own
                continue
            share = flooded_share(rng, db.shape[1:], harbours=name in ("los-angeles", "sen12ms-cr"))
            water = simulated_water(
                rng, seas, db.shape[1:], brightest_db=(-18, -22.5 if name == "los-angeles" else -24.5)
            )[[("VV", "VH").index(p) for p in land.polarisations]]
            dry = (1 - share) * 10 ** (db / 10)
            # Bright land spills over the water beside it, through the radar's sidelobes.
            spill = gaussian_filter(dry, (0, 5, 5)) * rng.uniform(0, 0.12)
            power = dry + share * water * (1 + spill / water.mean((1, 2), keepdims=True))
            save_sar(
                place(output, "train", "sar", f"{name}-{number}.tif"),
                10 * np.log10(power),
                land.polarisations,
            )
            mixed = share[..., None] * render_reflectance(WATER) + (1 - share[..., None]) * picture
            Image.fromarray(np.rint(mixed).astype(np.uint8)).save(
                place(output, "train", "optical", f"{name}-{number}.png"), compress_level=1
            )


def main(data: Path, output: Path, hold_out: bool) -> None:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    render_us(data / "sentinel-us", output)
    render_world(data / "sentinel-world", output, hold_out)
    render_sen1_2(data / "sen1-2", output / "sen1-2")
    render_grey(data / "sen1-2-grey", output / "sen1-2-grey")
    seas = real_speckle(output)
    simulate_sea(output / "simulated-sea", seas)
    simulate_shores(output / "simulated-shores", seas)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--hold-out"]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), hold_out=len(sys.argv) == 4)
