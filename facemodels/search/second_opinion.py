"""MTCNN beside the search: it proposes faces of its own, and the two weigh each doubtful place.

The search takes hands and patterns for faces, and MTCNN wheels and letters, but seldom the same.
"""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from PIL import Image

from facemodels.imaging.faces import Face
from facemodels.mtcnn import Cascade
from facemodels.search.found import CERTAIN, Found
from facemodels.search.search import FaceSearch
from facemodels.search.views import View, brightened, close_up

LENIENT_THRESHOLDS = (0.5, 0.2, 0.5)
CLOSE_UP_PX, FIRST_FACE_PX, TILTS_DEG = 96, 44, (0, -25, 25)
FACES_PX = ((28, True), (44, False), (60, True))  # and whether mirrored
MTCNN_PX, MTCNN_FACES_PX = 48, (40, 48)
# What MTCNN's probability, which crowds towards 1, adds to the search's score.
SUPPORT = ([0.3, 0.9, 0.99, 1], [-0.05, 0.1, 0.2, 0.3])
DOUBTFUL, SURE = 0.75, 1.0  # of the two together


@dataclass(frozen=True)
class Opinion:
    found: Found
    """With the search's mean score in three close-ups, in which it stands upright."""
    chance: float
    """MTCNN's, that it is a face."""

    @property
    def evidence(self) -> float:
        return self.found.score + float(np.interp(self.chance, *SUPPORT))

    @property
    def verdict(self) -> Found | None:
        """None if it is hardly a face, and otherwise `certain` or not."""
        if self.evidence < DOUBTFUL:
            return None
        return replace(self.found, score=CERTAIN * self.evidence / SURE)


class SecondOpinion:
    def __init__(self, search: FaceSearch, device: torch.device) -> None:
        self.search, self._mtcnn = search, Cascade(device)

    def propose(self, view: View) -> list[Found]:
        """MTCNN's finds of about 20 px or more in the view, with its probabilities."""
        faces = self._mtcnn.faces(view.image, LENIENT_THRESHOLDS)
        return [view.in_picture(Found(face, chance)) for face, chance in faces]

    def weigh(self, image: Image.Image, glimpse: Found) -> Opinion:
        tilted = [
            found
            for tilt in TILTS_DEG
            if (found := self._look(image, glimpse.face, glimpse.turn_deg + tilt, FIRST_FACE_PX))
        ]
        best = max(tilted, key=lambda found: found.score, default=replace(glimpse, score=0))
        turn = _turn_deg(best.face)
        upright = [self._look(image, best.face, turn, *each) for each in FACES_PX if tilted]
        best = max([best, *filter(None, upright)], key=lambda found: found.score)
        crops = [
            brightened(close_up(image, best.face, each, face_px, MTCNN_PX)).image
            for face_px in MTCNN_FACES_PX
            for each in (turn, best.turn_deg)
        ]
        score = sum(found.score for found in upright if found) / len(FACES_PX)
        chance = float(np.mean(sorted(self._mtcnn.chances(crops))[-2:]))
        return Opinion(replace(best, score=score), chance)

    def _look(
        self, image: Image.Image, face: Face, turn_deg: int, face_px: int, mirrored: bool = False
    ) -> Found | None:
        view = brightened(close_up(image, face, turn_deg, face_px, CLOSE_UP_PX))
        return self.search.look_closely(view.mirrored() if mirrored else view, face)


def _turn_deg(face: Face) -> int:
    eye, other_eye, _, corner, other_corner = (complex(*each) for each in face.points.tolist())
    return round(math.degrees(cmath.phase(corner + other_corner - eye - other_eye)) - 90) % 360
