"""format-1.zip holds a tiny simulated dataset, and a run and a picture that version 0.1.0 made from it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import SHORT_SEARCH, read

import sarlight
from sarlight.errors import TrainingError


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_an_old_run_translates_exports_and_resumes(old):
    for model in (old / "run", sarlight.export(old / "run", old / "again.onnx").output):
        sarlight.translate(old / "data/train/sar/1.tif", old / "new.png", model=model, overwrite=True)
        assert np.abs(read(old / "new.png")[0] - read(old / "picture.png")[0]).max() <= 1
    assert sarlight.info(old / "run")["steps"] == 20
    assert sarlight.train(old / "data", old / "run", recipe=old / "tiny.toml", steps=22).steps == 22


def test_an_old_run_compresses_given_its_data(old):
    with pytest.raises(TrainingError, match="give --data"):
        sarlight.compress(old / "run", old / "small", max_gmacs=1)
    overrides = [*SHORT_SEARCH, "supernet.prune=false"]
    assert (
        sarlight.compress(
            old / "run", old / "small", steps=2, data=old / "data", max_gmacs=1, overrides=overrides
        ).steps
        == 2
    )
