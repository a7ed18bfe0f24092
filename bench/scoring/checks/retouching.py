"""A face under a faint pattern and a smooth warp, which fool a recogniser and no person."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from facemodels.imaging.alignment import PORTRAIT, Placement, quick_crop
from facemodels.imaging.faces import Face
from metrics.arrays import Floats

SIDE = 96
BAND_PX = (1.2, 4.5)  # the eyes, nose and mouth, without grain or shading
MOST_SHIFT_PX = 10
FLOW_WINDOWS_PX, FLOW_DAMPING = (16, 12, 8, 8, 8), 0.002
WORTH_ALIGNING = 0.3
SAME_FEATURES = 0.94  # a correlation. Those of redrawn faces end at about 0.92
# A stronger pattern lowers it, but changes no place by much, as a new eye or lip does.
LIKE_FEATURES, FAINT_CHANGE = 0.82, 0.65
MOST_FACES = 8
_GRID = np.mgrid[:SIDE, :SIDE]
_INNER = np.hypot((_GRID[1] / SIDE - 0.5) / 0.27, (_GRID[0] / SIDE - 0.51) / 0.33) < 1


def is_among(source: Image.Image, face: Face, output: Image.Image, faces: Sequence[Face]) -> bool:
    """Whether one of these `faces` of the output is the source's, or its mirror image."""
    wanted, shown = _grey(source, face), (_grey(output, each) for each in faces[:MOST_FACES])
    found = (likeness(wanted, either) for each in shown for either in (each, each[:, ::-1]))
    return any(
        alike >= (LIKE_FEATURES if change <= FAINT_CHANGE else SAME_FEATURES)
        for alike, change in found
    )


def _grey(image: Image.Image, face: Face) -> Floats:
    return np.asarray(
        quick_crop(image, Placement.fit(face.points, PORTRAIT), SIDE).convert("F"), float
    )


def likeness(wanted: Floats, shown: Floats) -> tuple[float, float]:
    """The features' correlation, and the largest change as a share of the face's contrast.

    A smooth flow first brings the two together.
    """
    old, new = _band(wanted), _band(shown)
    places = _GRID + _shift(old, new)[:, None, None]
    if _correlation(old, _at(new, places)) < WORTH_ALIGNING:
        return 0, np.inf
    slopes = np.array(np.gradient(old))
    for window in FLOW_WINDOWS_PX:  # Lucas and Kanade's steps, on a coarser grid
        terms = np.array([*slopes**2, slopes[0] * slopes[1], *(slopes * (old - _at(new, places)))])
        coarse = terms.reshape(-1, SIDE // 4, 4, SIDE // 4, 4).mean(axis=(2, 4))
        yy, xx, xy, y, x = ndimage.gaussian_filter(coarse, (0, window / 4, window / 4), truncate=2)
        yy, xx = yy + FLOW_DAMPING, xx + FLOW_DAMPING
        steps = np.array([xx * y - xy * x, yy * x - xy * y]) / (yy * xx - xy**2)
        places = places + [_at(step, (_GRID - 1.5) / 4) for step in steps]
    rest = ndimage.gaussian_filter(wanted - _at(shown, places), 1)[_INNER]
    largest = np.quantile(np.abs(rest - np.median(rest)), 0.99) / max(wanted[_INNER].std(), 1)
    return _correlation(old, _at(new, places)), float(largest)


def _band(grey: Floats) -> Floats:
    fine, coarse = (ndimage.gaussian_filter(grey, sigma) for sigma in BAND_PX)
    return np.asarray((fine - coarse) / max((fine - coarse)[_INNER].std(), 0.05))


def _shift(old: Floats, new: Floats) -> Floats:
    products = fft.irfft2(fft.rfft2(new) * fft.rfft2(old * _INNER).conj())
    near = np.roll(products, MOST_SHIFT_PX, (0, 1))[
        : 2 * MOST_SHIFT_PX + 1, : 2 * MOST_SHIFT_PX + 1
    ]
    return np.asarray(
        np.subtract(np.unravel_index(near.argmax(), near.shape), MOST_SHIFT_PX), float
    )


def _at(plane: Floats, places: Floats) -> Floats:
    return np.asarray(ndimage.map_coordinates(plane, places, order=1, mode="nearest"))


def _correlation(first: Floats, second: Floats) -> float:
    one, other = (each[_INNER] - each[_INNER].mean() for each in (first, second))
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-6))
