"""Runs a suite's models on labelled images, with the same preprocessing as a run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from torch import Tensor

from bench.data.datasets import photo_folder
from bench.data.discovery import find_images, pairing_key
from bench.errors import UsageError
from bench.observation.detection import Scene
from bench.observation.observer import Observer, Row
from bench.suites.suite import Suite
from bench.util.progress import progress_display
from facemodels.errors import ImageError
from facemodels.imaging.alignment import PORTRAIT
from facemodels.imaging.faces import Face, FaceInImage
from facemodels.imaging.images import load_image
from facemodels.imaging.tensors import to_tensor
from facemodels.loader import ModelLoader

Item = TypeVar("Item")
Subjects = list[tuple[Scene, Face]]
Question = Callable[[Subjects], Sequence[Row] | Row]
PORTRAIT_SIZE = 96


class NoData(Exception):
    """The data that a check needs was not given."""


def find_dataset(data: Path, name: str) -> Path | None:
    named = (each for each in (data, data / name) if each.absolute().name.lower() == name)
    return next(filter(Path.is_dir, named), None)


@dataclass(frozen=True)
class Examiner:
    suite: Suite
    loader: ModelLoader
    observer: Observer
    data: Path
    every: int
    gaze_labels: Path | None
    training_images: Path | None
    remarks: list[str] = field(default_factory=list)

    def dataset(self, name: str) -> Path:
        if folder := find_dataset(self.data, name):
            return folder
        raise NoData(f"there is no folder {name}")

    def thinned(self, rows: Sequence[Item], source: Path) -> list[Item]:
        if len(kept := list(rows[:: self.every])) < 2:
            raise UsageError(f"{source} gives {len(kept)} examples, which is too few to measure.")
        return kept

    def paths(self, dataset: Path, files: Sequence[str]) -> list[Path]:
        photos = photo_folder(dataset)
        found = find_images(photos)
        if absent := [file for file in files if pairing_key(file) not in found]:
            raise UsageError(
                f"{photos} lacks {len(absent)} labelled images, such as {absent[0]!r}."
            )
        return [photos / found[pairing_key(file)] for file in files]

    def batches(
        self, paths: Sequence[Path], change: Callable[[Image.Image], Image.Image] | None = None
    ) -> Iterator[Subjects]:
        """An image in which no face is found still counts: the models look at its centre."""
        size = self.suite.batch_size
        with progress_display("validate", len(paths), True) as show:
            for start in range(0, len(paths), size):
                images = [load_or_refuse(path) for path in paths[start : start + size]]
                scenes = map(self.observer.scene, map(change, images) if change else images)
                yield [(s, next(iter(s.faces), Face.central(s.image.size))) for s in scenes]
                show(start + len(images))

    def answers(self, batches: Iterator[Subjects], *questions: str | Question) -> list[Row]:
        """For each question, a row for each image. A string names an evaluation model."""
        parts = [
            [self.observer.ask(q, batch) if isinstance(q, str) else q(batch) for q in questions]
            for batch in batches
        ]
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def of_portraits(self, guidance: Callable[[Tensor], Tensor]) -> Question:
        """FLUID's guidance networks take an aligned portrait, and do no face detection."""

        def ask(subjects: Subjects) -> Row:
            faces = (FaceInImage(scene.image, face) for scene, face in subjects)
            pixels = to_tensor([face.aligned(PORTRAIT, PORTRAIT_SIZE) for face in faces])
            return guidance(pixels.to(self.loader.device)).cpu().numpy()

        return ask


def load_or_refuse(path: Path) -> Image.Image:
    try:
        return load_image(path)
    except ImageError as error:
        raise UsageError(f"Can't read {path}: {error}. Replace it, or remove its label.") from None
