"""95% intervals for figures that are functions of per-image means."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from metrics.fluid import Floats

TAIL = 0.025
RESAMPLES = 2000
FEWEST_GROUPS = 5
FEW_EVENTS = 10


def group_numbers(identities: Sequence[Hashable]) -> NDArray[np.intp]:
    """None is a person apart."""
    numbers: dict[Hashable, int] = {}
    people = [object() if who is None else who for who in identities]
    return np.array([numbers.setdefault(who, len(numbers)) for who in people])


def group_totals(rows: Floats, groups: NDArray[np.intp]) -> Floats:
    """Each group's column sums, with its size as a last column.

    Rows and groups are sorted by their values, so that neither order nor names reach a result.
    """
    order = np.lexsort(rows.T)
    totals = np.zeros((groups.max() + 1, rows.shape[1] + 1))
    np.add.at(totals, groups[order], np.column_stack([rows, np.ones(len(rows))])[order])
    return totals[np.lexsort(totals.T)]


def resampled_means(totals: Floats, seed: int) -> Floats:
    """Column means of bootstrap samples of whole groups, one sample a row."""
    rng, count = np.random.default_rng(seed), len(totals)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    sums = np.stack([times_drawn @ totals for times_drawn in draws])
    return np.asarray(sums[:, :-1] / sums[:, -1:])


def percentile_interval(resampled: Floats, group_count: int) -> tuple[float, float]:
    """Hesterberg's expanded percentiles: plain ones are too narrow for small samples."""
    widening = np.sqrt(group_count / (group_count - 1))
    tail = stats.norm.cdf(widening * stats.t.ppf(TAIL, group_count - 1))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return float(low), float(high)


def is_rare(rate: float, trials: int) -> bool:
    """Whether there are so few hits or misses that a bootstrap can't bound the rate."""
    return min(rate, 1 - rate) * trials < FEW_EVENTS


def exact_interval(rate: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's bounds. A rate over groups may stand for a fractional count."""
    hits, misses = rate * trials, (1 - rate) * trials
    low = stats.beta.ppf(TAIL, hits, misses + 1) if hits > 0 else 0.0
    high = stats.beta.ppf(1 - TAIL, hits + 1, misses) if misses > 0 else 1.0
    return float(low), float(high)
