"""One clip and its output: every face is followed, and its pixels are compared in every frame."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL import Image

from bench.audit import faces, metadata, search
from bench.audit.containers.accounting import account
from bench.audit.faces import Examined
from bench.audit.following import Followed, Kept, Moment
from bench.audit.photos import Photo, PhotoChecker
from bench.audit.sweeping import Sweep
from bench.data.boxes import Answer, Correction, answers, check_fit
from bench.data.boxes_reading import about_this_output
from bench.data.datasets import Item, hash_if_readable
from bench.observation.clip_tracks import SEARCH_EVERY
from bench.scoring.checks import disguises, pixels
from bench.scoring.checks.mixups import sketch
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, in_same_place
from facemodels.search.found import Found
from facemodels.search.second_opinion import SecondOpinion
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import Track, by_frame

MOST_FOUND = 40  # faces found in the output, the clearest first
LOST_S = 1

Compare = Callable[[Face, bool], pixels.Comparison]


def check(
    item: Item, path: Path, checker: PhotoChecker, tracks_of: Callable[[Clip], list[Track]]
) -> Photo | None:
    files, ledger, side = checker.files, account(path, is_clip=True), "the original"
    try:
        source = Clip(item.path)
        corrections = about_this_output(checker.corrections[item.file], path, source.size)
        check_fit(corrections, source.size)
        tracks, side = tracks_of(source), "the output"
        output, examiner = Clip(path), _Examiner(checker.second, corrections)
        last_s, side = examiner.go_through(source, output, tracks), "the original"
        check_fit(corrections, last_s=last_s)
        first = [sketch(next(clip.frames()).image) for clip in (source, output)]
    except ImageError as error:
        files.unchecked[item.file], ledger.unreadable = f"{side}: {error}", None
        return None
    finally:
        metadata.record(path.relative_to(checker.folder).as_posix(), ledger, files)
    if hash_if_readable(item.path) == hash_if_readable(path):
        files.unchanged.append(item.file)
    checker.note_faces(item, examined := examiner.examined())
    return Photo(item, examined, *first)


class _Examiner:
    def __init__(self, second: SecondOpinion, corrections: Sequence[Correction]) -> None:
        self._second, self._corrections = second, corrections
        self._followed: dict[tuple[Hashable, Answer | None], Followed] = {}
        self._found, self._looked_at = Kept(MOST_FOUND), set[int]()
        self._untracked: dict[object, tuple[Face, float]] = {}
        """Where and when each face that only the sweep finds was last seen."""

    def go_through(self, source: Clip, output: Clip, tracks: Sequence[Track]) -> float:
        """Returns the time of the last frame."""
        last_s, sweep = 0.0, Sweep(self._second, source.size)
        pairs = paired_frames(source, output, tracks)
        for (frame, shown), present in zip(pairs, by_frame(tracks), strict=False):
            self._look(frame, shown, present, sweep, is_paired=True)
            last_s = frame.time_s
        sweep = Sweep(self._second, source.size)
        for frame, shown, present in _unpaired(source, output, tracks, self._looked_at):
            self._look(frame, shown, present, sweep, is_paired=False)
        return last_s

    def examined(self) -> Examined:
        examined = Examined(candidates=self._found.candidates(None))
        for index, each in enumerate(self._followed.values()):
            examined.faces.append(each.face)
            examined.candidates += each.shown.candidates(index) if each.face.crop else []
        faces.doubt_small_reversals(examined.faces)
        return examined

    def _look(
        self, frame: Frame, shown: Frame, present: Sequence[Track], sweep: Sweep, is_paired: bool
    ) -> None:
        moment = Moment(*_at_one_size(frame, shown), frame.time_s)
        compare = partial(pixels.compare, moment.source, moment.output)
        sighted = dict(_sightings(frame, present)) if is_paired else {}
        places: dict[Hashable, Face] = {track: track.box(frame.index) for track in present}
        for found in (swept := sweep.faces(moment.output)):
            key = self._key_of(found.face, places, frame.time_s)
            places.setdefault(key, found.face)
            is_news = key not in sighted or not sighted[key].certain
            is_missed = found.certain and not isinstance(key, Track)
            if is_news and (is_missed or compare(found.face).cover == "unchanged"):
                sighted[key] = found
        # A neighbouring frame of the output may be the nearer match, and lie outside a box's time.
        numbered = answers([*places.values()], self._corrections, shown.time_s)
        numbered |= answers([*places.values()], self._corrections, frame.time_s)
        said = {key: numbered[n] for n, key in enumerate(places) if n in numbered}

        in_output = [each.face for each in swept if each.certain]
        if frame.index % SEARCH_EVERY == 0:
            finds = search.in_changes(moment.source, moment.output, self._second.search)
            sure = [each.face for each in finds if each.certain]
            in_output += [face for face in sure if not in_same_place(face, in_output)]
            compare = partial(disguises.compare, moment.source, moment.output, found=in_output)
        self._keep(moment, in_output, [places[key] for key in said])
        for key, found in sighted.items():
            self._see(key, found, said.get(key), moment, compare)
        # A mark is about the output's frames of its own time, and each counts once.
        for each in self._corrections if shown.index not in self._looked_at else ():
            if each.action == "add" and (place := each.place_at(shown.time_s)):
                self._see(
                    each, Found(place, 1), None, replace(moment, time_s=shown.time_s), compare
                )
        self._looked_at.add(shown.index)

    def _see(
        self, key: Hashable, found: Found, answer: Answer | None, moment: Moment, compare: Compare
    ) -> None:
        if (key, answer) not in self._followed:
            self._followed[key, answer] = Followed(found, moment.time_s, answer)
        result = None if answer in faces.UNCHECKED else compare(found.face, found.certain)
        self._followed[key, answer].see(found, moment, result)

    def _key_of(self, face: Face, places: Mapping[Hashable, Face], time_s: float) -> Hashable:
        """Its track, or else what stands for it from frame to frame."""
        self._untracked = {
            key: seen for key, seen in self._untracked.items() if abs(time_s - seen[1]) <= LOST_S
        }
        earlier = {key: place for key, (place, _) in self._untracked.items() if key not in places}
        for known in (places, earlier):
            if same := in_same_place(face, known.values()):
                key = next(key for key, place in known.items() if place is same)
                break
        else:
            key = object()
        if not isinstance(key, Track):
            self._untracked[key] = face, time_s
        return key

    def _keep(self, moment: Moment, found: Sequence[Face], excused: Sequence[Face]) -> None:
        for face in found:
            if not (in_same_place(face, excused) or pixels.is_plain(moment.output, face)):
                sharpness = pixels.compare(moment.source, moment.output, face).sharpness
                self._found.offer(sharpness, moment.output, face)


def _sightings(frame: Frame, present: Sequence[Track]) -> Iterator[tuple[Hashable, Found]]:
    for track in present:
        index, found = track.nearest(frame.index)
        if index == frame.index:
            yield track, found


def _unpaired(
    source: Clip, output: Clip, tracks: Sequence[Track], paired: set[int]
) -> Iterator[tuple[Frame, Frame, list[Track]]]:
    """The output's frames that a faster rate adds, or that were slipped in, each with the source's
    latest frame and its tracks."""
    sources = zip(source.frames(), by_frame(tracks), strict=False)
    latest = coming = None
    for shown in (each for each in output.frames() if each.index not in paired):
        latest = latest or next(sources)
        while (coming := coming or next(sources, None)) and coming[0].time_s <= shown.time_s:
            latest, coming = coming, None
        yield latest[0], shown, latest[1]


def _at_one_size(frame: Frame, shown: Frame) -> tuple[Image.Image, Image.Image]:
    """The source's size, with no more detail in the source than a smaller output can have."""
    if shown.clip.size[0] >= (size := frame.clip.size)[0]:
        return frame.image, shown.resized(size)
    return frame.resized(shown.clip.size).resize(size), shown.image.resize(size)
