"""The search itself: one detector over scales, turns and exposure, and a vote among the views.

A face shows in several views, and a false find seldom does. So a place is scored by the mean of
its three best views, which lets the bar be much lower than one look would allow.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from PIL import Image

from facemodels.errors import ImageError
from facemodels.imaging.faces import Face
from facemodels.search.found import Found, boxes_of, distinct, overlaps
from facemodels.search.views import View, brightened, close_up
from facemodels.util.fingerprint import hash_values

VERSION = 1  # part of the fingerprint: raise it with any change to what is found
TURNS_DEG = (0, 90, 180, 270)
ENLARGED_UP_TO_PIXELS = 1_500_000
REDUCED_FROM_PIXELS = 3_000_000
LEAST_ZOOM = 0.5
SMALL_PICTURE_PX = 128
MOST_FINDS = 100_000

VOTES = 3
SAME_FACE_OVERLAP = 0.4
# The larger a face, the more a miss gives away, so the less evidence it takes: sizes, and scores.
LEAST_SCORE = ([8, 20], [0.55, 0.35])
LEAST_TURNED_SCORE = 0.6  # three more turns give three more chances of a false find
WORTH_A_CLOSE_UP = 0.6
CLOSE_UP_PX = 128
CLOSE_UP_FACES_PX = (40, 64)
FOLLOWED_FACE_PX = 48
MOVED_FACE_OVERLAP = 0.25


@dataclass(frozen=True)
class Reach:
    tile_px: int
    """The longest side that a detector is shown."""
    largest_face_px: int
    """Larger faces are left to a coarser scale."""
    most_zoom: float
    """How far a small picture is enlarged for it."""


class Proposer(Protocol):
    """A detector that also gives the finds it doubts."""

    reach: Reach
    fingerprint: str

    def candidates(self, image: Image.Image, quickly: bool = False) -> list[Found]:
        """`quickly` allows it to pass over hard faces, if those cost it much time."""


class FaceSearch:
    def __init__(self, detector: Proposer) -> None:
        self._detector, self._reach = detector, detector.reach
        self.fingerprint = hash_values("search", VERSION, detector.fingerprint)

    def detect(self, image: Image.Image) -> list[Face]:
        return [found.face for found in self.find(image)]

    def find(self, image: Image.Image) -> list[Found]:
        """Every face of an RGB picture, the surest first."""
        return self.survey(image)[0]

    def survey(self, image: Image.Image) -> tuple[list[Found], list[Found]]:
        """Those faces; and all that any view showed, each with that view's own score."""
        zoom = self._zoom(image)
        finest = View(image).zoomed(zoom)
        finds = self._in_detail(finest)
        lifted = [brightened(view) for view in self._scales(finest.zoomed(0.5))]
        for turn in TURNS_DEG:
            finds += [
                found for view in lifted for found in self._look(view.turned(turn), quickly=True)
            ]
        if len(finds) > MOST_FINDS:
            raise ImageError("it shows too many faces to search; cut it into parts")
        turns = Counter(found.turn_deg for found in distinct(finds) if found.certain)
        usual = max(TURNS_DEG, key=turns.__getitem__)
        if usual:  # the whole picture lies on its side, and so may its small faces
            finds += self._in_detail(finest.turned(usual))
        return _without_echoes(self._elected(image, finds, min(zoom, 1), usual)), finds

    def glance(self, image: Image.Image, brighten: bool) -> list[Found]:
        """Upright, and with no vote: a tenth of the work of `find`."""
        views = (brightened(view) if brighten else view for view in self._scales(View(image)))
        return distinct(found for view in views for found in self._look(view, quickly=True))

    def follow(self, image: Image.Image, earlier: Found) -> Found | None:
        """The face near where a neighbouring frame showed it, however doubtful."""
        view = close_up(image, earlier.face, earlier.turn_deg, FOLLOWED_FACE_PX, CLOSE_UP_PX)
        return self._look_closely(brightened(view), earlier.face, MOVED_FACE_OVERLAP)

    def look_closely(self, view: View, place: Face) -> Found | None:
        """The face that a close-up shows in about that place, however doubtful."""
        return self._look_closely(view, place, MOVED_FACE_OVERLAP)

    def _look(self, view: View, quickly: bool = False) -> list[Found]:
        """One view's finds, the doubtful ones too, in the picture's pixels."""
        tiles = list(view.tiles(self._reach.tile_px))
        finds = [
            tile.in_picture(found)
            for tile, uncut in tiles
            for found in self._detector.candidates(tile.image, quickly)
            if found.face.share_inside(uncut) > 0.999
        ]
        return distinct(finds) if len(tiles) > 1 else finds

    def _look_closely(self, view: View, place: Face, overlap: float) -> Found | None:
        """What a close-up shows in that place."""
        finds = map(view.in_picture, self._detector.candidates(view.image))
        near = (found for found in finds if found.face.overlap(place) >= overlap)
        return max(near, key=lambda found: found.score, default=None)

    def _zoom(self, image: Image.Image) -> float:
        pixels = image.width * image.height
        if pixels > REDUCED_FROM_PIXELS:
            return max(LEAST_ZOOM, math.sqrt(REDUCED_FROM_PIXELS / pixels))
        zoom = min(self._reach.most_zoom, math.sqrt(ENLARGED_UP_TO_PIXELS / pixels))
        return max(1, zoom, SMALL_PICTURE_PX / max(image.size))

    def _scales(self, view: View) -> Iterator[View]:
        yield view
        while max(view.image.size) > self._reach.largest_face_px:
            yield (view := view.zoomed(0.5))

    def _in_detail(self, finest: View) -> list[Found]:
        """Every octave as it is, and the half-octaves between them mirrored."""
        between = finest.zoomed(math.sqrt(0.5)).mirrored()
        views = (view for start in (finest, between) for view in self._scales(start))
        return [found for view in views for found in self._look(view)]

    def _elected(
        self, image: Image.Image, finds: Sequence[Found], zoom: float, usual_turn: int
    ) -> Iterator[Found]:
        boxes, whole = boxes_of(finds), Face((0, 0, *image.size))
        scores, turns = np.array([(f.score, f.turn_deg) for f in finds]).reshape(-1, 2).T
        for best in distinct(finds):
            left, top, right, bottom = best.face.box
            least = float(np.interp(zoom * min(right - left, bottom - top), *LEAST_SCORE))
            if best.score < least or not best.face.share_inside(whole):
                continue
            same, elected = overlaps(best.face.box, boxes) >= SAME_FACE_OVERLAP, []
            for turn in dict.fromkeys((best.turn_deg, 0)):  # each turn votes on its own
                if not len(rows := np.flatnonzero(same & (turns == turn))):
                    continue
                voter, votes = finds[rows[scores[rows].argmax()]], scores[rows].tolist()
                if len(votes) < VOTES and voter.score >= WORTH_A_CLOSE_UP:
                    votes += self._close_up_scores(image, voter)
                score = sum(sorted(votes)[-VOTES:]) / VOTES
                if score >= (least if turn in (0, usual_turn) else LEAST_TURNED_SCORE):
                    elected.append(replace(voter, score=score))
            if elected:
                yield max(elected, key=lambda found: found.rank)

    def _close_up_scores(self, image: Image.Image, found: Found) -> Iterator[float]:
        """For a face that too few views could show: a small one in shadow, or a turned one."""
        for face_px in CLOSE_UP_FACES_PX:
            view = brightened(close_up(image, found.face, found.turn_deg, face_px, CLOSE_UP_PX))
            if again := self._look_closely(view, found.face, SAME_FACE_OVERLAP):
                yield again.score


def _without_echoes(finds: Iterable[Found]) -> list[Found]:
    """A detector also takes a face's ear, or its half in another turn, for a face."""
    kept: list[Found] = []
    for found in sorted(finds, key=lambda found: found.rank, reverse=True):
        if not any(_is_echo(found, host) for host in kept if host.certain):
            kept.append(found)
    return kept


def _is_echo(found: Found, host: Found) -> bool:
    inside = found.face.share_inside(host.face)
    return inside > 0.4 if found.turn_deg != host.turn_deg else inside > 0.9 and not found.certain
