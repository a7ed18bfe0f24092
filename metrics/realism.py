"""The kernel distance of outputs from other people's real faces (Bińkowski et al., 2018)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics.arrays import Floats, finite
from metrics.gallery import blocks

HALF_AT = 20.0
MOST_REFERENCES = 2000


def kernel_distances(outputs: ArrayLike, sources: ArrayLike, people: NDArray[np.intp]) -> Floats:
    """A value for each image. Their mean is the unbiased squared MMD, with a cubic kernel.

    No output is compared with a photo or an output of its own person, so staying like the source
    earns nothing. They are jackknife pseudo-values, so resampling them shows the whole spread.
    """
    made, real = finite("outputs", outputs), finite("sources", sources)
    kept = slice(None, None, -(-len(real) // MOST_REFERENCES))
    terms = np.zeros(len(real))
    for rows in blocks(len(real), len(real[kept])):
        total = sum(
            sign * (first[rows] @ second[kept].T / real.shape[1] + 1) ** 3
            for first, second, sign in (
                (made, made, 1), (real, real, 1), (made, real, -1), (real, made, -1),
            )
        )  # fmt: skip
        terms[rows] = np.mean(total, axis=1, where=people[rows, None] != people[kept])
    return np.asarray(2 * terms - terms.mean())


def realism(distance: ArrayLike) -> Floats:
    """1 for faces that can't be told from real ones, and it halves with each `HALF_AT`."""
    return np.asarray(0.5 ** (np.maximum(distance, 0) / HALF_AT))
