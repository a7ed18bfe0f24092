"""What a suite's detectors find in an image. Each answer is computed once, and cached."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from PIL import Image

from bench.observation.cache import Cache
from bench.observation.lazy_model import LazyModel
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, by_prominence, merged
from facemodels.imaging.images import hash_pixels
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector
from facemodels.util.fingerprint import hash_values

MOST_FACES = 1000


@dataclass(frozen=True)
class Scene:
    """An image, and what each detector found in it."""

    image: Image.Image
    pixel_hash: str
    detections: dict[str, list[Face]]

    @cached_property
    def faces(self) -> list[Face]:
        """The subject first."""
        return by_prominence(merged(self.detections.values()), self.image.size)


class FaceFinder:
    def __init__(self, names: Sequence[str], loader: ModelLoader, cache: Cache) -> None:
        self._cache = cache
        self.detectors = {name: LazyModel(name, Detector, loader, cache) for name in names}

    def scene(self, image: Image.Image) -> Scene:
        pixel_hash, detections = hash_pixels(image), {}
        for name, detector in self.detectors.items():
            key = hash_values(pixel_hash, detector.fingerprint)
            if (stored := self._cache.get(key)) is None:
                found = detector.model.detect(image)
                stored = json.dumps([astuple(face) for face in found]).encode()
                self._cache.put({key: stored})
            detections[name] = [
                Face(tuple(box), landmarks and tuple(map(tuple, landmarks)))
                for box, landmarks in json.loads(stored)
            ]
            if len(detections[name]) > MOST_FACES:
                raise ImageError(f"it shows over {MOST_FACES:,} faces; cut it into parts")
        return Scene(image, pixel_hash, detections)
