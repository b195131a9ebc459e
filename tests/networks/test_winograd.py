import pytest
import torch

from sarlight.networks.winograd import WinogradConv


@pytest.mark.parametrize("size", [(1, 2), (15, 30), (200, 128)])
@torch.no_grad()
def test_it_equals_the_plain_convolution(size):
    torch.manual_seed(0)
    conv, image = torch.nn.Conv2d(24, 10, 3, padding=1), torch.randn(1, 24, *size)
    torch.testing.assert_close(WinogradConv(conv)(image), conv(image), atol=1e-4, rtol=0)
