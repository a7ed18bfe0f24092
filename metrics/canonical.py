"""A two-covariance model of a probe and another photo of its person, as in PLDA.

Canonical correlation analysis gives coordinates u and v for the two sides, in which each pair of
values is a bivariate normal with a correlation r. A pair's score is its log likelihood ratio.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from metrics.lineups import Scores

Features = NDArray[np.float32]
MOST_DIRECTIONS = 400
NO_SPREAD = 1e-4  # less is rounding, which scaling must not magnify
HIGHEST_CORRELATION = 0.99


class Whitening:
    """Of several kinds of features, each scaled to one total variance."""

    def __init__(self, kinds: Sequence[Features]) -> None:
        self._centres = [each.mean(axis=0) for each in kinds]
        spreads = (np.sqrt(each.var(axis=0, dtype=float).sum()) for each in kinds)
        self._scales = [1 / float(spread) if spread > NO_SPREAD else 0.0 for spread in spreads]
        rows = self._joined(kinds)
        if is_wide := len(rows) < rows.shape[1]:
            variances, vectors = np.linalg.eigh(rows @ rows.T / len(rows))
        else:
            variances, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
        kept = np.flatnonzero(variances > NO_SPREAD**1.5)[-MOST_DIRECTIONS:]
        self._variances, self._axes = variances[kept], vectors[:, kept]
        if is_wide:
            self._axes = rows.T @ self._axes / np.sqrt(self._variances * len(rows))

    def project(self, kinds: Sequence[Features]) -> Features:
        return np.asarray(self._joined(kinds) @ self._axes)

    def scales(self, ridge: float) -> Features:
        """`ridge` is added to each variance, as a share of their mean."""
        mean = self._variances.sum() / max(len(self._variances), 1)
        return np.asarray(1 / np.sqrt(self._variances + ridge * mean))

    def _joined(self, kinds: Sequence[Features]) -> Features:
        parts = zip(kinds, self._centres, self._scales, strict=True)
        return np.hstack([(each - centre) * scale for each, centre, scale in parts])


class PairModel:
    def __init__(
        self, sides: tuple[Whitening, Whitening], first: Features, second: Features, ridge: float
    ) -> None:
        """`first` and `second` are projected by `sides`, and their rows are pairs."""
        scales = [side.scales(ridge) for side in sides]
        cross = (first * scales[0]).T @ (second * scales[1]) / len(first)
        left, correlations, right = np.linalg.svd(cross, full_matrices=False)
        self._maps = scales[0][:, None] * left, scales[1][:, None] * right.T
        # A sample overstates them, and the weak ones most.
        self._rho = np.square(correlations).clip(0, HIGHEST_CORRELATION)

    def scores(self, probes: Features, gallery: Features) -> Scores:
        """Σ (2ruv - r²v²) / (2(1 - r²)). The term in u² is the same for a probe's whole row."""
        u, v, rho = probes @ self._maps[0], gallery @ self._maps[1], self._rho
        weight = rho / (1 - rho**2)
        return np.asarray((u * weight) @ v.T - np.square(v) @ (weight * rho / 2))
