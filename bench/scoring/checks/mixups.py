"""Outputs that carry another original's name, as when a tool renumbers its files.

Such an output matches nothing in its namesake, however little was done to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from bench.observation.observer import Row
from facemodels.protocols import OperatingPoint
from metrics.reidentification import distances_to

# Among thousands of originals some stranger's face is within any attacker's threshold.
MUCH_NEARER = 0.5
SAME_PICTURE_CORRELATION = 0.98
AT_ONCE = 128
SKETCH_SIDE = 24


class Pair(Protocol):
    """An original and the output of the same name."""

    @property
    def sources(self) -> Mapping[str, Row]:
        """By attacker, the embedding of each face of the original."""

    @property
    def candidates(self) -> Mapping[str, Row]:
        """The same for the output."""

    @property
    def found(self) -> int:
        """The first this many candidates are detected faces."""

    @property
    def source_sketch(self) -> Row: ...

    @property
    def output_sketch(self) -> Row: ...


def sketch(image: Image.Image) -> Row:
    """The product of two is the correlation of their pictures' coarse brightness."""
    small = image.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX).convert("L")
    found: Row = unit_levels([np.asarray(small)])[0]
    return found


def unit_levels(pictures: ArrayLike) -> Row:
    """A row for each: its grey levels, centred, and of unit length unless they are flat."""
    levels = np.array(pictures, np.float32)
    centred = levels.reshape(len(levels), -1)
    centred -= centred.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1))


def find(photos: Sequence[Pair], attackers: Mapping[str, OperatingPoint]) -> dict[int, int]:
    """For each output that seems to be another's, the number of that original."""
    if len(photos) < 2:
        return {}
    return dict(_by_faces(photos, attackers) if attackers else ()) | dict(_by_picture(photos))


def _by_picture(photos: Sequence[Pair]) -> Iterator[tuple[int, int]]:
    sources = np.array([each.source_sketch for each in photos])
    for start in range(0, len(photos), AT_ONCE):
        outputs = np.array([each.output_sketch for each in photos[start : start + AT_ONCE]])
        for own, alike in enumerate(outputs @ sources.T, start):
            best = int(alike.argmax())
            nearer = 1 - alike[best] < MUCH_NEARER * (1 - alike[own])
            if alike[own] < SAME_PICTURE_CORRELATION <= alike[best] and nearer:
                yield own, best


def _by_faces(
    photos: Sequence[Pair], attackers: Mapping[str, OperatingPoint]
) -> Iterator[tuple[int, int]]:
    """For outputs that are cropped: every attacker matches the face, and one of them closely."""
    first = next(iter(attackers))
    owners = np.repeat(np.arange(len(photos)), [len(each.sources[first]) for each in photos])
    apart = {
        name: distances_to(np.concatenate([p.sources[name] for p in photos]), point.distance)
        for name, point in attackers.items()
    }
    faces = [(own, row) for own, each in enumerate(photos) for row in range(each.found)]
    for start in range(0, len(faces), AT_ONCE):
        part = faces[start : start + AT_ONCE]
        in_thresholds = np.array(
            [
                apart[name]([photos[own].candidates[name][row] for own, row in part])
                / point.threshold
                for name, point in attackers.items()
            ]
        )
        rows = zip(part, in_thresholds.min(axis=0), in_thresholds.max(axis=0), strict=True)
        for (own, _), least, most in rows:
            close = np.flatnonzero((least <= MUCH_NEARER) & (most <= 1))
            # One that matches its own original is counted as a match already.
            if len(close) and (least[owners == own] > 1).all():
                yield own, int(owners[close[least[close].argmin()]])
