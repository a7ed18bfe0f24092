"""Whether a face is still the same pixels, apart from compression, brightness and contrast."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facemodels.imaging.faces import Box, Face

SIDE = 32
INNER = -0.1  # a margin: the box's rim is hair and background
SAME_CORRELATION = 0.995
FLAT_LEVELS = 1
DETAIL_SIDES = (10, 36)
SHIFT = 0.14  # of the inner face, in each direction
SAME_DETAIL = 0.75


def correlation(source: Image.Image, output: Image.Image, face: Face) -> float | None:
    """Of the inner face's grey levels. None if the source shows nothing there."""
    if (region := face.region(INNER, source.size)) is None:
        return None
    old, new = (
        np.asarray(each.crop(region).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX), float)
        for each in (source, output)
    )
    if old.std() < FLAT_LEVELS:
        return None
    return float(np.corrcoef(old.ravel(), new.ravel())[0, 1]) if new.std() else 0.0


def is_unchanged(source: Image.Image, output: Image.Image, face: Face) -> bool:
    return abs(correlation(source, output, face) or 0) >= SAME_CORRELATION


def keeps_detail(source: Image.Image, output: Image.Image, face: Face) -> bool | None:
    """Whether the eyes, nose and mouth are still there, in the face's upper or lower half.

    Unlike `is_unchanged`, it sees through rescaling, heavy compression, a small shift and a cover
    that slipped. None if the source shows no detail there.
    """
    if (region := face.region(INNER, source.size)) is None:
        return None
    left, top, right, bottom = region
    side = int(np.clip(right - left, *DETAIL_SIDES))
    reach, step = max(1, round(SHIFT * side)), 2 if side >= 30 else 1
    across, down = ((high - low) * reach / side for low, high in ((left, right), (top, bottom)))
    around = (left - across, top - down, right + across, bottom + down)
    old, new = (_detail(each, around, side + 2 * reach, step) for each in (source, output))
    kept, old = [], old[reach:-reach, reach:-reach]
    for start, stop in pairwise((0, len(old) // 2, len(old))):
        if (half := old[start:stop] - old[start:stop].mean()).std() >= FLAT_LEVELS / 2:
            shifted = sliding_window_view(new[start : stop + 2 * reach], half.shape)
            products = np.abs(np.einsum("yxij,ij->yx", shifted, half)) / half.size
            least = SAME_DETAIL * half.std() * np.maximum(shifted.std(axis=(2, 3)), 1e-3)
            kept.append(bool((products >= least).any()))
    return any(kept) if kept else None


def _detail(image: Image.Image, box: Box, side: int, step: int) -> np.ndarray:
    """Each grey level less the mean of the four that lie `step` away."""
    left, top, right, bottom = box
    x, y = math.floor(left), math.floor(top)
    cut = image.crop((x, y, math.ceil(right), math.ceil(bottom))).convert("F")
    within = (left - x, top - y, right - x, bottom - y)
    grey = np.asarray(cut.resize((side, side), Image.Resampling.BILINEAR, within))
    inner, before, after = slice(step, -step), slice(-2 * step), slice(2 * step, None)
    around = grey[before, inner] + grey[after, inner] + grey[inner, before] + grey[inner, after]
    return np.asarray(grey[inner, inner] - around / 4)
