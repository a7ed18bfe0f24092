"""One face of one picture, measured and ready to take a stand-in."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from facemodels.mesh import planes
from facemodels.mesh.layout import BETWEEN_THE_EYES, Layout
from facemodels.mesh.points import SURFACE, Array
from facemodels.mesh.reader import Reading
from facemodels.mesh.stand_ins import EmbeddedStandIns
from facemodels.mesh.traits import Impression, texture_traits
from facemodels.mesh.unwrapping import coarse_mean, pooled, unwrap
from methods.graft import coverage, grain, skin
from methods.graft.tone import toned
from methods.graft.views import Glances
from methods.graft.warping import redrawn
from methods.patches import Patch

RIGID_GLASSES = 0.35  # in eye distances: under glasses, the shape changes no more finely


@dataclass(frozen=True)
class Change:
    """What turns one person into their stand-in, in any picture."""

    shape: Array
    """Added to `Unwrapped.shape`."""
    texture: Tensor
    """Added to the texture that is usual for the face's traits."""
    detail: Tensor
    opacity: float = 1
    mottle: Tensor | None = None
    """Noise, for `grain.mottled`."""
    shading: Tensor | float = 0
    """Added to the photo's light."""


class Site:
    def __init__(
        self,
        image: Image.Image,
        reading: Reading,
        glances: Glances,
        impression: Impression,
        layout: Layout,
        model: EmbeddedStandIns,
    ) -> None:
        """Raises `Unfit` if the face is mostly hidden."""
        self.image, self.reading, self.impression, self.layout = image, reading, impression, layout
        self.glances, self.face = glances, unwrap(image, reading, layout)
        self.cover = coverage.cover_of(self.face, impression.looks.beard, layout)
        self._eyes, self._mouth = coverage.openings_of(self.face, layout)
        self._wears_glasses = bool((self.face.glasses * layout.core).mean() > 0.005)
        self.traits = texture_traits(self.face, impression.looks, impression.smile, layout)
        self.own_codes = model.codes_of(self.face.shape, self.traits)
        self.usual = grain.faded(model.usual_texture(self.traits), self.face, layout)

    @cached_property
    def replaced(self) -> Tensor:
        """Roughly where the stand-in shows."""
        glasses = planes.ramp(self.face.glasses, 0.1, 0.5)
        return self.cover * (1 - torch.maximum(self._mouth, self._eyes)) * (1 - glasses)

    def grafted(self, change: Change) -> Patch:
        face, layout = self.face, self.layout
        texture = skin.combined(self.usual, change.texture, self.impression.looks, layout)
        texture = grain.matched_detail(texture, change.detail, face, layout)
        if change.mottle is not None:
            texture = grain.mottled(texture, change.mottle, face, layout)
        missing, trusted = coarse_mean(face.colour - texture, face.skin)
        light = skin.light_for(missing, trusted, pooled(self.cover))
        rgb = skin.lit(texture, light + change.shading)
        rgb = toned(rgb, face.coarse_skin[0], face.skin, layout)
        opacity = change.opacity * self.cover * (1 - self._mouth)
        if self._wears_glasses:
            opacity *= 1 - coverage.glasses_of(face, rgb, layout)
        canvas = torch.cat([skin.with_eyes(rgb, face, self._eyes, layout), opacity])
        return redrawn(self.image, self.reading.points, self.moved(change.shape), canvas, layout)

    def moved(self, shape: Array) -> Array:
        """The mesh in the photo, after that change of `Unwrapped.shape`."""
        moved = self.reading.points.copy()
        moved[:SURFACE] += self.turned(shape)
        return moved

    def turned(self, shapes: Array) -> Array:
        """Changes of `Unwrapped.shape`, as moves in the photo."""
        if self._wears_glasses:
            smoothed = np.tensordot(_without_bending_glasses(self.layout), shapes, (1, -2))
            shapes = np.moveaxis(smoothed, 0, -2)
        return np.asarray(shapes @ self.face.turn)


@lru_cache(maxsize=1)
def _without_bending_glasses(layout: Layout) -> Array:
    """A matrix that smooths a change of shape at the level of the eyes."""
    places = layout.mean[:SURFACE, :2]
    near = np.exp(-0.5 * np.square((places[:, None] - places) / RIGID_GLASSES).sum(axis=-1))
    eye_level = places[BETWEEN_THE_EYES, 1]
    under = np.interp(np.abs(places[:, 1:] - eye_level), (0.4, 0.7), (1, 0))
    return np.asarray((1 - under) * np.eye(SURFACE) + under * near / near.sum(1, keepdims=True))
