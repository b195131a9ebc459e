import pytest
from helpers import ROOT

from sarlight.errors import SarlightError
from sarlight.training.recipe import load_recipe


def test_a_users_file_and_overrides_change_only_what_they_name(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[data]\r\nbatch = 3\r\nflips = true\r\n")
    recipe = load_recipe(
        tmp_path / "mine.toml", ["data.batch=5", "validation.keep=last", "datasets.a.polarisation=vv,vh"]
    )
    assert (recipe.data.batch, recipe.data.flips, recipe.validation.keep) == (5, True, "last")
    assert recipe.datasets == {"a": {"polarisation": "vv,vh"}}
    assert recipe.loss == load_recipe("fast").loss


def test_the_bundled_models_recipe_credits_every_dataset():
    assert all(
        dataset["credit"] for dataset in load_recipe(ROOT / "bundled-model/sentinel-1.toml").datasets.values()
    )


@pytest.mark.parametrize(
    ("recipe", "override", "message"),
    [
        ("fats", "steps=1", "did you mean 'fast'"),
        ("none.toml", "steps=1", "Cannot read none.toml"),
        ("fast", "loss.pixle=1", "did you mean 'loss.pixel'"),
        ("fast", "batch=1", "did you mean 'data.batch'"),
        ("fast", "data.crop_px=100", "multiple of 16"),
        ("fast", "optimiser.rate=nan", "finite"),
        ("fast", "network.kernels=[1]", "at least one 3"),
        ("fast", "data.batch", "KEY=VALUE"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_fix(recipe, override, message):
    with pytest.raises(SarlightError, match=message):
        load_recipe(recipe, [override])
