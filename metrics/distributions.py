"""How far a score's distribution over the outputs is from that over the sources.

From section 6.2.2 of Lee, Bothe and Geierhos, Algorithms 19(3):176. The bins and the logarithm's
base are our choice: the paper gives neither.
"""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from metrics.arrays import Floats, finite

JSD_BINS = 20
JSD_LOG_BASE = 2
# The paper's thresholds and band names. It has no name for values above its last threshold.
BANDS = {
    "jsd": ((0.05, 0.15, 0.30), ("nearly identical", "mild", "pronounced", "large")),
    "wasserstein": ((0.02, 0.05, 0.10), ("negligible", "small", "moderate", "large")),
}


@dataclass(frozen=True)
class Shift:
    delta_mean: float
    delta_var: float
    """Both are absolute differences (Eq. 11), the variance with divisor n (Eq. 10)."""
    jsd: float
    """The Jensen-Shannon divergence itself, from 0 to 1, and not its square root."""
    wasserstein: float


def distribution_shift(source: ArrayLike, output: ArrayLike) -> Shift:
    """Compare two sets of scores between 0 and 1. They need not be paired."""
    before, after = (np.sort(finite("scores", each)) for each in (source, output))
    for scores in (before, after):
        if scores.ndim != 1 or not len(scores) or scores[0] < 0 or scores[-1] > 1:
            raise ValueError("scores must be a list of at least one value between 0 and 1")
    p, q = (np.histogram(each, JSD_BINS, (0, 1))[0] / len(each) for each in (before, after))
    nats = sum(special.rel_entr(each, (p + q) / 2).sum() for each in (p, q)) / 2
    return Shift(
        delta_mean=float(abs(before.mean() - after.mean())),
        delta_var=float(abs(before.var() - after.var())),
        jsd=float(np.clip(nats / np.log(JSD_LOG_BASE), 0, 1)),
        wasserstein=_wasserstein(before, after),
    )


def _wasserstein(first: Floats, second: Floats) -> float:
    """The area between two sorted samples' distribution functions.

    `scipy.stats` has it, and takes longer to import than a run from the cache does.
    """
    steps = np.sort(np.concatenate([first, second]))
    one, other = (
        np.searchsorted(each, steps[:-1], "right") / len(each) for each in (first, second)
    )
    return float(np.abs(one - other) @ np.diff(steps))


def band(measure: str, value: float) -> str | None:
    if measure not in BANDS:
        return None
    cuts, names = BANDS[measure]
    return names[bisect_right(cuts, value)]
