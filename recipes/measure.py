"""Measure the embedded networks on labelled test data: `python -m recipes.measure FOLDER`.

The folder is laid out as `BENCH_TEST_DATA` is; CONTRIBUTING.md describes it.
"""

import argparse
import csv
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

import metrics
from bench.cache import Cache
from bench.observe import Observer
from bench.suite import load_suite
from facemodels.alignment import PORTRAIT, crop
from facemodels.catalogue import Catalogue
from facemodels.embedded.models import EmbeddedJudge, EmbeddedReagent, EmbeddedRecogniser
from facemodels.embedded.networks import AGE_BANDS
from facemodels.faces import Face, FaceInImage
from facemodels.images import load_image
from facemodels.labels import ATTRIBUTES, EMOTIONS, split_demographics
from facemodels.tensors import to_tensor
from recipes.judge import demographic_classes
from recipes.prior import SIZE
from recipes.reagent import FACE_CLASSES

Array = NDArray[np.float32]
Figures = dict[str, float]
BATCH = 32


def _in_batches(ask: Callable[[Sequence[FaceInImage]], Array], faces: list[FaceInImage]) -> Array:
    return np.concatenate([ask(faces[i : i + BATCH]) for i in range(0, len(faces), BATCH)])


def _verification_accuracy(distances: NDArray[np.float64], same: NDArray[np.bool_]) -> float:
    """Each half of the pairs is decided at the threshold that is best on the other half."""
    correct = (distances[None] <= distances[:, None]) == same
    even = np.arange(len(same)) % 2 == 0
    halves = [
        correct[fit][correct[fit][:, fit].mean(1).argmax(), ~fit].mean() for fit in (even, ~even)
    ]
    return float(np.mean(halves))


