"""Which outputs of a run are another original's, and how sure that is.

The audit is in doubt at any sign of `mixups`. A run drops an image only on evidence that a method
which resembles other photos by chance, or borrows a face from one, would not give.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.observation.observer import Row
from bench.scoring.checks import mixups
from bench.scoring.checks.likeness import Likeness, Thumbnail, sketches
from facemodels.protocols import OperatingPoint
from metrics.reidentification import pair_distances

BORDER = 3  # cells of a thumbnail, which a face seldom reaches
EQUAL_LEVELS = 3
DETAIL_LEVELS = 12
SHARED_DETAIL = 0.08  # of the area: strangers in LFW reach 0.04, and a masked portrait keeps 0.1
SAME_PHOTO_OF_FACE = 0.2  # in thresholds
RELATED_CORRELATION = 0.6
SUSPECT = "the output resembles another of the originals more than its own; check the names"
UNRELATED = (
    "the output has nothing in common with its original, even outside the face; check the names, "
    "or pass --new-layout"
)


@dataclass(frozen=True)
class Misnamed:
    """By the number of the pair."""

    made_from: dict[int, int | None]
    """Those that must not be scored, each with its true original if that is known."""
    doubts: dict[int, str]


def find(
    pairs: Sequence[Likeness], attackers: Mapping[str, OperatingPoint], new_layout: bool
) -> Misnamed:
    def apart(output: int, source: int) -> float:
        """In thresholds, for the attacker that comes nearest."""
        new, old = pairs[output].after, pairs[source].before
        each = (
            float(pair_distances(old[name], new[name], point.distance)) / point.threshold
            for name, point in attackers.items()
        )
        return min(each, default=np.inf)

    suspects = mixups.find(pairs, attackers)
    proven = {
        own: other
        for own, other in suspects.items()
        if apart(own, other) <= SAME_PHOTO_OF_FACE and apart(own, own) > 1
    }
    doubts = dict.fromkeys(suspects, SUSPECT)
    for own, related, others in _nearest_pictures(pairs):
        pair = pairs[own]
        own_detail = _shared_detail(pair.output, pair.source)
        for other in {*others, suspects.get(own, own)} - {own}:
            if _shared_detail(pair.output, pairs[other].source) >= own_detail + SHARED_DETAIL:
                proven[own], doubts[own] = other, SUSPECT
        if not (new_layout or related or own_detail >= SHARED_DETAIL or apart(own, own) <= 1):
            doubts.setdefault(own, UNRELATED)

    # Nothing is hidden if that other original is matched under its own name too.
    made_from: dict[int, int | None] = {
        own: other for own, other in proven.items() if other in doubts or apart(other, other) > 1
    }
    if made_from:  # the names are known to be mixed up, so no doubtful one is trusted
        return Misnamed({own: proven.get(own) for own in doubts}, {})
    return Misnamed({}, doubts)


def _nearest_pictures(pairs: Sequence[Likeness]) -> Iterator[tuple[int, bool, list[int]]]:
    """For each output: whether it is like its source, and the sources that are most like it.

    Its border is compared too, since a covered face changes the middle.
    """
    sides = [[pair.source for pair in pairs], [pair.output for pair in pairs]]
    views = [[view(side) for side in sides] for view in (sketches, _borders)] if pairs else []
    for start in range(0, len(pairs), mixups.AT_ONCE):
        part = slice(start, start + mixups.AT_ONCE)
        alike = np.stack([outputs[part] @ sources.T for sources, outputs in views], axis=1)
        for own, rows in enumerate(alike, start):
            related = np.abs(rows[:, own]).max() >= RELATED_CORRELATION
            is_flat = np.ptp(pairs[own].output) <= DETAIL_LEVELS
            yield own, bool(related or is_flat), rows.argmax(axis=1).tolist()


def _borders(thumbnails: Sequence[Thumbnail]) -> Row:
    border = np.ones(thumbnails[0].shape, bool)
    border[BORDER:-BORDER, BORDER:-BORDER] = False
    return mixups.unit_levels([each[border] for each in thumbnails])


def _shared_detail(output: Thumbnail, source: Thumbnail) -> float:
    """The share of places where the source is not flat, and the output equals it."""

    def blocks(cells: NDArray[np.int16]) -> NDArray[np.int16]:
        return np.array([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]])

    old, new = (blocks(each.astype(np.int16)) for each in (source, output))
    equal = np.abs(old - new).max(axis=0) <= EQUAL_LEVELS
    return float(np.mean(equal & (np.ptp(old, axis=0) >= DETAIL_LEVELS)))
