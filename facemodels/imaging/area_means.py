"""Many regions of one image, each resized by averaging, from one table of running sums."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Places = NDArray[np.int64]
Pixels = NDArray[np.float32]


class AreaMeans:
    """It gives what PyTorch's `area` interpolation does, as quickly for a region of any size."""

    def __init__(self, image: Image.Image) -> None:
        self.size = image.size
        # The sums may wrap around: a difference of four is right all the same.
        sums = np.zeros((image.height + 1, image.width + 1, 3), np.uint32)
        np.cumsum(np.asarray(image), axis=1, dtype=np.uint32, out=sums[1:, 1:])
        self._sums = np.cumsum(sums, axis=0, out=sums)

    def whole(self, width: int, height: int) -> Pixels:
        """Height × width × RGB."""
        top, bottom = _bins(np.array(0), np.array(self.size[1]), height)
        left, right = _bins(np.array(0), np.array(self.size[0]), width)
        bands = self._sums[bottom] - self._sums[top]
        return _means(bands.take(right, 1) - bands.take(left, 1), bottom - top, right - left)

    def squares(self, regions: Places, side: int) -> Pixels:
        """N × side × side × RGB, from each region's left, top, right and bottom."""
        top, bottom = _bins(regions[:, 1], regions[:, 3], side)
        left, right = _bins(regions[:, 0], regions[:, 2], side)
        pixels, stride = self._sums.reshape(-1, 3), self._sums.shape[1]

        def at(rows: Places, columns: Places) -> NDArray[np.uint32]:
            return pixels.take(rows[:, :, None] * stride + columns[:, None], 0)

        sums = at(bottom, right) - at(bottom, left) - at(top, right) + at(top, left)
        return _means(sums, bottom - top, right - left)


def _bins(start: Places, end: Places, count: int) -> tuple[Places, Places]:
    """Where each of `count` bins begins and ends. Neighbours share a pixel that both reach into."""
    edges = (end - start)[..., None] * np.arange(count + 1)
    first = start[..., None]
    return first + edges[..., :-1] // count, first - (-edges[..., 1:] // count)


def _means(sums: NDArray[np.uint32], heights: Places, widths: Places) -> Pixels:
    rows = sums.reshape(*sums.shape[:-2], -1).astype(np.float32)
    rows /= heights[..., None].astype(np.float32)
    rows /= widths.repeat(3, -1)[..., None, :].astype(np.float32)
    return rows.reshape(sums.shape)
