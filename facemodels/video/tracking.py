"""Follow every face through a clip, in one pass that holds a second's frames.

Every frame gets a glance, and a look at every turn wherever it has changed. Every so often, and on
both sides of a cut, it gets the whole search. A face that none of these shows is sought in a
close-up of where it was, and a new face is followed backwards in the same way.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
from PIL import Image

from facemodels.devices import thread_limit
from facemodels.imaging.faces import Face
from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.search.views import View
from facemodels.video import turns
from facemodels.video.changes import Changes
from facemodels.video.ends import across_an_edge, fading_frames
from facemodels.video.frame_search import STARTING_SCORE, searched
from facemodels.video.pictures import Picture, pictures_of
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import SIGHTING, Track, as_sighting, joined

VERSION = 3  # raise it with any change to the tracks
SEARCH_EVERY = 24  # frames
HELD_PIXELS = 110_000_000
MOST_THREADS = 3

CONTINUING_SCORE = 0.3
# Over many frames a face shows clearly at some time, and a hand or a pattern seldom does.
KEPT_SCORE_ONCE, KEPT_SCORE_OF_FIVE = 0.8, 0.65
SAME_TRACK_OVERLAP = 0.2
FAST_OVERLAP = 0.7
LONGEST_GAP_S = 1.0
HELD_S = 0.3  # before the first sighting, and after the last
SMOOTHING_S = 0.07
LOST_FRAMES = 3
LONGEST_FADE_S, MOST_FADING_FRAMES, FADE_PX = 4, 240, 320


@dataclass(eq=False)
class _Growing:
    last: Found
    frame: int
    """That of `last`."""
    last_s: float
    packed: bytearray
    before: Found | None = None
    searches: int = 0
    """How many of the whole searches found it."""
    traces: list[tuple[int, Face]] = field(default_factory=list)
    """Where it shows in part, by frame."""
    fades: list[int] = field(default_factory=list)
    """The frames at which it begins to fade in, and has faded out."""

    @classmethod
    def at(cls, frame: Frame, found: Found) -> "_Growing":
        return cls(found, frame.index, frame.time_s, bytearray(as_sighting(frame.index, found)))

    def add(self, frame: Frame, found: Found) -> None:
        """A second sighting in one frame replaces the first."""
        if frame.index == self.frame:
            del self.packed[-SIGHTING.itemsize :]
        else:
            self.before = self.last
        self.last, self.frame, self.last_s = found, frame.index, frame.time_s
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
    workers, shot = min(thread_limit() or MOST_THREADS, MOST_THREADS), None
    every, ahead = min(search_every, held), max(1, held // 3)
    with ThreadPoolExecutor(1) as scout, ThreadPoolExecutor(workers) as threads:
        for each in searched(pictures_of(clip), finder, every, scout, ahead):
            index = each.picture.frame.index
            shot = shot or _Shot(clip, finder, threads, index, held)
            shot.add(each.picture, each.finds.result(), each.is_thorough)
            if each.picture.ends_shot:
                tracks += shot.tracks(doubtful)
                shot = None
            progress(min(1, (index + 1) / clip.expected_frames))
    return tracks


class _Shot:
    def __init__(
        self, clip: Clip, finder: Finder, threads: Executor, start: int, held: int
    ) -> None:
        self._threads = threads
        self._finder, self._rate, self._width = finder, float(clip.rate), clip.size[0]
        self.start = self._stop = start
        self._recent = deque[Picture](maxlen=held)
        self._changes = Changes(clip.size, len(turns.TURNS_DEG))
        fading = min(MOST_FADING_FRAMES, math.ceil(LONGEST_FADE_S * self._rate))
        self._greys = deque[Image.Image](maxlen=max(fading, held + 1))
        self._all, self._live, self._lost = (list[_Growing]() for _ in range(3))
        self._searched = set[int]()

    def add(self, picture: Picture, finds: Sequence[Found], is_thorough: bool) -> None:
        frame = picture.frame
        self._end_fades(until=frame.index - (self._greys.maxlen or 0))
        self._greys.append(picture.grey.reduce(math.ceil(max(picture.grey.size) / FADE_PX)))
        self._stop = frame.index + 1
        if is_thorough:
            self._searched.add(frame.index)
        pairs = _paired(self._live, finds)
        taken = self._continue(picture, pairs)
        seen = [track for track in self._live if track.frame == frame.index]
        new = [_Growing.at(frame, found) for found in finds if not _is_among(found, taken)]
        for track in (*pairs, *new):
            track.searches += is_thorough
        for found in self._in_changes(picture, [track.last for track in seen + new]):
            same = [t for t in seen + new if _is_among(found, [t.last])]
            if not same:
                new.append(_Growing.at(frame, found))
            elif found.rank > same[0].last.rank:
                same[0].add(frame, found)
        self._lose(picture)
        self._start(new, picture)
        picture.let_go()
        self._recent.append(picture)

    def tracks(self, doubtful: bool) -> Iterator[Track]:
        rate, stop = self._rate, self._stop
        self._lost += self._live
        self._end_fades(until=stop)
        held, smoothing = math.ceil(HELD_S * rate), max(1, round(SMOOTHING_S * rate))
        pieces = [np.sort(np.frombuffer(t.packed, SIGHTING), order="frame") for t in self._all]
        for numbers in joined(pieces, math.ceil(LONGEST_GAP_S * rate), rate):
            rows = np.concatenate([pieces[number] for number in numbers])
            best = np.sort(rows["score"])[-5:]
            is_fleeting = not doubtful and len(best) < min(5, stop - self.start)
            is_clear = best[-1] >= KEPT_SCORE_ONCE or (
                best.mean() >= KEPT_SCORE_OF_FIVE and not is_fleeting
            )
            own = [self._all[number] for number in numbers]
            if is_clear or (doubtful and self._is_steady(rows, sum(t.searches for t in own))):
                first, last = rows["frame"][[0, -1]].tolist()
                traces = [trace for track in own for trace in track.traces]
                ends = [first - held, last + held, *(frame for frame, _ in traces)]
                ends += [frame for track in own for frame in track.fades]
                frames = range(max(self.start, min(ends)), min(stop, max(ends) + 1))
                yield Track.through(rows, frames, smoothing, held, traces)

    def _is_steady(self, rows: np.ndarray, found: int) -> bool:
        """Found by most searches while it lasted, and by two unless the shot had only one."""
        first, last = rows["frame"][[0, -1]].tolist()
        searches = sum(frame in self._searched for frame in range(first, last + 1))
        return found >= min(2, len(self._searched)) and found > searches / 2

    def _continue(self, picture: Picture, pairs: Mapping[_Growing, Found]) -> list[Found]:
        """Gives each live track its face in this frame, and returns those that are taken."""
        taken = list(pairs.values())
        for track in self._live:
            found = pairs.get(track)
            if found is None or found.turn_deg != track.last.turn_deg:
                near = self._follow(picture, track.last, track.before)
                # Unless another has it: two would stay on one face.
                if near and (near.rank > found.rank if found else not _is_among(near, taken)):
                    taken.append(found := near)
            if found:
                track.add(picture.frame, found)
        return taken

    def _in_changes(self, picture: Picture, known: Sequence[Found]) -> Iterator[Found]:
        """The clear faces, at any turn, other than those that are clear already."""
        covered = [found.face for found in known if found.score >= KEPT_SCORE_ONCE]
        self._changes.add(np.asarray(picture.grey), covered)
        look, views = picture.frame.index % len(turns.TURNS_DEG), list[View]()
        for region in self._changes.sudden():
            views += turns.views(picture, region, turns.SURE_ZOOM, turns.TURNS_DEG)
        for region in self._changes.due(look):
            views += turns.views(picture, region, turns.QUICK_ZOOM, [turns.TURNS_DEG[look]])
        glimpses = chain(*self._threads.map(partial(turns.glimpses, self._finder), views))
        for glimpse in sorted(glimpses, key=lambda found: found.rank, reverse=True):
            if not any(glimpse.face.share_inside(face) > 0.6 for face in covered) and (
                found := turns.confirmed(self._finder, picture, glimpse)
            ):
                covered.append(found.face)
                yield found

    def _lose(self, picture: Picture) -> None:
        frame = picture.frame
        for track in self._live:
            if 0 < (gap := frame.index - track.frame) <= min(LOST_FRAMES, len(self._recent)):
                _trace(track, track.last, self._recent[-gap], picture)
        self._lost += [t for t in self._live if frame.time_s - t.last_s > LONGEST_GAP_S]
        self._live = [t for t in self._live if frame.time_s - t.last_s <= LONGEST_GAP_S]

    def _start(self, new: Sequence[_Growing], picture: Picture) -> None:
        self._all += new
        self._live += new
        sought: dict[_Growing, tuple[Picture, Found, Found | None]] = {
            track: (picture, track.last, None) for track in new
        }
        for earlier in reversed(self._recent):
            for track, (seen, later, latest) in sought.items():
                if seen.frame.index - earlier.frame.index > LOST_FRAMES:
                    continue
                if found := self._follow(earlier, later, latest):
                    track.packed += as_sighting(earlier.frame.index, found)
                    sought[track] = earlier, found, later
                else:
                    _trace(track, later, seen, earlier)
            earlier.let_go()
        for track, (seen, first, _) in sought.items():
            track.fades.append(self._faded(seen.frame.index, first.face, -1))

    def _end_fades(self, until: int) -> None:
        """Of the lost tracks that were last seen by then, before their pictures are let go."""
        for track in self._lost:
            if track.frame <= until:
                track.fades.append(self._faded(track.frame, track.last.face, 1))
        self._lost = [track for track in self._lost if track.frame > until]

    def _faded(self, frame: int, face: Face, direction: int) -> int:
        """The furthest frame, going that way from a sighting, that still shows it faintly."""
        if (at := frame - self._stop + len(self._greys)) < 0:
            return frame
        greys, zoom = list(self._greys)[at::direction], self._greys[0].width / self._width
        return frame + direction * fading_frames(greys, face.scaled(zoom, zoom), self._rate)

    def _follow(self, picture: Picture, last: Found, before: Found | None) -> Found | None:
        """Where it was last seen or, if it was moving fast, where it was heading."""
        if before is None or last.face.overlap(before.face) > FAST_OVERLAP:
            return self._look_near(picture, last)
        moved = np.subtract(last.face.box, before.face.box).reshape(2, 2).mean(axis=0)
        ahead = replace(last, face=last.face.shifted(*moved.tolist()))
        return self._look_near(picture, ahead) or self._look_near(picture, last)

    def _look_near(self, picture: Picture, near: Found) -> Found | None:
        image, zoom = picture.showing(near.face)
        found = self._finder.follow(image, near.scaled(zoom))
        return found.scaled(1 / zoom) if found and found.score >= CONTINUING_SCORE else None


def _trace(track: _Growing, found: Found, seen: Picture, other: Picture) -> None:
    """Of a face that `seen` shows, and that the detector can't find in `other`."""
    if found.score >= STARTING_SCORE:
        zoom = seen.zoom
        if face := across_an_edge(seen.small, found.face.scaled(zoom, zoom), other.small):
            track.traces.append((other.frame.index, face.scaled(1 / zoom, 1 / zoom)))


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
