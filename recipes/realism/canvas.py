"""An aligned face with a margin, and the arithmetic that flaws are made of. Units are pixels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from torch.nn import functional

from facemodels.imaging.alignment import Frame, Placement, crop
from facemodels.imaging.faces import FaceInImage

Pixels = NDArray[np.float32]  # height x width x RGB, from 0 to 255
Plane = NDArray[np.float32]
Field = NDArray[np.complex64]  # for each pixel, how far away its colour comes from, as x + iy
Rng = np.random.Generator

FRAME, SIDE = Frame(top=60, side=144), 168  # the scale of the head's portraits: eyes 44 px apart
GRID: Field = (np.arange(SIDE) + 0.5 + 1j * (np.arange(SIDE)[:, None] + 0.5)).astype(np.complex64)


@dataclass(frozen=True)
class Canvas:
    pixels: Pixels
    points: list[complex]
    """Eyes, nose tip and mouth corners."""

    @classmethod
    def of(cls, subject: FaceInImage) -> Self:
        at = Placement.fit(subject.face.points, FRAME)
        points = (subject.face.points @ [1, 1j] - at.corner) / at.edge * SIDE
        return cls(np.asarray(crop(subject.image, at, SIDE), np.float32), points.tolist())

    @property
    def mouth(self) -> complex:
        return (self.points[3] + self.points[4]) / 2

    @property
    def centre(self) -> complex:
        return (sum(self.points) / 5 + SIDE / 2 * (1 + 1j)) / 2 + 2j

    def feature(self, rng: Rng) -> tuple[complex, complex]:
        """The centre and the two radii of an eye, the nose, the mouth or one of its corners."""
        left, right, nose, *corners = self.points
        places = [(left - 2j, 17 + 14j), (right - 2j, 17 + 14j), (nose - 4j, 15 + 17j)]
        places += [(self.mouth + 2j, 27 + 14j), (corners[rng.integers(2)], 14 + 13j)]
        return places[rng.choice(5, p=[0.22, 0.22, 0.2, 0.26, 0.1])]


def as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray((pixels + 0.5).clip(0, 255).astype(np.uint8))


def as_pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, np.float32)


def window(centre: complex, radii: complex, softness: float, is_box: bool = False) -> Plane:
    """1 inside, and it falls to 0 over `softness` radii to either side of the outline."""
    x, y = (GRID.real - centre.real) / radii.real, (GRID.imag - centre.imag) / radii.imag
    distance = np.maximum(abs(x), abs(y)) if is_box else np.sqrt(x * x + y * y)
    ramp = (0.5 + (1 - distance) / (2 * softness)).clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp), np.float32)


def smooth_noise(rng: Rng, cell: float) -> Plane:
    cells = round(SIDE / cell) + 1
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def smooth_field(rng: Rng, cell: float) -> Field:
    return np.asarray(smooth_noise(rng, cell) + 1j * smooth_noise(rng, cell), np.complex64)


def warped(pixels: Pixels, field: Field | complex, mode: str = "bicubic") -> Pixels:
    places = ((GRID + field) * (2 / SIDE) - (1 + 1j)).astype(np.complex64)
    grid = torch.view_as_real(torch.from_numpy(places))[None]
    planes = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
    return functional.grid_sample(planes, grid, mode, "border", False)[0].permute(1, 2, 0).numpy()


def blurred(pixels: Pixels, sigma: float) -> Pixels:
    return np.asarray(ndimage.gaussian_filter(pixels, sigma, truncate=2.5, axes=(0, 1)))


def blended(below: Pixels, above: Pixels, alpha: Plane) -> Pixels:
    return np.asarray(below + (above - below) * alpha[..., None], np.float32)


def direction(rng: Rng) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))
