"""Each frame of a clip beside the same moment of its output, which may have been retimed."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from facemodels.errors import ImageError
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import Track, by_frame

THUMBNAIL = (96, 96)
AROUND_FACES = 0.6  # a margin, for whatever covers them
CLEARLY_NEARER = 0.7
SLACK_S, SLACK_FRAMES = 0.25, 2
SAME_SCENE_CORRELATION = 0.5
BACKDROP_LEVELS, DETAILED_SHARE = 12, 0.05
MASK_LEVELS, LEAST_UNMASKED = 4, 0.3

Grey = NDArray[np.float32]


def paired_frames(
    source: Clip, output: Clip, tracks: Sequence[Track]
) -> Iterator[tuple[Frame, Frame]]:
    """Raises `ImageError`, at the latest at its end, unless the output shows the same scenes.

    Compared with another moment or place, an untouched face would pass for a changed one.
    """
    shapes = [clip.size[0] / clip.size[1] for clip in (source, output)]
    if abs(shapes[0] / shapes[1] - 1) > 0.1:
        raise ImageError("it has another shape than its source, or lies on its side")
    if output.size == source.uncropped_size:
        raise ImageError("it has its source's size before the crop, so it may show what that hides")
    slack_s = SLACK_S + SLACK_FRAMES / float(min(source.rate, output.rate))
    coming, near = output.frames(), deque[tuple[Frame, Grey]]()
    unlike = total = cleared = revealed = 0
    for frame, present in zip(source.frames(), by_frame(tracks), strict=False):
        now = frame.time_s
        while (len(near) < 2 or near[-2][0].time_s < now) and (later := next(coming, None)):
            near.append((later, _grey(later)))
        while len(near) > 2 and near[2][0].time_s <= now:
            near.popleft()
        if near[-1][0].time_s < now - slack_s:
            raise ImageError("it ends before its source does")
        own, scenery = _grey(frame), _scenery(frame, present)
        chosen, seen = _same_moment(own, scenery, now, near)
        total, unlike = total + 1, unlike + _is_unlike(own[scenery], seen[scenery])
        if frame.alpha and not chosen.alpha:
            clear = frame.clear_pixels(THUMBNAIL) & scenery
            cleared, revealed = cleared + 1, revealed + _has_detail(seen, clear)
        yield frame, chosen
    if any(later.time_s > now + slack_s for later in coming):
        raise ImageError("it goes on after its source has ended")
    if revealed > cleared / 2:
        raise ImageError("it shows a picture where its source is transparent")
    if unlike > total / 2:
        raise ImageError("around the faces, it is not its source's picture")


def _grey(frame: Frame) -> Grey:
    return np.asarray(frame.resized(THUMBNAIL).convert("L"), np.float32)


def _scenery(frame: Frame, tracks: Sequence[Track]) -> NDArray[np.bool_]:
    scenery, (width, height) = np.ones(THUMBNAIL, bool), frame.clip.size
    for track in tracks:
        face = track.box(frame.index).scaled(THUMBNAIL[0] / width, THUMBNAIL[1] / height)
        if region := face.region(AROUND_FACES, THUMBNAIL):
            scenery[region[1] : region[3], region[0] : region[2]] = False
    return scenery


def _same_moment(
    own: Grey, scenery: NDArray[np.bool_], now: float, near: Sequence[tuple[Frame, Grey]]
) -> tuple[Frame, Grey]:
    """The nearest in time, unless a neighbour is clearly more alike."""

    def distance(other: tuple[Frame, Grey]) -> float:
        return float(np.abs(other[1] - own)[scenery].sum())

    timely, alike = min(near, key=lambda each: abs(each[0].time_s - now)), min(near, key=distance)
    return alike if distance(alike) < CLEARLY_NEARER * distance(timely) else timely


def _has_detail(seen: Grey, part: NDArray[np.bool_]) -> bool:
    """More than a backdrop, and masks on it."""
    levels = seen[part]
    if levels.size < THUMBNAIL[0]:
        return False
    is_other = (np.abs(levels - np.median(levels)) > BACKDROP_LEVELS) & (levels > BACKDROP_LEVELS)
    return bool(is_other.mean() > DETAILED_SHARE)


def _is_unlike(own: Grey, seen: Grey) -> bool:
    """A mask can reach far beyond a fast face, so the output's commonest level may be left out."""
    if own.size < THUMBNAIL[0] or own.std() < 5:  # too little to tell by
        return False
    unmasked = np.abs(seen - np.bincount(seen.astype(int)).argmax()) > MASK_LEVELS
    parts = [np.ones_like(unmasked), *([unmasked] if unmasked.mean() >= LEAST_UNMASKED else [])]
    return not any(_correlates(own[part], seen[part]) for part in parts)


def _correlates(own: Grey, seen: Grey) -> bool:
    varies = own.std() and seen.std()
    return bool(varies and np.corrcoef(own, seen)[0, 1] >= SAME_SCENE_CORRELATION)
