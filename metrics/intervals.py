"""95% confidence intervals for metrics that are functions of per-image means."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from metrics.arrays import Floats

TAIL = 0.025
FEWEST_GROUPS = 5
FEW_EVENTS = 10
_BOUND_STEADY_SHARES = ContextVar("bound_steady_shares", default=True)


def group_numbers(identities: Sequence[Hashable]) -> NDArray[np.intp]:
    """Each image whose identity is None counts as a separate person."""
    numbers: dict[Hashable, int] = {}
    people = [object() if who is None else who for who in identities]
    return np.array([numbers.setdefault(who, len(numbers)) for who in people])


def group_totals(rows: Floats, groups: NDArray[np.intp]) -> Floats:
    """Each group's column sums, with its size as a last column.

    Rows and groups are sorted by their values, so that neither order nor names affect a result.
    """
    sizes = np.bincount(groups)
    order = np.lexsort(rows.T) if sizes.max() > 1 else slice(None)
    sums = (np.bincount(groups[order], column[order]) for column in rows.T)
    columns = np.array([*sums, sizes], float)
    return np.asarray(columns.T[np.lexsort(columns)])


def percentile_interval(
    resampled: Floats, group_count: int, tail: float = TAIL
) -> tuple[float, float]:
    """Hesterberg's expanded percentiles: plain ones are too narrow for small samples."""
    widening = np.sqrt(group_count / (group_count - 1))
    widened = special.ndtr(widening * special.stdtrit(group_count - 1, tail))
    low, high = np.quantile(resampled, [widened, 1 - widened])
    return float(low), float(high)


def is_rare(rate: float, trials: float) -> bool:
    """Whether there are so few hits or misses that a bootstrap can't bound the rate."""
    return min(rate, 1 - rate) * trials < FEW_EVENTS


def share_bounds(sums: Floats, sizes: Floats) -> list[float]:
    """Exact bounds for a share that resampling can't bound, from each group's sum and size.

    That is one near 0 or 1, and one that is the same for nearly everyone, as when one of two
    detectors always finds the face and the other never does.
    """
    share, people = float(sums.sum() / sizes.sum()), len(sums)
    if is_rare(share, people):
        return list(exact_interval(share, people))
    own = (sums / sizes).round(9)
    values, counts = np.unique(own, return_counts=True)
    usual = float(values[counts.argmax()])
    if not (0 < usual < 1 and people - counts.max() < FEW_EVENTS and _BOUND_STEADY_SHARES.get()):
        return []
    below, above = (exact_interval(float(s.mean()), people)[1] for s in (own < usual, own > usual))
    return [usual - usual * below, usual + (1 - usual) * above]


@contextmanager
def as_first_released() -> Iterator[None]:
    """To check the results of release 0.1.0, which had exact bounds only near 0 and 1."""
    token = _BOUND_STEADY_SHARES.set(False)
    try:
        yield
    finally:
        _BOUND_STEADY_SHARES.reset(token)


def exact_interval(rate: float, trials: float, tail: float = TAIL) -> tuple[float, float]:
    """Clopper and Pearson's bounds. A rate over groups may stand for a fractional count."""
    hits, misses = rate * trials, (1 - rate) * trials
    low = special.betaincinv(hits, misses + 1, tail) if hits > 0 else 0.0
    high = special.betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1.0
    return float(low), float(high)
