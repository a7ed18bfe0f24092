"""Pixels that are stored, and that a crop keeps from being shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.audit.containers.ledger import OUTSIDE_THE_FRAME, Ledger, Span, UnreadableError

BLOCK_PX = 16  # codecs round a picture's size up to whole blocks
NOISE = 6 / 255
MOST_STRAY_PIXELS = 64


def cropped(
    pixels: NDArray[Any], box: tuple[int, int, int, int], ledger: Ledger, span: Span
) -> NDArray[Any]:
    """What is cut off must be narrower than a block, or filler: flat, or the edge repeated."""
    left, top, right, bottom = box
    if not (0 <= left < right <= pixels.shape[1] and 0 <= top < bottom <= pixels.shape[0]):
        raise UnreadableError("its crop reaches outside its picture")
    beside = (pixels[:, :left], pixels[:, right:])
    above_and_below = (pixels[:top].swapaxes(0, 1), pixels[bottom:].swapaxes(0, 1))
    for margin in (*beside, *above_and_below):
        if margin.shape[1] >= BLOCK_PX:
            variation = np.abs(margin - np.median(margin, axis=1, keepdims=True))
            stray = np.count_nonzero(variation > NOISE * max(int(pixels.max()), 1) + 1)
            ledger.require(stray <= MOST_STRAY_PIXELS, OUTSIDE_THE_FRAME, span)
    return pixels[top:bottom, left:right]
