"""Follow every face through a clip, in one pass that holds a second's frames.

Every frame gets a glance, and every so often, and on both sides of a cut, the whole search. A
face that neither shows is sought in a close-up of where it was, and a new face is followed
backwards in the same way.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from PIL import Image

from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import SIGHTING, Track, as_sighting, joined

VERSION = 2  # raise it with any change to the tracks
SEARCH_EVERY = 24  # frames
HELD_PIXELS = 110_000_000
GLANCE_PIXELS = 960 * 540
GLANCES = ((1, False), (2, False), (2, True))  # in turn: the reduction, and whether brightened
LARGE_FACE_PX = 40  # from which a close-up needs no more than the glance's pixels

STARTING_SCORE = 0.6  # of a glance, which has no vote behind it
CONTINUING_SCORE = 0.3
# Over many frames a face shows clearly at some time, and a hand or a pattern seldom does.
KEPT_SCORE_ONCE, KEPT_SCORE_OF_FIVE = 0.8, 0.65
SAME_TRACK_OVERLAP = 0.2
FAST_OVERLAP = 0.7
LONGEST_GAP_S = 1.0
HELD_S = 0.3  # before the first sighting, and after the last
SMOOTHING_S = 0.07
LOST_BACKWARDS = 3  # frames

THUMBNAIL = (32, 18)
CUT_LEVELS, CUT_RATIO = 15, 3


@dataclass
class _Picture:
    frame: Frame
    small: Image.Image

    @cached_property
    def thumbnail(self) -> np.ndarray:
        return np.asarray(self.small.resize(THUMBNAIL, Image.Resampling.BOX), np.float32)

    @cached_property
    def whole(self) -> Image.Image:
        size = self.frame.clip.size
        return self.small if self.small.size == size else self.frame.resized(size)

    @property
    def zoom(self) -> float:
        return self.small.width / self.frame.clip.size[0]

    def let_go(self) -> None:
        """Of the whole picture, which is large, and seldom needed again."""
        self.__dict__.pop("whole", None)


@dataclass(eq=False)
class _Growing:
    last: Found
    last_s: float
    packed: bytearray = field(default_factory=bytearray)
    before: Found | None = None

    def add(self, frame: Frame, found: Found) -> None:
        self.before = self.last
        self.last, self.last_s = found, frame.time_s
        self.packed += as_sighting(frame.index, found)


def track_faces(
    clip: Clip,
    finder: Finder,
    progress: Callable[[float], None] = lambda _share: None,
    search_every: int = SEARCH_EVERY,
    doubtful: bool = False,
) -> list[Track]:
    """It reads the whole clip, so damage anywhere in it raises an `ImageError`.

    `doubtful` is for covering. It adds fleeting faces, and those that never show clearly but that
    most searches find, as in a photo: small, dark and half-hidden ones, and some patterns.
    """
    pixels, tracks = math.prod(clip.size), list[Track]()
    held = min(SEARCH_EVERY, max(2, HELD_PIXELS // pixels))
    shot = None
    for picture, ends_shot in _with_cuts(clip):
        index = picture.frame.index
        shot = shot or _Shot(finder, index, held)
        shot.add(picture, ends_shot or (index - shot.start) % min(search_every, held) == 0)
        if ends_shot:
            tracks += shot.tracks(index + 1, float(clip.rate), doubtful)
            shot = None
        progress(min(1, (index + 1) / clip.expected_frames))
    return tracks


def _with_cuts(clip: Clip) -> Iterator[tuple[_Picture, bool]]:
    """Each frame, and whether it is a shot's last: the next differs much, and suddenly."""
    zoom = min(1, math.sqrt(GLANCE_PIXELS / math.prod(clip.size)))
    width, height = (max(1, round(side * zoom)) for side in clip.size)
    pictures = (_Picture(frame, frame.resized((width, height))) for frame in clip.frames())
    earlier_change = math.inf
    for picture, following in pairwise(chain(pictures, [None])):
        assert picture is not None
        if following is None:
            yield picture, True
            return
        change = float(np.abs(following.thumbnail - picture.thumbnail).mean())
        is_cut = change > max(CUT_LEVELS, CUT_RATIO * earlier_change)
        earlier_change = change
        yield picture, is_cut


