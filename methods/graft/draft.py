"""A small, quick picture of a face with a stand-in on it, which is differentiable in the codes."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facemodels.embedded.networks import INPUT_SIZE
from facemodels.imaging.alignment import PORTRAIT, Placement
from facemodels.mesh import planes
from facemodels.mesh.layout import FACE_POINTS, WIDTH, extended
from facemodels.mesh.points import Array, five_landmarks
from facemodels.mesh.stand_ins import SHAPES, EmbeddedStandIns
from facemodels.mesh.unwrapping import COARSE, coarse_mean, pooled
from methods.graft import skin
from methods.graft.site import Site
from methods.graft.warping import spread_over

Complex = NDArray[np.complexfloating[Any, Any]]


def _complex(points: Array) -> Complex:
    return np.asarray(points[..., :2] @ [1, 1j])


def _planar(places: Complex) -> Array:
    """Each column of complex numbers as two, of x and of y."""
    return np.ascontiguousarray(places).view(float)


def _moves(site: Site, model: EmbeddedStandIns, mesh: Array) -> Complex:
    """How far a unit of each shape code moves each point, less what aligning the face undoes."""
    moves = site.turned(model.shape_moves)
    landmarks = _complex(five_landmarks(mesh))
    centred = landmarks - landmarks.mean()
    shifts = _complex(np.array([five_landmarks(each) for each in moves]))
    growth = shifts @ centred.conj() / np.vdot(centred, centred)
    around = _complex(extended(mesh))[:, None] - landmarks.mean()
    own = np.array([_complex(extended(each)) for each in moves]).T
    own[FACE_POINTS:] = 0
    return np.asarray(own - shifts.mean(axis=1) - growth * around)


class Draft:
    """The mesh is drawn once, for the first codes. Other codes move its pixels."""

    def __init__(
        self, site: Site, model: EmbeddedStandIns, codes: Array, own: Array, texture: Tensor | None
    ) -> None:
        """`own` are the source's codes, and `texture` is added to what the codes give."""
        self._site, self._model, layout = site, model, site.layout
        self._first = torch.from_numpy(codes[:SHAPES]).float()
        mesh = site.moved(model.shape(codes - own))
        at = Placement.fit(five_landmarks(mesh), PORTRAIT)
        old, new, step = extended(site.reading.points), extended(mesh), INPUT_SIZE / at.edge
        new[FACE_POINTS:] = old[FACE_POINTS:]
        back = _planar(step * _complex(old - new)[:, None])
        new[:, :2] = _planar(step * (_complex(new)[:, None] - at.corner))
        ways = np.column_stack([layout.places, back])
        field, inside = spread_over(new, ways, layout, (INPUT_SIZE, INPUT_SIZE))
        flows = layout.spread_at(_planar(step * _moves(site, model, mesh)), field[:2]) * inside
        self._places, self._flows = field[:2] * (COARSE[1] / WIDTH), flows.unflatten(0, (SHAPES, 2))
        self._centres = planes.pixel_centres(INPUT_SIZE, INPUT_SIZE)
        shown = Placement.fit(five_landmarks(site.reading.points), PORTRAIT)
        within = torch.complex(*(self._centres + field[2:])) / step + (at.corner - shown.corner)
        within = torch.view_as_real(within * INPUT_SIZE / shown.edge).permute(2, 0, 1)
        self._beneath = planes.sampled((site.glances.portrait[0] + 1) / 2, within)
        self._opacity = planes.sampled(pooled(site.replaced), self._places, beyond="zeros")
        self._usual, self._cover = pooled(site.usual), pooled(site.cover)
        self._texture = 0 if texture is None else pooled(texture)
        self._colour, self._trusted = coarse_mean(site.face.colour, site.face.bare * layout.skin)

    def __call__(self, codes: Tensor) -> Tensor:
        """As `portrait_of` gives a photo."""
        site, departure = self._site, self._texture + self._model.coarse_texture(codes)
        texture = skin.combined(self._usual, departure, site.impression.looks, site.layout)
        light = skin.light_for(self._colour - texture, self._trusted, self._cover)
        drawn = planes.sampled(skin.lit(texture, light), self._places)
        flow = torch.tensordot(codes[:SHAPES] - self._first, self._flows, 1)
        moved = planes.sampled(self._beneath.lerp(drawn, self._opacity), self._centres - flow)
        return 2 * moved[None] - 1
