"""Fit a stand-in's texture to a photo's light and tone, in the shape-free space."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from facemodels.mesh import planes
from facemodels.mesh.layout import EYE_DISTANCE_PX, HEIGHT, Layout
from facemodels.mesh.traits import Looks
from facemodels.mesh.unwrapping import COARSE, Unwrapped, pooled, slow_part

# In eye distances. Finer light than this would bring the source's features back.
LIGHT_REACH, SEAM_REACHES = 0.5, (0.13, 0.07)
MOST_GLOW, SKIN_HUE_SHARE, IRIS_CHANGE = 0.1, 0.3, 0.7
SHOULDER, LEAST_SLOPE, SOFT_SHADE = 0.25, 0.3, 0.25
SHARED_ROOM = 0.6  # once red is full, green alone would turn a highlight yellow
RELIEF_REACH, MOST_FLATTENING = 0.2, 0.3
SHADE_WARMTH, DARKEST_SKIN, DARKEST_FEATURE = 0.6, 0.18, 0.45


def _limited(values: Tensor, most: Tensor | float) -> Tensor:
    """Those above 0 ease towards `most`."""
    eased = (values * (2 / most)).sigmoid_().sub(0.5).mul(2 * most)  # `tanh`, at half the cost
    return torch.minimum(values, eased)


@lru_cache(maxsize=2)
def _regions(layout: Layout, size: tuple[int, ...]) -> Tensor:
    regions = layout.brows, layout.jaw, layout.lips, layout.interior, planes.blurred(layout.skin, 4)
    return planes.resized(torch.cat(regions), size)


def _flattening(brightness: Tensor, usual: Tensor, skin: Tensor) -> Tensor:
    """How much of the usual face's relief, of its cheeks and its nose, a departure takes away."""
    if len(usual) == HEIGHT:
        brightness, usual, skin = (pooled(each) for each in (brightness, usual, skin))
    sigma = RELIEF_REACH * EYE_DISTANCE_PX * COARSE[0] / HEIGHT
    relief = skin * (usual - planes.weighted_blur(usual[None], skin[None], sigma)[0])
    return -(brightness * relief).sum() / relief.square().sum()


def combined(usual: Tensor, departure: Tensor, looks: Looks, layout: Layout) -> Tensor:
    """A linear model overshoots, into lids that glow and lips that are green. This one can't."""
    brightness, red, yellow = departure
    brows, jaw, lips, interior, skin = _regions(layout, usual.shape[1:])
    # Cheeks that are darker than the hollows beside them would look painted.
    flattening = _flattening(brightness.detach(), usual[0], skin * interior)
    excess = 1 - MOST_FLATTENING / flattening.clamp(min=MOST_FLATTENING)
    brightness = brightness * (1 - excess * (1 - torch.maximum(brows, lips)))
    # Brows may fade, but nostrils and lash lines may not, and only a beard darkens the jaw.
    fading = (0.35 + 0.3 * brows) * (-usual[0]).clamp(min=0)
    stubble = 0.05 + 0.1 * looks.male + 0.25 * looks.beard
    darkest = DARKEST_FEATURE + (DARKEST_SKIN - DARKEST_FEATURE) * skin
    darkest = darkest + (stubble - darkest) * jaw
    brightness = -_limited(-_limited(brightness, fading + MOST_GLOW), darkest)
    # Most of the training photos' variety of hue is their lamps', except on the lips.
    own_hue = lips.clamp(min=SKIN_HUE_SHARE)
    red = -_limited(-red * own_hue, 0.5 * usual[1].clamp(min=0) + 0.01)
    red = _limited(red, 0.03 + 0.25 * looks.make_up)
    yellow = 0.03 * (yellow * own_hue / 0.03).tanh()
    # A highlight is pale, and would look grey once darkened. Shade deepens the skin's own hue,
    # unless it is stubble.
    warmth = -SHADE_WARMTH * brightness.clamp(max=MOST_GLOW / 2) * skin * (1 - looks.male * jaw)
    # Near the outline the source's own shading serves, so the stand-in's fades out.
    return (usual + torch.stack([brightness, red + warmth, yellow + 0.8 * warmth])).mul(interior)


def light_for(missing: Tensor, trusted: Tensor, cover: Tensor) -> Tensor:
    """The source's light and tone throughout, and its very colours at the seam.

    All are of the `COARSE` size. `missing` is the source's colour less the texture.
    """
    light = slow_part(missing, trusted, LIGHT_REACH)
    seam = trusted * planes.ramp(planes.small_blurred(cover, 1), 1, 0.8)
    for reach in SEAM_REACHES:
        sigma = reach * EYE_DISTANCE_PX * COARSE[0] / HEIGHT
        light = light + planes.weighted_blur(missing - light, seam, sigma, prior=0.04)
    return light


def lit(texture: Tensor, light: Tensor) -> Tensor:
    """In RGB. Highlights roll off as a camera's do: clipped, they would change their hue."""
    light = planes.resized(light, texture.shape[1:])
    base = planes.from_log_colour(light).clamp(max=1)
    above, room = planes.from_log_colour(texture + light) - base, 1.02 - base
    # Out of a highlight, shade sets in slowly too. The deep shade of a brow or a lash is kept.
    shade, softened = above.clamp(max=0), (1 - room / SHOULDER).clamp(0, 1 - LEAST_SLOPE)
    lifted = base.addcmul(softened * shade, (shade / SOFT_SHADE).exp_(), value=-1)
    return lifted.add_(_limited(above, room.lerp(room.amin(0), SHARED_ROOM)))


def with_eyes(rgb: Tensor, face: Unwrapped, eyes: Tensor, layout: Layout) -> Tensor:
    """In place: the source's eyeballs, for its gaze. They are recoloured, and coarse."""
    rows = np.s_[:, layout.eye_rows]
    irises, colour = face.irises * planes.ramp(face.openings[rows], 0.3, 0.8), face.colour[rows]

    def mean(colour: Tensor, weights: Tensor) -> Tensor:
        return colour.flatten(1) @ weights.ravel() / (weights.sum() + 1e-6)

    change = mean(planes.to_log_colour(rgb[rows]), layout.pupils[rows]) - mean(colour, irises)
    change = (IRIS_CHANGE * change).clamp(-0.35, 0.35)[:, None, None]
    rgb[rows].lerp_(planes.from_log_colour(colour + change * irises), eyes[rows])
    return rgb
