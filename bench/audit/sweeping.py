"""A second search of every frame of an output, at every turn, wherever the picture has changed.

It shares no turn with the tracking that `bench apply` relies on, and adds MTCNN, so that what one
misses the other can find.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from facemodels.imaging.faces import Region, Size, in_same_place
from facemodels.search.found import Found, distinct
from facemodels.search.second_opinion import SURE, Opinion, SecondOpinion
from facemodels.search.views import View
from facemodels.video.changes import GREY_ZOOM, Changes

ZOOM = 0.75  # at which a face 40 px high is still found
TURNS_DEG = tuple(range(22, 360, 45))  # a detector sees faces within about 25° of upright
# A larger frame that only moves gets its turns over several frames. A sudden change gets all.
ALL_TURNS_PIXELS = 640 * 480
SHADOWS_LIFTED = [round(255 * (level / 255) ** 0.7) for level in range(256)] * 3
WORTH_WEIGHING, SMALLEST_PX = 0.3, 18
LARGE_PX, CLEAR_SCORE = 50, 0.8


class Sweep:
    def __init__(self, second: SecondOpinion, size: Size) -> None:
        self._second, self._changes = second, Changes(size, len(TURNS_DEG))
        share = min(1, ALL_TURNS_PIXELS / math.prod(size))
        self._looks, self._next_look = math.ceil(share * len(TURNS_DEG)), 0
        self._earlier: list[Found] = []

    def faces(self, image: Image.Image) -> list[Found]:
        """Of the next frame. A face that stays still is found in each."""
        self._changes.add(np.asarray(image.reduce(round(1 / GREY_ZOOM)).convert("L")), [])
        turns = defaultdict[Region, list[int]](list)
        for region in self._changes.sudden():
            turns[region] += TURNS_DEG
        for _ in range(self._looks):
            for region in self._changes.due(self._next_look):
                turns[region].append(TURNS_DEG[self._next_look])
            self._next_look = (self._next_look + 1) % len(TURNS_DEG)
        glimpses = [found for each in turns.items() for found in self._glimpses(image, *each)]
        faces = list[Found]()
        # Every turn's glimpse is weighed until one holds: the best may be at the wrong turn.
        for glimpse in sorted([*self._earlier, *glimpses], key=lambda each: -each.score):
            if not in_same_place(glimpse.face, [each.face for each in faces]):
                faces += filter(None, [_verdict(self._second.weigh(image, glimpse))])
        self._earlier = distinct(faces)
        return self._earlier

    def _glimpses(
        self, image: Image.Image, region: Region, turns_deg: Sequence[int]
    ) -> Iterator[Found]:
        part = View(image.crop(region), corner=complex(*region[:2])).zoomed(ZOOM)
        part = replace(part, image=part.image.point(SHADOWS_LIFTED))
        slanted = {slant: _slanted(part, slant) for slant in {turn % 90 for turn in turns_deg}}
        finds = self._second.propose(part) if TURNS_DEG[0] in turns_deg else []
        for turn in turns_deg:
            view = replace(slanted[turn % 90].turned(turn - turn % 90), turn_deg=turn)
            finds += map(view.in_picture, self._second.search.glance(view.image, brighten=False))
        return (f for f in finds if f.score >= WORTH_WEIGHING and f.face.area >= SMALLEST_PX**2)


def _verdict(opinion: Opinion) -> Found | None:
    """In some frame a moving hand looks faintly like a face. A face of that size shows clearly."""
    is_weak = opinion.found.face.area > LARGE_PX**2 and opinion.found.score < CLEAR_SCORE
    return None if is_weak and opinion.evidence < SURE else opinion.verdict


def _slanted(view: View, slant_deg: int) -> View:
    """Turned anticlockwise."""
    image = view.image.rotate(slant_deg, Image.Resampling.BILINEAR, expand=True)
    step = view.step * cmath.rect(1, math.radians(slant_deg))
    centre = view.at(complex(*view.image.size) / 2)
    return View(image, step, centre - step * complex(*image.size) / 2)
