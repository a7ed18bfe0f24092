"""One face's way through a clip: where it was seen, and the smooth box that holds it throughout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from facemodels.imaging.faces import Face
from facemodels.search.found import Found

SIGHTING = np.dtype(
    [("frame", "i4"), ("score", "f4"), ("turn", "i2"), ("box", "f4", 4), ("points", "f4", (5, 2))]
)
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
    def through(cls, sightings: NDArray[Any], frames: range, smoothing: int) -> "Track":
        """Gaps are interpolated, and the ends held. `smoothing` is in frames to each side."""
        sides = sightings["box"].T
        boxes = np.stack([np.interp(frames, sightings["frame"], side) for side in sides], axis=1)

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
        index = min(np.searchsorted(self.sightings["frame"], frame), len(self.sightings) - 1)
        row = self.sightings[index]
        face = Face(tuple(row["box"].tolist()), tuple(map(tuple, row["points"].tolist())))
        return int(row["frame"]), Found(face, float(row["score"]), int(row["turn"]))

    @property
    def best_frame(self) -> int:
        """Where the face is clearest and largest."""
        width = self.sightings["box"][:, 2] - self.sightings["box"][:, 0]
        return int(self.sightings["frame"][(self.sightings["score"] ** 4 * width).argmax()])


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
