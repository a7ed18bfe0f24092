"""Flaws of shape. A strength of 0.7 is about where a person sees one, and 1.5 is glaring."""

from collections.abc import Callable

import numpy as np

from recipes.realism.canvas import GRID, Canvas, Field, Rng, direction, smooth_field, window

ShapeFlaw = Callable[[Rng, Canvas, float], Field]


def _changed(
    centre: complex, radii: complex, shift: complex = 0, growth: complex = 0, turn: float = 0
) -> Field:
    """One part is moved, grown across and down (as logarithms), and turned by radians."""
    offset = GRID - centre
    scaled = offset.real * float(np.exp(-growth.real)) + 1j * offset.imag * float(
        np.exp(-growth.imag)
    )
    field = scaled * complex(np.exp(1j * turn)) - offset - shift
    return np.asarray(field * window(centre, radii * 1.15, 0.6), np.complex64)


def _mixture(rng: Rng, count: int) -> list[float]:
    """A unit vector in which a few terms dominate."""
    terms = rng.standard_normal(count) * rng.random(count) ** 2
    return [float(term) for term in terms / np.linalg.norm(terms)]


def one_feature(rng: Rng, face: Canvas, strength: float) -> Field:
    x, y, size, across, down, turn = (strength * term for term in _mixture(rng, 6))
    growth = 0.5 * size * (1 + 1j) + complex(0.55 * across, 0.7 * down)
    return _changed(*face.feature(rng), complex(10 * x, 9 * y), growth, 0.55 * turn)


def proportions(rng: Rng, face: Canvas, strength: float) -> Field:
    """Both sides alike, so that symmetry tells nothing."""
    terms = iter(1.25 * strength * term for term in _mixture(rng, 13))
    apart, lower, size, slant = (next(terms) for _ in range(4))
    field = np.zeros_like(GRID)
    for side, eye in zip((-1, 1), face.points[:2], strict=True):
        shift, growth = complex(6.5 * side * apart, 11 * lower), size * (0.4 + 0.5j)
        field += _changed(eye - 2j, 17 + 16j, shift, growth, 0.4 * side * slant)
    nose = next(terms) * (0.6 + 0.3j)
    field += _changed(face.points[2] - 2j, 17 + 16j, 10j * next(terms), nose)
    mouth = complex(0.55 * next(terms), 0.7 * next(terms))
    field += _changed(face.mouth + 2j, 30 + 15j, 11j * next(terms), mouth)
    jaw = complex(0.36 * next(terms), 0.3 * next(terms))
    field += _changed(face.mouth + 6j, 52 + 38j, 0, jaw)
    field += _changed(face.mouth + 32j, 36 + 20j, 15j * next(terms))
    brow = (face.points[0] + face.points[1]) / 2 - 10j
    return field + _changed(brow, 58 + 32j, 0, 0.32 * next(terms))


def askew(rng: Rng, face: Canvas, strength: float) -> Field:
    """The features, or the lower ones, don't sit in the head as its pose would have them."""
    x, y, size, turn = (strength * term for term in _mixture(rng, 4))
    centre, radii = (face.centre, 36 + 42j) if rng.random() < 0.5 else (face.mouth, 36 + 28j)
    return _changed(centre, radii, complex(16 * x, 15 * y), 0.4 * size * (1 + 1j), 0.4 * turn)


def lumpy(rng: Rng, face: Canvas, strength: float) -> Field:
    cell = 7 * 5 ** rng.random()
    field = smooth_field(rng, cell) * strength * (1.3 + 0.13 * cell)
    reach = window(face.centre, (50 + 58j) * rng.choice([0.8, 1, 3]), 0.3)
    return np.asarray(field * reach, np.complex64)


def dented(rng: Rng, face: Canvas, strength: float) -> Field:
    """The outline of a cheek or of the jaw."""
    outwards = complex(np.exp(1j * rng.uniform(-0.3, np.pi + 0.3)))
    place = face.centre + complex(42 * outwards.real, 54 * outwards.imag)
    push = (outwards * rng.choice([-1, 1]) + 0.4 * direction(rng)) * 15 * strength
    return _changed(place, (1 + 1j) * rng.uniform(16, 26), push)


def stretched(rng: Rng, face: Canvas, strength: float) -> Field:
    growth = float(rng.choice([-0.26, 0.26])) * strength
    return _changed(face.centre, 900 + 900j, 0, complex(growth, -growth))


SHAPE_FLAWS: dict[ShapeFlaw, float] = {  # with how often each is drawn
    one_feature: 5, proportions: 5, askew: 2, lumpy: 3, dented: 1, stretched: 0.5,
}  # fmt: skip
