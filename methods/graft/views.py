"""The ways in which the guidance network is shown a portrait."""

from dataclasses import dataclass

from torch import Tensor

from facemodels.class_names import ATTRIBUTES
from facemodels.embedded.networks import INPUT_SIZE
from facemodels.mesh import planes

KEPT = [ATTRIBUTES.index(name) for name in ("Male", "Smiling", "Young", "Mouth_Slightly_Open")]
SURE_LOGIT = 6.0


def oval(half_width: float, half_height: float, middle: float, solid_to: float) -> Tensor:
    """A soft mask, with the portrait as the unit square."""
    x, y = planes.pixel_centres(INPUT_SIZE, INPUT_SIZE) / INPUT_SIZE
    return planes.ramp(((x - 0.5) / half_width).hypot((y - middle) / half_height), 1, solid_to)


OVAL = oval(0.37, 0.42, 0.48, 0.92)


@dataclass(frozen=True)
class View:
    face_alone: bool
    """Mirrored, on a plain ground. Hair and background would hide how much of the face is left."""

    def of(self, portrait: Tensor) -> Tensor:
        if not self.face_alone:
            return portrait
        ground = (portrait * OVAL).sum((2, 3), keepdim=True) / OVAL.sum()
        return ground.lerp(portrait, OVAL).flip(-1)


HEAD, FACE = VIEWS = View(face_alone=False), View(face_alone=True)


@dataclass(frozen=True)
class Glances:
    """A face's portrait, and a row of what the network makes of it for each of `VIEWS`."""

    portrait: Tensor
    identities: Tensor
    logits: Tensor

    def of(self, view: View) -> tuple[Tensor, Tensor]:
        return self.identities[None, VIEWS.index(view)], self.logits[None, VIEWS.index(view)]


def attribute_loss(logits: Tensor, source: Tensor) -> Tensor:
    """How far rows of the network's attributes have strayed, in those that must be kept."""
    ours, theirs = (each[:, KEPT].clamp(-SURE_LOGIT, SURE_LOGIT) for each in (logits, source))
    return (ours - theirs).square().mean()
