import json
import shutil
import subprocess
import sys

import pytest
from helpers import SHARED, make_dataset, needs_shared, run, succeed
from PIL import Image

import sarlight
from sarlight.errors import SarlightError

BASELINES = ["One flat colour", "The SAR image", "Real pictures of other places"]
METRICS = ("kid", "lpips", "mse", "psnr", "ssim")


def translated(dataset, folder, **options):
    for path in (dataset / "test/sar").iterdir():
        sarlight.translate(path, folder / f"{path.stem}.png", **options)
    return folder


def test_models_and_folders_are_scored_beside_the_baselines(trained, dataset, tmp_path):
    pictures = translated(dataset, tmp_path / "pictures", model=trained)
    model, folder, truth, *baselines = succeed(
        "evaluate", trained, pictures, dataset / "test/optical", "--data", dataset
    )
    assert [baseline["name"] for baseline in baselines] == BASELINES
    assert [model[name] for name in METRICS] == [folder[name] for name in METRICS]
    assert (truth["mse"], truth["ssim"], truth["lpips"]) == pytest.approx((0, 1, 0), abs=1e-3)
    assert model["psnr"] > baselines[0]["psnr"]
    assert model["intervals"]["lpips"][0] < model["lpips"] < model["intervals"]["lpips"][1]
    assert (model["fid"], model["chips"], "No FID" in model["notes"][0]) == (None, 6, True)
    assert model["parameters"] == sarlight.info(trained)["parameters"]
    assert model["file_bytes"] == (trained / "model.onnx").stat().st_size
    assert model["ms_per_chip"] > 0
    assert model["file_bytes"] < model["peak_memory_bytes"] < 200e6
    assert folder["ms_per_chip"] is None

    again = run("evaluate", pictures, "--data", dataset).stdout  # now from the cache
    for result in (folder, *baselines):
        assert any(
            line.startswith(result["name"]) and f"{result['lpips']:.3f}" in line
            for line in again.splitlines()
        )
    assert "timm/inception_v3.tv_in1k" in again


def test_a_changed_truth_is_not_served_from_the_cache(tmp_path):
    data = make_dataset(tmp_path / "data", (0, 0, 2), size=(64, 64))
    before = sarlight.evaluate("bundled", data)
    Image.open(data / "test/optical/1.png").rotate(180).save(data / "test/optical/1.png")
    after = sarlight.evaluate("bundled", data)
    assert all(old.lpips != new.lpips for old, new in zip(before, after, strict=True))
    assert after[-1].chips == 1  # with no other split, the floor scores one half against the other


def test_unpaired_data_gets_the_metrics_that_need_no_pairs(dataset, tmp_path):
    paired = sarlight.evaluate("bundled", dataset)
    for path in (shutil.copytree(dataset, tmp_path / "data") / "test/optical").iterdir():
        path.rename(path.with_stem(f"photo-{path.stem}"))
    unpaired = sarlight.evaluate("bundled", tmp_path / "data", report=tmp_path / "report.html")
    assert [result.kid for result in unpaired] == pytest.approx([result.kid for result in paired])
    assert all(result.lpips is None and result.psnr is None for result in unpaired)


def test_images_of_one_scene_are_resampled_together(tmp_path):
    data = make_dataset(tmp_path, (0, 0, 6), size=(32, 32))
    for path in list(data.glob("test/*/*")):
        (path.parent / f"place{int(path.stem) % 2}").mkdir(exist_ok=True)
        path.rename(path.parent / f"place{int(path.stem) % 2}" / path.name)
    (data / "dataset.toml").write_text("scene = '^place.'")
    truth = sarlight.evaluate(data / "test/optical", data)[0]
    assert (truth.mse, truth.chips, truth.scenes, truth.intervals) == (0, 6, 2, {})


def test_mistakes_are_named(dataset, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for models, options, message in (
        (dataset / "val/optical", {}, "no picture named"),
        (tmp_path / "none.onnx", {}, "does not exist"),
        ("bundled", {"split": "tset"}, "did you mean 'test'"),
        ("bundled", {"report": tmp_path / "report.html"}, "--overwrite"),
        ("bundled", {"inception": "keras"}, "--inception"),
    ):
        with pytest.raises(SarlightError, match=message):
            sarlight.evaluate(models, dataset, **options)


@needs_shared
def test_scores_agree_with_the_independent_yardstick(tmp_path):
    for side, suffix in (("sar", "png"), ("optical", "jpg")):
        (tmp_path / "data/test" / side).mkdir(parents=True)
        image = Image.open(SHARED / f"data/sentinel-us/val/{side}/031.{suffix}")
        image.crop((0, 0, 1024, 512)).save(tmp_path / "data/test" / side / "a.png")
    command = [
        sys.executable,
        SHARED / "tools/score.py",
        translated(tmp_path / "data", tmp_path / "made"),
        tmp_path / "data/test/optical",
    ]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = sarlight.evaluate("bundled", tmp_path / "data")[0]
    expected = [theirs[name] for name in ("kid_x1000", "lpips_vgg", "psnr", "ssim", "grid_peak")]
    assert [1000 * ours.kid, ours.lpips, ours.psnr, ours.ssim, ours.grid_peak] == pytest.approx(
        expected, rel=0.03
    )
