"""The ways in which a new output could hide less than the one that it replaces."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel

from bench.data.boxes import SHOWING, Correction, shown_faces
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Size
from facemodels.imaging.images import as_image
from facemodels.video.reading import Clip, is_clip
from methods.baselines import Covering

CELL_PX = 4
# Mean differences from the source in a cell. Compression stays under the first.
COVERED_LEVELS, BARE_LEVELS = 20, 8
SAME_SCENE = 0.1  # the least share of the uncovered cells that two outputs of one source share
SHOWN_MARGIN = 1  # the cover of a face that is now shown reached beyond its box


class Strength(BaseModel):
    method: str
    margin: float | None
    """None for a method that draws a new face."""
    detail: float | None
    """As `Covering.detail`."""

    @classmethod
    def of(cls, method: str, covering: Covering | None) -> "Strength":
        margin, detail = (covering.margin, covering.detail) if covering else (None, None)
        return cls(method=method, margin=margin, detail=detail)

    def shortfall(self, earlier: "Strength") -> str | None:
        """How it hides less. A new face is between an opaque cover and one that can be undone."""
        if self._shows > earlier._shows:
            before = "it did before" if self.method == earlier.method else earlier.method
            return f"{self.method} hides less than {before}"
        if self.margin is not None and self.margin < (earlier.margin or 0):
            return f"a margin of {self.margin:g} is less than {earlier.margin:g}"
        return None

    @property
    def _shows(self) -> float:
        return math.ulp(0) if self.detail is None else self.detail


def forgotten(earlier: Sequence[Correction], now: Sequence[Correction]) -> list[Correction]:
    """The covers that were added by hand, and that the boxes now neither hold nor take back."""

    def is_answered(old: Correction) -> bool:
        place = old.place_at(start_s := old.start_s or 0)
        assert place, "an added box holds at its start"
        same = [
            new
            for new in now
            if new.place_at(start_s)
            and (new.end_s is None or (old.end_s is not None and old.end_s <= new.end_s))
        ]
        return bool(shown_faces([place], same, start_s)) or any(_holds(new, old) for new in same)

    return [old for old in earlier if not is_answered(old)]


def _holds(new: Correction, old: Correction) -> bool:
    if new.action != "add" or new.box is None:
        return False
    if new.path:
        return new.path == old.path
    return all(Face(box).share_inside(Face(new.box)) == 1 for box in old.boxes)


def bared_place(
    source: Path, old: Path, new: Path, corrections: Sequence[Correction], is_own: bool
) -> str | None:
    """Where `new` shows the source, `old` did not, and no box asks for that; by pixels alone.

    Unless `old` is known to be this source's own output, it may be another picture altogether.
    """
    size = _size(source)
    with suppress(ImageError):
        for (time_s, original), (_, before), (_, after) in zip(
            *(_cells(path, size) for path in (source, old, new)), strict=False
        ):
            bare = np.abs(after - original).max(axis=-1) < BARE_LEVELS
            change = np.abs(before - original).max(axis=-1)
            lost = bare & (change > COVERED_LEVELS)
            if not (is_own or time_s) and (change < BARE_LEVELS).sum() < SAME_SCENE * bare.sum():
                return None
            for each in corrections:
                if each.action in SHOWING and (place := each.place_at(time_s or 0)):
                    cells = place.scaled(1 / CELL_PX, 1 / CELL_PX)
                    if region := cells.region(SHOWN_MARGIN, size):
                        lost[region[1] : region[3], region[0] : region[2]] = False
            squares = lost[1:, 1:] & lost[1:, :-1] & lost[:-1, 1:] & lost[:-1, :-1]
            if len(places := np.argwhere(squares)):
                y, x = places[len(places) // 2] * CELL_PX
                return f"({x}, {y})" + ("" if time_s is None else f" at {time_s:.2f} s")
    return None


def _size(source: Path) -> Size:
    width, height = Clip(source).size if is_clip(source) else as_image(source).size
    return max(1, width // CELL_PX), max(1, height // CELL_PX)


def _cells(path: Path, size: Size) -> Iterator[tuple[float | None, NDArray[np.int16]]]:
    if is_clip(path):
        for frame in Clip(path).frames():
            yield frame.time_s, np.asarray(frame.resized(size), np.int16)
    else:
        yield None, np.asarray(as_image(path).resize(size, Image.Resampling.BOX), np.int16)
