"""The faces of a photo that the search of `bench apply` passes over."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from facemodels.imaging.faces import SAME_PLACE_OVERLAP, Face
from facemodels.search.found import Found, boxes_of, distinct, overlaps
from facemodels.search.second_opinion import SecondOpinion
from facemodels.search.views import View, brightened

MOST_ZOOM, MOST_PIXELS = 1.4, 2_000_000  # of the picture that MTCNN searches
SMALLEST_PX = 16
MOST_WEIGHED = 300
INSIDE_A_FACE = 0.5
# A crowd hides faces behind hands, hats and each other. Elsewhere so faint a find is seldom one.
CROWD, SIZE_RATIO = 4, 2  # faces of about the find's size
FAINT_SCORE, FAINT_CHANCE = 0.3, 0.7
VIEWS, UPRIGHT_VIEWS = 3, 2


@dataclass(frozen=True)
class Overlooked:
    found: Found
    is_faint: bool


def in_photo(
    image: Image.Image, known: Sequence[Found], glimpses: Sequence[Found], second: SecondOpinion
) -> Iterator[Overlooked]:
    """`known` is what the search found, and `glimpses` all that any of its views showed."""
    zoom = min(MOST_ZOOM, math.sqrt(MOST_PIXELS / (image.width * image.height)))
    proposed = second.propose(brightened(View(image).zoomed(zoom).mirrored()))
    offered = [each for each in glimpses if each.score >= FAINT_SCORE]
    offered += [replace(each, score=each.score / 2) for each in proposed]  # on the search's scale
    taken, seen = _Places(known), _Places(glimpses)
    new = [each for each in offered if _side(each.face) >= SMALLEST_PX and not taken.near(each)]
    weighed = [(each, second.weigh(image, each)) for each in distinct(new)[:MOST_WEIGHED]]

    faces = [each.face for each in known]
    for glimpse, opinion in sorted(weighed, key=lambda each: -each[1].evidence):
        if (found := opinion.verdict) and not any(_is_same(found.face, each) for each in faces):
            faces.append(found.face)
            yield Overlooked(found, is_faint=False)
        elif _is_in_a_crowd(glimpse.face, known) and not any(
            _is_same(glimpse.face, each) or glimpse.face.share_inside(each) > INSIDE_A_FACE
            for each in faces
        ):
            scores = sorted(seen.near(glimpse), reverse=True)
            chance = min(opinion.chance, max(_Places(proposed).near(glimpse), default=0))
            if _shows_faintly(glimpse, scores) or chance >= FAINT_CHANCE:
                faces.append(glimpse.face)
                yield Overlooked(replace(glimpse, score=FAINT_SCORE), is_faint=True)


class _Places:
    def __init__(self, finds: Sequence[Found]) -> None:
        self._boxes, self._scores = boxes_of(finds), np.array([each.score for each in finds])

    def near(self, found: Found) -> list[float]:
        """The scores of the finds in that one's place."""
        is_near = overlaps(found.face.box, self._boxes) >= SAME_PLACE_OVERLAP
        return [float(score) for score in self._scores[is_near]]


def _shows_faintly(glimpse: Found, scores: Sequence[float]) -> bool:
    """Faces mostly stand upright, so one that lies needs more evidence."""
    if glimpse.turn_deg:
        return sum(scores[:VIEWS]) / VIEWS >= FAINT_SCORE
    return len(scores) >= UPRIGHT_VIEWS and scores[0] >= FAINT_SCORE


def _is_in_a_crowd(face: Face, known: Sequence[Found]) -> bool:
    ratios = (math.sqrt(each.face.area / face.area) for each in known)
    return sum(1 / SIZE_RATIO < ratio < SIZE_RATIO for ratio in ratios) >= CROWD


def _is_same(face: Face, other: Face) -> bool:
    return face.overlap(other) >= SAME_PLACE_OVERLAP


def _side(face: Face) -> float:
    left, top, right, bottom = face.box
    return min(right - left, bottom - top)
