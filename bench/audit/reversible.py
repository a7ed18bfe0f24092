"""Whether a cover is made of the face that it hides, as a blur or a pixelation is.

An attacker who trains on such covers can partly undo them. A fill from the surroundings is as
smooth as a blur, but doesn't follow the face. A redrawn face follows its light and shade, but has
detail of its own.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter, uniform_filter1d

from facemodels.imaging.faces import Face, Region

Levels = NDArray[np.float32]

# Both pictures are sampled on a grid. Sizes are in its cells.
FACE, MARGIN, RIM = 32, 24, 3
SIDE, INNER = FACE + 2 * MARGIN, slice(MARGIN + RIM, MARGIN + FACE - RIM)
MILD_SIGMAS = (1, 1.5, 2.2, 3.2, 4.5)
HEAVY_SIGMAS = (6.5, 9, 13, 18, 26)
BOX_SIGMAS = (3.2, 4.5, 5.5, 6.5, 8)
CUT_MARGINS = (0, 4, 8)  # most tools blur a box that they have cut out
SHADING_SIGMA, DETAIL_SIGMAS = 2, (0.5, 1.5)
LARGEST_PATCH_PX = 96
TINY = 1e-3

PLAIN_LEVELS = 0.5
# The better a blur of the face gives the cover's very levels, the less its shape has to prove:
# errors as shares of what that blur takes away, and the correlations that they need.
BLUR_ERRORS, BLUR_CORRELATIONS = (0.05, 0.08, 0.2, 0.5), (0.2, 0.5, 0.85, 0.93)
MOST_GAIN = 2
SAME_SHAPE = 0.95  # a correlation that a redrawn face doesn't reach
SOFT_DETAIL = (0.08, 0.35)  # of the face's. A smoother cover is a blur, or else a fill
GRAINY, FLAT = 0.75, 0.45  # see `_texture`
GRID_CONTRASTS, GRID_TONE_ERRORS = (1.7, 2.5, 4), (0.15, 0.3, 0.36)
# Of its shading: the error as a share of the face's contrast, and the correlation.
TONE_ERROR, LIKE_SHADING = 0.3, 0.7


def is_reversible(source: Image.Image, output: Image.Image, face: Face) -> bool:
    """Of two pictures of one size."""
    if not (box := face.region(0, source.size)):
        return False
    old, new = _on_grid(source, box), _on_grid(output, box)
    own, cover = old[:, INNER, INNER], new[:, INNER, INNER]
    if _shape(cover).std() < PLAIN_LEVELS:
        return False
    down, across = _blurs()
    blurred = down @ old @ across
    mild = blurred[: len(MILD_SIGMAS)]
    if _is_a_blur(own, cover, blurred) or _likeness(mild, cover) >= SAME_SHAPE:
        return True

    # Other covers follow the face only as closely as a redrawn one may, and are unlike a face.
    shading, shadings = _shading(cover), _shading(mild)
    contrast = _rms(own - own.mean(axis=(1, 2), keepdims=True)) + TINY
    tone_error, likeness = _rms(shading - shadings).min() / contrast, _likeness(shadings, shading)
    levels = _levels(output, box)
    most_error = np.interp(_grid_contrast(levels), GRID_CONTRASTS, GRID_TONE_ERRORS, left=0)
    flatness, grain = _texture(levels)
    detail = _detail(new) / (_detail(old) + TINY)
    is_no_face = detail < SOFT_DETAIL[1] or flatness < FLAT or grain > GRAINY
    is_near = tone_error < TONE_ERROR and detail > SOFT_DETAIL[0]
    follows = likeness >= (LIKE_SHADING if is_near else SAME_SHAPE)
    return bool(tone_error < most_error or (is_no_face and follows))


def _is_a_blur(own: Levels, cover: Levels, blurred: Levels) -> bool:
    errors = _rms(cover - blurred) / (_rms(own - blurred) + TINY)
    best = blurred[errors.argmin()]
    least = np.interp(errors.min(), BLUR_ERRORS, BLUR_CORRELATIONS, right=np.inf)
    gain = _shape(cover).std() / (_shape(best).std() + TINY)
    return bool(1 / MOST_GAIN < gain < MOST_GAIN and _likeness(best, cover) >= least)


def _levels(image: Image.Image, box: Region) -> Levels:
    part = image.crop(box).convert("F")
    width, height = np.clip(part.size, 2 * RIM, LARGEST_PATCH_PX).tolist()
    return np.asarray(part.resize((width, height), Image.Resampling.BOX))


def _on_grid(image: Image.Image, box: Region) -> Levels:
    """Colours × rows × columns. Past its edge, the picture goes on as it ends."""
    sides = np.subtract(box[2:], box[:2])
    wanted = np.add(box, np.concatenate([-sides, sides]) * MARGIN / FACE).round().astype(int)
    held = wanted.clip(0, image.size * 2)
    step = max(1, int(sides.min()) // (4 * FACE))
    left, top, right, bottom = (abs(wanted - held) // step).tolist()
    pixels = np.asarray(image.reduce(step, tuple(held.tolist())))
    padded = Image.fromarray(np.pad(pixels, [(top, bottom), (left, right), (0, 0)], "edge"))
    grid = padded.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return np.asarray(grid, np.float32).transpose(2, 0, 1)


@cache
def _blurs() -> tuple[Levels, Levels]:
    """Pairs of matrices that blur the grid down and across, and give its inner face."""

    def blur(sigma: float, margin: int = MARGIN, kind: str = "nearest") -> Levels:
        matrix, cut = np.zeros((SIDE, SIDE), np.float32), np.eye(FACE + 2 * margin)
        box = slice(MARGIN - margin, SIDE - MARGIN + margin)
        if kind == "box":  # of the same spread
            matrix[box, box] = uniform_filter1d(cut, round(sigma * 12**0.5) | 1, axis=0)
        else:
            matrix[box, box] = gaussian_filter(cut, (sigma, 0), mode=kind)
        return matrix[INNER]

    even = [blur(sigma) for sigma in (*MILD_SIGMAS, *HEAVY_SIGMAS)]
    for margin in CUT_MARGINS:
        even += [blur(sigma, margin, "box") for sigma in BOX_SIGMAS]
        for sigma in (MILD_SIGMAS[-1], *HEAVY_SIGMAS):
            even += [blur(sigma, margin, "nearest"), blur(sigma, margin, "reflect")]
    streaks, sharp = [blur(3), blur(6)], [blur(0.5)] * 2
    down, across = np.array([*even, *streaks, *sharp]), np.array([*even, *sharp, *streaks])
    return down[:, None], across[:, None].mT


@cache
def _fills() -> Levels:
    """An orthonormal basis of the simplest harmonic functions, which smooth fills are near to."""
    y, x = np.indices((FACE - 2 * RIM,) * 2, np.float32).reshape(2, -1) - (FACE - 1) / 2 + RIM
    return np.asarray(np.linalg.qr(np.column_stack([x**0, x, y, x * y, x * x - y * y]))[0])


def _shape(inner: Levels) -> Levels:
    """Its brightness, less what a fill from the surroundings could give."""
    levels = inner.mean(axis=-3).reshape(*inner.shape[:-3], -1)
    return np.asarray(levels - levels @ _fills() @ _fills().T)


def _shading(inner: Levels) -> Levels:
    return np.asarray(gaussian_filter(inner, SHADING_SIGMA, axes=(-2, -1)))


def _detail(grid: Levels) -> float:
    fine, coarse = (gaussian_filter(grid.mean(axis=0), sigma) for sigma in DETAIL_SIGMAS)
    return float((fine - coarse)[INNER, INNER].std())


def _rms(differences: Levels) -> Levels:
    return np.asarray(np.sqrt((differences**2).mean(axis=(-3, -2, -1))))


def _likeness(candidates: Levels, cover: Levels) -> float:
    """The highest correlation of their shapes."""
    rows, shape = _shape(candidates), _shape(cover)
    lengths = np.linalg.norm(rows, axis=-1) * np.linalg.norm(shape)
    return float((rows @ shape / (lengths + TINY)).max())


def _grid_contrast(levels: Levels) -> float:
    """How far the edges between some rows, and between some columns, stand out from the others."""
    steps = (np.median(np.abs(np.diff(each)), axis=0) for each in (levels, levels.T))
    return float(min(np.sqrt((each**2).mean()) / (np.percentile(each, 40) + 0.5) for each in steps))


def _texture(levels: Levels) -> tuple[float, float]:
    """As shares of the mean slope: the median slope, which is 0 in patches of one colour; and the
    mean twist, which is large where neighbouring pixels are unrelated."""
    down, across = np.diff(levels, axis=0), np.diff(levels, axis=1)
    slopes = np.hypot(down[:, 1:], across[1:])
    usual = float(slopes.mean()) + 0.1
    return float(np.median(slopes)) / usual, float(np.abs(np.diff(down)).mean()) / usual
