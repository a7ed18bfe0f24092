"""`cloak`: a faint pattern that fools our recognisers, and leaves everyone plainly themselves.

It stands for Fawkes, LowKey and their kind, and is fitted by signed gradients with momentum.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from facemodels.embedded.differentiable import DifferentiableRecogniser
from facemodels.imaging.alignment import PORTRAIT, Placement, crop, paste
from facemodels.imaging.tensors import to_tensor
from facemodels.protocols import Recogniser
from methods.base import Context, Photo, Progress
from methods.controls.parameters import CLOAKED_FROM, CloakParameters

# Lengths are pixels of the portrait, which is the `PORTRAIT` frame at its own scale.
SIDE = int(PORTRAIT.side)
CELLS = 60  # along the pattern's side: few enough to be smooth, and to outlast resizing
GAIN = 3  # before the pattern is clipped, so that it uses its levels between the cells too
EDGE_FADE = 12
OVAL_CENTRE, OVAL_RADII, OVAL_FEATHER = (60, 58), (44, 50), 3  # about what an attack cuts out
JITTER = 0.6  # a detector places the landmarks a little differently on the output
TARGET_COSINE = -0.15  # as far as strangers are: the opposite of a face would give it away
MOMENTUM = 0.5
FIRST_STRIDE, LAST_STRIDE = 0.6, 0.2  # of a cell, which lies between -1 and 1
MID_GREY = 128


class Cloak:
    seen = CLOAKED_FROM

    def __init__(self, parameters: CloakParameters, context: Context) -> None:
        loaded = {name: context.loader.get(name, Recogniser) for name in CLOAKED_FROM}
        self.models = {name: model.fingerprint for name, model in loaded.items()}
        self._recognisers = [DifferentiableRecogniser(model) for model in loaded.values()]
        self._levels, self._steps, self._seed = parameters.levels, parameters.steps, context.seed
        self._device = context.loader.device
        self._oval, self._spread = _oval().to(self._device), _spread().to(self._device)

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        outputs = []
        for photo in photos:
            outputs.append(self._cloaked(photo))
            progress(len(outputs) / len(photos))
        return outputs

    def _cloaked(self, photo: Photo) -> Image.Image:
        change = Image.new("RGB", photo.image.size, (MID_GREY,) * 3)
        faces = list(zip(photo.faces, photo.seeds(self._seed), strict=True))
        # One face at a time, since a batch's rounding would flip signs. The subject's lies on top.
        for face, seed in reversed(faces):
            at = Placement.fit(face.points, PORTRAIT)
            pattern = self._fit(to_tensor([crop(photo.image, at, SIDE)]).to(self._device), seed)
            patch = Image.fromarray((MID_GREY + self._levels * pattern).round().astype(np.uint8))
            change = paste(change, patch, Image.new("L", patch.size, 255), at)
        offsets = (np.asarray(change, np.int16) - MID_GREY).clip(-self._levels, self._levels)
        return Image.fromarray((np.asarray(photo.image) + offsets).clip(0, 255).astype(np.uint8))

    @torch.enable_grad()
    def _fit(self, portrait: Tensor, seed: int) -> NDArray[np.float32]:
        """The pattern, as height x width x 3, between -1 and 1."""
        random = np.random.default_rng(seed)
        sources = [self._embeddings(portrait, mirrored, np.zeros(2)) for mirrored in (False, True)]
        # At the source itself the cosine is at its peak, and has no gradient.
        cells = portrait.new_tensor(random.uniform(-0.5, 0.5, (1, 3, CELLS, CELLS)))
        velocity = torch.zeros_like(cells)
        for step, stride in enumerate(np.linspace(FIRST_STRIDE, LAST_STRIDE, self._steps).tolist()):
            mirrored = step % 2 == 1
            cloaked = portrait + self._levels / 127.5 * self._pattern(cells.requires_grad_())
            shift = random.uniform(-JITTER, JITTER, 2)
            embeddings = self._embeddings(cloaked.clamp(-1, 1), mirrored, shift)
            cosines = (embeddings * sources[mirrored]).sum(-1)
            [gradient] = torch.autograd.grad((cosines - TARGET_COSINE).square().sum(), cells)
            velocity = MOMENTUM * velocity + gradient / (gradient.abs().sum() + 1e-12)
            cells = (cells.detach() - stride * velocity.sign()).clamp(-1, 1)
        return self._pattern(cells)[0].permute(1, 2, 0).cpu().numpy()

    def _pattern(self, cells: Tensor) -> Tensor:
        return (GAIN * self._spread @ cells @ self._spread.T).clamp(-1, 1)

    def _embeddings(self, portrait: Tensor, mirrored: bool, shift: NDArray[np.float64]) -> Tensor:
        """By recogniser, of the whole face and of its oval on a plain ground."""
        ground = (portrait * self._oval).sum((2, 3), keepdim=True) / self._oval.sum()
        views = torch.cat([portrait, torch.lerp(ground, portrait, self._oval)])
        embeddings = []
        for recogniser in self._recognisers:
            frame = recogniser.frame
            corner = shift + np.array([(SIDE - frame.side) / 2, frame.top - PORTRAIT.top])
            across, down = (
                _resampling(start, frame.side, recogniser.size, SIDE).to(self._device)
                for start in corner.tolist()
            )
            embeddings.append(recogniser(down @ views @ (across.flip(0) if mirrored else across).T))
        return torch.stack(embeddings)


def _resampling(start: float, length: float, size: int, source_size: int) -> Tensor:
    """The matrix that resamples a stretch of a row, by Pillow's antialiased bicubic filter."""
    rows = Image.fromarray(np.eye(source_size, dtype=np.float32))
    box = (0, max(start, 0), source_size, min(start + length, source_size))
    return torch.tensor(np.asarray(rows.resize((source_size, size), Image.Resampling.BICUBIC, box)))


def _spread() -> Tensor:
    """The matrix from a row of cells to a row of the portrait, which fades out at both ends."""
    places = torch.arange(SIDE) + 0.5
    fade = (torch.minimum(places, SIDE - places) / EDGE_FADE).clamp(max=1)
    return fade[:, None] * functional.interpolate(torch.eye(CELLS)[None], SIDE, mode="linear")[0].T


def _oval() -> Tensor:
    places = torch.arange(SIDE) + 0.5
    across, down = ((places - at) / r for at, r in zip(OVAL_CENTRE, OVAL_RADII, strict=True))
    return ((1 - torch.hypot(across, down[:, None])) * OVAL_RADII[0] / OVAL_FEATHER).clamp(0, 1)
