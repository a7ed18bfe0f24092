"""What the steering network is told of a face."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facemodels.mesh.points import eye_distance
from facemodels.mesh.stand_ins import SHAPES, EmbeddedStandIns
from facemodels.mesh.unwrapping import pooled
from methods.graft.site import Site

GRID = (6, 5)


def cues_of(site: Site, model: EmbeddedStandIns) -> Tensor:
    """Whom it looks like, its traits and its own codes, and what of it will stay."""
    face = site.face
    staying = torch.cat([site.replaced, pooled(face.glasses), pooled(face.openings)])
    departure = (face.texture - site.usual).mul_(face.bare * site.layout.interior)
    numbers = [
        *site.traits,
        *site.own_codes[:SHAPES],
        site.reading.doubt,
        math.log(eye_distance(site.reading.points)),
    ]
    parts = (
        site.glances.identities,
        site.glances.logits.mean(0),
        torch.from_numpy(np.array(numbers)).float(),
        model.texture_codes(pooled(departure)),
        functional.adaptive_avg_pool2d(staying, GRID),
    )
    return torch.cat([part.ravel() for part in parts])
