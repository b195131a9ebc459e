"""Simulated optical scenes over the simulated SAR, stored as Sentinel-2's distributors store theirs."""

import json
from functools import cache

import numpy as np
import rasterio
from helpers import UTM, scene, write
from rasterio.transform import Affine
from scipy.ndimage import gaussian_filter

SIZE = (192, 256)
SURFACES = np.array([[120, 260, 150], [1100, 950, 650], [250, 450, 240], [1500, 1400, 1300]])
"""Red, green and blue of water, fields, woods and town, as reflectance x 10,000."""
BANDS = ("B04", "B03", "B02")


@cache
def reflectance(size=SIZE):
    """Land cover, brighter where the backscatter is, so that the two share edges."""
    shade = 1 + 0.06 * (gaussian_filter(scene(*size).db[1], 1.2) + 19).clip(-4, 4)
    return gaussian_filter(SURFACES[scene(*size).cover].transpose(2, 0, 1) * shade, (0, 0.5, 0.5)).astype(
        "u2"
    )


def look(values):
    return 255 * np.minimum(values / 2800, 1) ** (1 / 1.8)


def hazy(values):
    return np.rint(values.T * [0.88, 0.82, 0.76] + [220, 400, 660]).T.astype("u2")


def moved(rows=0, cols=0, scale=1):
    return {"transform": UTM["transform"] @ Affine.translation(cols, rows) @ Affine.scale(scale)}


def band_files(folder, values, name="{}.tif", bands=BANDS, **profile):
    for band, plane in zip(bands, values, strict=True):
        write(folder / name.format(band), plane, **profile)
    return folder


def write_jp2(path, values, scale=1):
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    options = UTM | moved(scale=scale) | {"dtype": values.dtype, "reversible": True, "quality": 100}
    with rasterio.open(path, "w", "JP2OpenJPEG", width, height, count, **options) as file:
        file.write(values)


def make_sentinel2(folder, values, level="L2A", offset=1000, cloud=None, day="20210121"):
    """A SAFE folder. `cloud` is a mask at 10 m."""
    cloud = np.zeros(values.shape[1:], bool) if cloud is None else cloud
    safe = folder / f"S2A_MSI{level}_{day}T101031_N0{5 if offset else 2}00_R022_T33UUP_{day}T120000.SAFE"
    granule, stem = safe / f"GRANULE/{level}_T33UUP_A029000_{day}T101500", f"T33UUP_{day}T101031"
    stored = (values if level == "L2A" else hazy(values)) + offset
    if level == "L2A":
        for band, plane in zip((*BANDS, "B08"), (*stored, stored[0] * 2), strict=True):
            write_jp2(granule / f"IMG_DATA/R10m/{stem}_{band}_10m.jp2", plane)
        write_jp2(granule / f"IMG_DATA/R20m/{stem}_B04_20m.jp2", stored[0, ::2, ::2], 2)
        write_jp2(granule / f"IMG_DATA/R20m/{stem}_SCL_20m.jp2", np.uint8(4 + 5 * cloud[::2, ::2]), 2)
    else:
        for band, plane in zip(BANDS, stored, strict=True):
            write_jp2(granule / f"IMG_DATA/{stem}_{band}.jp2", plane)
        opaque = cloud[::6, ::6]
        write_jp2(granule / "QI_DATA/MSK_CLASSI_B00.jp2", np.uint8([opaque, 0 * opaque, ~opaque]), 6)
    scale, shift = ("BOA_", "BOA_ADD_OFFSET") if level == "L2A" else ("", "RADIO_ADD_OFFSET")
    offsets = "".join(f'<{shift} band_id="{band}">{-offset}</{shift}>' for band in range(13 * bool(offset)))
    (safe / f"MTD_MSI{level}.xml").write_text(
        '<n1:User_Product xmlns:n1="urn:psd"><n1:General_Info><Product_Image_Characteristics>'
        f'<{scale}QUANTIFICATION_VALUE unit="none">10000</{scale}QUANTIFICATION_VALUE><List>{offsets}</List>'
        "</Product_Image_Characteristics></n1:General_Info></n1:User_Product>"
    )
    (safe / "manifest.safe").write_text("<XFDU/>")
    return safe


def pairs_in(dataset):
    """Each pair's entry in the index, with its "db", "picture" (3, H, W), "valid" and place."""
    pairs = [pair["properties"] for pair in json.loads((dataset / "pairs.geojson").read_text())["features"]]
    for pair in pairs:
        paths = (dataset / pair["split"] / side / f"{pair['name']}.tif" for side in ("sar", "optical"))
        with rasterio.open(next(paths)) as sar, rasterio.open(next(paths)) as optical:
            assert (sar.crs, sar.transform, sar.shape) == (optical.crs, optical.transform, optical.shape)
            pair.update(db=sar.read(), picture=optical.read((1, 2, 3)).astype(float))
            pair.update(valid=optical.read_masks(1) > 0, bounds=sar.bounds, transform=sar.transform)
    return pairs


def window_of(pair):
    """Where a pair lies in a scene on the usual grid."""
    col, row = (round(value) for value in ~UTM["transform"] @ (pair["transform"] @ (0, 0)))
    return slice(row, row + pair["valid"].shape[0]), slice(col, col + pair["valid"].shape[1])


def error_of(pair, values):
    """The mean difference from the look of the true reflectance, in grey levels."""
    return np.abs(pair["picture"] - look(values)[:, *window_of(pair)])[:, pair["valid"]].mean()
