"""Further terms of the attribute loss, which the paper doesn't have. All are off by default.

A small prior draws whatever its bottleneck is pushed to. Without these terms the cheapest ways to
lose an identity are to erase the eyes, join the brows and turn the head.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.functional import gaussian_blur

from facemodels.protocols import TraitGuidance, Traits
from methods.fluid.parameters import EditParameters

ANGLE_SPREAD_DEG = 4.0
# Blur makes any place less strange, so a soft output has to stay under its source's figure.
STRANGENESS_ALLOWED = 0.7
# Lengths are in pixels of a picture that is `SIZE` wide.
SIZE, CELL = 96, 3
BAND_EDGES, CONTRAST_REACH, COLOUR_REACH = (0.6, 1.5, 4.0), 4.0, 7.5
FAINTEST_CONTRAST, COLOUR_GAIN = 0.014, 10.0


def class_kl(source: Traits, output: Traits) -> Tensor:
    """FLUID's Eq. 15, as a mean over the traits that have classes."""
    each = (
        functional.kl_div(after.log_softmax(1), before.softmax(1), reduction="none").sum(1)
        for before, after in zip(source.classes, output.classes, strict=True)
    )
    return torch.column_stack(list(each)).mean(1)


def angle_loss(source: Traits, output: Traits) -> Tensor:
    change = (output.angles_deg - source.angles_deg) / ANGLE_SPREAD_DEG
    return functional.smooth_l1_loss(change, torch.zeros_like(change), reduction="none").mean(1)


def strangeness_loss(source: Traits, output: Traits) -> Tensor:
    """Relative to the source: a fixed limit would turn every face into a frontal celebrity's."""
    each = (
        (after / before - STRANGENESS_ALLOWED).relu().square().mean(1)
        for before, after in zip(source.strangeness, output.strangeness, strict=True)
    )
    return torch.column_stack(list(each)).sum(1)


def _blurred(planes: Tensor, sigma: float) -> Tensor:
    blurred: Tensor = gaussian_blur(planes, 2 * int(2.5 * sigma) + 1, sigma)
    return blurred


def light(images: Tensor) -> tuple[Tensor, Tensor]:
    """The logarithm of local contrast in two bands, and local colour. Too coarse to show shapes."""
    images = functional.interpolate(images, (SIZE, SIZE), mode="area")
    grey = images.mean(1, keepdim=True)
    bands = torch.cat([_blurred(grey, sigma) for sigma in BAND_EDGES], dim=1).diff(dim=1)
    energy = _blurred(functional.avg_pool2d(bands.square(), CELL), CONTRAST_REACH / CELL)
    colour = _blurred(functional.avg_pool2d(images, CELL), COLOUR_REACH / CELL)
    return (energy + FAINTEST_CONTRAST**2).log() / 2, colour


def light_loss(source: tuple[Tensor, Tensor], output: tuple[Tensor, Tensor]) -> Tensor:
    contrast, colour = (
        (after - before).square().mean((1, 2, 3))
        for before, after in zip(source, output, strict=True)
    )
    return contrast + COLOUR_GAIN * colour


class AppearanceLoss:
    def __init__(self, sources: Tensor, guide: TraitGuidance | None, p: EditParameters) -> None:
        self._guide, self._parameters = guide, p
        self._traits = guide.traits(sources) if guide else None
        self._light = light(sources) if p.light_weight else None

    def __call__(self, outputs: Tensor) -> Tensor:
        p, total = self._parameters, outputs.new_zeros(len(outputs))
        if self._light:
            total = total + p.light_weight * light_loss(self._light, light(outputs))
        if self._guide and self._traits:
            traits = self._guide.traits(outputs.clamp(-1, 1))
            total = total + p.trait_weight * class_kl(self._traits, traits)
            total = total + p.angle_weight * angle_loss(self._traits, traits)
            total = total + p.strangeness_weight * strangeness_loss(self._traits, traits)
        return total
