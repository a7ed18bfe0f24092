"""Attacks with other photos of a person. Row i of every array comes from the same source photo."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics.arrays import Floats, finite
from metrics.intervals import FEW_EVENTS, group_numbers
from metrics.reidentification import Distance, all_distances, pair_distances, unit_rows

DISTANCES_AT_ONCE = 500_000
FEWEST_ROWS_AT_ONCE = 20  # with fewer, reading a large gallery dominates the time
MOST_IMPOSTORS = 2000  # photos, which make two million pairs
TIE = 2e-6  # floating-point noise in a distance, across processors and positions in a batch


def placed(embeddings: ArrayLike, distance: Distance) -> Floats:
    """Scaled so that Euclidean distances rank pairs as the attacker's own distance does."""
    return unit_rows(embeddings) if distance == "cosine" else finite("rows", embeddings)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(DISTANCES_AT_ONCE // columns, FEWEST_ROWS_AT_ONCE)
    return (slice(start, start + step) for start in range(0, rows, step))


class Gallery:
    """One embedding for each photo, with its identity.

    A result has one value for each of `probes`: the rows whose person has another photo.
    `photos` gives equal numbers to copies of one photo, which are not other photos.
    """

    def __init__(
        self,
        embeddings: ArrayLike,
        identities: Sequence[Hashable],
        distance: Distance = "cosine",
        photos: ArrayLike | None = None,
    ) -> None:
        self._distance, self.people = distance, group_numbers(identities)
        self.points = self._placed(embeddings)
        self._photos = np.arange(len(self.people)) if photos is None else np.asarray(photos)
        order = np.argsort(self.people, kind="stable")
        self._members = np.split(order, np.cumsum(np.bincount(self.people))[:-1])
        self.probes = np.flatnonzero([len(self._mates(row)) for row in range(len(self.people))])

    def ranks(self, queries: ArrayLike) -> NDArray[np.intp]:
        """1, plus the other people's photos that are nearer than any of the person's own."""
        asked, points = self._placed(queries).astype(np.float32), self.points.astype(np.float32)
        lengths = np.square(points).sum(axis=1)
        # Ties are broken at random, so that identical outputs score at chance level.
        luck = np.random.default_rng(0).permutation(len(points))
        ranks, tie = np.zeros(len(self.probes), np.intp), TIE * float(lengths.mean())
        for part in blocks(len(self.probes), len(points)):
            rows = self.probes[part]
            block = lengths - 2 * (asked[rows] @ points.T)
            for index, (row, scores) in enumerate(zip(rows, block, strict=True), part.start):
                mates = self._mates(row)
                score = scores[mates].min()
                own_luck = luck[mates[scores[mates] <= score + tie]].min()
                scores[self._members[self.people[row]]] = np.inf
                rivals = np.flatnonzero(scores <= score + tie)
                ahead = (scores[rivals] < score - tie) | (luck[rivals] < own_luck)
                ranks[index] = 1 + np.count_nonzero(ahead)
        return ranks

    def chance(self, rank: int) -> Floats:
        """The chance level: how often `rank` random photos would include the person."""
        own = np.array([len(self._mates(row)) for row in self.probes])
        size = own + len(self.people) - np.bincount(self.people)[self.people[self.probes]]
        left = size[:, None] - np.arange(rank)  # before each draw
        return np.asarray(1 - np.prod((left - own[:, None]).clip(0) / left.clip(1), axis=1))

    @cached_property
    def impostor_distances(self) -> Floats:
        """The sorted distances between photos of different people."""
        step = -(-len(self.people) // MOST_IMPOSTORS)
        people, points = self.people[::step], self.points[::step]
        apart = np.triu(people[:, None] != people)
        distances, filled = np.empty(np.count_nonzero(apart)), 0
        for rows in blocks(len(people), len(people)):
            block = all_distances(points[rows], points, self._distance)[apart[rows]]
            distances[filled : filled + len(block)] = block
            filled += len(block)
        distances.sort()
        return distances

    def threshold(self, false_match_rate: float) -> float | None:
        """None if fewer than ten impostor pairs would lie within it."""
        allowed = int(false_match_rate * len(self.impostor_distances))
        if allowed < FEW_EVENTS:
            return None
        return float(np.nextafter(self.impostor_distances[allowed], -np.inf))

    def mate_distances(self, queries: ArrayLike) -> list[Floats]:
        asked = self._placed(queries)
        mates = ((asked[row], self.points[self._mates(row)]) for row in self.probes)
        return [
            pair_distances(np.broadcast_to(own, others.shape), others, self._distance)
            for own, others in mates
        ]

    def auc(self) -> Floats:
        """How often a genuine pair is nearer than an impostor pair; a tie counts half."""
        distances, impostors = self.mate_distances(self.points), self.impostor_distances
        nearer = [np.searchsorted(impostors, [own - TIE, own + TIE]).mean() for own in distances]
        return np.asarray(1 - np.array(nearer) / len(impostors))

    def _placed(self, embeddings: ArrayLike) -> Floats:
        if len(rows := placed(embeddings, self._distance)) != len(self.people):
            raise ValueError(f"{len(rows)} embeddings for {len(self.people)} identities")
        return rows

    def _mates(self, row: int | np.integer) -> NDArray[np.intp]:
        members = self._members[self.people[row]]
        return np.asarray(members[self._photos[members] != self._photos[row]])
