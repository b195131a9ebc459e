"""The GPU paths, against the CPU's results."""

import numpy as np
import pytest
import torch
from helpers import TINY, scene

import sarlight
from sarlight.model.engine import devices

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
needs_runtime = pytest.mark.skipif("cuda" not in devices(), reason="onnxruntime-gpu is not installed")


def test_a_run_moves_between_the_gpu_and_the_cpu(dataset, tmp_path):
    results = [
        sarlight.train(dataset, tmp_path, steps=steps, device=device, overrides=TINY)
        for steps, device in ((100, "cuda"), (105, "cpu"), (110, "auto"))
    ]
    assert [(result.steps, result.device) for result in results] == [
        (100, "cuda"),
        (105, "cpu"),
        (110, "cuda"),
    ]
    assert results[-1].scores["validation"]["psnr"] > 17


@needs_runtime
def test_translation_gives_nearly_the_cpus_picture():
    on_gpu, on_cpu = (sarlight.translate(scene().db, device=device).astype(int) for device in ("cuda", "cpu"))
    assert np.abs(on_gpu - on_cpu).mean() < 1.5


@needs_runtime
def test_evaluation_gives_nearly_the_cpus_scores(dataset):
    on_gpu, on_cpu = (sarlight.evaluate("bundled", dataset, device=device)[0] for device in ("cuda", "cpu"))
    for name in ("kid", "lpips", "psnr", "ssim"):
        assert getattr(on_gpu, name) == pytest.approx(getattr(on_cpu, name), rel=0.03)
    assert (on_gpu.device, on_gpu.ms_per_chip > 0, on_gpu.peak_memory_bytes > 0) == ("cuda", True, True)
