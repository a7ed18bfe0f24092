"""Every face of a photo, and what its output shows there or anywhere else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import isclose

import numpy as np
from PIL import Image

from bench.audit import overlooked, search
from bench.audit.candidates import Candidate, aligned, attacked, normalised
from bench.audit.reversible import is_reversible
from bench.data.boxes import Answer, Correction, Waypoint, added_faces, answers
from bench.scoring.checks import disguises, pixels
from facemodels.imaging.faces import Face, in_same_place
from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.search.second_opinion import SecondOpinion

# Under this size a face and its blur look alike, to a recogniser as to a person.
SMALLEST_RECOGNISED_PX = 20
SMALLEST_REVERSED_PX, REVERSIBLE_SHARE = 10, 0.3
SUBJECT_SHARE = 1 / 3  # of the photo's shorter side
SAME_SCENE_LEVELS = 8
PART_OVERLAP = 0.15
UNCHECKED = ("show", "no_face")

View = tuple[str | None, Image.Image]
"""Where in the file a picture is, or None for the one that is shown; and the picture."""


@dataclass
class SourceFace:
    face: Face
    is_sure: bool
    """If not, it may be a hand, an ear or a pattern."""
    cover: pixels.Cover = "other"
    seen_in: str | None = None
    crop: Image.Image | None = None
    """None if it is too small or too doubtful for a recogniser."""
    time_s: float | None = None
    frames: int | None = None
    """In a clip: when the box holds, and in how many frames the face is unchanged."""
    path: list[Waypoint] = field(default_factory=list)
    uncovered_path: list[Waypoint] = field(default_factory=list)
    """In a clip: where it goes, and where it does in those frames."""
    answer: Answer | None = None
    """What `--boxes` says of it."""
    is_reversible: bool = False
    is_faint: bool = False


@dataclass
class Examined:
    faces: list[SourceFace] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)


def same_shape(source: Image.Image, output: Image.Image) -> bool:
    return isclose(output.width / output.height, source.width / source.height, rel_tol=0.05)


def examine(
    source: Image.Image,
    views: Sequence[View],
    second: SecondOpinion,
    corrections: Sequence[Correction],
    new_layout: bool,
) -> Examined:
    output, finder = views[0][1], second.search
    is_comparable = same_shape(source, output)
    scale = output.width / source.width, output.height / source.height
    resized = source.resize(output.size, Image.Resampling.LANCZOS) if is_comparable else None

    def is_left(face: Face) -> bool:
        if resized is None:
            return False
        return pixels.compare(resized, output, face.scaled(*scale), False).cover == "unchanged"

    faces = _source_faces(source, second, is_left)
    for added in added_faces(corrections):
        if same := in_same_place(added, [each.face for each in faces]):
            marked = next(each for each in faces if each.face is same)
            marked.is_sure, marked.is_faint = True, False
        else:
            faces.append(SourceFace(added, True))
    in_output = list(_output_faces(source, views, finder, is_comparable))
    places = [
        face.scaled(source.width / view.width, source.height / view.height)
        for _, view, face in in_output
    ]
    # A face that the search missed in the original may be there all the same.
    for there in places if is_comparable and not new_layout else ():
        if not in_same_place(there, [each.face for each in faces]) and not _is_part(there, faces):
            faces.append(SourceFace(there, True))
    for number, answer in answers([each.face for each in faces], corrections).items():
        faces[number].answer = answer

    examined = Examined(faces)
    for (name, view, face), there in zip(in_output, places, strict=True):
        own = in_same_place(there, [each.face for each in faces]) if is_comparable else None
        said = next((each.answer for each in faces if each.face is own), None)
        if is_large_enough(face) and not _is_excused(said, name):
            examined.candidates += attacked(aligned(view, face), None, name)
    if new_layout or not is_comparable:
        centre = Face.central(output.size)  # hiding from the search earns nothing
        if not examined.candidates and not pixels.is_plain(output, centre):
            examined.candidates += attacked(aligned(output, centre), None, None)

    found = [face for name, _, face in in_output if name is None]
    for index, each in enumerate(faces):
        if each.answer in UNCHECKED:
            continue
        if each.is_sure and is_large_enough(each.face):
            each.crop = aligned(source, each.face)
        if resized is not None:
            place = each.face.scaled(*scale)
            shown = _compare(each, place, resized, views, found)
            each.is_reversible = may_be_reversible(each.cover, each.is_sure, place) and any(
                is_reversible(resized, view, place) for _, view in shown
            )
            if each.crop and (each.cover == "unchanged" or not new_layout):
                for name, view in shown:
                    if each.cover != "unchanged" and _is_excused(each.answer, name):
                        continue
                    examined.candidates += attacked(part := aligned(view, place), index, name)
                    if each.cover in ("other", "traces"):
                        examined.candidates.append(normalised(each.crop, part, index, name, finder))
    doubt_small_reversals(faces)
    return examined


def _source_faces(
    source: Image.Image, second: SecondOpinion, is_left: Callable[[Face], bool]
) -> list[SourceFace]:
    """Those that `bench apply` finds, and the others that are clear or were left as they are."""
    finds, glimpses = second.search.survey(source)
    finds = [*finds, *search.washed_out(source, finds, second.search)]
    faces = [SourceFace(each.face, _is_sure(each, finds, source)) for each in finds]
    return faces + [
        SourceFace(each.found.face, each.found.certain, is_faint=each.is_faint)
        for each in overlooked.in_photo(source, finds, glimpses, second)
        if each.found.certain or is_left(each.found.face)
    ]


def may_be_reversible(cover: pixels.Cover, is_sure: bool, place: Face) -> bool:
    return is_sure and cover != "unchanged" and place.area >= SMALLEST_REVERSED_PX**2


def doubt_small_reversals(faces: Sequence[SourceFace]) -> None:
    """In a few pixels any cover may resemble a blur, so small faces count only if many do."""
    judged = [each for each in faces if may_be_reversible(each.cover, each.is_sure, each.face)]
    if sum(each.is_reversible for each in judged) < REVERSIBLE_SHARE * len(judged):
        for each in judged:
            each.is_reversible &= is_large_enough(each.face)


def _is_excused(answer: Answer | None, view_name: str | None) -> bool:
    """Whoever accepted an output saw only the picture that is shown."""
    return answer in UNCHECKED or (answer == "accept" and view_name is None)


def _is_part(place: Face, faces: Sequence[SourceFace]) -> bool:
    """Of a face of about its size: a much smaller face inside another is someone else's."""
    return any(place.overlap(each.face) > PART_OVERLAP for each in faces)


