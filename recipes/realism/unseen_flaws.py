"""Flaws that no training example has, to test the head on. Strengths run from 0 to 1."""

import numpy as np
from PIL import Image, ImageDraw

from recipes.realism.canvas import GRID, SIDE, Canvas, Pixels, Rng, blended, warped, window

BULGE_RADIUS = 14.0


def caricature(rng: Rng, face: Canvas, strength: float) -> Pixels:
    """Gaussian bulges of up to 35%: in and out at the eyes, in at the nose, out at the mouth."""
    field = np.zeros_like(GRID)
    for point, growth in zip(face.points, (0.35, -0.3, -0.3, 0.0, 0.3), strict=True):
        offset = GRID - point
        field -= offset * strength * growth * np.exp(-0.5 * (abs(offset) / BULGE_RADIUS) ** 2)
    return warped(face.pixels, field)


def twirled(rng: Rng, face: Canvas, strength: float) -> Pixels:
    offset = GRID - face.points[2]
    turn = rng.choice([-1.2, 1.2]) * strength * np.exp(-0.5 * (abs(offset) / 16) ** 2)
    return warped(face.pixels, offset * (np.exp(1j * turn) - 1))


def sliced(rng: Rng, face: Canvas, strength: float) -> Pixels:
    """Strips of the face slide sideways."""
    shifts = rng.uniform(-8, 8, SIDE // 12).repeat(12)[:, None] * strength
    inside = window(face.centre, 44 + 54j, 0.1)
    return warped(face.pixels, (shifts * inside).astype(np.complex64))


def posterised(rng: Rng, face: Canvas, strength: float) -> Pixels:
    step, light = 1 + 70 * strength, face.pixels.mean(2, keepdims=True)
    banded = face.pixels + (light / step).round() * step - light
    return blended(face.pixels, banded, window(face.centre, 44 + 54j, 0.1))


def scribbled(rng: Rng, face: Canvas, strength: float) -> Pixels:
    lines = Image.new("F", (SIDE, SIDE))
    ends = rng.uniform(-36, 36, (7, 2)) + np.array([face.centre.real, face.centre.imag])
    ImageDraw.Draw(lines).line(ends.ravel().tolist(), fill=strength, width=2)
    return blended(face.pixels, np.zeros_like(face.pixels), np.asarray(lines))


UNSEEN_FLAWS = (caricature, twirled, sliced, posterised, scribbled)
