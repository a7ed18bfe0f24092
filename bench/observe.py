"""What a suite's judges say about one image. Each answer is computed once, and cached."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.cache import Cache
from bench.suite import Suite
from facemodels import protocols
from facemodels.catalogue import Catalogue
from facemodels.errors import ModelError
from facemodels.faces import Face, FaceInImage, by_prominence, merged
from facemodels.fingerprint import hash_values
from facemodels.images import hash_pixels

Row = NDArray[np.float32]
Observation = dict[str, Row]
"""One face's row from each role in `QUESTIONS`, and from each recogniser of the panel by name."""

# For each role that scoring needs, its protocol and the method to call.
QUESTIONS: dict[str, tuple[type[protocols.Model], str]] = {
    "sid": (protocols.Recogniser, "embed"),
    "demographics": (protocols.DemographicsJudge, "demographics"),
    "emotion": (protocols.EmotionJudge, "emotion"),
    "pose": (protocols.PoseJudge, "pose_deg"),
    "gaze": (protocols.GazeJudge, "gaze_deg"),
    "attributes": (protocols.AttributeJudge, "attributes"),
}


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


class Observer:
    def __init__(self, suite: Suite, catalogue: Catalogue, cache: Cache) -> None:
        self._cache = cache
        self._detectors = {
            name: catalogue.get(name, protocols.Detector) for name in suite.detectors
        }
        self.judge_names: dict[str, str] = {role: getattr(suite.models, role) for role in QUESTIONS}
        self._judges = {
            role: catalogue.get(name, QUESTIONS[role][0]) for role, name in self.judge_names.items()
        }
        panel = {name: catalogue.get(name, protocols.Attacker) for name in suite.panel}
        self.panel = {name: attacker.operating_point() for name, attacker in panel.items()}
        self._judges |= panel
        self.detector_names = list(self._detectors)
        self.fingerprints = {name: model.fingerprint for name, model in self._detectors.items()}
        self.fingerprints |= {self._name(r): m.fingerprint for r, m in self._judges.items()}

    def scene(self, image: Image.Image) -> Scene:
        pixel_hash, detections = hash_pixels(image), {}
        for name, detector in self._detectors.items():
            key = hash_values(pixel_hash, detector.fingerprint)
            if (stored := self._cache.get(key)) is None:
                stored = json.dumps([astuple(face) for face in detector.detect(image)]).encode()
                self._cache.put({key: stored})
            detections[name] = [
                Face(tuple(box), landmarks and tuple(map(tuple, landmarks)))
                for box, landmarks in json.loads(stored)
            ]
        return Scene(image, pixel_hash, detections)

    def observe(self, subjects: Sequence[tuple[Scene, Face]]) -> list[Observation]:
        answers = {role: self._ask(role, subjects) for role in self._judges}
        return [{role: rows[i] for role, rows in answers.items()} for i in range(len(subjects))]

    def _name(self, role: str) -> str:
        return self.judge_names.get(role, role)

    def _ask(self, role: str, subjects: Sequence[tuple[Scene, Face]]) -> list[Row]:
        judge, (_, question) = self._judges[role], QUESTIONS["sid" if role in self.panel else role]
        keys = [
            hash_values(scene.pixel_hash, astuple(face), judge.fingerprint, question)
            for scene, face in subjects
        ]
        stored = {key: value for key in keys if (value := self._cache.get(key)) is not None}
        unseen = {
            key: FaceInImage(scene.image, face)
            for key, (scene, face) in zip(keys, subjects, strict=True)
            if key not in stored
        }
        if unseen:
            ask: Callable[[list[FaceInImage]], Row] = getattr(judge, question)
            rows = ask(list(unseen.values())).astype("<f4")
            if not np.isfinite(rows).all():
                raise ModelError(f"{self._name(role)} returned NaN. Check its weights.")
            fresh = {key: row.tobytes() for key, row in zip(unseen, rows, strict=True)}
            self._cache.put(fresh)
            stored |= fresh
        return [np.frombuffer(stored[key], "<f4") for key in keys]
