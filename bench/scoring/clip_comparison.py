"""What became of each of a clip's faces in its output. `run`, `score` and `audit` all ask this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from bench.observation.detection import Picture, Scene
from bench.observation.observer import Observer, Row
from bench.results.clips import TrackRecord
from facemodels.imaging.alignment import HEAD, Placement
from facemodels.imaging.faces import Face
from facemodels.imaging.likeness import INNER, keeps_detail
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import Track, by_frame
from metrics.reidentification import all_distances

LEAST_SCORE = 0.6  # of a sighting that counts: a weaker one is often the back of a head
EMBEDDED_EVERY_S = 0.2
FLICKER_MARGIN, FLICKER_SIDE = 0.5, 48
BLANK_LEVELS = 2


@dataclass(frozen=True)
class Comparison:
    record: TrackRecord
    worst_frame: int
    """The source's frame to show a person: a missed one, or else the one matched most closely."""
    worst_s: float
    worst_face: Face


def compare_clips(
    source: Clip,
    output: Clip,
    tracks: Sequence[Track],
    observer: Observer,
    progress: Callable[[float], None] = lambda _share: None,
) -> list[Comparison]:
    """`tracks` are `reference_tracks`. An output that doesn't fit its source is an `ImageError`."""
    watches = {track: _Watch(observer, 1 / float(source.rate)) for track in tracks}
    earlier: tuple[Image.Image, Image.Image] | None = None
    pairs = paired_frames(source, output, tracks)
    for (frame, same), present in zip(pairs, by_frame(tracks), strict=False):
        images = (frame.image, same.resized(source.size)) if present else None
        for track in present:
            seen_in, found = track.nearest(frame.index)
            if images and seen_in == frame.index and found.score >= LEAST_SCORE:
                watches[track].add(frame, found.face, images, earlier)
        earlier = images
        progress(min(1, (frame.index + 1) / source.expected_frames))
    observer.cache.flush()
    return [watch.result() for watch in watches.values() if watch.looks]


@dataclass(frozen=True)
class _Look:
    frame: int
    time_s: float
    face: Face
    missed: bool


@dataclass
class _Watch:
    observer: Observer
    frame_s: float
    looks: list[_Look] = field(default_factory=list)
    """Those that were embedded."""
    embeddings: dict[str, list[tuple[Row, Row | None]]] = field(default_factory=dict)
    face_frames: int = 0
    missed: int = 0
    flicker: list[float] = field(default_factory=list)
    gap_from_s: float | None = None
    longest_gap_s: float = 0
    last_s: float = 0

    def add(
        self,
        frame: Frame,
        face: Face,
        images: tuple[Image.Image, Image.Image],
        earlier: tuple[Image.Image, Image.Image] | None,
    ) -> None:
        if (missed := keeps_detail(*images, face)) is None:
            return
        now, opens_gap = frame.time_s, missed and self.gap_from_s is None
        self.face_frames, self.missed, self.last_s = self.face_frames + 1, self.missed + missed, now
        self.gap_from_s = now if opens_gap else self.gap_from_s if missed else None
        if self.gap_from_s is not None:
            self.longest_gap_s = max(self.longest_gap_s, now - self.gap_from_s + self.frame_s)
        if earlier:
            self.flicker.append(_added_change(images, earlier, face))
        if opens_gap or not self.looks or now - self.looks[-1].time_s >= EMBEDDED_EVERY_S - 1e-3:
            self.looks.append(_Look(frame.index, now, face, missed))
            subjects, is_blank = (
                [_around(each, face) for each in images],
                _is_blank(images[1], face),
            )
            for name in self.observer.attackers:
                old, new = self.observer.ask(name, subjects)
                self.embeddings.setdefault(name, []).append((old, None if is_blank else new))

    def result(self) -> Comparison:
        worst, mean, closeness = {}, {}, np.zeros(len(self.looks))
        for name, rows in self.embeddings.items():
            point = self.observer.attackers[name]
            person = _mean([old for old, _ in rows])
            shown = {number: new for number, (_, new) in enumerate(rows) if new is not None}
            worst[name] = mean[name] = False
            if shown:
                queries = [*shown.values(), _mean(list(shown.values()))]
                *each, of_mean = all_distances(queries, [person], point.distance)[:, 0].tolist()
                worst[name], mean[name] = min(each) <= point.threshold, of_mean <= point.threshold
                closeness[list(shown)] -= np.array(each) / point.threshold
        look = max(zip(self.looks, closeness, strict=True), key=lambda x: (x[0].missed, x[1]))[0]
        record = TrackRecord(
            start_s=round(self.looks[0].time_s, 3),
            end_s=round(self.last_s, 3),
            face_frames=self.face_frames,
            missed=self.missed,
            longest_gap_s=round(self.longest_gap_s, 3),
            flicker=float(np.mean(self.flicker)) if self.flicker else None,
            worst_frame_match=worst,
            track_match=mean,
        )
        return Comparison(record, look.frame, look.time_s, look.face)


def _mean(rows: Sequence[Row]) -> Row:
    """At the rows' usual length, which a Euclidean threshold assumes."""
    mean = np.mean(rows, axis=0)
    length = np.linalg.norm(rows, axis=1).mean()
    return np.asarray(mean * length / max(float(np.linalg.norm(mean)), 1e-12), np.float32)


def _around(image: Image.Image, face: Face) -> tuple[Scene, Face]:
    """The head alone, which is quick to hash."""
    head = Face(Placement.fit(face.points, HEAD).bounds()).region(0.1, image.size)
    cut = image.crop(region := head or (0, 0, *image.size))
    return Scene(Picture.of(cut), {}), face.shifted(-region[0], -region[1])


def _is_blank(image: Image.Image, face: Face) -> bool:
    """A region with nothing in it matches no one, wherever a recogniser happens to put it."""
    inner = np.asarray(image.crop(face.region(INNER, image.size)).convert("L"))
    return bool(inner.std() < BLANK_LEVELS)


def _added_change(now: Sequence[Image.Image], earlier: Sequence[Image.Image], face: Face) -> float:
    """How much more the output changed around the face than the source did, from 0 to 1."""
    region = face.region(FLICKER_MARGIN, now[0].size)

    def grey(image: Image.Image) -> np.ndarray:
        small = image.crop(region).convert("L").resize((FLICKER_SIDE,) * 2, Image.Resampling.BOX)
        return np.asarray(small, np.float32) / 255

    source, output = (np.abs(grey(a) - grey(b)) for a, b in zip(now, earlier, strict=True))
    return float((output - source).clip(0).mean())
