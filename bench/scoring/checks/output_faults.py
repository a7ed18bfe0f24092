"""Outputs that no recogniser can match because they were saved wrongly, and not by design."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.observation.detection import Scene

FEWEST_PIXELS_ACROSS = 8
SMALL_FACE_PX = 12
NEARLY_BLACK = 16  # of 255: what the highest 12-bit value becomes when it is read as 16-bit
BLANK_SHARE = 0.95
BLANK = "the output is all but blank, so it reads as private; check its range of values"
TINY = "the output is so small that its face is a few pixels wide; check that this is meant"


def fault(source: Scene, output: Image.Image) -> str | None:
    """Why the output must not be scored."""
    width, height = output.size
    if min(width, height) < FEWEST_PIXELS_ACROSS:
        return f"the output has {width} x {height} pixels, which is too few to be a picture"
    peak = int(np.flatnonzero(_levels(output))[-1])
    if 0 < peak <= NEARLY_BLACK and _mean(source.image) > 2 * peak:
        # A black mask over a tight crop may leave only a dark edge.
        place = source.faces[0].scaled(width / source.image.width, height / source.image.height)
        left, top, right, bottom = map(round, place.box)
        if peak == 1 or output.crop((left, top, right, bottom)).getbbox():
            return (
                f"the output's values reach only {peak} of 255, as when 0 to 1 is saved in 8 "
                "bits, or 0 to 255 in 16; scale them to the file's range"
            )
    return None


def doubts(source: Scene, output: Image.Image) -> list[str]:
    left, _, right, _ = source.faces[0].box
    scale = output.width / source.image.width
    tiny = scale < 0.5 and (right - left) * scale < SMALL_FACE_PX
    blank = _is_blank(output) and not _is_blank(source.image)
    return [text for text, holds in ((TINY, tiny), (BLANK, blank)) if holds]


def _levels(image: Image.Image) -> NDArray[np.int64]:
    """How many values of any channel lie at each level."""
    return np.asarray(np.reshape(image.histogram(), (-1, 256)).sum(axis=0))


def _mean(image: Image.Image) -> float:
    return float(np.average(np.arange(256), weights=_levels(image)))


def _is_blank(image: Image.Image) -> bool:
    """Whether nearly all of each channel lies within a few levels."""
    channels = np.reshape(image.histogram(), (-1, 256)) / (image.width * image.height)
    return all(np.convolve(each, np.ones(NEARLY_BLACK)).max() >= BLANK_SHARE for each in channels)
