"""What became of one face over a clip's frames. It holds a few crops, however long the clip."""

import heapq
from dataclasses import dataclass, field

from PIL import Image

from bench.audit.candidates import Candidate, aligned, attacked
from bench.audit.faces import REVERSIBLE_SHARE, SourceFace, is_large_enough, may_be_reversible
from bench.audit.reversible import is_reversible
from bench.data.boxes import Answer, Waypoint
from bench.scoring.checks import pixels
from facemodels.imaging.faces import Face
from facemodels.search.found import Found

FRAMES_RECOGNISED = 4  # those in which the output keeps most detail
WORST_LAST = ("empty", "other", "blurred", "traces", "unchanged")
WAYPOINT_S, STILL_OVERLAP = 0.5, 0.8


@dataclass
class Kept:
    """The crops with the highest scores."""

    count: int
    _best: list[tuple[float, int, Image.Image]] = field(default_factory=list)
    _offered: int = 0

    def offer(self, score: float, image: Image.Image, face: Face) -> None:
        self._offered += 1
        if is_large_enough(face) and (len(self._best) < self.count or score > self._best[0][0]):
            heapq.heappush(self._best, (score, self._offered, aligned(image, face)))
            if len(self._best) > self.count:
                heapq.heappop(self._best)

    def candidates(self, place_of: int | None) -> list[Candidate]:
        return [each for *_, crop in self._best for each in attacked(crop, place_of, None)]


@dataclass(frozen=True)
class Moment:
    """A frame and its output, at one size."""

    source: Image.Image
    output: Image.Image
    time_s: float


class Followed:
    def __init__(self, first: Found, time_s: float, answer: Answer | None) -> None:
        self.face = SourceFace(first.face, False, "empty", time_s=time_s, answer=answer)
        self.shown, self._clearest, self._worst = Kept(FRAMES_RECOGNISED), -1.0, (False, -1.0)
        self._judged = self._reversible = 0

    def see(self, found: Found, moment: Moment, result: pixels.Comparison | None) -> None:
        """`result` is None for a face that is not checked."""
        face, time_s = self.face, moment.time_s
        _extend(face.path, time_s, found.face)
        if found.certain and (clarity := found.score**4 * found.face.area) > self._clearest:
            self._clearest = clarity
            if result and is_large_enough(found.face):
                face.crop = aligned(moment.source, found.face)
            if not face.frames:
                face.face, face.time_s, face.is_sure = found.face, time_s, True
        if result is None:
            return
        if result.cover == "unchanged" or not (result.cover == "empty" or face.answer):
            self.shown.offer(result.sharpness, moment.output, found.face)
        face.cover = max(face.cover, result.cover, key=WORST_LAST.index)
        if result.cover != "empty" and may_be_reversible(result.cover, found.certain, found.face):
            self._judged += 1
            self._reversible += is_reversible(moment.source, moment.output, found.face)
            face.is_reversible = self._reversible >= REVERSIBLE_SHARE * self._judged
        if result.cover == "unchanged":
            face.frames = (face.frames or 0) + 1
            _extend(face.uncovered_path, time_s, found.face)
            if (rank := (found.certain, found.face.area)) > self._worst:
                self._worst, face.face, face.time_s = rank, found.face, time_s
                face.is_sure, face.seen_in = found.certain, result.seen_in


def _extend(path: list[Waypoint], time_s: float, face: Face) -> None:
    """A face that stays in place needs few waypoints."""
    left, top, right, bottom = (round(side, 1) for side in face.box)
    if path and round(time_s, 3) <= path[-1][0]:
        return
    if len(path) > 1:
        kept_s, *kept = path[-2]
        is_still = face.overlap(Face.of_values(kept, None)) > STILL_OVERLAP
        if is_still and time_s - kept_s < WAYPOINT_S:
            path.pop()
    path.append((round(time_s, 3), left, top, right, bottom))
