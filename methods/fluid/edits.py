"""The two ways to move a bottleneck z by a direction Δh. Each image of a batch has its own."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def linear_edit(z: Tensor, direction: Tensor, strength: float) -> Tensor:
    """FLUID, Eq. 7."""
    return z + strength * direction


def tangent_edit(
    z: Tensor, direction: Tensor, normalise: bool, detach_angle: bool, max_angle: float = math.pi
) -> Tensor:
    """FLUID, Eq. 12 and 13: rotate z towards Δh by an angle of |Δh| radians."""
    flat, direction = z.flatten(1), direction.flatten(1)
    z_unit, direction_unit = functional.normalize(flat), functional.normalize(direction)
    projection = direction_unit - (direction_unit * z_unit).sum(1, keepdim=True) * z_unit
    if normalise:
        projection = functional.normalize(projection)
    angle = direction.norm(dim=1, keepdim=True).clamp(max=max_angle)
    if detach_angle:
        angle = angle.detach()
    turned = torch.cos(angle) * z_unit + torch.sin(angle) * projection
    edited: Tensor = flat.norm(dim=1, keepdim=True) * turned
    return edited.reshape(z.shape)
