"""FID and KID between the sources and the outputs, as two sets of whole pictures."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from bench.observation.detection import Scene
from bench.observation.observer import Observer, Row
from bench.results.schema import Metric
from bench.scoring.aggregation import undefined
from bench.scoring.declaration import NOT_NEGATIVE, UNBOUNDED, Declaration, Evidence, Findings, Pair
from facemodels.protocols import ImageFeatures
from facemodels.util.fingerprint import hash_values

MODEL = "inception"
ENOUGH_IMAGES = {"fid": 2048, "kid": 100}


def _features_of(scene: Scene, observer: Observer) -> Row:
    inception = observer.model(MODEL, ImageFeatures)
    stored = observer.cache.get_or_make(
        hash_values(scene.pixel_hash, inception.cache_key),
        lambda: inception.model.features(scene.image).astype("<f4").tobytes(),
    )
    return np.frombuffer(stored, "<f4")


def _features(pairs: Sequence[Pair]) -> list[list[Row]]:
    return [[_features_of(side, p.observer) for side in (p.source, p.output)] for p in pairs]


def _distance(name: str, evidence: Evidence) -> Findings:
    features, observer = np.asarray(evidence.kept.get(_features, ())), evidence.observer
    if (count := len(features)) < 2:
        return Findings(metrics={name: undefined("it needs two images or more")})
    reason = "a distance between two sets is given without an interval"
    if count < ENOUGH_IMAGES[name]:
        reason += f"; {count} images are too few, as it needs {ENOUGH_IMAGES[name]}"
        logging.getLogger("deidbench").warning("%s: %s", name.upper(), reason)
    inception = observer.model(MODEL, ImageFeatures)

    def measure() -> bytes:
        sources, outputs = np.swapaxes(features, 0, 1)
        return repr(inception.model.set_distance(name, sources, outputs)).encode()

    key = hash_values(name, inception.cache_key, hashlib.sha256(features.data).hexdigest())
    value = float(observer.cache.get_or_make(key, measure))
    return Findings(
        metrics={name: Metric(value=value, low=None, high=None, n=count, reason=reason)}
    )


METRICS = [
    Declaration(
        name=name,
        label=name.upper(),
        meaning=f"The {kind} distance between the Inception features of sources and outputs.",
        better="lower",
        range=ends,
        models=(MODEL,),
        keep=_features,
        per_run=partial(_distance, name),
        aggregation=None,
        table="quality",
    )
    for name, kind, ends in (("fid", "Fréchet", NOT_NEGATIVE), ("kid", "kernel", UNBOUNDED))
]
