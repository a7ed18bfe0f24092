"""Whether a face is still the same pixels, apart from compression, brightness and contrast."""

import numpy as np
from PIL import Image

from facemodels.imaging.faces import Face

SIDE = 32
INNER = -0.1  # a margin: the box's rim is hair and background
SAME_CORRELATION = 0.995
FLAT_LEVELS = 1


def correlation(source: Image.Image, output: Image.Image, face: Face) -> float | None:
    """Of the inner face's grey levels. None if the source shows nothing there."""
    if (region := face.region(INNER, source.size)) is None:
        return None
    old, new = (
        np.asarray(each.crop(region).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX), float)
        for each in (source, output)
    )
    if old.std() < FLAT_LEVELS:
        return None
    return float(np.corrcoef(old.ravel(), new.ravel())[0, 1]) if new.std() else 0.0


def is_unchanged(source: Image.Image, output: Image.Image, face: Face) -> bool:
    return abs(correlation(source, output, face) or 0) >= SAME_CORRELATION
