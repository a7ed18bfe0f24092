"""Where the evaluation models look for the subject in an output."""

from dataclasses import dataclass
from math import isclose

import numpy as np
from PIL import Image, ImageChops

from bench.observation.detection import Scene
from facemodels.imaging.faces import Face, Size, in_same_place
from facemodels.imaging.orientation import turn_that_restores

NEW_LAYOUT_HINT = (
    "if the method makes a new picture, declare new_layout, or pass --new-layout to `bench score`"
)
UNCHANGED_LEVELS = 2  # of 255, which a good JPEG keeps within
SKETCH_PX, SAME_SKETCH = 12, 0.85  # the second is a correlation


class LayoutError(Exception):
    """An output's face is not where its source's was."""


@dataclass(frozen=True)
class Look:
    """Where the models look in an output, and which detectors found a face there."""

    face: Face
    detected: dict[str, bool]


def look_at(source: Scene, output: Scene, new_layout: bool, built_in: bool = False) -> Look:
    """Hiding from the detectors earns no privacy: the models then look where the face should be.

    A built-in method declares its layout rightly, so a seeming move fails no image.
    """
    size = output.image.size
    if new_layout:
        found = next(iter(output.faces), None)
        face = found or Face.central(size)
    else:
        if not built_in:
            _require_upright(source.image, output.image)
        expected = expected_faces(source, size)
        found = in_same_place(expected[0], output.faces)
        reshaped = not isclose(
            size[0] / size[1], source.image.width / source.image.height, rel_tol=0.05
        )
        strays = (_is_stray(face, source, output, reshaped) for face in output.faces)
        if found is None and not built_in and any(strays):
            # The models would look at the background, and the face beside it would pass for gone.
            raise LayoutError(f"the output's face is not where the source's was; {NEW_LAYOUT_HINT}")
        # Aligning one side by landmarks and the other by a bare box would itself be a difference.
        face = found if found and found.landmarks and expected[0].landmarks else expected[0]
    detected = {
        name: found is not None and in_same_place(found, faces) is not None
        for name, faces in output.detections.items()
    }
    return Look(face, detected)


def _require_upright(source: Image.Image, output: Image.Image) -> None:
    """An untouched face that lies on its side looks like a stranger's to a recogniser."""
    (width, height), shape = source.size, output.width / output.height
    swapped = isclose(shape, height / width, rel_tol=0.02) and not isclose(
        width, height, rel_tol=0.05
    )
    if swapped or turn_that_restores(source, output) not in (None, Image.Transpose.FLIP_LEFT_RIGHT):
        raise LayoutError(
            "the output lies on its side or upside down, as when a tool ignores EXIF orientation; "
            f"turn it upright, or, {NEW_LAYOUT_HINT}"
        )


def expected_faces(source: Scene, size: Size) -> list[Face]:
    width, height = source.size
    return [face.scaled(size[0] / width, size[1] / height) for face in source.faces]


def _is_stray(face: Face, source: Scene, output: Scene, reshaped: bool) -> bool:
    """Whether this looks like the subject in another place, and not like a detector's slip."""
    size = output.image.size
    expected = expected_faces(source, size)
    cut_off_bystander = face.crosses_edge(size) and not face.overlap(Face.central(size))
    if cut_off_bystander or in_same_place(face, expected) or _was_there(face, source, output):
        return False
    undisputed = all(in_same_place(face, faces) for faces in output.detections.values())
    apart = reshaped or max(map(face.overlap, expected)) < 0.15
    large = face.area > expected[0].area / 4
    return undisputed or (apart and large and _mostly_changed(face, source.image, output.image))


def _was_there(face: Face, source: Scene, output: Scene) -> bool:
    """A filter changes every pixel, and may make a collar look like a face. It keeps the shapes."""
    (width, height), (across, down) = source.size, output.size
    places = (source, face.scaled(width / across, height / down)), (output, face)
    parts = (s.image.resize((SKETCH_PX,) * 2, box=place.region(0, s.size)) for s, place in places)
    old, new = (np.asarray(each.convert("L")).ravel() for each in parts)
    return bool(old.std() and new.std() and abs(np.corrcoef(old, new)[0, 1]) >= SAME_SKETCH)


def _mostly_changed(face: Face, source: Image.Image, output: Image.Image) -> bool:
    """A face that moves changes the pixels where it lands."""
    left, top, right, bottom = (max(0, round(edge)) for edge in face.box)
    change = np.asarray(ImageChops.difference(source.resize(output.size), output))
    return bool(np.median(change[top:bottom, left:right]) > UNCHANGED_LEVELS)
