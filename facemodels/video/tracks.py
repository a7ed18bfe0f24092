"""One face's way through a clip: where it was seen, and the smooth box that holds it throughout."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from facemodels.imaging.faces import Face
from facemodels.search.found import Found

SIGHTING = np.dtype(
    [("frame", "i4"), ("score", "f4"), ("turn", "i2"), ("box", "f4", 4), ("points", "f4", (5, 2))]
)
FACES_A_SECOND, MOST_FACES_AWAY = 7, 4  # in face heights: a brisk walk
OUTWARDS = np.array([-1, -1, 1, 1], np.float32)


def as_sighting(frame: int, found: Found) -> bytes:
    """Packed, since an hour of a crowd has millions."""
    row = (frame, found.score, found.turn_deg, found.face.box, found.face.points)
    return np.array([row], SIGHTING).tobytes()


@dataclass(frozen=True, eq=False)
class Track:
    sightings: NDArray[Any]
    """Rows of `SIGHTING`, by frame."""
    frames: range
    boxes: NDArray[np.float32]
    """One for each of `frames`. It holds that frame's sighting, if there is one."""

    @classmethod
    def through(
        cls,
        sightings: NDArray[Any],
        frames: range,
        smoothing: int,
        swept: int = 0,
        traces: Iterable[tuple[int, Face]] = (),
    ) -> "Track":
        """Gaps are interpolated, and the ends go on moving for `swept` frames.

        `smoothing` is in frames to each side. `traces` are further places to hold, by frame.
        """
        sides = sightings["box"].T
        boxes = np.stack([np.interp(frames, sightings["frame"], side) for side in sides], axis=1)
        for end, inner in ((0, 1), (-1, -2)) if len(sightings) > 1 else ():
            boxes += _swept(sightings[end], sightings[inner], np.array(frames), swept)
        for row, face in (
            (frame - frames.start, face) for frame, face in traces if frame in frames
        ):
            boxes[row] = np.maximum(boxes[row] * OUTWARDS, face.box * OUTWARDS) * OUTWARDS

        def windows(rows: NDArray[Any]) -> NDArray[Any]:
            padded = np.pad(rows, [(smoothing, smoothing), (0, 0)], mode="edge")
            return sliding_window_view(padded, 2 * smoothing + 1, axis=0)

        # The mean of each window's outermost edges: a plain mean would lag behind a quick turn.
        smooth = windows(windows(boxes * OUTWARDS).max(axis=-1)).mean(axis=-1) * OUTWARDS
        return cls(sightings, frames, smooth.astype(np.float32))

    def box(self, frame: int) -> Face:
        return Face(tuple(self.boxes[frame - self.frames.start].tolist()))

    def nearest(self, frame: int) -> tuple[int, Found]:
        """The sighting in that frame, or else the next, or the last; and its frame."""
        index = min(int(np.searchsorted(self.sightings["frame"], frame)), len(self.sightings) - 1)
        row = self.sightings[index]
        face = Face(tuple(row["box"].tolist()), tuple(map(tuple, row["points"].tolist())))
        return int(row["frame"]), Found(face, float(row["score"]), int(row["turn"]))

    @property
    def best_frame(self) -> int:
        """Where the face is clearest and largest."""
        width = self.sightings["box"][:, 2] - self.sightings["box"][:, 0]
        return int(self.sightings["frame"][(self.sightings["score"] ** 4 * width).argmax()])


def _swept(end: np.void, inner: np.void, frames: NDArray[Any], most: int) -> NDArray[Any]:
    """What to add to the boxes beyond an end, so that they hold the face if it stays or goes on."""
    steps = ((frames - end["frame"]).clip(-most, most) / (end["frame"] - inner["frame"])).clip(0)
    moved = steps[:, None] * (end["box"] - inner["box"]).reshape(2, 2).mean(axis=0)
    return np.hstack([moved.clip(max=0), moved.clip(min=0)])


def joined(pieces: Sequence[NDArray[Any]], longest_gap: int, rate: float) -> list[list[int]]:
    """The numbers of each face's pieces: one begins soon after another ends, and within reach."""
    done, open_ = list[list[int]](), list[list[int]]()
    for number in sorted(range(len(pieces)), key=lambda each: int(pieces[each]["frame"][0])):
        first = pieces[number][0]
        is_over = [first["frame"] - pieces[own[-1]]["frame"][-1] > longest_gap for own in open_]
        done += compress(open_, is_over)
        open_ = [own for own, over in zip(open_, is_over, strict=True) if not over]
        strains = [_strain(pieces[own[-1]][-1], first, rate) for own in open_]
        if strains and min(strains) <= 1:
            open_[int(np.argmin(strains))].append(number)
        else:
            open_.append([number])
    return done + open_


def _strain(last: np.void, first: np.void, rate: float) -> float:
    """The way between two sightings, as a share of what a face could travel."""
    gap = int(first["frame"] - last["frame"])
    heights = [float(row["box"][3] - row["box"][1]) for row in (last, first)]
    if gap <= 0 or max(heights) > 2 * min(heights):
        return math.inf
    way = float(np.linalg.norm((first["box"] - last["box"]).reshape(2, 2).mean(axis=0)))
    return way / (max(heights) * min(MOST_FACES_AWAY, 0.5 + FACES_A_SECOND * gap / rate))


def by_frame(tracks: Sequence[Track]) -> Iterator[list[Track]]:
    """The tracks of frame 0, then those of frame 1, and so on without end."""
    waiting = sorted(tracks, key=lambda track: track.frames.start, reverse=True)
    current, frame = list[Track](), 0
    while True:
        while waiting and waiting[-1].frames.start <= frame:
            current.append(waiting.pop())
        current = [track for track in current if frame in track.frames]
        yield list(current)
        frame += 1
