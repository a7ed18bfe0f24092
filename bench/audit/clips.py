"""One clip and its output: every face is followed, and its pixels are compared in every frame."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from bench.audit import faces, metadata, search
from bench.audit.containers.accounting import account
from bench.audit.faces import Examined
from bench.audit.following import Followed, Kept, Moment
from bench.audit.photos import Photo, PhotoChecker
from bench.data.boxes import Answer, Correction, answers, check_fit
from bench.data.boxes_reading import about_this_output
from bench.data.datasets import Item, hash_if_readable
from bench.observation.clip_tracks import SEARCH_EVERY
from bench.scoring.checks import disguises, pixels
from bench.scoring.checks.mixups import sketch
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, in_same_place
from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip, Frame
from facemodels.video.tracks import Track, by_frame

MOST_FOUND = 40  # faces found in the output, the clearest first


def check(
    item: Item, path: Path, checker: PhotoChecker, tracks_of: Callable[[Clip], list[Track]]
) -> Photo | None:
    files, ledger, side = checker.files, account(path, is_clip=True), "the original"
    try:
        source = Clip(item.path)
        corrections = about_this_output(checker.corrections[item.file], path, source.size)
        check_fit(corrections, source.size)
        tracks, side = tracks_of(source), "the output"
        output, examiner = Clip(path), _Examiner(checker.finder, corrections)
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
    def __init__(self, finder: Finder, corrections: Sequence[Correction]) -> None:
        self._finder, self._corrections = finder, corrections
        self._followed: dict[tuple[Hashable, Answer | None], Followed] = {}
        self._found = Kept(MOST_FOUND)

    def go_through(self, source: Clip, output: Clip, tracks: Sequence[Track]) -> float:
        """Returns the time of the last frame."""
        paired, last_s = set[int](), 0.0
        pairs = paired_frames(source, output, tracks)
        for (frame, shown), present in zip(pairs, by_frame(tracks), strict=False):
            self._look(frame, shown, present)
            paired.add(shown.index)
            last_s = frame.time_s
        if output.expected_frames > len(paired):  # a faster frame rate, or a frame was slipped in
            before = Image.new("RGB", source.size)
            for frame in output.frames():
                image = frame.resized(source.size)
                if frame.index not in paired:
                    moment = Moment(before, image, frame.time_s)
                    found = self._in_output(moment)
                    said = answers(found, self._corrections, frame.time_s)
                    self._keep(moment, found, [found[number] for number in said])
                before = image
        return last_s

    def examined(self) -> Examined:
        examined = Examined(candidates=self._found.candidates(None))
        for index, each in enumerate(self._followed.values()):
            examined.faces.append(each.face)
            examined.candidates += each.shown.candidates(index) if each.face.crop else []
        return examined

    def _look(self, frame: Frame, shown: Frame, present: Sequence[Track]) -> None:
        moment = Moment(*_at_one_size(frame, shown), frame.time_s)
        places = [track.box(frame.index) for track in present]
        # A neighbouring frame of the output may be the nearer match, and lie outside a mark's time.
        said = answers(places, self._corrections, shown.time_s)
        said |= answers(places, self._corrections, frame.time_s)
        compare = partial(pixels.compare, moment.source, moment.output)
        if frame.index % SEARCH_EVERY == 0:
            found = self._in_output(moment)
            self._keep(moment, found, [places[number] for number in said])
            compare = partial(disguises.compare, moment.source, moment.output, found=found)
        for key, sighting, answer in self._sightings(frame, shown, present, said):
            if (key, answer) not in self._followed:
                self._followed[key, answer] = Followed(sighting, frame.time_s, answer)
            is_checked = answer not in faces.UNCHECKED
            result = compare(sighting.face, sighting.certain) if is_checked else None
            self._followed[key, answer].see(sighting, moment, result)

    def _sightings(
        self, frame: Frame, shown: Frame, present: Sequence[Track], said: dict[int, Answer]
    ) -> Iterator[tuple[Hashable, Found, Answer | None]]:
        for number, track in enumerate(present):
            index, found = track.nearest(frame.index)
            if index == frame.index:
                yield track, found, said.get(number)
        for each in (each for each in self._corrections if each.action == "add"):
            if (place := each.place_at(shown.time_s)) and each.place_at(frame.time_s):
                yield each, Found(place, 1), None

    def _in_output(self, moment: Moment) -> list[Face]:
        finds = search.in_changes(moment.source, moment.output, self._finder)
        return [each.face for each in finds if each.certain]

    def _keep(self, moment: Moment, found: Sequence[Face], excused: Sequence[Face]) -> None:
        for face in found:
            if not (in_same_place(face, excused) or pixels.is_plain(moment.output, face)):
                sharpness = pixels.compare(moment.source, moment.output, face).sharpness
                self._found.offer(sharpness, moment.output, face)


def _at_one_size(frame: Frame, shown: Frame) -> tuple[Image.Image, Image.Image]:
    """The source's size, with no more detail in the source than a smaller output can have."""
    if shown.clip.size[0] >= (size := frame.clip.size)[0]:
        return frame.image, shown.resized(size)
    return frame.resized(shown.clip.size).resize(size), shown.image.resize(size)
