"""A face that a search found, and how overlapping finds become one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from facemodels.imaging.faces import SAME_PLACE_OVERLAP, Face

Boxes = NDArray[np.float64]

CERTAIN = 0.7
# A detector also fires on an upright face in the other turns, with its landmarks misplaced.
UPRIGHT_BONUS = 0.02


@dataclass(frozen=True)
class Found:
    face: Face
    """In the picture's own pixels. Its landmarks lie as the face does, so alignment rights it."""
    score: float
    """From 0 to 1. After a search, the mean over the three views that showed it best."""
    turn_deg: int = 0
    """How far anticlockwise the picture must be turned for the face to stand roughly upright."""

    @property
    def certain(self) -> bool:
        """Others are worth covering, but are often a hand, an ear or a pattern."""
        return self.score >= CERTAIN

    def scaled(self, factor: float) -> "Found":
        return replace(self, face=self.face.scaled(factor, factor))

    @property
    def rank(self) -> float:
        return self.score + (0 if self.turn_deg else UPRIGHT_BONUS)


def boxes_of(finds: Iterable[Found]) -> Boxes:
    return np.array([found.face.box for found in finds], float).reshape(-1, 4)


def overlaps(box: Sequence[float] | Boxes, others: Boxes) -> NDArray[np.float64]:
    """Intersection over union with each of the others."""
    own = np.asarray(box)
    sides = np.minimum(others[:, 2:], own[2:]) - np.maximum(others[:, :2], own[:2])
    shared = sides.clip(0).prod(axis=1)
    both = (others[:, 2:] - others[:, :2]).prod(axis=1) + (own[2:] - own[:2]).prod()
    return np.asarray(shared / np.maximum(both - shared, 1e-9))


def distinct(finds: Iterable[Found]) -> list[Found]:
    """Non-maximum suppression: the best find in each place, the best of all first."""
    ranked = sorted(finds, key=lambda found: found.rank, reverse=True)
    return [ranked[index] for index in suppress(boxes_of(ranked))]


def suppress(boxes: Boxes) -> list[int]:
    """The rows to keep of boxes that are ordered best first."""
    left, kept = np.arange(len(boxes)), []
    while len(left):
        best, left = left[0], left[1:]
        kept.append(int(best))
        left = left[overlaps(boxes[best], boxes[left]) < SAME_PLACE_OVERLAP]
    return kept
