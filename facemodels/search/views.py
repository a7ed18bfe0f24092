"""What a detector is shown of a picture, and the way back to the picture's own pixels."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from facemodels.imaging.alignment import Placement, crop
from facemodels.imaging.faces import Face
from facemodels.search.found import Found

BORDER_PX = 16  # detectors need a margin, which a tight crop lacks
OVERLAP_PX = 64  # a larger face that a tile's edge cuts is whole at a coarser scale
QUARTER_TURNS = {
    90: Image.Transpose.ROTATE_90,
    180: Image.Transpose.ROTATE_180,
    270: Image.Transpose.ROTATE_270,
}
MIRRORED_ORDER = [1, 0, 2, 4, 3]
LIGHT_CELL_PX = 16
MID_GREY = 110
MOST_GAIN = 12


@dataclass(frozen=True)
class View:
    """Its point p, as the complex number x + iy, is the picture's point step·p + corner.

    In a mirrored view, p is -x + iy.
    """

    image: Image.Image
    step: complex = 1
    corner: complex = 0
    turn_deg: int = 0
    is_mirrored: bool = False

    def at(self, point: complex) -> complex:
        return self.corner + self.step * (-point.conjugate() if self.is_mirrored else point)

    def mirrored(self) -> "View":
        image = ImageOps.mirror(self.image)
        return replace(self, image=image, corner=self.at(image.width), is_mirrored=True)

    def zoomed(self, zoom: float) -> "View":
        if zoom == 1:
            return self
        if (factor := 1 / zoom).is_integer():
            return replace(self, image=self.image.reduce(int(factor)), step=self.step * factor)
        width, height = (max(1, round(side * zoom)) for side in self.image.size)
        kind = Image.Resampling.BICUBIC if zoom > 1 else Image.Resampling.BILINEAR
        step = self.step * max(self.image.size) / max(width, height)
        return replace(self, image=self.image.resize((width, height), kind), step=step)

    def turned(self, turn_deg: int) -> "View":
        """By quarter turns, anticlockwise, of a view that is neither turned nor mirrored."""
        if not turn_deg:
            return self
        width, height = self.image.size
        origin = {90: width, 180: complex(width, height), 270: height * 1j}[turn_deg]
        return View(
            self.image.transpose(QUARTER_TURNS[turn_deg]),
            self.step * 1j ** (turn_deg // 90),
            self.corner + self.step * origin,
            turn_deg,
        )

    def tiles(self, side: int) -> Iterator[tuple["View", Face]]:
        """Each tile, and the part of it in which no face is cut by an edge of the tile's own."""
        for (left, right), (top, bottom) in product(*(_spans(n, side) for n in self.image.size)):
            corner = self.at(complex(left, top))
            whole = (
                2 if left > 0 else -math.inf,
                2 if top > 0 else -math.inf,
                right - left - 2 if right < self.image.width else math.inf,
                bottom - top - 2 if bottom < self.image.height else math.inf,
            )
            tile = self.image.crop((left, top, right, bottom))
            yield replace(self, image=tile, corner=corner), Face(whole)

    def in_picture(self, found: Found) -> Found:
        left, top, right, bottom = found.face.box
        centre = self.at(complex(left + right, top + bottom) / 2)
        # The bounds of the turned ellipse in the box: those of the box would be far too wide.
        across, down = (right - left) / 2 * self.step, (bottom - top) / 2 * self.step * 1j
        half_x, half_y = math.hypot(across.real, down.real), math.hypot(across.imag, down.imag)
        box = centre.real - half_x, centre.imag - half_y, centre.real + half_x, centre.imag + half_y
        landmarks = None
        if found.face.landmarks or self.turn_deg:
            seen = found.face.points[MIRRORED_ORDER if self.is_mirrored else slice(None)]
            points = (self.at(complex(x, y)) for x, y in seen.tolist())
            landmarks = tuple((point.real, point.imag) for point in points)
        return Found(Face(box, landmarks), found.score, self.turn_deg)


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    length += 2 * BORDER_PX
    count = max(1, math.ceil((length - OVERLAP_PX) / (side - OVERLAP_PX)))
    step = math.ceil((length - OVERLAP_PX) / count)
    return [(i * step - BORDER_PX, (i + 1) * step + OVERLAP_PX - BORDER_PX) for i in range(count)]


def close_up(image: Image.Image, face: Face, turn_deg: int, face_px: int, side_px: int) -> View:
    """The face in the middle of a square, at about `face_px`, with the picture turned."""
    left, top, right, bottom = face.box
    step = cmath.rect(max(right - left, bottom - top, 1) / face_px, math.radians(turn_deg))
    corner = complex(left + right, top + bottom) / 2 - step * side_px * (1 + 1j) / 2
    return View(crop(image, Placement(corner, step * side_px), side_px), step, corner, turn_deg)


def brightened(view: View) -> View:
    """The levels stretched, and then each shadow lifted towards mid-grey by a gain of its own."""
    image = ImageOps.autocontrast(view.image, cutoff=0.1, preserve_tone=True)
    light = image.convert("L").reduce(LIGHT_CELL_PX).filter(ImageFilter.GaussianBlur(1.5))
    gains = (MID_GREY / np.asarray(light, np.float32).clip(1)).clip(1, MOST_GAIN)
    gain = np.asarray(Image.fromarray(gains).resize(image.size, Image.Resampling.BILINEAR))
    lifted = np.minimum(np.asarray(image) * gain[..., None], 255).astype(np.uint8)
    return replace(view, image=Image.fromarray(lifted))
