"""One face of one picture, measured and ready to take a stand-in."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import avg_pool2d

from facemodels.imaging.faces import Region
from facemodels.mesh.layout import BETWEEN_THE_EYES, Layout, extended
from facemodels.mesh.points import SURFACE, Array, eye_distance, five_landmarks
from facemodels.mesh.reader import Reading
from facemodels.mesh.stand_ins import EmbeddedStandIns
from facemodels.mesh.traits import Impression, texture_traits
from facemodels.mesh.unwrapping import bounds, unwrap
from methods.graft import coverage, skin
from methods.graft.warping import redrawn

DRAFT_EYE_DISTANCE_PX = 36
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


class Site:
    def __init__(
        self,
        image: Image.Image,
        reading: Reading,
        impression: Impression,
        layout: Layout,
        model: EmbeddedStandIns,
    ) -> None:
        """Raises `Unfit` if the face is mostly hidden."""
        self.image, self.reading, self.impression, self._layout = image, reading, impression, layout
        self.face = unwrap(image, reading, layout)
        self._cover = coverage.cover_of(self.face, layout)
        self._eyes, self._mouth = coverage.openings_of(self.face, layout)
        self._wears_glasses = bool((self.face.glasses * layout.core).mean() > 0.005)
        self.traits = texture_traits(self.face, impression.looks, impression.smile, layout)
        self._usual = model.usual_texture(self.traits)

    def grafted(self, change: Change) -> tuple[Image.Image, Region]:
        texture = self._textured(change.texture)
        texture = skin.matched_detail(texture, change.detail, self.face, self._layout)
        canvas = self._canvas(texture)
        canvas[3] *= change.opacity
        return redrawn(
            self.image, self.reading.points, self._moved(change.shape), canvas, self._layout
        )

    def draft(self, shape: Array, texture: Tensor | None = None) -> tuple[Image.Image, Array]:
        """A small picture of the head with that change, and its five landmarks there."""
        points = self.reading.points
        rim = extended(points)
        box = bounds(rim.mean(axis=0) + 1.3 * (rim - rim.mean(axis=0)), self.image.size)
        shrink = max(1, round(eye_distance(points) / DRAFT_EYE_DISTANCE_PX))
        small = self.image.reduce(shrink, box)
        old, new = ((each - [*box[:2], 0]) / shrink for each in (points, self._moved(shape)))
        departure = torch.zeros_like(self._usual) if texture is None else texture
        canvas = avg_pool2d(self._canvas(self._textured(departure)), 2)
        small.paste(*redrawn(small, old, new, canvas, self._layout))
        return small, five_landmarks(new)

    def _textured(self, departure: Tensor) -> Tensor:
        return skin.combined(self._usual, departure, self.impression.looks, self._layout)

    def _canvas(self, texture: Tensor) -> Tensor:
        face, layout = self.face, self._layout
        rgb = skin.lit(texture, skin.light_for(texture, face, self._cover, layout))
        rgb = skin.toned(rgb, face, layout)
        opacity = self._cover * (1 - self._mouth)
        if self._wears_glasses:
            opacity *= 1 - coverage.glasses_of(face, rgb, layout)
        return torch.cat([skin.with_eyes(rgb, face, self._eyes, layout), opacity])

    def _moved(self, shape: Array) -> Array:
        if self._wears_glasses:
            shape = self._without_bending_glasses(shape)
        moved = self.reading.points.copy()
        moved[:SURFACE] += shape @ self.face.turn
        return moved

    def _without_bending_glasses(self, shape: Array) -> Array:
        places = self._layout.mean[:SURFACE, :2]
        near = np.exp(-0.5 * np.square((places[:, None] - places) / RIGID_GLASSES).sum(axis=-1))
        eye_level = places[BETWEEN_THE_EYES, 1]
        under = np.interp(np.abs(places[:, 1:] - eye_level), (0.4, 0.7), (1, 0))
        return np.asarray(shape + under * (near @ shape / near.sum(axis=1, keepdims=True) - shape))
