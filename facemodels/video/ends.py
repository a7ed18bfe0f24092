"""Where a face still shows after the detector has lost it: fading, or half out of the picture."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # its parts load on first use
from numpy.typing import NDArray
from PIL import Image

from facemodels.imaging.faces import Face

Levels = NDArray[np.float64]

FADE_STEP_S, FADE_MARGIN, FADE_GRID = 0.12, 0.5, (8, 8)
LEAST_FADE_LEVELS, LEAST_FADE_SHARE = 0.4, 0.3

TEMPLATE_PX, TEMPLATE_MARGIN = 24, 0.1
MOST_FACES_AWAY = 4
LEAST_SHOWN, LEAST_LIKENESS, LEAST_CONTRAST = 0.2, 0.75, 0.4


def fading_frames(pictures: Sequence[Image.Image], face: Face, rate: float) -> int:
    """For how many of the grey pictures after the first the face's place goes on changing alike.

    A dissolve adds the same difference in every frame, and a movement soon adds another.
    """
    step = max(1, round(FADE_STEP_S * rate))
    if len(pictures) <= step or not (region := face.region(FADE_MARGIN, pictures[0].size)):
        return 0

    def levels(index: int) -> Levels:
        part = pictures[index].crop(region).convert("F")
        return np.asarray(part.resize(FADE_GRID, Image.Resampling.BOX), float).ravel()

    last = levels(step)
    first = last - levels(0)
    if np.sqrt(np.mean(first**2)) < LEAST_FADE_LEVELS:
        return 0
    for index in range(2 * step, len(pictures), step):
        change = (now := levels(index)) - last
        if change @ first < LEAST_FADE_SHARE * max(first @ first, change @ change):
            return index - step
        last = now
    return len(pictures) - 1


def across_an_edge(seen: Image.Image, face: Face, other: Image.Image) -> Face | None:
    """Where another frame shows a part of the same pixels, the rest being beyond its edge."""
    if not (region := face.region(TEMPLATE_MARGIN, seen.size)):
        return None
    size = math.sqrt(face.area)
    factor = max(1, round(size / TEMPLATE_PX))
    window = face.region(MOST_FACES_AWAY, other.size) or region
    if min(*window[:2], other.width - window[2], other.height - window[3]) > 0:
        return None
    template, scene = (
        np.asarray(image.crop(part).convert("L").reduce(factor), float)
        for image, part in ((seen, region), (other, window))
    )
    likeness = _likeness(scene, template)
    # The first row and column put only the template's last pixel on the window's first.
    rows, columns = np.ogrid[: len(likeness), : likeness.shape[1]]
    left = window[0] + factor * (columns - template.shape[1] + 1)
    top = window[1] + factor * (rows - template.shape[0] + 1)
    right, bottom = left + region[2] - region[0], top + region[3] - region[1]
    crosses = (left < 0) | (top < 0) | (right > other.width) | (bottom > other.height)
    row, column = divmod(int(likeness.argmax()), likeness.shape[1])
    if likeness[row, column] < LEAST_LIKENESS or not crosses[row, column]:
        return None
    return face.shifted(float(left[0, column] - region[0]), float(top[row, 0] - region[1]))


def _likeness(scene: Levels, template: Levels) -> Levels:
    """At each shift, over the part that overlaps: 1 less the squared difference over the variance.

    Unlike a correlation, that asks for the same levels, so a sliver seldom matches by chance.
    """

    def summed(own: Levels, other: Levels) -> Levels:
        """The products, at each shift."""
        shape = tuple(np.add(own.shape, other.shape) - 1)
        spectrum = scipy.fft.rfft2(own, shape) * scipy.fft.rfft2(other[::-1, ::-1], shape)
        return np.asarray(scipy.fft.irfft2(spectrum, shape))

    everywhere, whole = np.ones_like(scene), np.ones_like(template)
    count = summed(everywhere, whole).clip(1)
    squares = summed(everywhere, template**2)
    spread = squares - summed(everywhere, template) ** 2 / count
    difference = summed(scene**2, whole) - 2 * summed(scene, template) + squares
    tells = (count >= LEAST_SHOWN * template.size) & (
        spread > count * max(1, LEAST_CONTRAST**2 * template.var())
    )
    return np.where(tells, 1 - difference / spread.clip(1), 0)
