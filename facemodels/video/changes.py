"""Where a clip's picture changes, since only there can a new face be."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from facemodels.imaging.faces import Face, Region, Size

Cells = NDArray[np.bool_]
Levels = NDArray[np.int16]

GREY_ZOOM = 0.25
CELL, FEWEST_CELLS = 4, 4  # a cell's side in grey pixels, and how many a face of 40 px changes
BLOCK, REACH = 8, 4  # grey pixels: what is compared with the last frame, and how far around
# The mean change that counts, by the level: in the dark, a face's contrast is low too.
SUDDEN_LEVELS, SLOW_LEVELS = ([16, 80], [1.5, 5]), ([16, 80], [4, 10])
UNEXPLAINED = 0.6  # of a block's contrast
BLOCKS_AT_ONCE = 256


class Changes:
    """A sudden change needs every look at once. A slow one will last, and gets them in turn.

    What has only moved a little since the last frame is no sudden change: it was looked at there.
    """

    def __init__(self, size: Size, looks: int) -> None:
        self._size, self._looks = size, looks
        self._before: Levels | None = None

    def add(self, grey: NDArray[np.uint8], covered: Sequence[Face]) -> None:
        """`grey` is the frame at `GREY_ZOOM`. What changes within `covered` doesn't matter."""
        now = np.pad(grey, [(0, -side % CELL) for side in grey.shape], "edge").astype(np.int16)
        level = _cells(now)
        is_open = np.ones(level.shape, bool)
        for face in covered:
            left, top, right, bottom = (max(0, round(x * GREY_ZOOM / CELL)) for x in face.box)
            is_open[top:bottom, left:right] = False
        if self._before is None:
            self._settled, self._sudden = now.copy(), is_open
            self._due = np.zeros((self._looks, *level.shape), bool)
        else:
            least = np.interp(level, *SUDDEN_LEVELS)
            differs = is_open & (_cells(np.abs(now - self._before)) > least)
            self._sudden = _face_sized(_unexplained(now, self._before, differs, least))
            drifted = _cells(np.abs(now - self._settled)) > np.interp(level, *SLOW_LEVELS)
            np.copyto(self._settled, now, where=drifted.repeat(CELL, 0).repeat(CELL, 1))
            self._due |= drifted & is_open
        self._before = now

    def sudden(self) -> list[Region]:
        """Since the last frame. All of it counts as looked at."""
        self._due &= ~self._sudden
        return list(self._regions(self._sudden))

    def due(self, look: int) -> list[Region]:
        """Since that look was last taken there."""
        cells = _face_sized(self._due[look])
        self._due[look] &= ~cells
        return list(self._regions(cells))

    def _regions(self, cells: Cells) -> Iterator[Region]:
        """With a margin: a face may differ from what it hides in a part alone."""
        if not cells.any():
            return
        grown = ndimage.maximum_filter(cells, 5)
        for _ in range(2):  # boxes that overlap become one
            for part in ndimage.find_objects(ndimage.label(grown)[0]):
                grown[part] = True
        side, (width, height) = round(CELL / GREY_ZOOM), self._size
        for rows, columns in ndimage.find_objects(ndimage.label(grown)[0]):
            right, bottom = min(width, columns.stop * side), min(height, rows.stop * side)
            yield columns.start * side, rows.start * side, right, bottom


def _face_sized(cells: Cells) -> Cells:
    labels, _ = ndimage.label(cells, np.ones((3, 3)))
    return np.asarray(cells & (np.bincount(labels.ravel()) >= FEWEST_CELLS)[labels])


def _unexplained(now: Levels, before: Levels, cells: Cells, least: NDArray[np.float64]) -> Cells:
    """Those of the cells whose block has contrast, and is like no block near it before."""
    around, found = (BLOCK - CELL) // 2, np.zeros_like(cells)
    blocks, areas = (
        sliding_window_view(np.pad(levels, margin, "edge"), (CELL + 2 * margin,) * 2)
        for levels, margin in ((now, around), (before, around + REACH))
    )
    places = np.argwhere(cells)
    for start in range(0, len(places), BLOCKS_AT_ONCE):
        rows, columns = places[start : start + BLOCKS_AT_ONCE].T
        # The blocks come last, so that NumPy's innermost loop is long.
        own, area = (
            np.ascontiguousarray(np.moveaxis(each[CELL * rows, CELL * columns], 0, -1))
            for each in (blocks, areas)
        )
        shifted = np.moveaxis(sliding_window_view(area, (BLOCK, BLOCK), (0, 1)), 2, -1)
        left = np.abs(shifted - own).sum((2, 3), np.int16).min((0, 1)) / BLOCK**2
        contrast, floor = np.abs(own - own.mean((0, 1))).mean((0, 1)), least[rows, columns]
        found[rows, columns] = (np.minimum(left, contrast) > floor) & (
            left > UNEXPLAINED * contrast
        )
    return found


def _cells(levels: Levels) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(levels.astype(np.float32)).reduce(CELL))
