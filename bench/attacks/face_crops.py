"""The face alone, as the attacks see it: an aligned oval on a plain ground.

An output shares its hair and background with its source, so a recogniser that saw them would
name the person behind any mask.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image

from facemodels.imaging.alignment import LEAST_OVERSAMPLING, PORTRAIT, Placement, Points
from facemodels.imaging.faces import Face, FaceInImage

VERSION = 3  # part of the cache's keys: raise it with any change to these crops
SIZE = 120
LANDMARKS = PORTRAIT.landmarks * SIZE
FACE = Face((18, 2, 102, 110), tuple(map(tuple, LANDMARKS.tolist())))
OVAL_CENTRE, OVAL_RADII, FEATHER = (60, 58), (44, 50), 3
AROUND_OVAL = (16, 8, 104, 108)
EYES_AND_MOUTH = [0, 1, 3, 4]  # the nose moves with the head's turn, and would shear the face
MOST_STRETCH = 2.2
SKIN_LEVELS, SKIN_SPREAD = np.array([176, 134, 114]), np.array([40, 36, 34])
LEAST_SPREAD = 0.5  # in levels: less is rounding
WASH_LUMA_PX, WASH_CHROMA_PX = 1.7, 5  # more would cost a clean face its matches
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

Pixels = NDArray[np.float32]
Matrix = NDArray[np.float64]
"""2 x 3, from the crop's coordinates to the photo's."""
_DOWN, _ACROSS = np.mgrid[:SIZE, :SIZE].astype(np.float32) + 0.5
_RADIUS = np.hypot(
    (_ACROSS - OVAL_CENTRE[0]) / OVAL_RADII[0], (_DOWN - OVAL_CENTRE[1]) / OVAL_RADII[1]
)
_OVAL = ((1 - _RADIUS) * OVAL_RADII[0] / FEATHER).clip(0, 1)


def similarity(points: Points) -> Matrix:
    at = Placement.fit(points, PORTRAIT)
    step = at.edge / SIZE
    return np.array(
        [[step.real, -step.imag, at.corner.real], [step.imag, step.real, at.corner.imag]]
    )


def affine(points: Points) -> Matrix:
    """It undoes a stretch or a shear, unless the landmarks are those of a profile."""
    known = np.column_stack([LANDMARKS[EYES_AND_MOUTH], np.ones(len(EYES_AND_MOUTH))])
    matrix = np.linalg.lstsq(known, points[EYES_AND_MOUTH])[0].T
    long, short = np.linalg.svd(matrix[:, :2], compute_uv=False)
    return matrix if long < MOST_STRETCH * short else similarity(points)


def warped(
    image: Image.Image, matrix: Matrix, resample: Image.Resampling = Image.Resampling.BICUBIC
) -> Pixels:
    corners = matrix @ [[0, SIZE, 0, SIZE], [0, 0, SIZE, SIZE], [1, 1, 1, 1]]
    start, end = np.floor(corners.min(axis=1)) - 2, np.ceil(corners.max(axis=1)) + 2
    start, end = np.maximum(start, 0), np.minimum(end, image.size)
    if (end <= start).any():
        return np.zeros((SIZE, SIZE, 3), np.float32)
    # Pillow's warp does not antialias, so the region is brought to the crop's scale first.
    size = np.ceil((end - start) / np.linalg.norm(matrix[:, :2], axis=1).clip(1)).astype(int)
    region = image.crop((*start, *end)).resize(
        tuple(size.tolist()), Image.Resampling.BICUBIC, reducing_gap=LEAST_OVERSAMPLING
    )
    inner = np.column_stack([matrix[:, :2], matrix[:, 2] - start]) * (size / (end - start))[:, None]
    cut = region.transform((SIZE, SIZE), Image.Transform.AFFINE, inner.ravel().tolist(), resample)
    return np.asarray(cut, np.float32)


def _weights(image: Image.Image, face: Face, matrix: Matrix) -> Pixels:
    """The oval, less what lies outside the face's box, such as the background of a profile."""
    weights = _OVAL
    for axis, (low, high) in enumerate(zip(face.box[:2], face.box[2:], strict=True)):
        (across, down, offset), step = matrix[axis].tolist(), float(np.hypot(*matrix[axis, :2]))
        place = across * _ACROSS + down * _DOWN + offset
        inside = np.minimum(place - max(low, 0), min(high, image.size[axis]) - place)
        weights = weights * ((inside - 2 * max(step, 1)) / (step * FEATHER)).clip(0, 1)
    return np.asarray(weights)


