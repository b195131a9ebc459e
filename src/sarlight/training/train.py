"""`train`: from dataset folders to a run folder with a model."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from sarlight.datasets.layout import Dataset
from sarlight.datasets.pack import Example, encoding_for, is_pack, read_pack
from sarlight.datasets.sampling import Augmentation, Sampler, Stock
from sarlight.errors import DatasetError, TrainingError
from sarlight.model.run import RunFolder
from sarlight.outputs import StrPath, as_paths, staged
from sarlight.progress import Progress, silent
from sarlight.settings import nearest
from sarlight.training.export import export
from sarlight.training.fast import FastObjective
from sarlight.training.learner import Learner, make_fabric
from sarlight.training.loop import Budget, Loop
from sarlight.training.manifest import DatasetRecord, Manifest, Request
from sarlight.training.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from sarlight.training.validation import Validator

CALIBRATION_CROPS = 48


@dataclass(frozen=True)
class Training:
    """`scores` are the model's on the validation chips; empty if there are none."""

    run: Path
    model: Path
    steps: int
    minutes: float
    device: str
    scores: dict[str, Any]


def train(
    datasets: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    recipe: StrPath = DEFAULT_RECIPE,
    minutes: float | None = None,
    steps: int | None = None,
    overrides: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Training:
    """Train a model into the run folder `output`. To resume or extend a run, call this again.

    `overrides` are recipe settings such as "data.batch=4". With `steps`, a run on the CPU is
    repeatable and resumes exactly.
    """
    settings, run = load_recipe(recipe, overrides), RunFolder(Path(output))
    budget = _budget(minutes, steps, settings)
    if not 0 <= seed < 2**63:
        raise TrainingError(f"The seed is {seed}; give a whole number from 0.")
    folders = _open_datasets(as_paths(datasets), settings)
    request = Request(
        recipe_name=Path(recipe).stem, recipe=settings, seed=seed, datasets=list(map(_record, folders))
    )
    fabric = make_fabric(device)
    with _claimed(run):
        if run.checkpoint.exists():
            request.check_resumes(run)
        else:
            shutil.rmtree(run.pack, ignore_errors=True)
            run.best.unlink(missing_ok=True)
        stocks, held_out = _packed(folders, run, settings, progress)
        examples = [example for stock in stocks for example in stock.examples]
        encoding, sizes_m = encoding_for(examples), [e.pixel_size_m for e in examples if e.pixel_size_m]
        size_range_m = (min(sizes_m), max(sizes_m)) if sizes_m else None
        Manifest(**dict(request), encoding=encoding, pixel_size_m=size_range_m).write(run)

        torch.manual_seed(seed)
        learner = Learner(
            FastObjective(settings, len(encoding.bands), fabric.device), fabric, settings.optimiser.average
        )
        data = settings.data
        sampler = Sampler(
            stocks,
            encoding,
            Augmentation(data.flips, data.gain_db, data.speckle_db, data.band_dropout),
            batch=data.batch,
            crop_px=data.crop_px,
            halo_px=learner.average.halo_px,
            seed=seed,
        )
        _save_calibration(sampler, run, data.batch)
        validator = Validator(held_out, examples, encoding, settings.validation.chips, fabric.device)
        Loop(run, settings, learner, validator, budget).train(sampler, progress)
        progress("Exporting", 0)
        card = export(run.path, run.model, overwrite=True).card
        shutil.rmtree(run.pack, ignore_errors=True)
    state = run.describe()
    return Training(run.path, run.model, state["steps"], state["minutes"], fabric.device.type, card.scores)


def _budget(minutes: float | None, steps: int | None, recipe: Recipe) -> Budget:
    if minutes is not None and steps is not None:
        raise TrainingError("Both --minutes and --steps are given; give one.")
    if not all(0 < limit < 1e12 for limit in (minutes, steps) if limit is not None):
        raise TrainingError("The budget is not a positive number; correct --minutes or --steps.")
    return Budget(None, minutes * 60) if minutes else Budget(steps or recipe.steps, None)


def _open_datasets(paths: list[Path], recipe: Recipe) -> list[Dataset]:
    datasets = [Dataset(path, recipe.datasets.get(path.resolve().name)) for path in paths]
    names = [dataset.name for dataset in datasets]
    if unused := sorted(recipe.datasets.keys() - set(names)):
        raise TrainingError(
            f"The recipe has settings for {unused[0]!r}, which is not given; {nearest(unused[0], names)}"
        )
    return datasets


def _record(dataset: Dataset) -> DatasetRecord:
    if not (pairs := dataset.pairs("train")):
        raise DatasetError(f"{dataset.path} has no images in train/sar; add GeoTIFF, PNG or JPEG pairs.")
    return DatasetRecord(
        name=dataset.name,
        fingerprint=dataset.fingerprint(),
        pairs=len(pairs),
        settings=vars(dataset.settings),
    )


@contextmanager
def _claimed(run: RunFolder) -> Iterator[None]:
    """Hold the run folder against a second writer. If training fails before a checkpoint, leave nothing."""
    is_new = not run.path.exists()
    if not (
        is_new or run.lock.exists() or run.is_run() or (run.path.is_dir() and not any(run.path.iterdir()))
    ):
        raise TrainingError(f"{run.path} exists and is not a run; give -o a new or empty folder.")
    if run.model.exists() and not run.checkpoint.exists():
        raise TrainingError(f"{run.path} has a model but no checkpoint to resume from; give -o a new folder.")
    try:
        run.path.mkdir(parents=True, exist_ok=True)
        with FileLock(run.lock, blocking=False):
            try:
                yield
            finally:
                if not run.checkpoint.exists():
                    shutil.rmtree(run.path if is_new else run.pack, ignore_errors=True)
    except Timeout:
        raise TrainingError(f"Another process is training {run.path}; wait for it, or stop it.") from None
    except OSError as error:
        raise TrainingError(
            f"Cannot write {run.path} ({error.strerror}); check the folder and its free space."
        ) from error


def _packed(
    datasets: list[Dataset], run: RunFolder, recipe: Recipe, progress: Progress
) -> tuple[list[Stock], list[Example]]:
    """Each dataset's training examples, and the validation examples of those with true colour."""

    def examples(number: int, split: str) -> list[Example]:
        if not is_pack(folder := run.pack / f"{number}-{split}"):
            from sarlight.datasets.packing import pack_split  # a run that is packed needs no rasterio

            align, looks = (recipe.data.align, recipe.data.looks) if split == "train" else (False, (1,))
            pack_split(datasets[number], split, folder, align=align, looks=looks, progress=progress)
        return read_pack(folder)

    stocks, held_out = [], []
    for number, dataset in enumerate(datasets):
        stocks.append(Stock(examples(number, "train"), dataset.settings.weight, dataset.settings.colour))
        if not stocks[-1].examples:
            raise DatasetError(
                f"No training pair of {dataset.path} has a pixel valid in both; check their nodata."
            )
        held_out += examples(number, "val") if dataset.settings.colour else []
    return stocks, held_out


def _save_calibration(sampler: Sampler, run: RunFolder, batch: int) -> None:
    """Keep some inputs with the run, so that it can be exported to int8 without its datasets."""
    crops = np.concatenate([sampler[step].sar for step in range(-(-CALIBRATION_CROPS // batch))])
    with staged(run.calibration) as scratch:
        np.save(scratch, crops.astype(np.float16))
