"""Where a face is, and which of several is a photo's subject."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from facemodels.imaging.alignment import (
    Frame,
    Placement,
    Points,
    Resize,
    bicubic,
    crop,
    upright_crop,
)

Box = tuple[float, float, float, float]
Region = tuple[int, int, int, int]
Size = tuple[int, int]

# Two boxes are the same face from this intersection over union. dlib's and MTCNN's boxes of one
# face overlap by about 0.65, and those of two faces cheek to cheek by under 0.15.
SAME_PLACE_OVERLAP = 0.3
# A face's weight as the subject falls off with its distance from the centre, in image sizes.
CENTRALITY_SIGMA = 0.2
TYPICAL_LANDMARKS = np.array([[0.3, 0.29], [0.7, 0.29], [0.5, 0.53], [0.32, 0.71], [0.68, 0.71]])


@dataclass(frozen=True)
class Face:
    """Left, top, right and bottom in pixels; and eyes, nose and mouth corners where known."""

    box: Box
    landmarks: tuple[tuple[float, float], ...] | None = None

    @classmethod
    def central(cls, size: Size) -> "Face":
        """Where a portrait of this size would have its face."""
        half, x, y = 0.3 * min(size), size[0] / 2, size[1] * 0.55
        return cls((x - half, y - half, x + half, y + half))

    @classmethod
    def of_values(cls, box: Sequence[float], landmarks: Sequence[Sequence[float]] | None) -> "Face":
        """From `values` that have been through JSON."""
        left, top, right, bottom = box
        points = None if landmarks is None else tuple((x, y) for x, y in landmarks)
        return cls((left, top, right, bottom), points)

    @property
    def values(self) -> tuple[object, object]:
        """What `astuple` gives, which takes longer than a look-up in the cache."""
        return self.box, self.landmarks

    @property
    def points(self) -> Points:
        """The five landmarks, or where they usually lie in a square box."""
        if self.landmarks is not None:
            return np.array(self.landmarks)
        left, top, right, bottom = self.box
        return np.asarray(TYPICAL_LANDMARKS * [right - left, bottom - top] + [left, top])

    @property
    def area(self) -> float:
        left, top, right, bottom = self.box
        return max(right - left, 0) * max(bottom - top, 0)

    def overlap(self, other: "Face") -> float:
        """Intersection over union."""
        shared = self._shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def share_inside(self, other: "Face") -> float:
        shared = self._shared_area(other)
        return shared / self.area if shared else 0.0

    def _shared_area(self, other: "Face") -> float:
        a, b = self.box, other.box
        return Face((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))).area

    def region(self, margin: float, size: Size) -> Region | None:
        """The box's pixels, with `margin` face sizes added to each side; None if it has none."""
        left, top, right, bottom = self.box
        across, down = margin * (right - left), margin * (bottom - top)
        box = (
            max(0, round(left - across)),
            max(0, round(top - down)),
            min(size[0], round(right + across)),
            min(size[1], round(bottom + down)),
        )
        return box if box[0] < box[2] and box[1] < box[3] else None

    def crosses_edge(self, size: Size) -> bool:
        """Whether the square around the box, which is what a detector reads, leaves the image."""
        left, top, right, bottom = self.box
        x, y, half = (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top) / 2
        return min(x, y, size[0] - x, size[1] - y) < half

    def scaled(self, across: float, down: float) -> "Face":
        return self._mapped(lambda x, y: (x * across, y * down))

    def shifted(self, across: float, down: float) -> "Face":
        return self._mapped(lambda x, y: (x + across, y + down))

    def _mapped(self, move: Callable[[float, float], tuple[float, float]]) -> "Face":
        landmarks = self.landmarks and tuple(move(*point) for point in self.landmarks)
        return Face((*move(*self.box[:2]), *move(*self.box[2:])), landmarks)


@dataclass(frozen=True)
class FaceInImage:
    image: Image.Image
    face: Face
    located: bool = False
    """Whether the face is already aligned, so that a model needs no detector of its own."""
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """What several models need, so that it is computed once: crops, features and, under a
    detector's fingerprint, all that it found in the image."""

    def placement(self, frame: Frame) -> Placement:
        return Placement.fit(self.face.points, frame)

    def aligned(self, frame: Frame, size: int, resize: Resize = bicubic) -> Image.Image:
        if (key := (frame, size, resize)) not in self.memo:
            cut_out = upright_crop if self.located else partial(crop, resize=resize)
            self.memo[key] = cut_out(self.image, self.placement(frame), size)
        cut: Image.Image = self.memo[key]
        return cut.copy()


def by_prominence(faces: Iterable[Face], size: Size) -> list[Face]:
    """The subject first. Size alone would pick a bystander who stands nearer the camera."""

    def prominence(face: Face) -> float:
        left, top, right, bottom = face.box
        distance = math.hypot((left + right) / size[0] - 1, (top + bottom) / size[1] - 1) / 2
        return face.area * math.exp(-((distance / CENTRALITY_SIGMA) ** 2) / 2)

    return sorted(faces, key=prominence, reverse=True)


def in_same_place(place: Face, faces: Iterable[Face]) -> Face | None:
    best = max(faces, key=place.overlap, default=None)
    return best if best is not None and place.overlap(best) >= SAME_PLACE_OVERLAP else None


def merged(detections: Iterable[Sequence[Face]]) -> list[Face]:
    """Each face that any detector found, once, with landmarks if some detector gave them."""
    found = [face for faces in detections for face in faces]
    located = [face for face in found if face.landmarks is not None]
    for face in found:
        if face.landmarks is None and in_same_place(face, located) is None:
            located.append(face)
    return located
