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
GREY, GREY_WEIGHT = 128, 1e-6  # for a cover that has no surroundings


class Veil(Covering):
    def __init__(self, parameters: VeilParameters, context: Context) -> None:
        super().__init__(parameters.margin, lambda region: Image.new("RGB", region.size))

    def cover(self, source: Image.Image, faces: Sequence[Face]) -> Image.Image:
        # All faces go first, since one may lie in another's surroundings.
        image, known = super().cover(source, faces), Image.new("L", source.size, 255)
        regions = [*filter(None, (face.region(self.margin, source.size) for face in faces))]
        for region in regions:
            known.paste(0, region)
        fills = [_fill(image, known, region) for region in regions]
        for region, fill in zip(regions, fills, strict=True):
            image.paste(fill, region)
        return image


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
