"""Draw new faces from a diffusion prior, with FLUID's own decoder."""

from collections.abc import Sequence

import torch
from PIL import Image

from facemodels.imaging.tensors import to_images
from facemodels.protocols import DiffusionPrior
from methods.faces.randomness import PerImageRandom
from methods.fluid.chain import Chain, Latent
from methods.fluid.parameters import ChainParameters

STEPS = 20


def draw(
    prior: DiffusionPrior, seeds: Sequence[int], device: torch.device, temperature: float = 1.0
) -> list[Image.Image]:
    steps = {"t_start": len(prior.alphas_cumprod) - 1, "t_boost": 0, "denoise_steps": STEPS}
    noise = PerImageRandom(seeds, device).normal((3, *reversed(prior.size)))
    start = Latent(temperature * noise, z=torch.empty(0), boost_noise={})
    return to_images(Chain(prior, ChainParameters.model_validate(steps)).decode(start))
