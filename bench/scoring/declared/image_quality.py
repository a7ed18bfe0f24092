"""How much a picture changed. Both are compared at the source's shape, 256 px at most."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

import numpy as np
from PIL import Image

from bench.errors import UsageError
from bench.observation.cache import Cache
from bench.observation.detection import Scene
from bench.observation.lazy_model import LazyModel
from bench.observation.observer import Row
from bench.results.schema import Metric
from bench.scoring.aggregate import undefined
from facemodels.loader import ModelLoader
from facemodels.protocols import ImageDistance, ImageFeatures
from facemodels.util.fingerprint import hash_values
from facemodels.util.suggestions import unknown_name

LONGEST_SIDE = 256
FACE_MARGIN = 0.25  # on each side of a box, in its sizes
HIGHEST_PSNR_DB = 100.0  # equal pictures would give infinity
SSIM_WINDOW = 11
OPTIONAL = {"lpips": "lpips", "fid": "inception", "kid": "inception"}
ENOUGH_IMAGES = {"fid": 2048, "kid": 100}
NEW_LAYOUT = "a new picture can't be compared with its source pixel by pixel"
NOTHING_TO_COMPARE = "no image is large enough, or has anything outside its faces"


def quality_models(wanted: Sequence[str]) -> list[str]:
    for name in wanted:
        if name not in OPTIONAL:
            raise UsageError(unknown_name("--quality figure", name, OPTIONAL))
    return [OPTIONAL[name] for name in wanted]


def _at_one_size(source: Scene, output: Scene) -> list[Image.Image]:
    scale = min(1, LONGEST_SIDE / max(source.image.size))
    width, height = (max(1, round(side * scale)) for side in source.image.size)
    return [s.image.resize((width, height), Image.Resampling.BICUBIC) for s in (source, output)]


def _of_pixels(source: Scene, output: Scene) -> dict[str, float]:
    from skimage.metrics import peak_signal_noise_ratio, structural_similarity

    pair = _at_one_size(source, output)
    (old, new), figures = (np.asarray(each) for each in pair), {}
    if min(pair[0].size) >= SSIM_WINDOW:
        # Wang et al., 2004: on luminance, in a Gaussian window.
        figures["ssim"] = structural_similarity(
            *(np.asarray(each.convert("L"), np.float32) for each in pair), data_range=255,
            gaussian_weights=True, sigma=1.5, use_sample_covariance=False,
        )  # fmt: skip
    with np.errstate(divide="ignore"):
        figures["psnr_db"] = min(peak_signal_noise_ratio(old, new), HIGHEST_PSNR_DB)
    outside, scale = np.ones(old.shape[:2], bool), pair[0].width / source.image.width
    for face in source.faces:
        corners = np.reshape(face.box, (2, 2)) * scale
        grown = corners + FACE_MARGIN * (corners - corners[::-1])
        left, top, right, bottom = grown.round().clip(0).astype(int).ravel()
        outside[top:bottom, left:right] = False
    if outside.any():
        figures["outside_change"] = np.abs(old.astype(np.int16) - new)[outside].mean() / 255
    return {name: float(value) for name, value in figures.items()}


class QualityJudge:
    def __init__(
        self, wanted: Sequence[str], new_layout: bool, loader: ModelLoader, cache: Cache
    ) -> None:
        self._wanted, self._new_layout, self._cache = wanted, new_layout, cache
        models = quality_models(wanted)
        self._lpips = (
            LazyModel("lpips", ImageDistance, loader, cache) if "lpips" in models else None
        )
        self._inception = (
            LazyModel("inception", ImageFeatures, loader, cache) if "inception" in models else None
        )

    def features(self, pairs: Iterable[tuple[Scene, Scene]]) -> list[list[Row]]:
        """What `figures` needs of these sources and outputs."""
        if (inception := self._inception) is None:
            return []
        return [[self._features_of(scene, inception) for scene in pair] for pair in pairs]

    def compare(self, source: Scene, output: Scene) -> dict[str, float]:
        if self._new_layout:
            return {}
        boxes, lpips = [astuple(face) for face in source.faces], self._lpips
        key = hash_values(
            "quality", 1, source.pixel_hash, output.pixel_hash, boxes, lpips and lpips.fingerprint
        )

        def measure() -> bytes:
            figures = _of_pixels(source, output)
            distance = lpips.model.distance(*_at_one_size(source, output)) if lpips else None
            if distance is not None:
                figures["lpips"] = distance
            return json.dumps(figures).encode()

        return dict(json.loads(self._cache.get_or_make(key, measure)))

    def figures(self, features: Sequence[list[Row]]) -> Iterator[tuple[str, Metric]]:
        """Those of the whole set, and null ones for the rows' figures to replace."""
        for name in ("ssim", "psnr_db", "outside_change", *["lpips"] * bool(self._lpips)):
            yield name, undefined(NEW_LAYOUT if self._new_layout else NOTHING_TO_COMPARE)
        count = len(features)
        for name in (name for name in ENOUGH_IMAGES if name in self._wanted):
            if not self._inception or count < 2:
                yield name, undefined("it needs two images or more")
                continue
            reason = "a distance between two sets is given without an interval"
            if count < ENOUGH_IMAGES[name]:
                reason += f"; {count} images are too few, as it needs {ENOUGH_IMAGES[name]}"
                logging.getLogger("deidbench").warning("%s: %s", name.upper(), reason)
            value = self._set_distance(name, np.asarray(features), self._inception)
            yield name, Metric(value=value, low=None, high=None, n=count, reason=reason)

    def _set_distance(self, name: str, features: Row, inception: LazyModel[ImageFeatures]) -> float:
        def measure() -> bytes:
            sources, outputs = np.swapaxes(features, 0, 1)
            return repr(inception.model.set_distance(name, sources, outputs)).encode()

        key = hash_values(name, inception.fingerprint, hashlib.sha256(features.data).hexdigest())
        return float(self._cache.get_or_make(key, measure))

    def _features_of(self, scene: Scene, inception: LazyModel[ImageFeatures]) -> Row:
        key = hash_values(scene.pixel_hash, inception.fingerprint)
        stored = self._cache.get_or_make(
            key, lambda: inception.model.features(scene.image).astype("<f4").tobytes()
        )
        return np.frombuffer(stored, "<f4")
