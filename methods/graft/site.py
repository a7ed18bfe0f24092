"""One face of one picture, measured and ready to take a stand-in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from facemodels.mesh import planes
from facemodels.mesh.layout import Layout
from facemodels.mesh.points import SURFACE, Array
from facemodels.mesh.reader import Reading
from facemodels.mesh.stand_ins import EmbeddedStandIns
from facemodels.mesh.traits import Impression, texture_traits
from facemodels.mesh.unwrapping import coarse_mean, pooled, unwrap
from methods.graft import coverage, glasses, grain, skin
from methods.graft.tone import toned
from methods.graft.views import Glances
from methods.graft.warping import redrawn
from methods.patches import Patch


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
        self._wears_glasses = glasses.are_worn(self.face, layout)
        self.traits = texture_traits(self.face, impression.looks, impression.smile, layout)
        self.own_codes = model.codes_of(self.face.shape, self.traits)
        self.usual = grain.faded(model.usual_texture(self.traits), self.face, layout)

    @cached_property
    def replaced(self) -> Tensor:
        """Roughly where the stand-in shows, at the `COARSE` size."""
        behind = planes.ramp(self.face.glasses, 0.1, 0.5)
        return pooled(self.cover * (1 - torch.maximum(self._mouth, self._eyes)) * (1 - behind))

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
        layers = [opacity]
        if self._wears_glasses:
            kept, gain = glasses.kept_and_gain(face, rgb, layout)
            layers = [opacity * (1 - kept), opacity * gain]
        canvas = torch.cat([skin.with_eyes(rgb, face, self._eyes, layout), *layers])
        return redrawn(self.image, self.reading.points, self.moved(change.shape), canvas, layout)

    def moved(self, shape: Array) -> Array:
        """The mesh in the photo, after that change of `Unwrapped.shape`."""
        moved = self.reading.points.copy()
        moved[:SURFACE] += self.turned(shape)
        return moved

    def turned(self, shapes: Array) -> Array:
        """Changes of `Unwrapped.shape`, as moves in the photo."""
        if self._wears_glasses:
            shapes = glasses.unbent(shapes, self.layout)
        return np.asarray(shapes @ self.face.turn)
