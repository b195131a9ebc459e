"""From a dataset's files to a pack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from sarlight.datasets.alignment import aligned
from sarlight.datasets.layout import Dataset, Pair
from sarlight.datasets.pack import Example, write_pack
from sarlight.datasets.reading import SplitReader
from sarlight.parallel import in_threads
from sarlight.progress import Progress
from sarlight.radiometry.units import multilook


def coarsened(example: Example, looks: int) -> Example:
    """The pair as a sensor with pixels `looks` times as wide would see it."""
    if looks == 1:
        return example
    db = multilook(example.db, looks, looks)
    box = (0, 0, db.shape[2] * looks, db.shape[1] * looks)
    picture, valid = (
        np.asarray(Image.fromarray(image).reduce(looks, box))
        for image in (example.picture, example.valid * np.uint8(255))
    )
    size_m = example.pixel_size_m and example.pixel_size_m * looks
    return replace(example, pixel_size_m=size_m, db=db, picture=picture, valid=valid == 255)


def pack_split(
    dataset: Dataset, split: str, folder: Path, *, align: bool, looks: Sequence[int], progress: Progress
) -> None:
    """Pack each pair once for each number of `looks`, leaving out those without a valid pixel."""
    reader, pairs = SplitReader(dataset, split), dataset.pairs(split)

    def versions(pair: Pair) -> list[Example]:
        example = reader.read(pair)
        example = aligned(example) if align else example
        return [coarsened(example, count) for count in looks if count <= min(example.valid.shape)]

    def examples() -> Iterator[Example]:
        for done, made in enumerate(in_threads(versions, pairs), 1):
            yield from (example for example in made if example.valid.any())
            progress(f"Packing {dataset.name}/{split}", done / len(pairs))

    write_pack(examples(), folder)
