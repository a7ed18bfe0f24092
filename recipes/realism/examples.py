"""A training example: a real face, perhaps with flaws, in a photo of any quality."""

import io
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from facemodels.flaws import PATCHES, SIZE
from facemodels.imaging.alignment import PORTRAIT, Placement, crop
from recipes.realism.canvas import (
    GRID,
    SIDE,
    Canvas,
    Field,
    Pixels,
    Plane,
    Rng,
    as_image,
    as_pixels,
    blurred,
    smooth_field,
    smooth_noise,
    warped,
)
from recipes.realism.shape_flaws import SHAPE_FLAWS
from recipes.realism.surface_flaws import SURFACE_FLAWS

Flaw = TypeVar("Flaw")

# How often a face gets no flaw, and so many of shape and of surface.
MIXES = {(0, 0): 0.36, (1, 0): 0.19, (2, 0): 0.07, (0, 1): 0.22, (0, 2): 0.06, (1, 1): 0.1}
USUAL_BLUR_PX, MOST_BLUR_PX, MOST_GRAIN = 0.7, 5.0, 40.0
SHAPE_GAIN = 1.35  # a flaw of shape must be stronger to be as plain to see
PLAIN_CHANGE = 14  # grey levels over a patch; a smaller change makes a flaw count for less


@dataclass(frozen=True)
class Example:
    portrait: Image.Image
    verdict: list[float]
    """What `FlawHead` is to say, with the flaw as a probability."""
    patches: Plane
    """3 x patches x patches: how much each was changed, and how far it was moved in x and y."""


def _drawn(rng: Rng, shares: dict[Flaw, float]) -> Flaw:
    weights = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]


def example(rng: Rng, face: Canvas, other: Canvas) -> Example:
    shapes, surfaces = _drawn(rng, MIXES)
    strengths = rng.uniform(0.2, 1.1, shapes + surfaces).tolist()
    blur_px = MOST_BLUR_PX * rng.random() ** 2 if rng.random() < 0.33 else 0.0
    grain = MOST_GRAIN * rng.random() ** 3 if rng.random() < 0.2 else 0.0

    # Every face is bent a little, so that the traces of resampling tell nothing.
    field = smooth_field(rng, 40) * 0.6 * rng.random()
    for index in range(shapes):
        field = field + _drawn(rng, SHAPE_FLAWS)(rng, face, SHAPE_GAIN * strengths[index])
        strengths[index] /= np.hypot(1, blur_px / MOST_BLUR_PX)
    bent = flawed = Canvas(warped(face.pixels, field), _followed(face.points, field))
    for index in range(shapes, len(strengths)):
        pixels = _drawn(rng, SURFACE_FLAWS)(rng, flawed, other, strengths[index]).clip(0, 255)
        strengths[index] *= min(1, _change(pixels, flawed.pixels, blur_px).max() / PLAIN_CHANGE)
        flawed = Canvas(pixels, flawed.points)

    at = _placement(rng, flawed.points if rng.random() < 0.8 else face.points)
    portrait = crop(_photographed(rng, flawed.pixels, blur_px, grain), at, SIZE)
    changed = 1 - np.exp(-_change(flawed.pixels, bent.pixels, blur_px) / PLAIN_CHANGE)
    moved = [_by_patch(part, at) for part in (field.real, field.imag)]
    patches = np.stack([_by_patch(changed, at), *(part - part.mean() for part in moved)])
    if rng.random() < 0.5:
        portrait, patches = ImageOps.mirror(portrait), patches[..., ::-1] * [[[1]], [[-1]], [[1]]]
    flaw = 1 - 0.5 ** sum((strength / 0.5) ** 2 for strength in strengths)
    return Example(portrait, [flaw, np.hypot(blur_px, USUAL_BLUR_PX), grain], patches)


def _followed(points: list[complex], field: Field) -> list[complex]:
    return [complex(GRID.flat[abs(GRID + field - point).argmin()]) for point in points]


def _change(after: Pixels, before: Pixels, blur_px: float) -> Plane:
    """The local root mean square of the difference that the photo's blur leaves."""
    difference = blurred(after - before, blur_px) if blur_px > 1 else after - before
    squares = Image.fromarray(np.einsum("yxc,yxc->yx", difference, difference) / 3)
    return np.sqrt(as_pixels(squares.reduce(12).resize(squares.size, Image.Resampling.BILINEAR)))


def _placement(rng: Rng, points: list[complex]) -> Placement:
    error = 1.2 if rng.random() < 0.8 else 3.5  # a detector's, in pixels
    found = np.column_stack([np.real(points), np.imag(points)]) + rng.normal(0, error, (5, 2))
    return Placement.fit(found, PORTRAIT)


def _by_patch(plane: Plane, at: Placement) -> Plane:
    steps = (np.arange(3 * PATCHES) + 0.5) / (3 * PATCHES)
    places = at.corner + at.edge * (steps + 1j * steps[:, None])
    x, y = (part.astype(int).clip(0, SIDE - 1) for part in (places.real, places.imag))
    return np.asarray(plane[y, x].reshape(PATCHES, 3, PATCHES, 3).mean((1, 3)))


def _photographed(rng: Rng, pixels: Pixels, blur_px: float, grain: float) -> Image.Image:
    """What befalls real photos, and is no flaw of the face."""
    if rng.random() < 0.5:
        light = smooth_noise(rng, 120)[..., None] * 0.1 + rng.normal(0, 0.04, 3).astype(np.float32)
        pixels = pixels * np.exp(light + rng.normal(-0.05, 0.15))
    is_small = rng.random() < 0.5
    image = as_image(pixels if is_small or not blur_px else blurred(pixels, blur_px))
    if is_small and blur_px:
        side = round(SIDE / np.hypot(1, 2 * blur_px))
        image = image.resize((side, side), Image.Resampling.BICUBIC)
    if not blur_px and rng.random() < 0.2:
        image = image.filter(ImageFilter.UnsharpMask(rng.uniform(0.6, 1.5), int(rng.integers(130))))
    if rng.random() < 0.12:
        image = ImageEnhance.Color(image).enhance(rng.choice([0, rng.uniform(0.3, 1.5)]))
    if rng.random() < 0.12:
        image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.4, 1.3))
    if grain:
        noise = rng.standard_normal((*image.size, rng.choice([1, 3])), np.float32)
        image = as_image(as_pixels(image) + grain * noise)
    if rng.random() < 0.35:
        image.save(stored := io.BytesIO(), "JPEG", quality=int(rng.integers(35, 96)))
        image = Image.open(stored)
    return image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
