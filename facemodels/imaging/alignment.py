"""Square crops of a face, placed by its five landmarks.

Coordinates are continuous: (0, 0) is the top left corner of the top left pixel.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Points = NDArray[np.float64]
Resize = Callable[[Image.Image, tuple[int, int]], Image.Image]

# Eyes, nose tip and mouth corners, image-left first, on aligned CelebA's 178 x 218 canvas.
REFERENCE_LANDMARKS = np.array(
    [[70.0, 111.5], [108.0, 111.5], [89.0, 135.0], [72.0, 152.5], [106.0, 152.5]]
)
LEAST_OVERSAMPLING = 1.3  # left to the bicubic filter, since a plain average aliases


@dataclass(frozen=True)
class Frame:
    """A square of the reference canvas, centred left to right."""

    top: float
    side: float

    @cached_property
    def landmarks(self) -> Points:
        """The reference landmarks, with the frame as the unit square."""
        corner = np.array([REFERENCE_LANDMARKS[2, 0] - self.side / 2, self.top])
        return np.asarray((REFERENCE_LANDMARKS - corner) / self.side)


HEAD = Frame(top=38, side=160)
PORTRAIT = Frame(top=72, side=120)
FACE = Frame(top=78, side=100)
INNER = Frame(top=88, side=84)
ARCFACE = Frame(top=57.7, side=116.6)  # the best fit to the usual 112 px template
EYES = Frame(top=84, side=64)


@dataclass(frozen=True)
class Placement:
    """Where a crop lies in a photo: the crop's point p, in the unit square, is at edge·p + corner.

    Points are complex numbers x + iy, so `edge` holds both the side's length and its rotation.
    """

    corner: complex
    edge: complex

    @classmethod
    def fit(cls, landmarks: Points, frame: Frame) -> "Placement":
        """The least-squares similarity that takes the frame's landmarks to a face's."""
        source, target = frame.landmarks @ [1, 1j], landmarks @ [1, 1j]
        centred = source - source.mean()
        edge = np.vdot(centred, target - target.mean()) / np.vdot(centred, centred)
        return cls(complex(target.mean() - edge * source.mean()), complex(edge))

    @property
    def side_px(self) -> float:
        return abs(self.edge)

    @property
    def clockwise_deg(self) -> float:
        return math.degrees(math.atan2(self.edge.imag, self.edge.real))

    def bounds(self, margin_px: float = 0) -> tuple[int, int, int, int]:
        """The upright pixel box around the crop. It may reach beyond the photo."""
        corners = self.corner + self.edge * np.array([0, 1, 1j, 1 + 1j])
        return (
            math.floor(corners.real.min() - margin_px),
            math.floor(corners.imag.min() - margin_px),
            math.ceil(corners.real.max() + margin_px),
            math.ceil(corners.imag.max() + margin_px),
        )


def bicubic(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.BICUBIC)


def crop(
    image: Image.Image, placement: Placement, size: int, resize: Resize = bicubic
) -> Image.Image:
    """Cut the placed square out at size x size, antialiased. Beyond the photo its edge repeats."""
    step = placement.side_px / size
    region, origin = _padded_region(image, placement.bounds(margin_px=3 * max(step, 1)))
    # Pillow's affine warp does not antialias, so bring the region to the crop's scale first.
    shrunk = tuple(max(1, round(side / max(step, 1))) for side in region.size)
    scale_x, scale_y = shrunk[0] / region.width, shrunk[1] / region.height
    region = resize(region, (shrunk[0], shrunk[1]))
    a, b, c, d, e, f = _affine(placement.edge / size, placement.corner - origin)
    matrix = (a * scale_x, b * scale_x, c * scale_x, d * scale_y, e * scale_y, f * scale_y)
    return region.transform((size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)


def quick_crop(image: Image.Image, placement: Placement, size: int) -> Image.Image:
    """Nearly as `crop`, and faster for a large square, whose pixels are first averaged."""
    factor = int(placement.side_px / size / LEAST_OVERSAMPLING)
    left, top, right, bottom = np.clip(placement.bounds(4 * factor), 0, image.size * 2).tolist()
    if factor < 2 or left == right or top == bottom:
        return crop(image, placement, size)
    within = Placement((placement.corner - complex(left, top)) / factor, placement.edge / factor)
    return crop(image.reduce(factor, (left, top, right, bottom)), within, size)


def upright_crop(image: Image.Image, placement: Placement, size: int) -> Image.Image:
    """As `crop`, and faster for an upright square within the photo, or of whole pixels."""
    left, top, side = placement.corner.real, placement.corner.imag, placement.edge.real
    box, x, y = (left, top, left + side, top + side), round(left), round(top)
    if abs(placement.edge - size) + abs(placement.corner - complex(x, y)) < 1e-6:
        region, origin = _padded_region(image, (x, y, x + size, y + size))
        if origin == complex(x, y) and region.size == (size, size):
            return region
    if abs(placement.edge.imag) > 1e-6 or min(box) < 0 or max(box) > min(image.size):
        return crop(image, placement, size)
    return image.resize((size, size), Image.Resampling.BICUBIC, box)


def paste(image: Image.Image, patch: Image.Image, alpha: Image.Image, at: Placement) -> Image.Image:
    """Undo `crop`: a copy of the photo with the patch blended in. Where alpha is 0 it is intact."""
    left, top, right, bottom = at.bounds()
    size = (right - left, bottom - top)
    if at.side_px < patch.width:
        small = (max(1, round(at.side_px)),) * 2
        patch, alpha = (each.resize(small, Image.Resampling.BICUBIC) for each in (patch, alpha))
    step = patch.width / at.edge
    matrix = _affine(step, step * (complex(left, top) - at.corner))
    patch, alpha = (
        each.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
        for each in (patch, alpha)
    )
    blended = image.copy()
    blended.paste(patch, (left, top), alpha)
    return blended


def _affine(factor: complex, offset: complex) -> tuple[float, float, float, float, float, float]:
    """Pillow's coefficients for p -> factor·p + offset."""
    return (factor.real, -factor.imag, offset.real, factor.imag, factor.real, offset.imag)


def _padded_region(
    image: Image.Image, box: tuple[int, int, int, int]
) -> tuple[Image.Image, complex]:
    left, top, right, bottom = box
    if 0 <= left < right <= image.width and 0 <= top < bottom <= image.height:
        return image.crop(box), complex(left, top)
    inner_left, inner_top = min(max(left, 0), image.width - 1), min(max(top, 0), image.height - 1)
    inner_right = max(min(right, image.width), inner_left + 1)
    inner_bottom = max(min(bottom, image.height), inner_top + 1)
    pixels = np.asarray(image.crop((inner_left, inner_top, inner_right, inner_bottom)))
    pad_left, pad_top = max(inner_left - left, 0), max(inner_top - top, 0)
    padding = [(pad_top, max(bottom - inner_bottom, 0)), (pad_left, max(right - inner_right, 0))]
    padded = np.pad(pixels, padding + [(0, 0)] * (pixels.ndim - 2), mode="edge")
    return Image.fromarray(padded), complex(inner_left - pad_left, inner_top - pad_top)
