"""How well the distances of same-person pairs and of different-person pairs can be told apart."""

import numpy as np
import scipy

from metrics import lineups
from metrics.arrays import Floats

MOST_IMPOSTORS = 20_000


def as_distances(scores: lineups.Scores) -> tuple[Floats, Floats]:
    """Mated, and non-mated in order, from line-ups. They are rounded, so that ties are exact."""
    others = lineups.impostors(scores)
    others = np.sort(-others)[:: -(-len(others) // MOST_IMPOSTORS)]
    mated, non_mated = (
        np.round(each / lineups.TIE).astype(float) for each in (-scores[:, 0], others)
    )
    return mated, non_mated


def equal_error_rate(mated: Floats, non_mated: Floats) -> float:
    """Where false matches and false non-matches are equally frequent. `non_mated` is sorted."""
    cuts = np.unique(np.concatenate([mated, np.nextafter(mated, -np.inf), non_mated[-1:]]))
    false_matches = np.searchsorted(non_mated, cuts, "right") / len(non_mated)
    misses = 1 - np.searchsorted(np.sort(mated), cuts, "right") / len(mated)
    return float(np.interp(0, false_matches - misses, false_matches))


def linkability(mated: Floats, non_mated: Floats) -> float:
    """Dsys (Gomez-Barrero et al., 2018): 0 if no distance favours one person, and 1 if all tell.

    The likelihood ratio is an isotonic regression's, which needs no bins for an outlier to widen.
    `non_mated` is sorted.
    """
    cuts, counts = np.unique(mated, return_counts=True)
    own = counts / len(mated)
    others = np.diff(np.searchsorted(non_mated, cuts, "right"), prepend=0) / len(non_mated)
    both = own + others
    shares = scipy.optimize.isotonic_regression(own / both, weights=both, increasing=False).x
    return float(own @ (2 * shares - 1).clip(0))  # a share is LR / (1 + LR)


def linkability_floor(count: int, non_mated: Floats) -> float:
    """What so few pairs give when the labels mean nothing."""
    draws = np.random.default_rng(0).choice(non_mated, (5, count))
    return float(np.mean([linkability(each, non_mated) for each in draws]))
