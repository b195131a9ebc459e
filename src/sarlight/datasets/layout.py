"""A dataset folder: its pairs of images, and its optional dataset.toml."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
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
    swap: bool | None = None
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
    "swap": ((bool,), "true or false"),
    "credit": _TEXT,
}


@dataclass(frozen=True)
class ImageFile:
    """A file, or the left (0) or right (1) `half` of one."""

    path: Path
    half: int | None = None


@dataclass(frozen=True)
class Pair:
    sar: ImageFile
    optical: ImageFile


def images_in(folder: Path, half: int | None = None) -> dict[str, ImageFile]:
    """A folder's images by file stem, in order. Hidden files and sidecars are passed over."""
    images: dict[str, ImageFile] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."):
            if path.stem in images:
                raise DatasetError(f"{path} and {images[path.stem].path.name} share a name; remove one.")
            images[path.stem] = ImageFile(path, half)
    return images


_NAMED, _LETTERED, _SIDE_BY_SIDE = ("{}/sar", "{}/optical"), ("{}A", "{}B"), ("{}", "{}")


def _layout_of(path: Path) -> tuple[str, str] | None:
    """Where each side's images lie, given the split's name."""
    for layout in (_NAMED, _LETTERED):
        if any((path / layout[0].format(split)).is_dir() for split in SPLITS):
            return layout
    return _SIDE_BY_SIDE if any(images_in(path / split) for split in SPLITS) else None


class Dataset:
    """Images of two sides in up to three splits. The side that models take is called `sar` here."""

    def __init__(self, path: Path, overrides: Mapping[str, Any] | None = None) -> None:
        self.path, self.name = path, path.resolve().name
        if (layout := _layout_of(path)) is None:
            cause = "has no folder such as train/sar or trainA" if path.is_dir() else "is not a folder"
            raise DatasetError(f"{path} {cause}; lay a dataset out as {{train,val,test}}/{{sar,optical}}.")
        self._layout = layout
        file = path / "dataset.toml"
        # In CycleGAN's layout, equal names are mere numbering.
        values = {"paired": layout != _LETTERED} | (read_toml(file) if file.exists() else {})
        self.settings = DatasetSettings.parse(values | dict(overrides or {}), f"The settings of {path}")

    @staticmethod
    def is_at(path: Path) -> bool:
        return _layout_of(path) is not None

    @property
    def names_sar(self) -> bool:
        """Whether the layout calls its first side SAR, so that colour there is a false-colour composite."""
        return self._layout == _NAMED and not self.settings.swap

    def sides(self, split: str) -> tuple[dict[str, ImageFile], dict[str, ImageFile]]:
        """The SAR images and the optical ones, by file stem."""
        first, second = (
            images_in(self.path / folder.format(split), half if self._layout == _SIDE_BY_SIDE else None)
            for half, folder in enumerate(self._layout)
        )
        return (second, first) if self.settings.swap else (first, second)

    def is_paired(self, split: str) -> bool:
        """Unless the settings say otherwise, a split is unpaired if its two sides share no name."""
        sar, optical = self.sides(split)
        return self.settings.paired and not (sar and optical and sar.keys().isdisjoint(optical))

    def pairs(self, split: str) -> list[Pair]:
        sar, optical = self.sides(split)
        if not self.settings.paired:
            raise DatasetError(
                f"{self.path} is unpaired; use --recipe fast-unpaired or, if equal names do mean equal "
                "ground, write paired = true in its dataset.toml."
            )
        if alone := sorted(sar.keys() ^ optical.keys()):
            more = f" (nor have {len(alone) - 1} more)" if len(alone) > 1 else ""
            raise DatasetError(
                f"{(sar | optical)[alone[0]].path} has no partner of the same name{more}; add or remove one."
            )
        return [Pair(sar[stem], optical[stem]) for stem in sar]

    def fingerprint(self) -> str:
        """Changes when a training or validation image is added, removed or changes in size."""
        paths = [
            image.path
            for split in SPLITS[:2]
            for row in zip_longest(*(side.values() for side in self.sides(split)))
            for image in row
            if image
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
