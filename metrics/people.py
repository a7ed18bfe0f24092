"""Who is in which photo, as far as labels, copies and evident likeness tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class People:
    numbers: Rows
    """From 0, and equal for one person. An unlabelled photo has a number of its own."""
    photos: Rows
    """Equal for copies of one photo."""
    alike: "scipy.sparse.csr_array"
    """Pairs of rows, one of them unlabelled, that evidently show one person."""

    @cached_property
    def members(self) -> list[Rows]:
        """Each person's rows."""
        order = np.argsort(self.numbers, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.numbers))[:-1])

    @cached_property
    def distinct(self) -> list[Rows]:
        """Each person's rows, less the later copies of a photo."""
        firsts = (np.unique(self.photos[rows], return_index=True)[1] for rows in self.members)
        return [rows[np.sort(first)] for rows, first in zip(self.members, firsts, strict=True)]

    def groups(self) -> NDArray[np.int32]:
        """For each person, a number that is equal for those who may be one person."""
        first, second = (self.numbers[rows] for rows in self.alike.nonzero())
        shape = (len(self.members),) * 2
        links = scipy.sparse.csr_array((np.ones(len(first), bool), (first, second)), shape)
        return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1])
