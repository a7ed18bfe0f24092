"""A small, quick picture of a face with a stand-in on it, which is differentiable in the codes."""

from dataclasses import astuple
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from facemodels.embedded.networks import INPUT_SIZE
from facemodels.imaging.alignment import PORTRAIT, Placement
from facemodels.mesh import planes
from facemodels.mesh.layout import FACE_POINTS, WIDTH, Layout, extended
from facemodels.mesh.points import Array, five_landmarks
from facemodels.mesh.stand_ins import SHAPES, EmbeddedStandIns
from facemodels.mesh.traits import Looks
from facemodels.mesh.unwrapping import COARSE, pooled
from methods.graft import skin
from methods.graft.site import Site
from methods.graft.tone import toned
from methods.graft.warping import spread_over

Complex = NDArray[np.complexfloating[Any, Any]]
Draft = dict[str, Tensor]

CENTRES = planes.pixel_centres(INPUT_SIZE, INPUT_SIZE)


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
    shifts = _complex(five_landmarks(moves))
    growth = shifts @ centred.conj() / np.vdot(centred, centred)
    around = _complex(extended(mesh))[:, None] - landmarks.mean()
    own = _complex(extended(moves)).T
    own[FACE_POINTS:] = 0
    return np.asarray(own - shifts.mean(axis=1) - growth * around)


def draft_of(site: Site, model: EmbeddedStandIns, texture: Tensor | None = None) -> Draft:
    """The mesh is drawn once, for the usual face. Codes move its pixels, and add to `texture`."""
    layout, looks, face = site.layout, site.impression.looks, site.face
    mesh = site.moved(-model.shape(site.own_codes))
    at = Placement.fit(five_landmarks(mesh), PORTRAIT)
    old, new, step = extended(site.reading.points), extended(mesh), INPUT_SIZE / at.edge
    new[FACE_POINTS:] = old[FACE_POINTS:]
    back = _planar(step * _complex(old - new)[:, None])
    new[:, :2] = _planar(step * (_complex(new)[:, None] - at.corner))
    ways = np.column_stack([layout.places, back])
    field, inside = spread_over(new, ways, layout.rough_triangles, (INPUT_SIZE, INPUT_SIZE))
    flows = layout.spread_at(_planar(step * _moves(site, model, mesh)), field[:2]) * inside
    places = field[:2] * (COARSE[1] / WIDTH)
    shown = Placement.fit(five_landmarks(site.reading.points), PORTRAIT)
    within = torch.complex(*(CENTRES + field[2:])) / step + (at.corner - shown.corner)
    within = torch.view_as_real(within * INPUT_SIZE / shown.edge).permute(2, 0, 1)
    colour, trusted = face.coarse_skin
    return {
        "places": places,
        "flows": flows.unflatten(0, (SHAPES, 2)),
        "beneath": planes.sampled((site.glances.portrait[0] + 1) / 2, within),
        "opacity": planes.sampled(site.replaced, places, beyond="zeros"),
        "usual": pooled(site.usual),
        "cover": pooled(site.cover),
        "colour": colour,
        "trusted": trusted,
        "looks": torch.tensor(astuple(looks)).float(),
    } | ({} if texture is None else {"given": pooled(texture)})


def drawn(draft: Draft, codes: Tensor, model: EmbeddedStandIns, layout: Layout) -> Tensor:
    """One face, as `portrait_of` gives a photo. `torch.vmap` takes it through a batch."""
    looks = Looks(*draft["looks"].unbind())  # type: ignore[arg-type]
    departure = model.coarse_texture(codes) + draft.get("given", 0)
    texture = skin.combined(draft["usual"], departure, looks, layout) * draft.get("contrast", 1)
    light = skin.light_for(draft["colour"] - texture, draft["trusted"], draft["cover"])
    rgb = skin.lit(texture, light + draft.get("shading", 0))
    face = planes.sampled(toned(rgb, draft["colour"], draft["trusted"], layout), draft["places"])
    flow = torch.tensordot(codes[:SHAPES], draft["flows"].float(), 1)
    # A flow starts at the usual face's pixels, so it is read where each pixel comes from.
    flow = planes.sampled(flow, CENTRES - flow)
    return 2 * planes.sampled(draft["beneath"].lerp(face, draft["opacity"]), CENTRES - flow) - 1