class Measurements:
    """Faces are found by MTCNN. `every` thins each dataset, for a quicker look."""

    def __init__(self, data: Path, cache: Cache, every: int = 1) -> None:
        catalogue = Catalogue()
        self._data, self._every = data, every
        suite = load_suite("embedded").model_copy(update={"detectors": ["mtcnn"]})
        self._observer = Observer(suite, catalogue, cache)
        self._recognisers = {
            name.removeprefix("embedded-"): catalogue.get(name, EmbeddedRecogniser).embed
            for name in suite.panel
        }
        self._judge = catalogue.get("embedded-judge", EmbeddedJudge)
        self._reagent = catalogue.get("embedded-reagent", EmbeddedReagent)

    def identity(self) -> Figures:
        lines = (self._data / "lfw/pairsDevTest.txt").read_text().splitlines()[1 :: self._every]
        pairs = [line.split() for line in lines]
        same = np.array([len(pair) == 3 for pair in pairs])
        files = [
            f"lfw/lfw/{name}/{name}_{int(number):04}.jpg"
            for pair in pairs
            for name, number in (pair[:2], (pair[0], pair[2]) if len(pair) == 3 else pair[2:])
        ]
        faces, figures = self._faces(files), {}
        for name, embed in {**self._recognisers, "reagent": self._identities}.items():
            embeddings = _in_batches(embed, faces)
            distances = metrics.sid(embeddings[::2], embeddings[1::2])
            figures[f"{name}: LFW accuracy"] = _verification_accuracy(distances, same)
            figures[f"{name}: SID of one person"] = distances[same].mean()
            figures[f"{name}: SID of strangers"] = distances[~same].mean()
        return figures

    def attributes(self) -> Figures:
        lines = (self._data / "celeba/list_attr_celeba.txt").read_text().splitlines()
        rows = [line.split() for line in lines[2 :: self._every]]
        present = np.array([row[1:] for row in rows]) == "1"
        faces = self._faces([f"celeba/img_align_celeba/{row[0]}" for row in rows])
        judged = _in_batches(self._judge.attributes, faces) > 0.5
        guided = _in_batches(self._attribute_logits, faces) > 0
        return {
            f"judge: {len(ATTRIBUTES)} attributes": (judged == present).mean(),
            f"reagent: {len(ATTRIBUTES)} attributes": (guided == present).mean(),
            "majority class": np.maximum(present.mean(0), 1 - present.mean(0)).mean(),
        }

    def mask(self) -> Figures:
        files = [row["file"] for row in self._labels("celeba-hq")]
        overlaps = []
        for file, face in zip(
            files, self._faces([f"celeba-hq/images/{f}" for f in files]), strict=True
        ):
            with Image.open((self._data / "celeba-hq/masks" / file).with_suffix(".png")) as classes:
                inside = Image.fromarray(
                    np.isin(np.asarray(classes), FACE_CLASSES).astype(np.uint8) * 255
                )
            true = np.asarray(crop(inside, face.placement(PORTRAIT), SIZE)) > 127
            found = self._reagent.face_mask(self._portraits([face]))[0, 0].numpy() > 0.5
            overlaps.append((true & found).sum() / (true | found).sum())
        return {"reagent: mask IoU": float(np.mean(overlaps))}

    def demographics(self) -> Figures:
        rows = self._labels("fairface")
        gender, ethnicity, band = np.array([demographic_classes(row) for row in rows]).T
        faces = self._faces([f"fairface/{row['file']}" for row in rows])
        guesses = _in_batches(self._judge.demographics, faces)
        genders, ethnicities, years = map(
            np.array, zip(*map(split_demographics, guesses), strict=True)
        )
        guessed_band = np.abs(years[:, None] - list(AGE_BANDS.values())).argmin(1)
        return {
            "judge: gender": (genders.argmax(1) == gender).mean(),
            "judge: ethnicity": (ethnicities.argmax(1) == ethnicity).mean(),
            "judge: age band, within one": (np.abs(guessed_band - band) <= 1).mean(),
        }

    def emotion(self) -> Figures:
        rows = self._labels("fer2013")
        guesses = _in_batches(
            self._judge.emotion, self._faces([f"fer2013/{r['file']}" for r in rows])
        )
        return {
            "judge: emotion": (
                guesses.argmax(1) == [EMOTIONS.index(r["emotion"]) for r in rows]
            ).mean()
        }

    def pose(self) -> Figures:
        rows = [row for row in self._labels("aflw2000") if abs(float(row["yaw_deg"])) <= 60]
        angles = ("pitch", "yaw", "roll")
        true = np.array([[row[f"{angle}_deg"] for angle in angles] for row in rows], dtype=float)
        faces = self._faces([f"aflw2000/{row['file']}" for row in rows])
        errors = metrics.angle_deviation_deg(_in_batches(self._judge.pose_deg, faces), true).mean(0)
        return {f"judge: {angle} error in degrees": errors[i] for i, angle in enumerate(angles)}

    def _labels(self, dataset: str) -> list[dict[str, str]]:
        lines = (self._data / dataset / "labels.csv").read_text(encoding="utf-8").splitlines()
        return list(csv.DictReader(lines))[:: self._every]

    def _faces(self, files: Sequence[str]) -> list[FaceInImage]:
        """An image in which no face is found still counts, with its centre."""
        scenes = (self._observer.scene(load_image(self._data / file)) for file in files)
        return [
            FaceInImage(s.image, next(iter(s.faces), Face.central(s.image.size))) for s in scenes
        ]

    def _portraits(self, faces: Sequence[FaceInImage]) -> torch.Tensor:
        return to_tensor([face.aligned(PORTRAIT, SIZE) for face in faces])

    def _identities(self, faces: Sequence[FaceInImage]) -> Array:
        return self._reagent.identity(self._portraits(faces)).numpy()

    def _attribute_logits(self, faces: Sequence[FaceInImage]) -> Array:
        return self._reagent.attribute_logits(self._portraits(faces)).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with closing(Cache(persistent=True)) as cache:
        m = Measurements(data, cache)
        for measure in (m.identity, m.attributes, m.mask, m.demographics, m.emotion, m.pose):
            for name, value in measure().items():
                print(f"{name:40}{value:.3f}", flush=True)


if __name__ == "__main__":
    main()
