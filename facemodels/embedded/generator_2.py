"""The second text-to-image model: trained on more kinds of people, steered, and sharpened."""

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from facemodels.class_names import ATTRIBUTES, GENDERS
from facemodels.embedded.diffusion import PATCH
from facemodels.embedded.generator import OUTPUT_SIZE, SIZE, EmbeddedGenerator
from facemodels.embedded.reagent_2 import SecondEmbeddedReagent
from facemodels.embedded.restorer import SCALE, EmbeddedRestorer
from facemodels.generators import Sampling
from facemodels.imaging.alignment import HEAD, PORTRAIT, Placement
from facemodels.imaging.tensors import to_images
from facemodels.util.fingerprint import hash_values

STEERED_TIMES, STEERING = range(120, 850), 0.045
USUAL_STRANGENESS, GENDER_WEIGHT = 0.7, 0.8


class SecondEmbeddedGenerator(EmbeddedGenerator):
    NAME, GUIDANCE = "generator-2", 2.3

    def __init__(self, sampling: Sampling, device: torch.device) -> None:
        super().__init__(sampling, device)
        self._guide, self._restorer = SecondEmbeddedReagent(device), EmbeddedRestorer(device)
        parts = (self, self._guide, self._restorer)
        self.fingerprint = hash_values(*(part.fingerprint for part in parts))

    def _step(
        self, cells: Tensor, velocity: Tensor, time: int, traits: Tensor, random: torch.Generator
    ) -> Tensor:
        if time in STEERED_TIMES:
            alpha = float(self._scheduler.alphas_cumprod[time])
            clean = alpha**0.5 * cells - (1 - alpha) ** 0.5 * velocity
            velocity = velocity + STEERING * self._flaws(clean, traits)
        return super()._step(cells, velocity, time, traits, random)

    @torch.enable_grad()
    def _flaws(self, clean: Tensor, traits: Tensor) -> Tensor:
        """The direction in which the face gets stranger, and less of the text's gender."""
        left, top, right, bottom = map(
            round, Placement.fit(HEAD.landmarks * SIZE, PORTRAIT).bounds()
        )
        cells = clean.detach().requires_grad_()
        seen = self._guide.traits(
            functional.pixel_shuffle(cells, PATCH)[..., top:bottom, left:right]
        )
        gender = traits.narrow(1, len(ATTRIBUTES), len(GENDERS)).argmax(1)
        loss = GENDER_WEIGHT * functional.cross_entropy(seen.classes[0], gender)
        for strangeness in seen.strangeness:
            loss = loss + (strangeness - USUAL_STRANGENESS).relu().mean()
        [gradient] = torch.autograd.grad(loss, cells)
        return gradient / (gradient.square().mean().sqrt() + 1e-12)

    def _enlarged(self, pixels: Tensor) -> Image.Image:
        small = functional.interpolate(pixels, OUTPUT_SIZE // SCALE, mode="bicubic", antialias=True)
        return to_images(self._restorer.restore(small.clamp(-1, 1)))[0]
