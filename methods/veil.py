"""A soft cover with nothing to reverse: no pixel under it has any part in it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facemodels.imaging.faces import Face, Region
from methods.base import Context
from methods.baselines import Covering, VeilParameters

CELLS, RING_CELLS = 16, 3  # across a cover, and across the band around it that colours it
SIDE = CELLS + 2 * RING_CELLS
GREY, GREY_WEIGHT = 128, 1e-6  # the weight is for a cover that has no surroundings


class Veil(Covering):
    def __init__(self, parameters: VeilParameters, context: Context) -> None:
        super().__init__(parameters.margin, lambda region: Image.new("RGB", region.size))

    def cover(self, source: Image.Image, faces: Sequence[Face]) -> Image.Image:
        # All faces go first, since one may lie in another's surroundings.
        image, known = super().cover(source, faces), Image.new("L", source.size, 255)
        placed = [(face, box) for face in faces if (box := face.region(self.margin, source.size))]
        for _, region in placed:
            known.paste(0, region)
        fills = [_fill(image, known, region) for _, region in placed]
        for (_, region), fill in zip(placed, fills, strict=True):
            image.paste(fill, region)
        # The colours of hair and neck would tell an attacker something, so the face itself is grey.
        for face, region in placed:
            image.paste((GREY,) * 3, region, _greyness(face, region))
        return image


def _greyness(face: Face, region: Region) -> Image.Image:
    """Whole within the face's box, and easing to nothing at the region's edge."""
    ramps = []
    for axis in (1, 0):
        start, end = region[axis], region[axis + 2]
        low, high = np.clip(face.box[axis::2], start, end)
        ramp = np.interp(np.arange(start, end) + 0.5, [start, low, high, end], [0, 1, 1, 0])
        ramps.append((ramp**2 * (3 - 2 * ramp)).astype(np.float32))
    return Image.fromarray((255 * np.outer(*ramps)).round().astype(np.uint8))


def _fill(blanked: Image.Image, known: Image.Image, region: Region) -> Image.Image:
    """Inverse distance weighting (Shepard, 1968) of the known cells around the region."""
    left, top, right, bottom = region
    size = right - left, bottom - top
    across, down = (max(1, round(side * RING_CELLS / CELLS)) for side in size)
    around = left - across, top - down, right + across, bottom + down

    def spread(image: Image.Image) -> NDArray[np.float64]:
        cells = image.crop(around).resize((SIDE, SIDE), Image.Resampling.BOX)
        return np.asarray(_weights() @ np.asarray(cells, float).reshape(SIDE * SIDE, -1))

    colours = (spread(blanked) + GREY * GREY_WEIGHT) / (spread(known) / 255 + GREY_WEIGHT)
    coarse = Image.fromarray(colours.round().clip(0, 255).astype(np.uint8).reshape(SIDE, SIDE, 3))
    inner = (RING_CELLS, RING_CELLS, SIDE - RING_CELLS, SIDE - RING_CELLS)
    return coarse.resize(size, Image.Resampling.BICUBIC, inner)


@cache
def _weights() -> NDArray[np.float64]:
    cells = np.indices((SIDE, SIDE)).reshape(2, -1)
    squared_distances = ((cells[:, :, None] - cells[:, None, :]) ** 2).sum(axis=0)
    return np.asarray((squared_distances + 1.0) ** -2)
