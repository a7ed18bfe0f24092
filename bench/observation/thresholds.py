"""A threshold for a recogniser that brings none, set on pairs of different people."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facemodels.protocols import OperatingPoint
from metrics.arrays import Floats
from metrics.intervals import group_numbers
from metrics.reidentification import Distance, all_distances

FALSE_MATCH_RATE = 0.01
MOST_PHOTOS = 2000


@dataclass(frozen=True)
class PairedDistances:
    same: Floats
    different: Floats

    def point(self, distance: Distance, photos: str) -> OperatingPoint:
        """With under a hundred pairs it lies just below the nearest, which errs towards a match."""
        count = len(self.different)
        first_beyond = np.sort(self.different)[int(FALSE_MATCH_RATE * count)]
        threshold, known = float(np.nextafter(first_beyond, -np.inf)), len(self.same) > 0
        return OperatingPoint(
            threshold,
            float(np.mean(self.different <= threshold)),
            float(np.mean(self.same <= threshold)) if known else None,
            f"{len(self.same):,} same-person pairs of {photos}" if known else None,
            distance,
            threshold_from=f"{count:,} different-person pairs of {photos}",
        )


def paired_distances(
    embeddings: ArrayLike,
    distance: Distance,
    people: Sequence[Hashable],
    others: Mapping[OperatingPoint, ArrayLike],
) -> PairedDistances:
    """Unlabelled photos count as different people unless one of the `others` matches them.

    Pairs of one person among the impostors would lower the threshold, and hide matches.
    """
    kept = slice(None, None, -(-len(people) // MOST_PHOTOS))

    def between(rows: ArrayLike, kind: Distance) -> Floats:
        return all_distances(np.asarray(rows)[kept], np.asarray(rows)[kept], kind)

    numbers, labelled = group_numbers(people[kept]), np.array([p is not None for p in people[kept]])
    same = numbers[:, None] == numbers
    different, unsure = ~same, ~(labelled[:, None] & labelled)
    for point, rows in others.items():
        different &= ~(unsure & (between(rows, point.distance) <= point.threshold))
    distances = between(embeddings, distance)
    return PairedDistances(distances[np.triu(same, 1)], distances[np.triu(different, 1)])
