import pytest
import torch
from scipy.ndimage import gaussian_filter

from facemodels.mesh import planes


@pytest.mark.parametrize("blur", [planes.blurred, planes.small_blurred])
@pytest.mark.parametrize(("shape", "sigma"), [((3, 70, 45), 1.0), ((1, 33, 100), 5.0)])
def test_a_blur_is_gaussian_and_does_not_darken_the_edge(blur, shape, sigma):
    noise = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    spread, weight = (
        gaussian_filter(each, (0, sigma, sigma), mode="constant", truncate=6)
        for each in (noise, torch.ones(shape))
    )
    assert blur(noise, sigma).numpy() == pytest.approx(spread / weight, abs=1e-3)
