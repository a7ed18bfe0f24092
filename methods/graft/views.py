"""The ways in which the guidance network is shown a portrait."""

from dataclasses import dataclass

from torch import Tensor

from facemodels.embedded.networks import INPUT_SIZE
from facemodels.mesh import planes

_X, _Y = planes.pixel_centres(INPUT_SIZE, INPUT_SIZE) / INPUT_SIZE
_OVAL = planes.ramp(((_X - 0.5) / 0.37).hypot((_Y - 0.48) / 0.42), 1, 0.92)


@dataclass(frozen=True)
class View:
    face_alone: bool
    """On a plain ground. Hair and background would hide how much of the face is left."""
    mirrored: bool

    def of(self, portrait: Tensor) -> Tensor:
        if self.face_alone:
            oval = _OVAL.to(portrait.device)
            ground = (portrait * oval).sum((2, 3), keepdim=True) / oval.sum()
            portrait = ground.lerp(portrait, oval)
        return portrait.flip(-1) if self.mirrored else portrait


HEAD, FACE, MIRRORED_FACE = View(False, False), View(True, False), View(True, True)
