"""Find the landmarks of a face that a method hid from the detectors by its levels or by a turn."""

import cmath
from collections.abc import Sequence

import numpy as np
import scipy
from PIL import Image, ImageOps

from facemodels.imaging.alignment import Placement, crop
from facemodels.imaging.faces import Face
from facemodels.protocols import Detector

MODEL = "mtcnn"
SURROUNDINGS = 1.9  # the side that is searched, in face sizes
CLOSE_PX, COARSE_PX = 96, 56
TURNS_DEG = (45, -45, 90, -90, 135, -135, 180)
LEAST_DETAIL = 0.12  # of a face's variation, in the band that holds its features


def relocated(image: Image.Image, expected: Face, detector: Detector) -> Face | None:
    if not has_features(image, expected):
        return None
    if found := _find(image, [_around(expected, 0)], CLOSE_PX, detector):
        return found[0]
    turned = _find(image, [_around(expected, each) for each in TURNS_DEG], COARSE_PX, detector)
    closer = turned and _find(image, [_around(turned[0], turned[1])], CLOSE_PX, detector)
    return closer[0] if closer else None


def _around(face: Face, turn_deg: float) -> Placement:
    left, top, right, bottom = face.box
    edge = cmath.rect(SURROUNDINGS * face.area**0.5, np.radians(turn_deg))
    return Placement(complex(left + right, top + bottom) / 2 - edge * (0.5 + 0.5j), edge)


def has_features(image: Image.Image, face: Face) -> bool:
    """A covered or heavily blurred face isn't worth a detector's time."""
    left, top, right, bottom = map(round, face.box)
    grey = np.asarray(image.crop((left, top, right, bottom)).convert("F").resize((32, 32)))
    detail = (grey - scipy.ndimage.gaussian_filter(grey, 1.5))[4:-4, 4:-4]
    return bool(detail.std() > LEAST_DETAIL * grey.std() > 0)


def _find(
    image: Image.Image, places: Sequence[Placement], size: int, detector: Detector
) -> tuple[Face, float] | None:
    """The largest face in the middle of one of the places, and that place's turn."""
    strip = Image.new("RGB", (size * len(places), size))
    for index, place in enumerate(places):
        strip.paste(ImageOps.autocontrast(crop(image, place, size), 1), (index * size, 0))
    for face in sorted(detector.detect(strip), key=lambda each: -each.area):
        middle = complex(*face.points.mean(axis=0)) / size
        index = int(np.clip(middle.real, 0, len(places) - 1))
        if abs(middle - index - (0.5 + 0.5j)) < 0.25 and face.area > (size / 4) ** 2:
            place, (left, top, right, bottom) = places[index], face.box
            corners = [[left, top], [right, top], [left, bottom], [right, bottom]]
            points = (np.array([*face.points, *corners]) @ [1, 1j] / size - index) * place.edge
            xy = np.column_stack([(points + place.corner).real, (points + place.corner).imag])
            box = (*xy[5:].min(axis=0).tolist(), *xy[5:].max(axis=0).tolist())
            return Face(box, tuple(map(tuple, xy[:5].tolist()))), place.clockwise_deg
    return None
