"""The images in a folder, and which two belong together."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from sarlight.errors import DatasetError

IMAGE_SUFFIXES = (".tif", ".tiff", ".vrt", ".png", ".jpg", ".jpeg")
SIDE_WORDS = (r"sar|s1|sentinel[ _-]?1|radar", r"optical|opt|s2|sentinel[ _-]?2|rgb|eo")
"""What folders and file names call the two sides."""
_LITTER = ("__MACOSX", "@eaDir")
_SIDE_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(SIDE_WORDS)})(?![a-z])|_[ab]$")


@dataclass(frozen=True, slots=True)
class ImageFile:
    """A file, or the left (0) or right (1) `half` of one."""

    path: Path
    half: int | None = None


@dataclass(frozen=True, slots=True)
class Pair:
    sar: ImageFile
    optical: ImageFile


Images: TypeAlias = dict[str, ImageFile]
Sides: TypeAlias = tuple[Images, Images]


def entries_of(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's images and of its folders, in order. Systems' litter is passed over."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return [], []
    except OSError as error:
        raise DatasetError(f"Cannot read {folder} ({error.strerror}); check its permissions.") from None
    folders = sorted(entry.name for entry in entries if entry.is_dir() and entry.name not in _LITTER)
    names = (entry.name for entry in entries if not entry.is_dir())
    return sorted(name for name in names if name.lower().endswith(IMAGE_SUFFIXES)), folders


def walk(folder: Path, depth: int) -> Iterator[tuple[Path, list[str]]]:
    """Each folder down to `depth` below this one, with the names of its images."""
    names, folders = entries_of(folder)
    yield folder, names
    for name in folders if depth else ():
        yield from walk(folder / name, depth - 1)


def add_image(images: Images, key: str, image: ImageFile) -> None:
    if (first := images.setdefault(key, image)) is not image:
        raise DatasetError(f"{image.path} and {first.path} share a name; remove one.")


def images_in(folder: Path, half: int | None = None) -> Images:
    """A folder's images by file stem or, if it has none, those of its folders by "folder/stem"."""
    images: Images = {}
    for below, names in walk(folder, 2):
        prefix = "" if below == folder else f"{below.relative_to(folder).as_posix()}/"
        for name in names:
            add_image(images, prefix + name.rpartition(".")[0], ImageFile(below / name, half))
        if images and not prefix:
            break
    return images


def matched(sar: Images, optical: Images) -> Sides:
    """The sides, with each optical image under its partner's key and in its place.

    Names may differ in letter case and in the word for their side, as in a_s1 and A_S2.
    """
    if sar.keys() != optical.keys():
        first, second = ({_SIDE_WORD.sub("", key.lower()): key for key in side} for side in (sar, optical))
        if len(first) == len(sar) and len(second) == len(optical):
            optical = {first.get(bare, key): optical[key] for bare, key in second.items()}
    return sar, {key: optical[key] for key in sar if key in optical} | optical
