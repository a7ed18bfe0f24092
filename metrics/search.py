"""Rank-1 search at both ends of the ranking: being the least similar face leaks too."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from metrics.arrays import Floats
from metrics.gallery import TIE, blocks, placed
from metrics.reidentification import Distance

NO_SPREAD = 1e-3  # of a unit embedding: less is rounding, which centring must not magnify
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class People:
    """Who is in which photo. Probe i was made from gallery photo i."""

    numbers: NDArray[np.intp]
    """Equal for one person. An unlabelled photo has a number of its own."""
    labelled: Mask
    photos: NDArray[np.intp]
    """Equal for copies of one photo."""
    alike: "scipy.sparse.csr_array"
    """Pairs with an unlabelled photo that evidently show one person."""

    def against_originals(self, rows: slice) -> tuple[Mask, Mask]:
        """The right answers and the photos searched, for an attacker who holds the source."""
        right = (self.numbers[rows, None] == self.numbers) | self.alike[rows].toarray()
        return right, np.ones_like(right)

    def against_others(self, rows: slice) -> tuple[Mask, Mask]:
        """An unlabelled photo takes no part: it might show the very person who is sought."""
        searched = (self.photos[rows, None] != self.photos) & self.labelled
        return (self.numbers[rows, None] == self.numbers) & searched, searched

    def masks(self, rows: slice, originals: bool) -> tuple[Mask, Mask]:
        return self.against_originals(rows) if originals else self.against_others(rows)

    def groups(self) -> NDArray[np.int32]:
        """Equal for photos that may show one person."""
        count = len(self.numbers)
        first = np.unique(self.numbers, return_index=True)[1][self.numbers]
        pairs = np.ones(count, bool), (np.arange(count), first)
        links = scipy.sparse.csr_array(pairs, (count, count)) + self.alike
        return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1])

    def chance(self, originals: bool) -> Floats:
        """For each probe, or NaN if its search has no right answer or no wrong one."""
        found = np.full(len(self.numbers), np.nan)
        for rows in blocks(len(found), len(found)):
            right, searched = (each.sum(axis=1) for each in self.masks(rows, originals))
            np.divide(right, searched, out=found[rows], where=(right > 0) & (right < searched))
        return found


def centred(embeddings: ArrayLike, distance: Distance) -> Floats:
    """Unit rows, less what all have in common, such as the mark that a method leaves."""
    rows = placed(embeddings, distance)
    offsets = rows - rows.mean(axis=0)
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    spread = lengths > NO_SPREAD * np.linalg.norm(rows, axis=1).mean()
    return np.asarray(np.divide(offsets, lengths, out=np.zeros_like(offsets), where=spread))


def _scores(probes: Floats, gallery: Floats) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """They rank as Euclidean distances do."""
    asked, points = probes.astype(np.float32), gallery.astype(np.float32)
    lengths = np.square(points).sum(axis=1)
    for rows in blocks(len(asked), len(points)):
        yield rows, (lengths - 2 * asked[rows] @ points.T) / max(float(lengths.mean()), TIE)


def named(probes: Floats, gallery: Floats, people: People, originals: bool) -> Floats:
    """Whether the nearest photo, and the farthest, shows each probe's person: 2 x N.

    Tied photos share the hit, so outputs that are all alike are named at chance.
    """
    hits = np.zeros((2, len(probes)))
    for rows, scores in _scores(probes, gallery):
        right, searched = people.masks(rows, originals)
        for end, signed in enumerate((scores, -scores)):
            best = signed.min(axis=1, keepdims=True, where=searched, initial=np.inf)
            tied = (signed <= best + TIE) & searched
            hits[end, rows] = (tied & right).sum(axis=1) / np.maximum(tied.sum(axis=1), 1)
    return hits


def margins(embeddings: Floats, people: People) -> Floats:
    """How far each photo lies from the nearest other person's."""
    found = np.zeros(len(embeddings))
    own = np.square(embeddings).sum(axis=1)
    for rows, scores in _scores(embeddings, embeddings):
        others = ~people.against_originals(rows)[0]
        found[rows] = scores.min(axis=1, where=others, initial=np.inf) + own[rows] / own.mean()
    return found
