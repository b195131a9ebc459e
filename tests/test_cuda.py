"""The GPU paths, against the CPU's results."""

import numpy as np
import pytest
import torch
from helpers import TINY, scene

import sarlight
from sarlight.model.engine import devices
from sarlight.model.run import RunFolder
from sarlight.training import replay
from sarlight.training.fast import FastObjective
from sarlight.training.learner import Learner, make_fabric
from sarlight.training.recipe import load_recipe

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
    losses = [line["losses"]["structure"] for line in RunFolder(tmp_path).read_metrics() if "losses" in line]
    assert max(losses[-3:]) < 0.9 * losses[0]


def test_replayed_steps_equal_eager_ones(monkeypatch):
    def weights_after(eager_steps):
        monkeypatch.setattr(replay, "_EAGER_STEPS", eager_steps)
        torch.manual_seed(0)
        fabric = make_fabric("cuda")
        learner = Learner(FastObjective(load_recipe("fast"), 1, fabric.device), fabric, 0)
        for step in range(12):
            sar = torch.randn(4, 1, 156, 156)
            picture = (
                (sar[:, 0, 46:-46, 46:-46, None] * 40 + 128)
                .clamp(0, 255)
                .byte()
                .expand(-1, -1, -1, 3)
                .contiguous()
            )
            crops = (sar, picture, torch.ones(4, 64, 64, dtype=bool), torch.ones(4, dtype=bool))
            learner.step(crops, step + 1, 0.45 + step / 22)
        return torch.cat([weight.flatten() for weight in learner.average.parameters()])

    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        torch.testing.assert_close(weights_after(3), weights_after(12), atol=1e-3, rtol=0)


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
