"""A dataset folder: its pairs of images, and its optional dataset.toml."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sarlight.errors import DatasetError
from sarlight.settings import nearest, read_toml

SPLITS = ("train", "val", "test")
IMAGE_SUFFIXES = {".tif", ".tiff", ".vrt", ".png", ".jpg", ".jpeg"}


@dataclass(frozen=True)
class DatasetSettings:
    """What dataset.toml may say; see docs/training.md."""

    units: str | None = None
    polarisation: str | list[str] | None = None
    optical: str | None = None
    pixel_size_m: float | None = None
    weight: float = 1.0
    colour: bool = True
    paired: bool = True
    credit: str | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any], origin: str) -> "DatasetSettings":
        for key, value in values.items():
            if key not in _SETTING_TYPES:
                raise DatasetError(f"{origin}: {key!r} is no setting; {nearest(key, _SETTING_TYPES)}")
            types, wanted = _SETTING_TYPES[key]
            unknown = key == "optical" and value not in ("reflectance", "display")
            if unknown or type(value) not in types or (float in types and not 0 < value < 1e6):
                raise DatasetError(f"{origin}: {key} is {value!r}; give {wanted}.")
        return cls(**values)


_TEXT, _NUMBER = ((str,), "text in quotes"), ((int, float), "a positive number")
_SETTING_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "units": _TEXT,
    "polarisation": ((str, list), 'the bands in order, as in "vv,vh"'),
    "optical": ((str,), '"reflectance" or "display"'),
    "pixel_size_m": _NUMBER,
    "weight": _NUMBER,
    "colour": ((bool,), "true or false"),
    "paired": ((bool,), "true or false"),
    "credit": _TEXT,
}


@dataclass(frozen=True)
class Pair:
    sar: Path
    optical: Path


def images_in(folder: Path) -> dict[str, Path]:
    """A folder's images by file stem, in order. Hidden files and sidecars are passed over."""
    images: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
            if path.stem in images:
                raise DatasetError(f"{path} and {images[path.stem].name} share a name; remove one.")
            images[path.stem] = path
    return images


class Dataset:
    """A folder of `{train,val,test}/{sar,optical}`, whose images pair up by file stem."""

    def __init__(self, path: Path, overrides: Mapping[str, Any] | None = None) -> None:
        self.path, self.name = path, path.resolve().name
        if not self.is_at(path):
            cause = "has no folder such as train/sar" if path.is_dir() else "is not a folder"
            raise DatasetError(f"{path} {cause}; lay a dataset out as {{train,val,test}}/{{sar,optical}}.")
        file = path / "dataset.toml"
        values = read_toml(file) if file.exists() else {}
        self.settings = DatasetSettings.parse(values | dict(overrides or {}), f"The settings of {path}")

    @staticmethod
    def is_at(path: Path) -> bool:
        return any((path / split / "sar").is_dir() for split in SPLITS)

    def sides(self, split: str) -> tuple[dict[str, Path], dict[str, Path]]:
        """The SAR images and the optical ones, by file stem."""
        return images_in(self.path / split / "sar"), images_in(self.path / split / "optical")

    def is_paired(self, split: str) -> bool:
        """Unless the settings say otherwise, a split is unpaired if its two sides share no name."""
        sar, optical = self.sides(split)
        return self.settings.paired and not (sar and optical and sar.keys().isdisjoint(optical))

    def pairs(self, split: str) -> list[Pair]:
        sar, optical = self.sides(split)
        if not self.settings.paired:
            raise DatasetError(f"{self.path} is marked as unpaired; give a dataset of pairs.")
        if alone := sorted(sar.keys() ^ optical.keys()):
            more = f" (nor have {len(alone) - 1} more)" if len(alone) > 1 else ""
            raise DatasetError(
                f"{(sar | optical)[alone[0]]} has no partner of the same name{more}; add or remove one."
            )
        return [Pair(sar[stem], optical[stem]) for stem in sar]

    def fingerprint(self) -> str:
        """Changes when a training or validation image is added, removed or changes in size."""
        paths = [
            path for split in SPLITS[:2] for pair in self.pairs(split) for path in (pair.sar, pair.optical)
        ]
        listing = [(path.relative_to(self.path).as_posix(), path.stat().st_size) for path in paths]
        return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        settings = {key: value for key, value in vars(self.settings).items() if value is not None}
        return {split: self._count(split) for split in SPLITS} | settings

    def _count(self, split: str) -> dict[str, int]:
        if self.is_paired(split):
            return {"pairs": len(self.pairs(split))}
        return dict(zip(("sar", "optical"), map(len, self.sides(split)), strict=True))
