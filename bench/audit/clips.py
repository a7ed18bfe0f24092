"""One clip and its output: every face is followed, and its pixels are compared in every frame."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PIL import Image

from bench.audit import faces, metadata, search
from bench.audit.candidates import Candidate, aligned, attacked
from bench.audit.containers.accounting import account
from bench.audit.faces import Examined, SourceFace
from bench.audit.photos import Photo, PhotoChecker
from bench.data.boxes import Correction, added_faces, is_spared
from bench.data.datasets import Item
from bench.observation.clip_tracks import SEARCH_EVERY
from bench.scoring.checks import disguises, pixels
from bench.scoring.checks.mixups import sketch
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Size
from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import Track, by_frame

FRAMES_RECOGNISED = 4  # of each track: those in which the output keeps most detail
MOST_FOUND = 40  # faces found in the output, the clearest first
WORST_LAST = ("empty", "other", "blurred", "traces", "unchanged")


@dataclass
class _Kept:
    """The crops with the highest scores. A clip has too many to keep all."""

    count: int
    _best: list[tuple[float, int, Image.Image]] = field(default_factory=list)
    _offered: int = 0

    def offer(self, score: float, image: Image.Image, face: Face) -> None:
        self._offered += 1
        if faces.is_large_enough(face) and (
            len(self._best) < self.count or score > self._best[0][0]
        ):
            heapq.heappush(self._best, (score, self._offered, aligned(image, face)))
            if len(self._best) > self.count:
                heapq.heappop(self._best)

    def candidates(self, place_of: int | None) -> list[Candidate]:
        return [each for *_, crop in self._best for each in attacked(crop, place_of, None)]


class _Followed:
    """What became of one face."""

    def __init__(self) -> None:
        self.face: SourceFace | None = None
        self.shown, self._clearest, self._worst = _Kept(FRAMES_RECOGNISED), -1.0, (False, -1.0)

    def see(
        self,
        found: Found,
        result: pixels.Comparison,
        source: Image.Image,
        shown: Image.Image,
        time_s: float,
    ) -> None:
        """`found` is in the pixels of both pictures."""
        face = self.face = self.face or SourceFace(found.face, False, "empty", time_s=time_s)
        if result.cover != "empty":
            self.shown.offer(result.sharpness, shown, found.face)
        if found.certain and (clarity := found.score**4 * found.face.area) > self._clearest:
            self._clearest = clarity
            face.crop = aligned(source, found.face) if faces.is_large_enough(found.face) else None
            if not face.frames:
                face.face, face.time_s, face.is_sure = found.face, time_s, True
        if result.cover == "unchanged":
            face.cover, face.frames = "unchanged", (face.frames or 0) + 1
            if (rank := (found.certain, found.face.area)) > self._worst:
                self._worst, face.face, face.time_s = rank, found.face, time_s
                face.is_sure, face.seen_in = found.certain, result.seen_in
        else:
            face.cover = max(face.cover, result.cover, key=WORST_LAST.index)


def check(
    item: Item, path: Path, checker: PhotoChecker, tracks_of: Callable[[Clip], list[Track]]
) -> Photo | None:
    files, ledger, side = checker.files, account(path, is_clip=True), "the original"
    corrections = [each for each in checker.corrections if each.file == item.file]
    try:
        source = Clip(item.path)
        tracks, side = tracks_of(source), "the output"
        output = Clip(path)
        examined = _examine(source, output, tracks, checker.finder, corrections)
        first = [sketch(next(clip.frames()).image) for clip in (source, output)]
    except ImageError as error:
        files.unchecked[item.file], ledger.unreadable = f"{side}: {error}", None
        return None
    finally:
        metadata.record(path.relative_to(checker.folder).as_posix(), ledger, files)
    checker.note_faces(item, examined)
    return Photo(item, examined, *first)


def _examine(
    source: Clip,
    output: Clip,
    tracks: Sequence[Track],
    finder: Finder,
    corrections: Sequence[Correction],
) -> Examined:
    followed: dict[Track | Face, _Followed] = {}
    spared, paired, found = set[Track | Face](), set[int](), _Kept(MOST_FOUND)

    def keep_faces(old: Image.Image, new: Image.Image, time_s: float) -> list[Face]:
        shown = [
            each.face
            for each in search.in_changes(old, new, finder)
            if each.certain and not is_spared(each.face, corrections, time_s)
        ]
        for face in shown:
            if not pixels.is_plain(new, face):
                found.offer(pixels.compare(old, new, face).sharpness, new, face)
        return shown

    for (frame, shown), present in zip(
        paired_frames(source, output, tracks), by_frame(tracks), strict=False
    ):
        paired.add(shown.index)
        sightings = list(_sightings(frame, present, corrections))
        is_searched = frame.index % SEARCH_EVERY == 0
        if not (sightings or is_searched):
            continue
        old, new = _at_one_size(frame, shown, source.size)
        compare = partial(pixels.compare, old, new)
        if is_searched:
            compare = partial(disguises.compare, old, new, found=keep_faces(old, new, frame.time_s))
        for key, sighting in sightings:
            if is_spared(sighting.face, corrections, frame.time_s):
                spared.add(key)
            else:
                result = compare(sighting.face, sighting.certain)
                followed.setdefault(key, _Followed()).see(sighting, result, old, new, frame.time_s)
    if output.expected_frames > len(paired):  # a faster frame rate, or a frame that was slipped in
        before = Image.new("RGB", source.size)
        for frame in output.frames():
            image = frame.resized(source.size)
            if frame.index not in paired:
                keep_faces(before, image, frame.time_s)
            before = image

    examined = Examined(candidates=found.candidates(None), spared=len(spared))
    for index, each in enumerate(followed.values()):
        assert each.face
        examined.faces.append(each.face)
        examined.candidates += each.shown.candidates(index) if each.face.crop else []
    return examined


def _sightings(
    frame: Frame, present: Sequence[Track], corrections: Sequence[Correction]
) -> Iterator[tuple[Track | Face, Found]]:
    for track in present:
        index, found = track.nearest(frame.index)
        if index == frame.index:
            yield track, found
    yield from ((face, Found(face, 1)) for face in added_faces(corrections, frame.time_s))


def _at_one_size(frame: Frame, shown: Frame, size: Size) -> tuple[Image.Image, Image.Image]:
    """The source's size, with no more detail in the source than a smaller output can have."""
    if shown.clip.size[0] >= size[0]:
        return frame.image, shown.resized(size)
    return frame.resized(shown.clip.size).resize(size), shown.image.resize(size)
