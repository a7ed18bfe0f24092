"""How well generated images differ in CLIP's space.

From section 5.3.2 of Lee, Bothe and Geierhos, Algorithms 19(3):176, which gives no formula for the
global separation. Ours matches that for the nearest neighbour.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from metrics.reidentification import unit_rows

COLLAPSE_COSINE = 0.99
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Separation:
    global_separation: float
    """1 - the mean cosine of all pairs of images."""
    nearest_separation: float
    """1 - the mean cosine of an image and its nearest neighbour."""
    collapse_rate: float
    """The share of images whose nearest neighbour is beyond `COLLAPSE_COSINE`."""
    top1: float
    """The share of texts that are nearest to their own image. Tied images share the hit."""


def separation(image_embeddings: ArrayLike, text_embeddings: ArrayLike) -> Separation:
    images, texts = unit_rows(image_embeddings), unit_rows(text_embeddings)
    if images.shape != texts.shape or len(images) < 2:
        raise ValueError("separation needs two or more images, each with its text")
    count, total, nearest, hits = len(images), 0.0, [], 0.0
    for start in range(0, count, ROWS_AT_ONCE):
        rows = np.arange(start, min(start + ROWS_AT_ONCE, count))
        own = rows[:, None] == np.arange(count)
        cosines, scores = images[rows] @ images.T, texts[rows] @ images.T
        total += cosines[~own].sum()
        nearest.append(np.where(own, -np.inf, cosines).max(axis=1))
        best = scores >= scores.max(axis=1, keepdims=True) - 1e-6
        hits += (best[own] / best.sum(axis=1)).sum()
    closest = np.concatenate(nearest)
    return Separation(
        global_separation=float(1 - total / (count * (count - 1))),
        nearest_separation=float(1 - closest.mean()),
        collapse_rate=float((closest > COLLAPSE_COSINE).mean()),
        top1=float(hits / count),
    )
