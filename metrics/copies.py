"""Whether a generated image repeats one of the images that its model was trained on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics.arrays import finite

NEIGHBOURS = 50
COPY_RATIO = 0.6


def copies(samples: ArrayLike, originals: ArrayLike) -> NDArray[np.bool_]:
    """For each row of `samples`: is one original far nearer than its next neighbours are?

    A featureless picture is near to many originals, so a small distance alone is no evidence.
    """
    drawn, known = finite("samples", samples), finite("originals", originals)
    squares = (drawn**2).sum(1)[:, None] + (known**2).sum(1) - 2 * drawn @ known.T
    nearest = np.sqrt(np.sort(squares.clip(0), axis=1)[:, : NEIGHBOURS + 1])
    return np.asarray(nearest[:, 0] < COPY_RATIO * nearest[:, 1:].mean(axis=1))
