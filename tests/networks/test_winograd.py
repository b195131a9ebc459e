import pytest
import torch

from sarlight.networks import winograd


@pytest.mark.parametrize("size", [(2, 3), (15, 30), (70, 64)])
@pytest.mark.parametrize(("kernel", "padding", "mode"), [(3, 1, "reflect"), (3, 1, "zeros"), (4, 2, "zeros")])
def test_it_equals_the_plain_convolution_and_so_do_its_gradients(size, kernel, padding, mode, monkeypatch):
    monkeypatch.setattr(winograd, "has_bf16", lambda device: False)
    monkeypatch.setattr(winograd, "MIN_PIXELS", 0)
    torch.manual_seed(0)
    conv = winograd.WideConv(128, 10, kernel, padding=padding, padding_mode=mode)
    images = torch.randn(3, 128, *size, requires_grad=True)
    results = []
    for made in (conv(images), torch.nn.Conv2d.forward(conv, images)):
        results.append([made, *torch.autograd.grad(made.square().sum(), [images, *conv.parameters()])])
    with torch.no_grad():
        torch.testing.assert_close(conv(images), results[1][0], atol=1e-4, rtol=0)
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()
