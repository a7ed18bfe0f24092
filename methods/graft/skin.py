"""Fit a stand-in's texture to a photo's light, sharpness and grain, in the shape-free space."""

from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor

from facemodels.mesh import planes
from facemodels.mesh.layout import EYE_DISTANCE_PX, HEIGHT, Layout
from facemodels.mesh.traits import Looks
from facemodels.mesh.unwrapping import COARSE, Unwrapped, slow_part

# In eye distances. Finer light than this would bring the source's features back.
LIGHT_REACH, SEAM_REACHES = 0.5, (0.13, 0.07)
MOST_GLOW, SKIN_HUE_SHARE, MOST_SHARPENING, IRIS_CHANGE = 0.1, 0.3, 1.5, 0.7
TONE_PRIOR = 5.0  # in white pixels: a zone that is black or hidden keeps its tone
SHADE_WARMTH, DARKEST_SKIN, DARKEST_FEATURE = 0.5, 0.2, 0.45
LEAST_CONTRAST = 0.8  # a fainter stand-in would hide less, once an attacker restores the levels
BAND_SIGMAS_PX = (0.8, 1.6, 3.6)
# The finest is blurred again on its way to the photo, and coarse noise would show as blotches.
GRAIN_SHARES = torch.tensor([1.25, 0.95, 0.45])[:, None, None]


def _bands(plane: Tensor) -> Tensor:
    levels = [plane, *(planes.blurred(plane, sigma) for sigma in BAND_SIGMAS_PX)]
    return torch.cat([fine - coarse for fine, coarse in pairwise(levels)])


def _strengths(bands: Tensor, weights: Tensor) -> Tensor:
    """Mean magnitudes, which a strand of hair or a glint sways less than it does a variance."""
    return (bands.abs().flatten(1) @ weights.ravel() / (weights.sum() + 1))[:, None, None]


def _beyond(whole: Tensor, part: Tensor) -> Tensor:
    return (whole**2 - part**2).clamp(min=0).sqrt()


def _limited(values: Tensor, most: Tensor | float) -> Tensor:
    """Those above 0 ease towards `most`."""
    return torch.minimum(values, most * (values.clamp(min=0) / most).tanh())


@lru_cache(maxsize=2)
def _regions(layout: Layout, size: tuple[int, ...]) -> Tensor:
    regions = layout.brows, layout.jaw, layout.lips, layout.interior, planes.blurred(layout.skin, 4)
    return planes.resized(torch.cat(regions), size)


def combined(usual: Tensor, departure: Tensor, looks: Looks, layout: Layout) -> Tensor:
    """A linear model overshoots, into lids that glow and lips that are green. This one can't."""
    brightness, red, yellow = departure
    brows, jaw, lips, interior, skin = _regions(layout, usual.shape[1:])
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
    # A highlight is pale, and would look grey once darkened. Shade deepens the skin's own hue.
    warmth = -SHADE_WARMTH * brightness.clamp(max=MOST_GLOW) * skin * (1 - jaw)
    # Near the outline the source's own shading serves, so the stand-in's fades out.
    return (usual + torch.stack([brightness, red + warmth, yellow + 0.8 * warmth])).mul(interior)


def matched_detail(texture: Tensor, detail: Tensor, face: Unwrapped, layout: Layout) -> Tensor:
    """Its features as crisp as the source's, and its skin as rough. Seven numbers carry over."""
    inner = planes.ramp(planes.blurred(face.bare, 4), 0.8, 1)
    openings = planes.blurred(torch.maximum(face.openings, layout.openings), 2)
    skin = inner * layout.skin
    features = inner * (1 - layout.skin) * planes.ramp(openings, 0.3, 0.05)
    theirs, ours = _bands(face.colour[:1]), _bands(texture[:1])
    noise, rough = _bands(detail * layout.rough), _strengths(theirs, skin)
    crisp = _beyond(_strengths(theirs, features), 0.8 * rough)
    gain = (crisp / (_strengths(ours, features) + 1e-5)).clamp(0, MOST_SHARPENING)
    # The coarsest band tells a faded photo, whose stand-in must be fainter throughout.
    contrast = (gain[-1] / 0.7).clamp(LEAST_CONTRAST, 1)
    gain[-1] = gain[-1].clamp(LEAST_CONTRAST, 1.15)
    wanted = _beyond(rough, gain * _strengths(ours, skin)) / (_strengths(noise, skin) + 1e-5)
    bands = gain * ours + wanted.clamp(max=1.5) * GRAIN_SHARES * noise
    brightness = contrast * (texture[:1] - ours.sum(0)) + bands.sum(0)
    # A grey photo must not get red lips.
    theirs, ours = (_strengths(hues, features).sum() for hues in (face.texture[1:], texture[1:]))
    return torch.cat([brightness, texture[1:] * (1.2 * theirs / (ours + 1e-5)).clamp(max=1)])


def light_for(missing: Tensor, trusted: Tensor, cover: Tensor) -> Tensor:
    """The source's light and tone throughout, and its very colours at the seam.

    All are of the `COARSE` size. `missing` is the source's colour less the texture.
    """
    light = slow_part(missing, trusted, LIGHT_REACH)
    seam = trusted * planes.ramp(planes.blurred(cover, 1), 1, 0.8)
    for reach in SEAM_REACHES:
        sigma = reach * EYE_DISTANCE_PX * COARSE[0] / HEIGHT
        light = light + planes.weighted_blur(missing - light, seam, sigma, prior=0.04)
    return light


def lit(texture: Tensor, light: Tensor) -> Tensor:
    """In RGB. Highlights roll off as a camera's do: clipped, they would change their hue."""
    light = planes.resized(light, texture.shape[1:])
    base = planes.from_log_colour(light).clamp(max=1)
    above, room = planes.from_log_colour(texture + light) - base, 1.02 - base
    return base + _limited(above, room)


def toned(rgb: Tensor, face: Unwrapped, layout: Layout) -> Tensor:
    """With exactly the source's mean skin colour, in the face's middle and around it.

    Matching logarithms loses the highlights, which on dark skin are much of the middle's light.
    """
    zones = torch.cat([layout.middle, 1 - layout.middle])
    skin = (zones * face.bare * layout.skin).flatten(1)
    # For each channel: how each zone's gain changes each zone's sum.
    effects = (rgb.flatten(1)[:, None] * skin) @ zones.flatten(1).T + TONE_PRIOR * torch.eye(2)
    gains = torch.linalg.solve(effects, (face.rgb - rgb).flatten(1) @ skin.T)
    return rgb * (1 + planes.mixed(gains, zones))


def with_eyes(rgb: Tensor, face: Unwrapped, eyes: Tensor, layout: Layout) -> Tensor:
    """The source's eyeballs, for its gaze: too coarse for iris recognition, and recoloured."""
    irises = face.irises * planes.ramp(face.openings, 0.3, 0.8)

    def mean(colour: Tensor, weights: Tensor) -> Tensor:
        return colour.flatten(1) @ weights.ravel() / (weights.sum() + 1e-6)

    change = mean(planes.to_log_colour(rgb), layout.pupils) - mean(face.colour, irises)
    change = (IRIS_CHANGE * change).clamp(-0.35, 0.35)[:, None, None]
    return rgb.lerp(planes.from_log_colour(face.colour + change * irises), eyes)
