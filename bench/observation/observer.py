"""What a suite's judges say about one image. Each answer is computed once, and cached."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.observation.cache import Cache
from bench.observation.detection import FaceFinder, Scene
from bench.observation.lazy_model import LazyModel
from bench.observation.match_rates import with_strength
from bench.results.metric_names import Lineup
from bench.suites.extra_attackers import ExtraAttacker
from bench.suites.suite import Suite
from facemodels import protocols
from facemodels.errors import ModelError
from facemodels.imaging.faces import Face, FaceInImage
from facemodels.loader import ModelLoader
from facemodels.util.adaptive_batch import AdaptiveBatch
from facemodels.util.fingerprint import hash_values

Row = NDArray[np.float32]

# For each role that scoring needs, its protocol and the method to call.
QUESTIONS: dict[str, tuple[type[protocols.Model], str]] = {
    "sid": (protocols.Recogniser, "embed"),
    "demographics": (protocols.DemographicsClassifier, "demographics"),
    "emotion": (protocols.EmotionClassifier, "emotion"),
    "pose": (protocols.PoseEstimator, "pose_deg"),
    "gaze": (protocols.GazeEstimator, "gaze_deg"),
    "attributes": (protocols.AttributeClassifier, "attributes"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    """One face's row from each role in `QUESTIONS`, and from each attacker by name.

    A run keeps two for each pair, so they share their batch's tables.
    """

    tables: dict[str, Row]
    index: int

    def __getitem__(self, key: str) -> Row:
        row: Row = self.tables[key][self.index]
        return row


def scoring_models(suite: Suite, extras: Sequence[ExtraAttacker] = ()) -> list[str]:
    judges = (getattr(suite.models, role) for role in QUESTIONS)
    return [*suite.detectors, *judges, *suite.panel, *(each.model for each in extras)]


class Observer:
    def __init__(
        self, suite: Suite, loader: ModelLoader, cache: Cache, extras: Sequence[ExtraAttacker] = ()
    ) -> None:
        self._cache, finder = cache, FaceFinder(suite.detectors, loader, cache)
        self.scene, self.detector_names = finder.scene, list(finder.detectors)
        self.judge_names: dict[str, str] = {role: getattr(suite.models, role) for role in QUESTIONS}
        self.judges: dict[str, LazyModel[Any]] = {
            role: LazyModel(name, QUESTIONS[role][0], loader, cache)
            for role, name in self.judge_names.items()
        }
        """By role, and the attackers by name."""
        self.panel = list(suite.panel)
        self.attackers: dict[str, protocols.OperatingPoint] = {}
        """The panel, and then the extra ones."""
        for each in (*(ExtraAttacker(name, name, None) for name in self.panel), *extras):
            model = LazyModel(each.model, protocols.Attacker, loader, cache)
            self.judges[each.name] = model
            point = model.operating_point()
            if each.threshold and each.threshold != point.threshold:
                point = protocols.OperatingPoint(each.threshold, distance=point.distance)
            self.attackers[each.name] = with_strength(point, model.fingerprint)
        self._batching = {key: AdaptiveBatch(self._name(key)) for key in self.judges}
        self.fingerprints = {name: model.fingerprint for name, model in finder.detectors.items()}
        """Of the suite's own models."""
        self.fingerprints |= {
            self._name(key): self.judges[key].fingerprint for key in (*QUESTIONS, *self.panel)
        }

    @property
    def lineup(self) -> Lineup:
        return Lineup(self.detector_names, self.judge_names, self.panel, list(self.attackers))

    def observe(self, subjects: Sequence[tuple[Scene, Face]]) -> list[Observation]:
        shown = [self._shown(*subject) for subject in subjects]  # the judges share their memos
        tables = {key: np.array(self._ask(key, subjects, shown)) for key in self.judges}
        return [Observation(tables, index) for index in range(len(subjects))]

    def ask(self, key: str, subjects: Sequence[tuple[Scene, Face]]) -> list[Row]:
        """One of `judges`."""
        return self._ask(key, subjects, [self._shown(*subject) for subject in subjects])

    def _shown(self, scene: Scene, face: Face) -> FaceInImage:
        shown = FaceInImage(scene.image, face)
        shown.memo.update({self.fingerprints[n]: found for n, found in scene.detections.items()})
        return shown

    def _ask(
        self, key: str, subjects: Sequence[tuple[Scene, Face]], shown: Sequence[FaceInImage]
    ) -> list[Row]:
        judge, (_, question) = self.judges[key], QUESTIONS["sid" if key in self.attackers else key]
        hashes = [
            hash_values(scene.pixel_hash, astuple(face), judge.fingerprint, question)
            for scene, face in subjects
        ]
        stored = {each: value for each in hashes if (value := self._cache.get(each)) is not None}
        unseen = {
            each: face for each, face in zip(hashes, shown, strict=True) if each not in stored
        }
        if unseen:
            ask: Callable[[Sequence[FaceInImage]], Row] = getattr(judge.model, question)
            rows = np.array(self._batching[key].map(ask, list(unseen.values())), "<f4")
            if not np.isfinite(rows).all() or (question == "embed" and not rows.any(axis=1).all()):
                raise ModelError(f"{self._name(key)} returned NaN or zeros. Check its weights.")
            fresh = {each: row.tobytes() for each, row in zip(unseen, rows, strict=True)}
            self._cache.put(fresh)
            stored |= fresh
        return [np.frombuffer(stored[each], "<f4") for each in hashes]

    def _name(self, key: str) -> str:
        return self.judge_names.get(key, key)
