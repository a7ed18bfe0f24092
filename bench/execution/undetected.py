"""The face of a source in which the scoring detectors find none: a dark or sideways one, say.

No other metric can be measured there, but leaving the photo out of `privacy` would help a method
that misses such faces too.
"""

from functools import cached_property

from bench.observation.detection import Scene, decode_faces, encode_faces
from bench.observation.lazy_model import LazyModel
from bench.observation.observer import Observer
from facemodels.imaging.faces import Face
from facemodels.protocols import Finder
from facemodels.search.choice import BUILT_IN
from facemodels.util.fingerprint import hash_values

SUBJECT_SHARE = 1 / 4  # of the photo's shorter side


class Undetected:
    def __init__(self, finder: str | None, observer: Observer) -> None:
        self._name, self._observer = finder or BUILT_IN, observer

    def with_face(self, scene: Scene, is_of_a_person: bool) -> Scene | None:
        """If the photo `is_of_a_person` and no search finds the face, it is in the middle."""

        def search() -> bytes:
            finds, least = self._finder.model.find(scene.image), SUBJECT_SHARE * min(scene.size)
            return encode_faces(f.face for f in finds if f.certain or f.face.area >= least**2)

        key = hash_values("undetected faces", scene.pixel_hash, self._finder.fingerprint)
        faces = decode_faces(self._observer.cache.get_or_make(key, search))
        faces = faces or [Face.central(scene.size)] * is_of_a_person
        return Scene(scene.picture, {self._name: faces}) if faces else None

    @cached_property
    def _finder(self) -> LazyModel[Finder]:
        return self._observer.model(self._name, Finder)