class _Shot:
    def __init__(self, finder: Finder, start: int, held: int) -> None:
        self._finder, self.start = finder, start
        self._recent = deque[_Picture](maxlen=held)
        self._all, self._live = list[_Growing](), list[_Growing]()
        self._searched: dict[int, set[bytes]] = {}
        """By frame, the sightings that the whole search gave."""

    def add(self, picture: _Picture, search: bool) -> None:
        frame = picture.frame
        if search:
            finds = self._finder.find(picture.whole)
            self._searched[frame.index] = {as_sighting(frame.index, found) for found in finds}
        else:
            reduction, brighten = GLANCES[frame.index % len(GLANCES)]
            glimpsed = self._finder.glance(picture.small.reduce(reduction), brighten)
            scale = reduction / picture.zoom
            finds = [found.scaled(scale) for found in glimpsed if found.score >= STARTING_SCORE]
        pairs = _paired(self._live, finds)
        taken = list(pairs.values())
        for track in self._live:
            if found := pairs.get(track):
                track.add(frame, found)
            elif (found := self._follow(picture, track.last, track.before)) and not _is_among(
                found, taken
            ):
                track.add(frame, found)  # unless another has it: two would stay on one face
                taken.append(found)
        self._live = [t for t in self._live if frame.time_s - t.last_s <= LONGEST_GAP_S]
        self._start([found for found in finds if not _is_among(found, taken)], frame)
        picture.let_go()
        self._recent.append(picture)

    def tracks(self, stop: int, rate: float, doubtful: bool) -> Iterator[Track]:
        held, smoothing = math.ceil(HELD_S * rate), max(1, round(SMOOTHING_S * rate))
        pieces = (np.sort(np.frombuffer(t.packed, SIGHTING), order="frame") for t in self._all)
        for rows in joined(pieces, math.ceil(LONGEST_GAP_S * rate), rate):
            best = np.sort(rows["score"])[-5:]
            is_fleeting = not doubtful and len(best) < min(5, stop - self.start)
            is_clear = best[-1] >= KEPT_SCORE_ONCE or (
                best.mean() >= KEPT_SCORE_OF_FIVE and not is_fleeting
            )
            if is_clear or (doubtful and self._is_steady(rows)):
                first, last = rows["frame"][[0, -1]].tolist()
                frames = range(max(self.start, first - held), min(stop, last + 1 + held))
                yield Track.through(rows, frames, smoothing)

    def _is_steady(self, rows: np.ndarray) -> bool:
        """Found by most searches while it lasted, and by two unless the shot had only one."""
        first, last = rows["frame"][[0, -1]].tolist()
        searches = sum(frame in self._searched for frame in range(first, last + 1))
        found = sum(row.tobytes() in self._searched.get(row["frame"], ()) for row in rows)
        return found >= min(2, len(self._searched)) and found > searches / 2

    def _start(self, finds: Sequence[Found], frame: Frame) -> None:
        new = [_Growing(f, frame.time_s, bytearray(as_sighting(frame.index, f))) for f in finds]
        self._all += new
        self._live += new
        sought: dict[_Growing, tuple[Found, Found | None, int]] = {
            track: (track.last, None, 0) for track in new
        }
        for picture in reversed(self._recent):
            for track, (later, latest, misses) in list(sought.items()):
                if found := self._follow(picture, later, latest):
                    track.packed += as_sighting(picture.frame.index, found)
                sought[track] = (found, later, 0) if found else (later, latest, misses + 1)
            sought = {track: each for track, each in sought.items() if each[2] < LOST_BACKWARDS}
            picture.let_go()

    def _follow(self, picture: _Picture, last: Found, before: Found | None) -> Found | None:
        """Where it was last seen or, if it was moving fast, where it was heading."""
        if before is None or last.face.overlap(before.face) > FAST_OVERLAP:
            return self._look_near(picture, last)
        moved = np.subtract(last.face.box, before.face.box).reshape(2, 2).mean(axis=0)
        ahead = replace(last, face=last.face.shifted(*moved.tolist()))
        return self._look_near(picture, ahead) or self._look_near(picture, last)

    def _look_near(self, picture: _Picture, near: Found) -> Found | None:
        is_large = math.sqrt(near.face.area) * picture.zoom >= LARGE_FACE_PX
        image, zoom = (picture.small, picture.zoom) if is_large else (picture.whole, 1)
        found = self._finder.follow(image, near.scaled(zoom))
        return found.scaled(1 / zoom) if found and found.score >= CONTINUING_SCORE else None


def _is_among(found: Found, others: Sequence[Found]) -> bool:
    return any(found.face.overlap(other.face) > 0.5 for other in others)


def _paired(tracks: Sequence[_Growing], finds: Sequence[Found]) -> dict[_Growing, Found]:
    """Greedily, those that overlap most first."""
    overlaps = [
        (overlap, track, found)
        for track in tracks
        for found in finds
        if (overlap := track.last.face.overlap(found.face)) >= SAME_TRACK_OVERLAP
    ]
    pairs: dict[_Growing, Found] = {}
    for _, track, found in sorted(overlaps, key=lambda each: each[0], reverse=True):
        if track not in pairs and found not in pairs.values():
            pairs[track] = found
    return pairs
