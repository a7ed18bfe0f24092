"""What a suite's detectors find in an image. Each answer is computed once, and cached."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from PIL import Image

from bench.observation.cache import Cache
from bench.observation.lazy_model import LazyModel
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Size, by_prominence, merged
from facemodels.imaging.images import hash_pixels
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector
from facemodels.util.fingerprint import hash_values

MOST_FACES = 1000
VERSION = 2  # of the cache's keys: a quicker search keeps its fingerprint, and rounds otherwise


@dataclass(frozen=True)
class Picture:
    """An image that is decoded only if the cache lacks an answer about it."""

    decode: Callable[[], Image.Image]
    size: Size
    pixel_hash: str

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        return cls(lambda: image, image.size, hash_pixels(image))

    @cached_property
    def image(self) -> Image.Image:
        return self.decode()


@dataclass(frozen=True)
class Scene:
    """An image, and what each detector found in it."""

    picture: Picture
    detections: dict[str, list[Face]]

    @property
    def image(self) -> Image.Image:
        return self.picture.image

    @property
    def size(self) -> Size:
        return self.picture.size

    @property
    def pixel_hash(self) -> str:
        return self.picture.pixel_hash

    @cached_property
    def faces(self) -> list[Face]:
        """The subject first."""
        return by_prominence(merged(self.detections.values()), self.size)


def encode_faces(faces: Iterable[Face]) -> bytes:
    return json.dumps([face.values for face in faces]).encode()


def decode_faces(stored: bytes) -> list[Face]:
    return [Face.of_values(*values) for values in json.loads(stored)]


class FaceFinder:
    def __init__(self, names: Sequence[str], loader: ModelLoader, cache: Cache) -> None:
        self._cache = cache
        self.detectors = {name: LazyModel(name, Detector, loader, cache) for name in names}

    def scene(self, image: Image.Image | Picture) -> Scene:
        picture = image if isinstance(image, Picture) else Picture.of(image)
        keys = [
            hash_values(picture.pixel_hash, d.fingerprint, VERSION) for d in self.detectors.values()
        ]
        detections = {}
        for name, key, stored in zip(self.detectors, keys, self._cache.get_many(keys), strict=True):
            if stored is None:
                stored = encode_faces(self.detectors[name].model.detect(picture.image))
                self._cache.put({key: stored})
            detections[name] = decode_faces(stored)
            if len(detections[name]) > MOST_FACES:
                raise ImageError(f"it shows over {MOST_FACES:,} faces; cut it into parts")
        return Scene(picture, detections)
