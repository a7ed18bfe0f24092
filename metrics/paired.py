"""The difference between two methods' metrics on the same images, with its 95% interval."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from metrics import intervals
from metrics.arrays import Floats
from metrics.resampling import Resampler
from metrics.summary import Identities, groups_of

Columns = Mapping[str, Floats]
Bounds = tuple[float, float]
LARGEST_GROWTH = 1e6
JUMP = 0.5


@dataclass(frozen=True)
class Difference:
    value: float
    n: int
    bounds: Callable[[float], Bounds | None]
    """The interval for a similar sample, larger by a factor. None with too few people."""


def differences(
    first: Columns,
    second: Columns,
    shares: Sequence[str],
    identities: Identities,
    figures: Callable[[Columns], Columns] = dict,
    resampler: Resampler | None = None,
) -> dict[str, Difference]:
    """Second minus first, for each metric that `figures` derives from the columns' means.

    A person's images are resampled together, in both runs at once. `shares` names the columns
    that lie between 0 and 1. Where few of those changed, resampling can't show how many might.
    """
    names, count = sorted(first), len(identities)
    sides = [np.column_stack([side[name] for name in names]) for side in (first, second)]
    # The draws follow the columns' order, and must be the same whichever run is named first.
    step = -1 if sides[0].tobytes() > sides[1].tobytes() else 1
    totals = intervals.group_totals(np.hstack(sides[::step]), groups_of(identities, count))
    people = len(totals)

    def change(means: Floats) -> dict[str, Floats]:
        old, new = (figures(dict(zip(names, half, strict=True))) for half in np.split(means, 2))
        return {name: new[name] - old[name] for name in old}

    centre = np.hstack(sides).mean(axis=0)
    values, enough = change(centre), people >= intervals.FEWEST_GROUPS
    resampled = (resampler or Resampler(0)).add(totals) if enough else None

    @cache
    def spreads() -> dict[str, Bounds]:
        changes = change(np.vstack(np.split(resampled().T, 2)[::step])) if resampled else {}
        return {name: intervals.percentile_interval(v, people) for name, v in changes.items()}

    def bounds(name: str, growth: float) -> Bounds | None:
        value = float(values[name])
        if not enough and name not in shares:
            return None
        ends = [value + (end - value) / math.sqrt(growth) for end in spreads().get(name, ())]
        for share in shares:
            index = names.index(share)
            places = index, len(names) + index
            for end in _exact(second[share] - first[share], people * growth):
                # Either run's share may be the one that is off.
                for own, other, sign in ((*places, -1), (*places[::-1], 1)):
                    moved = centre.copy()
                    moved[own] = np.clip(centre[other] + sign * end, 0, 1)
                    ends.append(end if name == share else float(change(moved)[name]))
        return min([value, *ends]), max([value, *ends])

    return {name: Difference(float(v), count, partial(bounds, name)) for name, v in values.items()}


def _exact(changes: Floats, people: float) -> list[float]:
    """From the exact bounds of the large rises and falls, if either is rare."""
    # Small changes are common where there are any, so resampling shows their spread.
    jumps = np.where(np.abs(changes) >= JUMP, changes, 0)
    rose, fell = (float(np.maximum(sign * jumps, 0).mean()) for sign in (1, -1))
    if min(rose, fell) * people >= intervals.FEW_EVENTS:
        return []
    mean = float(changes.mean())
    (rose_low, rose_high), (fell_low, fell_high) = (
        intervals.exact_interval(share, people) for share in (rose, fell)
    )
    return [
        mean - math.hypot(rose - rose_low, fell_high - fell),
        mean + math.hypot(rose_high - rose, fell - fell_low),
    ]


def growth_to_settle(bounds: Callable[[float], Bounds | None], limit: float) -> float | None:
    """How many times as many images would leave `limit` outside the interval, if any would."""
    growth = 1.0
    while growth < LARGEST_GROWTH:
        growth *= 1.1
        if (ends := bounds(growth)) is None:
            return None
        if not ends[0] <= limit <= ends[1]:
            return growth
    return None
