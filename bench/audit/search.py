"""Faces that the search for a photo's subject passes over: small ones, and turned ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import ceil

from PIL import Image

from bench.observation.detection import Scene
from bench.observation.observer import Observer
from facemodels.imaging.faces import Face, in_same_place

SMALLEST_FACE_PX = 40
REDUCTION = 2  # the detectors find faces from 20 px
TILE_PX = 3200  # reduced, it is the most that a detector is shown
OVERLAP_PX = 320  # a larger face is found in the whole photo
CLOSE_UP_PX = 240
TURNS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


def with_small_faces(scene: Scene, observer: Observer) -> Scene:
    """The detectors see a large photo much reduced, so it is searched again in tiles."""
    image, small = scene.image, list[Face]()
    if max(image.size) <= TILE_PX:
        return scene
    for (left, right), (top, bottom) in product(_spans(image.width), _spans(image.height)):
        for found in observer.scene(image.reduce(REDUCTION, (left, top, right, bottom))).faces:
            face = found.scaled(REDUCTION, REDUCTION).shifted(left, top)
            if in_same_place(face, [*scene.faces, *small]) is None:
                small += _confirmed(face, image, observer)
    first = next(iter(scene.detections))
    return replace(scene, detections=scene.detections | {first: scene.detections[first] + small})


def turned_faces(scene: Scene, observer: Observer) -> Iterator[tuple[Scene, Face]]:
    """MTCNN also finds an upright face in the other turns, where it would only match by chance."""
    small = scene.image.reduce(ceil(max(scene.image.size) / TILE_PX))
    upright = any(_undisputed(face, scene) for face in scene.faces)
    for turned in (observer.scene(small.transpose(turn)) for turn in TURNS):
        yield from ((turned, f) for f in turned.faces if not upright or _undisputed(f, turned))


def _undisputed(face: Face, scene: Scene) -> bool:
    return all(in_same_place(face, faces) for faces in scene.detections.values())


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, ceil((length - OVERLAP_PX) / (TILE_PX - OVERLAP_PX)))
    step = ceil((length - OVERLAP_PX) / count)
    return [(i * step, min(length, (i + 1) * step + OVERLAP_PX)) for i in range(count)]


def _confirmed(face: Face, image: Image.Image, observer: Observer) -> list[Face]:
    """As it is found in a close-up. So large an area gives false finds, which would all match."""
    left, top, right, bottom = map(round, face.box)
    side = max(right - left, bottom - top, 1)
    left, top, scale = left - side, top - side, CLOSE_UP_PX / (3 * side)
    close_up = image.crop((left, top, left + 3 * side, top + 3 * side)).resize((CLOSE_UP_PX,) * 2)
    found = (
        f.scaled(1 / scale, 1 / scale).shifted(left, top) for f in observer.scene(close_up).faces
    )
    return [same] if (same := in_same_place(face, found)) else []
