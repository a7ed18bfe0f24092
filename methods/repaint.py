"""RePaint (Lugmayr et al., 2022): draw the face anew, given only what surrounds it."""

import math
from itertools import pairwise

import torch
from torch import Tensor

from methods.base import Context, Progress
from methods.faces.blending import core_region
from methods.faces.editor import DiffusionEditor
from methods.faces.parameters import RepaintParameters
from methods.faces.randomness import PerImageRandom
from methods.fluid.chain import time_grid

SMALLEST_FACE = 0.01  # of the frame


class Repaint(DiffusionEditor):
    def __init__(self, parameters: RepaintParameters, context: Context) -> None:
        super().__init__(parameters, context)
        self._parameters = parameters

    @torch.no_grad()
    def edit_batch(self, images: Tensor, random: PerImageRandom, progress: Progress) -> Tensor:
        """Its Algorithm 1, with jumps of one step."""
        p, alphas, face = self._parameters, self._prior.alphas_cumprod, self._face(images)
        times = time_grid(len(alphas) - 1, min(p.steps, len(alphas)))[::-1]

        def noised(pixels: Tensor, kept: float) -> Tensor:
            return math.sqrt(kept) * pixels + math.sqrt(1 - kept) * random.normal(images.shape[1:])

        noisy = random.normal(images.shape[1:])
        for done, (time, earlier) in enumerate(pairwise(times), start=1):
            alpha, next_alpha = alphas[time], alphas[earlier]
            variance = (1 - next_alpha) / (1 - alpha) * (1 - alpha / next_alpha)
            for repeat in range(p.resamples):
                if repeat:  # back again, so that the face comes to fit its surroundings
                    noisy = noised(noisy, alpha / next_alpha)
                clean = self._clean(noisy, time)
                heading = (noisy - math.sqrt(alpha) * clean) / math.sqrt(1 - alpha)
                drawn = (
                    math.sqrt(next_alpha) * clean
                    + math.sqrt(max(0, 1 - next_alpha - variance)) * heading
                    + math.sqrt(variance) * random.normal(images.shape[1:])
                )
                noisy = torch.where(face, drawn, noised(images, next_alpha))
            progress(done / len(times))
        return torch.where(face, self._clean(noisy, 0), images)

    def _clean(self, noisy: Tensor, time: int) -> Tensor:
        alpha, (noise, _) = self._prior.alphas_cumprod[time], self._prior.predict_noise(noisy, time)
        return ((noisy - math.sqrt(1 - alpha) * noise) / math.sqrt(alpha)).clamp(-1, 1)

    def _face(self, images: Tensor) -> Tensor:
        face = self._attributes.face_mask(images) > 0.5
        if self._aligned:
            return face | torch.from_numpy(core_region(self._size[0])).to(face.device)
        if face.float().mean((1, 2, 3)).min() < SMALLEST_FACE:
            raise ValueError("the mask model finds no face to repaint; try -p frame=aligned")
        return face
