"""One score from several, by weights that were fitted on other people's line-ups."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from metrics.arrays import Floats
from metrics.lineups import Scores

WEIGHT_SPREAD = 0.12  # of the prior, which decides where there are few line-ups to fit on
MOST_LINEUPS = 1500


def fused(parts: Sequence[Scores], folds: NDArray[np.intp]) -> Scores:
    """`parts` are standardised. The result's softmax is a calibrated posterior.

    Each fold's weights are fitted on the other folds, so no part counts for its luck. A weight may
    be negative, since always being the least alike gives a person away too.
    """
    found = np.empty_like(parts[0])
    for fold in np.unique(folds):
        others = np.flatnonzero(folds != fold)
        others = others[:: max(1, -(-len(others) // MOST_LINEUPS))]
        weights = _fitted(np.stack([part[others] for part in parts]))
        found[folds == fold] = sum(
            float(weight) * part[folds == fold] for weight, part in zip(weights, parts, strict=True)
        )
    return found


def _fitted(parts: Scores) -> Floats:
    """A conditional logistic regression, shrunk towards the parts' mean."""
    count, usual = len(parts), np.full(len(parts), 1 / len(parts))
    padding, parts = np.where(np.isnan(parts[0]), -np.inf, 0), np.nan_to_num(parts)
    flat, own = parts.reshape(count, -1), parts[:, :, 0].sum(axis=1, dtype=float)

    @lru_cache(1)
    def at(*weights: float) -> tuple[float, Floats, Floats]:
        logits = (np.array(weights, np.float32) @ flat).reshape(padding.shape) + padding
        # SciPy's `logsumexp` would take most of a small fit's time.
        odds = np.exp(logits - (tops := logits.max(axis=1, keepdims=True)))
        totals = tops + np.log(sums := odds.sum(axis=1, keepdims=True))
        weighted = parts * (odds / sums).astype(np.float32)
        expected = weighted.sum(axis=2, dtype=float)
        offset = (weights - usual) / WEIGHT_SPREAD
        return (
            float(totals.sum() - own @ weights + offset @ offset / 2),
            expected.sum(axis=1) - own + offset / WEIGHT_SPREAD,
            weighted.reshape(count, -1) @ flat.T
            - expected @ expected.T
            + np.eye(count) / WEIGHT_SPREAD**2,
        )

    if not len(padding):
        return usual
    fit = scipy.optimize.minimize(
        lambda weights: at(*weights)[:2],
        usual,
        jac=True,
        hess=lambda weights: at(*weights)[2],
        method="trust-exact",
        options={"gtol": 1e-3 * np.sqrt(len(padding))},
    )
    return np.asarray(fit.x)
