"""The false-match rate against demographically matched impostors.

A method that keeps gender, age and ethnicity is matched this often through resemblance alone.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics import intervals
from metrics.arrays import Floats
from metrics.estimate import Estimate
from metrics.reidentification import Distance, all_distances
from metrics.resampling import RESAMPLES

MOST_IMPOSTORS = 256  # for each demographic group, so that the work grows linearly
RESAMPLES_AT_ONCE = 100
NO_IMPOSTORS = "no two people with known identities share a gender, age group and ethnicity"


@dataclass(frozen=True)
class _Group:
    """One demographic group: sources in the rows, candidates in the columns, people as numbers."""

    sources: NDArray[np.intp]
    candidates: NDArray[np.intp]
    impostors: NDArray[np.bool_]
    matched: NDArray[np.bool_]


def stranger_rate(
    sources: ArrayLike,
    candidates: ArrayLike,
    kinds: Sequence[Hashable],
    identities: Sequence[Hashable],
    threshold: float,
    distance: Distance = "cosine",
) -> Estimate:
    """The mean, over sources, of the share of demographically matched impostors that match them.

    Row i of both arrays shows person `identities[i]`, of demographic group `kinds[i]`. A row whose
    identity is None is left out: it might show the same person as another, and that match would
    make identity leakage look like resemblance.
    """
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, (kind, who) in enumerate(zip(kinds, identities, strict=True)):
        if who is not None:
            rows[kind].append(row)
    mixed = [each for each in rows.values() if len({identities[row] for row in each}) > 1]
    if not mixed:
        return Estimate(None, None, None, 0, NO_IMPOSTORS)

    left, right, blocks = np.asarray(sources), np.asarray(candidates), []
    numbers: dict[Hashable, int] = {}
    for members in mixed:
        people = np.array([numbers.setdefault(identities[row], len(numbers)) for row in members])
        pool = slice(None, None, -(-len(members) // MOST_IMPOSTORS))
        impostors = people[:, None] != people[pool]
        matched = all_distances(left[members], right[members][pool], distance) <= threshold
        blocks.append(_Group(people, people[pool], impostors, matched & impostors))

    [value] = _rates(blocks, np.ones((1, len(numbers))))
    ends = [value, *_bounds(blocks, value, len(numbers))]
    count = sum(int(block.impostors.any(axis=1).sum()) for block in blocks)
    return Estimate(float(value), float(min(ends)), float(max(ends)), count)


def _rates(blocks: Sequence[_Group], weights: Floats) -> Floats:
    """The rate for each row of people's weights that leaves at least one impostor pair."""
    total, count = np.zeros(len(weights)), np.zeros(len(weights))
    for block in blocks:
        tried, hit = (weights[:, block.candidates] @ m.T for m in (block.impostors, block.matched))
        own = weights[:, block.sources] * (tried > 0)
        total += (own * hit / np.maximum(tried, 1)).sum(axis=1)
        count += own.sum(axis=1)
    return np.asarray(total[count > 0] / count[count > 0])


def _bounds(blocks: Sequence[_Group], value: float, people: int) -> list[float]:
    """A person is resampled on both sides of their pairs at once."""
    ends: list[float] = []
    if intervals.is_rare(value, sum(int(block.impostors.sum()) for block in blocks) // 2):
        ends += intervals.exact_interval(value, people)
    if people >= intervals.FEWEST_GROUPS:
        rng, even = np.random.default_rng(0), np.full(people, 1 / people)
        resampled = [
            _rates(blocks, rng.multinomial(people, even, RESAMPLES_AT_ONCE).astype(float))
            for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
        ]
        ends += intervals.percentile_interval(np.concatenate(resampled), people)
    return ends
