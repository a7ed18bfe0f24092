"""Whether a picture is another one turned or mirrored, as when a tool ignores EXIF orientation."""

import numpy as np
from PIL import Image

SIDE = 24
NEAR_ENOUGH = 6  # grey levels


def turn_that_restores(source: Image.Image, output: Image.Image) -> Image.Transpose | None:
    """None unless a turned output is much nearer to the source than the output as it is."""
    old, new = (
        each.resize((SIDE, SIDE), Image.Resampling.BOX).convert("L") for each in (source, output)
    )

    def distance(image: Image.Image) -> float:
        return float(np.abs(np.asarray(image, np.int16) - np.asarray(old)).mean())

    if (upright := distance(new)) < NEAR_ENOUGH:
        return None
    best = min(Image.Transpose, key=lambda turn: distance(new.transpose(turn)))
    return best if distance(new.transpose(best)) < upright / 2 else None