def _is_sure(found: Found, finds: Sequence[Found], image: Image.Image) -> bool:
    """A doubtful find that is the photo's best, and fills much of it, is its subject."""
    is_large = found.face.area >= (SUBJECT_SHARE * min(image.size)) ** 2
    return found.certain or (found is finds[0] and is_large)


def is_large_enough(face: Face) -> bool:
    left, top, right, bottom = face.box
    return min(right - left, bottom - top) >= SMALLEST_RECOGNISED_PX


def _output_faces(
    source: Image.Image, views: Sequence[View], finder: Finder, is_comparable: bool
) -> Iterator[tuple[str | None, Image.Image, Face]]:
    for name, view in views:
        only_changes = is_comparable and name is None
        for found in search.in_changes(source, view, finder) if only_changes else finder.find(view):
            if found.certain and not pixels.is_plain(view, found.face):
                yield name, view, found.face


def _compare(
    each: SourceFace, place: Face, source: Image.Image, views: Sequence[View], found: Sequence[Face]
) -> list[View]:
    """Notes what covers the face, and returns the views that show something in its place."""
    results = [(disguises.compare(source, views[0][1], place, each.is_sure, found), *views[0])]
    results += [
        (pixels.compare(source, view, place, each.is_sure), name, view) for name, view in views[1:]
    ]
    each.cover = results[0][0].cover
    if unchanged := [result for result in results if result[0].cover == "unchanged"]:
        # One that shows it plainly, or else a hidden layer, which is the cause to name.
        plain = (result for result in unchanged if not result[0].seen_in)
        clearest, name, view = next(plain, unchanged[-1])
        each.cover, each.seen_in = "unchanged", name or clearest.seen_in
        return [(name, view)]
    return [(name, view) for result, name, view in results if result.cover != "empty"]


def shows_only_the_output(
    thumbnail: Image.Image, source: Image.Image, output: Image.Image, faces: Sequence[Face]
) -> bool:
    """Whether each face in it is much nearer to the output's than to the source's."""
    old, new = (each.resize(thumbnail.size, Image.Resampling.BOX) for each in (source, output))

    def distance(image: Image.Image, face: Face) -> float:
        left, top, right, bottom = map(round, face.box)
        a, b = (each.crop((left, top, right + 1, bottom + 1)) for each in (image, thumbnail))
        return float(np.abs(np.asarray(a, np.int16) - np.asarray(b)).mean())

    places = [f.scaled(new.width / source.width, new.height / source.height) for f in faces]
    is_same_scene = distance(new, Face((0, 0, new.width - 1, new.height - 1))) < SAME_SCENE_LEVELS
    return (
        is_same_scene
        and bool(places)
        and all(distance(new, f) < distance(old, f) / 2 for f in places)
    )
