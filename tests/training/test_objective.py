import pytest
import torch

from sarlight.training import losses
from sarlight.training.fast import FastObjective
from sarlight.training.objective import Batch
from sarlight.training.optimiser import orthogonalised
from sarlight.training.recipe import load_recipe


def test_the_losses_on_worked_examples():
    real = torch.zeros(1, 3, 16, 16)
    real[..., :8] = 0.5
    checker = (torch.arange(16) % 2 - 0.5).expand_as(real)
    assert losses.pixel(real + checker + 0.25, real) == 0.25
    assert losses.structure(real + 0.25, real) == 0
    assert losses.structure(real * 0, real) == 0.25
    assert losses.discordance(-real, real) == pytest.approx(2, abs=0.05)
    assert losses.discordance(real + 1, real) == 0
    east, north = torch.tensor([[3.0, 0], [0, 5]]).view(2, 1, 2, 1, 1)
    assert losses.perceptual([east, east], [north, 2 * east]) == pytest.approx(2, abs=1e-4)
    assert losses.texture([real.flip(3)], [real]) == 0
    assert losses.texture([real + 0.5], [real]) == pytest.approx(0.5**2 / 0.25**2, rel=1e-3)
    assert losses.least_squares([torch.tensor([0.0, 1]), torch.tensor([3.0])], 1) == 4.5


def test_a_grey_target_keeps_the_pictures_hue_and_level():
    made = torch.tensor([0.5, 0.1, -0.3]).view(1, 3, 1, 1).expand(1, 3, 1, 2)
    target = losses.coloured_like(made, torch.tensor([0.6, 0.8]).expand(1, 3, 1, 2), torch.ones(1, 1, 1, 2))
    torch.testing.assert_close(target, made + torch.tensor([-0.1, 0.1]))


def test_masked_pixels_of_the_truth_count_in_no_loss():
    def terms(fill):
        torch.manual_seed(0)
        objective = FastObjective(load_recipe("fast"), 1, torch.device("cpu"))
        side = 64 + 2 * objective.generator.halo_px
        valid = (torch.arange(64) < 40).expand(2, 1, 64, 64)
        real = torch.rand(2, 3, 64, 64).where(valid, fill)
        batch = Batch(
            torch.randn(2, 1, side, side), real, valid, torch.tensor([True, False]).view(2, 1, 1, 1)
        )
        return {
            name: term.item() for _, move in objective.moves(batch, "full") for name, term in move.items()
        }

    assert terms(-1) == terms(1)


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(40, 12) * torch.logspace(0, 1.5, 12)))
    assert 0.6 < values.min() < values.max() < 1.25
