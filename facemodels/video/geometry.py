"""How a stored picture becomes the one that a player shows: cropped, stretched and turned."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData

from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Region, Size
from facemodels.video.headers import Crop


@dataclass(frozen=True)
class Orientation:
    """First transposed, then flipped."""

    transposed: bool = False
    flips_x: bool = False
    flips_y: bool = False

    def after(self, frame: av.VideoFrame) -> "Orientation":
        """The frame's own, if it states one."""
        if (matrix := frame.side_data.get(SideData.DISPLAYMATRIX)) is None:
            return self
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            return Orientation(True, c < 0, b < 0)
        return Orientation(False, a < 0, d < 0)


@dataclass(frozen=True)
class Geometry:
    stored: Size
    crop: Crop
    pixel_shape: Fraction
    """A stored pixel's width over its height."""
    orientation: Orientation

    def __post_init__(self) -> None:
        if min(self.cropped) < 1:
            raise ImageError("its header crops the whole picture away; export it again")

    @property
    def cropped(self) -> Size:
        (width, height), crop = self.stored, self.crop
        return width - crop.left - crop.right, height - crop.top - crop.bottom

    @property
    def size(self) -> Size:
        """Upright, in square pixels. A side is only ever stretched, so that no detail is lost."""
        width, height = self.cropped
        if self.pixel_shape > 1:
            width = 2 * round(width * self.pixel_shape / 2)
        elif self.pixel_shape < 1:
            height = 2 * round(height / self.pixel_shape / 2)
        return (height, width) if self.orientation.transposed else (width, height)

    def filters(self) -> list[tuple[str, str | None]]:
        """FFmpeg's, to crop and turn. The stretch is left to whoever scales the picture next."""
        crop = "{}:{}:{}:{}:exact=1".format(*self.cropped, self.crop.left, self.crop.top)
        turn = self.orientation
        # vflip alone would leave rows that run backwards in memory, so a transposition flips.
        kinds = ("cclock_flip", "clock", "cclock", "clock_flip")
        steps = (
            ("crop", crop, self.cropped != self.stored),
            ("transpose", kinds[0], not turn.transposed and (turn.flips_x or turn.flips_y)),
            ("transpose", kinds[turn.flips_x + 2 * turn.flips_y], turn != Orientation()),
        )
        return [(name, arguments) for name, arguments, is_needed in steps if is_needed]

    def place(self, canvas: Size) -> Region:
        """As large as fits, in the middle, and on even pixels, where colour samples begin."""
        zoom = min(whole / own for whole, own in zip(canvas, self.size, strict=True))
        left, top = (
            2 * round((whole - own * zoom) / 4 - 0.01)
            for whole, own in zip(canvas, self.size, strict=True)
        )
        return left, top, canvas[0] - left, canvas[1] - top

    def on_canvas(self, face: Face, canvas: Size) -> Face:
        """From the pixels of the upright picture before its crop and its stretch."""
        crop, turn, (width, height) = self.crop, self.orientation, self.cropped
        across, down = (crop.left, crop.right), (crop.top, crop.bottom)
        if turn.transposed:
            across, down, width, height = down, across, height, width
        left, top, right, bottom = self.place(canvas)
        face = face.shifted(-across[turn.flips_x], -down[turn.flips_y])
        return face.scaled((right - left) / width, (bottom - top) / height).shifted(left, top)