def _mean(pixels: Pixels, weights: Pixels) -> Pixels:
    return np.asarray(np.tensordot(weights, pixels, 2) / max(float(weights.sum()), 1e-6))


def _cut(
    image: Image.Image, face: Face, matrix: Matrix, change: Callable[[Pixels, Pixels], Pixels]
) -> FaceInImage:
    weights = _weights(image, face, matrix)
    pixels = change(warped(image, matrix), weights)
    ground = _mean(pixels, weights)
    oval = ground + weights[..., None] * (pixels - ground)
    return FaceInImage(Image.fromarray(oval.round().clip(0, 255).astype(np.uint8)), FACE, True)


def face_only(image: Image.Image, face: Face) -> FaceInImage:
    return _cut(image, face, similarity(face.points), lambda pixels, _weights: pixels)


def restored(image: Image.Image, face: Face) -> FaceInImage:
    """With the usual proportions, levels and colour, and less noise."""
    return _cut(image, face, affine(face.points), _restore_levels)


@cache
def _blur_matrix(sigma_px: float) -> Pixels:
    return np.asarray(scipy.ndimage.gaussian_filter1d(np.eye(SIZE, dtype=np.float32), sigma_px, 0))


def _blurred(planes: Pixels, sigma_px: float) -> Pixels:
    """As two products, which take a quarter of the filter's time."""
    return _blur_matrix(sigma_px) @ planes @ _blur_matrix(sigma_px).T


def washed(crop: FaceInImage) -> FaceInImage:
    """Without the fine shading and colour in which a pattern against the recognisers hides."""
    pixels = np.asarray(crop.image, np.float32)
    luma = pixels @ LUMA
    chroma = np.ascontiguousarray(pixels.transpose(2, 0, 1)) - luma
    smooth = _blurred(luma, WASH_LUMA_PX) + _blurred(chroma, WASH_CHROMA_PX)
    levels = smooth.round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
    return FaceInImage(Image.fromarray(levels), FACE, True)


def mirrored(crop: FaceInImage) -> FaceInImage:
    return FaceInImage(crop.image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), FACE, True)


def _restore_levels(pixels: Pixels, weights: Pixels) -> Pixels:
    def standardised(values: Pixels) -> Pixels:
        offsets = values - _mean(values, weights)
        return np.asarray(offsets / np.sqrt(_mean(offsets**2, weights)).clip(LEAST_SPREAD))

    scores = standardised(pixels)
    if (sigma := _smoothing(scores @ LUMA, weights)) > 0.4:
        scores = standardised(scipy.ndimage.gaussian_filter(pixels, (sigma, sigma, 0)))
    return np.asarray(SKIN_LEVELS + SKIN_SPREAD * scores, np.float32)


def _smoothing(grey: Pixels, weights: Pixels) -> float:
    """A Gaussian's width that grows with the noise, which the finest Haar detail measures."""
    detail = (grey[::2, ::2] - grey[1::2, ::2] - grey[::2, 1::2] + grey[1::2, 1::2]) / 2
    inside = np.abs(detail[weights[::2, ::2] > 0.5])
    noise = float(np.median(inside)) / 0.6745 if inside.size else 0.0
    return min(2.0, 2 * noise**0.5) if noise > 0.08 else 0.0


def is_negative(source: Image.Image, source_face: Face, output: Image.Image, face: Face) -> bool:
    """One bit about the method, which its attacker would know."""
    greys = [
        (warped(image, similarity(each.points), Image.Resampling.BILINEAR) @ LUMA)[_OVAL > 0.5]
        for image, each in ((source, source_face), (output, face))
    ]
    return all(grey.std() > LEAST_SPREAD for grey in greys) and np.corrcoef(greys)[0, 1] < -0.5
