"""Warp an output back over a face that was only stretched, turned, mirrored or moved.

A recogniser may miss such a face. The audit holds the original, so it can look for the pixels.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage

from bench.scoring.checks.pixels import INNER_SHARE, TINY
from facemodels.imaging.faces import Face
from metrics.arrays import Floats

FACE_PX, COARSE_POINTS, FINE_POINTS = 32, 8, 20
STRETCHES, TURNS_DEG, SHIFTS = 1.15 ** np.arange(-5, 11), range(0, 360, 15), (-0.07, 0, 0.07)
GUESSES_REFINED, MOST_STEPS, NUDGE = 3, 9, 1e-5
SAME_SHADING = 0.9  # a correlation, under which the pixels aren't worth comparing
NEAREST_FOUND = 4


def warped_back(
    source: Image.Image, output: Image.Image, face: Face, found: Sequence[Face]
) -> tuple[Image.Image, Image.Image, Face] | None:
    """Both pictures around the face, and its place in them. `found` are the output's faces.

    A warp is 2 × 3, from the face's coordinates (from its centre, in face sizes) to a picture's.
    """
    if not (box := face.region(0, source.size)):
        return None
    centre, sides = np.reshape(box, (2, 2)).mean(axis=0), np.ptp(np.reshape(box, (2, 2)), axis=0)
    own = np.column_stack([np.diag(sides), centre])
    nearest = sorted(found, key=lambda each: np.linalg.norm(each.points.mean(axis=0) - centre))
    landmarks = np.column_stack([(face.points - centre) / sides, np.ones(5)])
    fitted = [np.linalg.lstsq(landmarks, each.points)[0].T for each in nearest[:NEAREST_FOUND]]
    guesses = np.vstack([_guesses(own, np.divide(output.size, 2)), np.reshape(fitted, (-1, 2, 3))])
    old, new = _Shading(source, own[None], sides.min()), _Shading(output, guesses, sides.min())

    coarse = np.abs(new.at(guesses, COARSE_POINTS) @ old.at(own, COARSE_POINTS))
    wanted, unit = old.at(own, FINE_POINTS), sides.min()

    def errors(numbers: Floats) -> Floats:
        shown = new.at(unit * numbers.reshape(*numbers.shape[:-1], 2, 3), FINE_POINTS)
        return np.asarray(shown * np.sign(shown @ wanted)[..., None] - wanted)

    starts = guesses[np.argsort(-coarse)[:GUESSES_REFINED]]
    best, cost = _least_squares(errors, starts.reshape(-1, 6) / unit)
    if 1 - cost < SAME_SHADING:
        return None
    warp, part = unit * best.reshape(2, 3), source.crop(box)
    matrix = np.column_stack([warp[:, :2] / sides, warp @ [-0.5, -0.5, 1]]).ravel().tolist()
    back = output.transform(part.size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
    return part, back, Face((0, 0, *part.size))


def _least_squares(errors: Callable[[Floats], Floats], starts: Floats) -> tuple[Floats, float]:
    """Levenberg and Marquardt's steps from all starts at once, which SciPy takes one by one."""
    nudges, damping = NUDGE * np.eye(7, 6, -1), np.full(len(starts), 1e-3)
    best, tried, found = starts, starts, None
    for _ in range(MOST_STEPS):
        near = errors(tried[:, None] + nudges)
        found = near if found is None else found
        better = np.square(near[:, 0]).sum(axis=1) <= np.square(found[:, 0]).sum(axis=1)
        best, found = (
            np.where(better[:, None], tried, best),
            np.where(better[:, None, None], near, found),
        )
        damping, slopes = damping * np.where(better, 0.3, 10), (found[:, 1:] - found[:, :1]) / NUDGE
        curvature = slopes @ slopes.swapaxes(1, 2) + damping[:, None, None] * np.eye(6)
        tried = best - np.linalg.solve(curvature, slopes @ found[:, 0, :, None])[..., 0]
    assert found is not None
    costs = np.square(found[:, 0]).sum(axis=1) / 2
    return best[costs.argmin()], float(costs.min())


def _guesses(own: Floats, middle: Floats) -> Floats:
    """Changes about the face's centre, and about the picture's."""
    changes = [np.diag(each) for k in STRETCHES for each in ((k, 1), (1, k), (k, k))]
    for turn, mirror in product(np.exp(1j * np.radians(TURNS_DEG)), (1, -1)):
        changes.append(np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]) * [mirror, 1])
    shifted = np.array(
        [own + np.outer(own[:, :2] @ by, (0, 0, 1)) for by in product(SHIFTS, SHIFTS)]
    )
    pivots = np.array([own[:, 2], middle])[:, None, None, :, None] * (0, 0, 1)
    return np.reshape(np.array(changes)[:, None] @ (shifted - pivots) + pivots, (-1, 2, 3))


class _Shading:
    """A picture's brightness, where the warps reach, with a face at about `FACE_PX`."""

    def __init__(self, image: Image.Image, warps: Floats, face_px: float) -> None:
        reached = (warps @ [[-1, 1, -1, 1], [-1, -1, 1, 1], [1] * 4]).swapaxes(1, 2).reshape(-1, 2)
        self._corner = reached.min(axis=0).clip(0, np.subtract(image.size, 1)).astype(int)
        end = reached.max(axis=0).clip(self._corner + 1, image.size).astype(int)
        self._step = max(1, round(face_px / FACE_PX))
        grey = image.crop((*self._corner, *end)).convert("F").reduce(self._step)
        self._levels = ndimage.gaussian_filter(np.asarray(grey, float), 0.8)

    def at(self, warps: Floats, count: int) -> Floats:
        """On a grid over the inner face, as a unit vector about its mean."""
        steps = INNER_SHARE * ((np.arange(count) + 0.5) / count - 0.5)
        grid = np.vstack([np.reshape(np.meshgrid(steps, steps), (2, -1)), np.ones(count**2)])
        points = (warps @ grid - self._corner[:, None]) / self._step - 0.5
        rows_first = np.moveaxis(points, -2, 0)[::-1]
        levels = ndimage.map_coordinates(self._levels, rows_first, order=1, mode="nearest")
        levels -= levels.mean(axis=-1, keepdims=True)
        return np.asarray(levels / (np.linalg.norm(levels, axis=-1, keepdims=True) + TINY))
