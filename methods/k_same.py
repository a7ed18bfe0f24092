"""k-Same-Pixel (Newton, Sweeney and Malin, 2005): each face becomes the mean of k similar ones."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facemodels.imaging.alignment import INNER, PORTRAIT, Placement, crop
from facemodels.imaging.images import hash_pixels
from methods.base import Context, ParameterError, Photo, Progress
from methods.baselines import KSameParameters
from methods.faces.blending import blend_back

SIZE = 128
THUMBNAIL = 16


def _groups(thumbnails: NDArray[np.float32], k: int) -> list[NDArray[np.intp]]:
    """Group the first remaining face with its nearest neighbours. The last group has under 2k."""
    left, groups = np.arange(len(thumbnails)), []
    lengths = np.square(thumbnails).sum(axis=1)
    while len(left) >= 2 * k:
        distances = (lengths - 2 * (thumbnails @ thumbnails[left[0]]))[left]
        nearest = np.argsort(distances, kind="stable")[:k]
        groups.append(left[nearest])
        left = np.delete(left, nearest)
    return [*groups, left]


class KSame:
    models: Mapping[str, str] = {}
    seen: Sequence[str] = ()

    def __init__(self, parameters: KSameParameters, context: Context) -> None:
        self._k = parameters.k
        self._crops = tempfile.TemporaryFile()  # noqa: SIM115 (a large dataset's don't fit in memory)
        self._offsets: dict[tuple[str, int], list[int]] = {}
        """For a photo's pixels and a face's number, where the crops of its group are stored."""

    def prepare(self, photos: Iterable[Photo]) -> None:
        faces = {}
        for photo in photos:
            pixels = hash_pixels(photo.image)
            for number, face in enumerate(photo.faces):
                inner = crop(photo.image, Placement.fit(face.points, INNER), THUMBNAIL)
                faces[pixels, number] = self._crops.tell(), np.asarray(inner.convert("L")).ravel()
                self._crops.write(
                    crop(photo.image, Placement.fit(face.points, PORTRAIT), SIZE).tobytes()
                )
        if len(faces) < self._k:
            raise ParameterError(
                f"k={self._k} needs that many faces, and there are {len(faces)}. Lower -p k."
            )
        keys = sorted(faces)  # by content, so that file names don't decide the groups
        thumbnails = np.array([faces[key][1] for key in keys], np.float32)
        for group in _groups(thumbnails, self._k):
            offsets = [faces[keys[member]][0] for member in group]
            self._offsets |= {keys[member]: offsets for member in group}

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        return [self._replace_faces(photo) for photo in photos]

    def close(self) -> None:
        self._crops.close()

    def _replace_faces(self, photo: Photo) -> Image.Image:
        image, pixels = photo.image, hash_pixels(photo.image)
        for number, face in reversed(list(enumerate(photo.faces))):  # the subject on top
            at, mean = (
                Placement.fit(face.points, PORTRAIT),
                self._mean(self._offsets[pixels, number]),
            )
            image = blend_back(image, crop(image, at, SIZE), mean, np.zeros((SIZE, SIZE)), at)
        return image

    def _mean(self, offsets: Sequence[int]) -> Image.Image:
        total = np.zeros((SIZE, SIZE, 3))
        for offset in offsets:
            self._crops.seek(offset)
            total += np.frombuffer(self._crops.read(total.size), np.uint8).reshape(total.shape)
        return Image.fromarray((total / len(offsets)).round().astype(np.uint8))
