"""How often a recogniser matches a face with other people of the same kind.

A method that keeps gender, age and ethnicity is matched this often through resemblance alone.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics import intervals
from metrics.estimate import Estimate
from metrics.fluid import Floats
from metrics.reidentification import Distance, all_distances

MOST_STRANGERS = 256  # of one kind, so that the work grows linearly with the dataset
RESAMPLES_AT_ONCE = 100
NO_STRANGERS = "no two people with known identities share a gender, age group and ethnicity"


@dataclass(frozen=True)
class _Kind:
    """Sources in the rows, and their candidates in the columns. People are numbers."""

    sources: NDArray[np.intp]
    candidates: NDArray[np.intp]
    strangers: NDArray[np.bool_]
    matched: NDArray[np.bool_]


def stranger_rate(
    sources: ArrayLike,
    candidates: ArrayLike,
    kinds: Sequence[Hashable],
    identities: Sequence[Hashable],
    threshold: float,
    distance: Distance = "cosine",
) -> Estimate:
    """The mean, over sources, of the share of their strangers' candidates that match them.

    Row i of both is of person `identities[i]`. One whose identity is None takes no part: they
    might be no stranger, and their matches would make leakage look like resemblance.
    """
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, (kind, who) in enumerate(zip(kinds, identities, strict=True)):
        if who is not None:
            rows[kind].append(row)
    mixed = [each for each in rows.values() if len({identities[row] for row in each}) > 1]
    if not mixed:
        return Estimate(None, None, None, 0, NO_STRANGERS)

    left, right, blocks = np.asarray(sources), np.asarray(candidates), []
    numbers: dict[Hashable, int] = {}
    for members in mixed:
        people = np.array([numbers.setdefault(identities[row], len(numbers)) for row in members])
        pool = slice(None, None, -(-len(members) // MOST_STRANGERS))
        strangers = people[:, None] != people[pool]
        matched = all_distances(left[members], right[members][pool], distance) <= threshold
        blocks.append(_Kind(people, people[pool], strangers, matched & strangers))

    [value] = _rates(blocks, np.ones((1, len(numbers))))
    ends = [value, *_bounds(blocks, value, len(numbers))]
    count = sum(int(block.strangers.any(axis=1).sum()) for block in blocks)
    return Estimate(float(value), float(min(ends)), float(max(ends)), count)


def _rates(blocks: Sequence[_Kind], weights: Floats) -> Floats:
    """One for each row of people's weights that leaves a pair of strangers."""
    total, count = np.zeros(len(weights)), np.zeros(len(weights))
    for block in blocks:
        tried, hit = (weights[:, block.candidates] @ m.T for m in (block.strangers, block.matched))
        own = weights[:, block.sources] * (tried > 0)
        total += (own * hit / np.maximum(tried, 1)).sum(axis=1)
        count += own.sum(axis=1)
    return np.asarray(total[count > 0] / count[count > 0])


def _bounds(blocks: Sequence[_Kind], value: float, people: int) -> list[float]:
    """A person is resampled on both sides of their pairs at once."""
    ends: list[float] = []
    if intervals.is_rare(value, sum(int(block.strangers.sum()) for block in blocks) // 2):
        ends += intervals.exact_interval(value, people)
    if people >= intervals.FEWEST_GROUPS:
        rng, even = np.random.default_rng(0), np.full(people, 1 / people)
        resampled = [
            _rates(blocks, rng.multinomial(people, even, RESAMPLES_AT_ONCE).astype(float))
            for _ in range(intervals.RESAMPLES // RESAMPLES_AT_ONCE)
        ]
        ends += intervals.percentile_interval(np.concatenate(resampled), people)
    return ends
