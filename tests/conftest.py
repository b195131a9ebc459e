import os

import pytest
from helpers import TINY, make_dataset, scene, settings, succeed, write


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["SARLIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def scene_file(tmp_path):
    return write(tmp_path / "scene.tif", scene().db, ("VV", "VH"))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("data") / "simulated", counts=(4, 3, 6))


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
def trained(train_command, tmp_path_factory):
    """A finished run, which tests must not change."""
    folder = tmp_path_factory.mktemp("runs") / "run"
    succeed(*train_command, "-o", folder)
    return folder
