"""Bootstrap samples of whole groups. Every metric over equally many groups gets the same ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from metrics.arrays import Floats

RESAMPLES = 2000
BLOCK = 50
GROUPS_AT_ONCE = 2048  # with a block, they fit in a processor's cache
MOST_GROUPS_KEPT = 100_000  # each takes 2 kB

Draws = NDArray[np.uint8]
_kept: dict[tuple[int, int], list[Draws]] = {}


def resampled_means(totals: Floats, seed: int) -> Floats:
    """Column means of bootstrap samples, one sample a row. The last column has the sizes."""
    return resampled_together([totals], seed)[0]


def resampled_together(tables: Sequence[Floats], seed: int) -> list[Floats]:
    """`resampled_means` of each, with one pass over the draws for all tables of one length."""
    found = {}
    for count in {len(table) for table in tables}:
        chosen = {place: table for place, table in enumerate(tables) if len(table) == count}
        whole = np.hstack(list(chosen.values()))
        sums = np.concatenate([_weighted(block, whole) for block in _draws(count, seed)])
        ends = np.cumsum([table.shape[1] for table in chosen.values()])
        for place, own in zip(chosen, np.hsplit(sums, ends[:-1]), strict=True):
            found[place] = own[:, :-1] / own[:, -1:]
    return [found[place] for place in range(len(tables))]


class Resampler:
    """It collects tables, and resamples them together once the first result is needed."""

    def __init__(self, seed: int) -> None:
        self._seed, self._waiting, self._done = seed, list[Floats](), list[Floats]()

    def add(self, totals: Floats) -> Callable[[], Floats]:
        """What gives `resampled_means` of it."""
        self._waiting.append(totals)
        return partial(self._means, len(self._done) + len(self._waiting) - 1)

    def _means(self, place: int) -> Floats:
        self._done += resampled_together(self._waiting, self._seed)
        self._waiting = []
        return self._done[place]


def _weighted(times_drawn: Draws, totals: Floats) -> Floats:
    parts = (slice(at, at + GROUPS_AT_ONCE) for at in range(0, len(totals), GROUPS_AT_ONCE))
    return np.asarray(sum(times_drawn[:, part].astype(float) @ totals[part] for part in parts))


def _draws(count: int, seed: int) -> Iterable[Draws]:
    """Drawing is most of the work, and a run has dozens of metrics over the same people.

    The largest draws are a whole run's, so those of its subsets never displace them.
    """
    if (kept := _kept.get((count, seed))) is not None:
        return kept
    largest = max(_kept, default=(0, 0))
    if count > MOST_GROUPS_KEPT or MOST_GROUPS_KEPT - largest[0] < count < largest[0]:
        return _drawn(count, seed)
    for key in sorted(_kept):
        if count + sum(size for size, _ in list(_kept)) > MOST_GROUPS_KEPT:
            _kept.pop(key, None)
    _kept[count, seed] = kept = list(_drawn(count, seed))
    return kept


def _drawn(count: int, seed: int) -> Iterator[Draws]:
    """How often each group is drawn, in blocks of samples."""
    rng = np.random.default_rng(seed)
    for _ in range(RESAMPLES // BLOCK):
        block = np.empty((BLOCK, count), np.uint8)
        for times in block:
            times[:] = np.bincount(rng.integers(count, size=count), minlength=count)
        yield block
