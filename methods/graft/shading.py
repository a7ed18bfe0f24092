"""Faint, symmetric light and shade, as another person's brow, cheeks and jaw would cast.

The linear model's codes can't offset what glasses, a hat or a turned head do to a likeness,
short of a caricature. This has far more freedom.
"""

import numpy as np
import torch
from torch import Tensor

from facemodels.mesh import planes
from facemodels.mesh.unwrapping import coarse_mean, pooled
from methods.graft.site import Site

SMOOTHING_PX, PEAK = 1.8, 2.5  # at the `COARSE` size; and in root mean squares
# Its root mean square, in the logarithm of brightness, for a draft's likeness to the source.
LIKENESSES, DEPTHS = (0.1, 0.6), (0.02, 0.085)
USUAL_HEADROOM, HEADROOM_FACTORS = 0.55, (0.15, 1.4)
USUAL_RELIEF, RELIEF_FACTORS, RELIEF_SIGMAS_PX = 0.05, (0.4, 1.4), (2.0, 6.0)
WARMTH, PALING = 1.4, 0.4  # shade deepens the skin's own hue, or would look grey. Light pales it
FOREHEAD_SHARE = 0.4  # on skin as even as that, it would look like dirt


def _room(site: Site) -> Tensor:
    """How much would pass unnoticed: least on bright skin, and in flat light."""
    face = site.face
    brightness, skin = coarse_mean(face.colour[:1], face.inner * site.layout.skin)
    fine, coarse = (planes.weighted_blur(brightness, skin, sigma) for sigma in RELIEF_SIGMAS_PX)
    relief = ((fine - coarse).abs() * skin).sum() / (skin.sum() + 1e-6)
    headroom = 1 + planes.BLACK_LEVEL - face.light[:1].exp()
    darkness = (headroom / USUAL_HEADROOM).clamp(*HEADROOM_FACTORS)
    return darkness * (relief / USUAL_RELIEF).clamp(*RELIEF_FACTORS)


def against(gradient: Tensor, likeness: float, site: Site) -> Tensor:
    """A step down the gradient by the light's brightness, as a change of the light."""
    forehead = site.layout.zones[2]
    shown = pooled(site.cover * site.layout.interior * (1 - (1 - FOREHEAD_SHARE) * forehead))
    gradient = gradient * shown
    shade = planes.blurred(gradient + gradient.flip(-1), SMOOTHING_PX) * shown
    shade = shade / ((shade.square().sum() / shown.sum()).sqrt() + 1e-12)
    depth = float(np.interp(likeness, LIKENESSES, DEPTHS)) * _room(site)
    shade = depth * PEAK * (shade / PEAK).tanh()
    hue = WARMTH * site.face.light[1:].clamp(-0.5, 0.5)
    return torch.cat([-shade, hue * shade.maximum(PALING * shade)])
