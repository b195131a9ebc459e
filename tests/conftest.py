import os
from functools import partial

import pytest
from filelock import FileLock
from helpers import SMALL, TINY, make_dataset, scene, settings, succeed, write

import sarlight


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["SARLIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def scene_file(tmp_path):
    return write(tmp_path / "scene.tif", scene().db, ("VV", "VH"))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Calls `make(folder)` for a name in one of the test processes, and gives the folder to all."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder_of(name, make):
        with FileLock(base / f"{name}.lock"):
            if not (base / name).exists():
                make(base / name)
        return base / name

    return folder_of


@pytest.fixture(scope="session")
def dataset(made_once):
    return made_once("simulated", lambda folder: make_dataset(folder, counts=(4, 3, 6)))


@pytest.fixture(scope="session")
def train_command(dataset):
    return [
        "train",
        dataset,
        "--steps",
        100,
        "--device",
        "cpu",
        *settings([*TINY, "validation.chip_cost=0.4"]),
    ]


@pytest.fixture(scope="session")
def trained(train_command, made_once):
    """A finished run, which tests must not change."""
    return made_once("run", lambda folder: succeed(*train_command, "-o", folder))


@pytest.fixture(scope="session")
def small_run(dataset, made_once):
    """Gives a recipe's finished run of ten steps, which tests must not change."""
    train = partial(sarlight.train, dataset, steps=10, device="cpu")
    return lambda recipe: made_once(recipe, partial(train, recipe=recipe, overrides=SMALL[recipe]))
