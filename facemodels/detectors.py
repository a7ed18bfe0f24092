"""The two detectors of FLUID's detectability score."""

from collections.abc import Callable
from importlib.metadata import version

import dlib
import numpy as np
import torch
from PIL import Image, ImageOps

from facemodels.devices import one_torch_thread
from facemodels.imaging.faces import Face
from facemodels.mtcnn import Cascade
from facemodels.util.fingerprint import hash_values

SEARCH_VERSION = 1  # part of the fingerprints: raise it with any change to how faces are sought
LONGEST_SIDE = 1600
SHORTEST_SIDE = 32  # MTCNN fails on an image smaller than its smallest face
HOG_SMALLEST_FACE = 80


def reduced(image: Image.Image) -> Image.Image:
    """Reduced to the largest size that a detector is given."""
    scale = min(1, LONGEST_SIDE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def _search(image: Image.Image, find: Callable[[Image.Image], list[Face]]) -> list[Face]:
    small = reduced(image)
    width, height = small.size
    faces = find(small) if min(width, height) >= SHORTEST_SIDE else []
    if not faces or any(face.crosses_edge(small.size) for face in faces):
        # Both detectors need a margin, which a tight crop lacks. MTCNN even stretches what it
        # sees of a face at the edge, and then misplaces its landmarks.
        border = max(min(width, height) // 4, SHORTEST_SIDE // 2)
        padded = ImageOps.expand(small, border, "grey")
        again = [face.shifted(-border, -border) for face in find(padded)]
        faces = again + [face for face in faces if not any(map(face.overlap, again))]
    return [face.scaled(image.width / width, image.height / height) for face in faces]


class DlibHog:
    """dlib's frontal face detector. It has no landmarks, and runs on the CPU on any device."""

    def __init__(self, device: torch.device) -> None:
        self._detector = dlib.get_frontal_face_detector()
        self.fingerprint = hash_values("dlib-hog", dlib.__version__, SEARCH_VERSION)

    def detect(self, image: Image.Image) -> list[Face]:
        return _search(image, self._find)

    def _find(self, image: Image.Image) -> list[Face]:
        upsamplings = 1 if min(image.size) >= HOG_SMALLEST_FACE else 2
        boxes = self._detector(np.array(image), upsamplings)
        return [Face((box.left(), box.top(), box.right() + 1, box.bottom() + 1)) for box in boxes]


class Mtcnn:
    """MTCNN with the weights and the default thresholds of facenet-pytorch."""

    def __init__(self, device: torch.device) -> None:
        self._cascade = Cascade(device)
        self.fingerprint = hash_values("mtcnn", version("facenet-pytorch"), SEARCH_VERSION)

    def detect(self, image: Image.Image) -> list[Face]:
        # Threads change the rounding, and a face must not depend on which process was given it.
        with one_torch_thread():
            return _search(image, self._find)

    def _find(self, image: Image.Image) -> list[Face]:
        return [face for face, _ in self._cascade.faces(image)]
