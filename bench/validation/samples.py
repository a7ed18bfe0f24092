"""Whether the generative models' samples show a face, and whether they copy training images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bench.data.datasets import photo_folder
from bench.data.discovery import find_images
from bench.errors import UsageError
from bench.observation.observer import Row
from bench.validation.examiner import Examiner, load_or_refuse
from bench.validation.report import Measurement, share
from facemodels.generators import Sampling
from facemodels.imaging.alignment import HEAD, PORTRAIT, REFERENCE_LANDMARKS, Frame, Placement, crop
from facemodels.imaging.faces import FaceInImage
from facemodels.registry import EMBEDDED_GENERATORS
from methods.fluid.sampling import draw
from methods.template.describer import Describer
from metrics.copies import NEIGHBOURS, copies

SAMPLES = 200
THUMBNAIL = 16
CELEBA_SIZE = (178, 218)
# How the embedded models' training images were cut from aligned CelebA.
TRAINING_FRAMES = {"embedded-prior": PORTRAIT} | dict.fromkeys(EMBEDDED_GENERATORS, HEAD)


def samples(exam: Examiner) -> Iterator[Measurement]:
    roles, seeds, size = exam.suite.roles, range(0, SAMPLES, exam.every), exam.suite.batch_size
    texts, prior = _descriptions(exam, len(seeds)), exam.loader.prior(roles["prior"])
    generator = exam.loader.generator(roles["generator"], Sampling())
    batches = (seeds[start : start + size] for start in range(0, len(seeds), size))
    drawn = {
        roles["prior"]: [face for b in batches for face in draw(prior, b, exam.loader.device)],
        roles["generator"]: generator.generate(texts, seeds[: len(texts)]),
    }
    for model, images in drawn.items():
        found = [all(exam.observer.scene(image).detections.values()) for image in images]
        yield share(Path(model).name, "samples in which every detector finds a face", found, 0.95)
        if exam.training_images is None or model not in TRAINING_FRAMES:
            exam.remarks.append(
                f"Not measured: whether {Path(model).name} copies (that takes an embedded model "
                "and --training-images)."
            )
            continue
        count = _copies(images, exam.training_images, TRAINING_FRAMES[model])
        measure = "copies of a training image"
        yield Measurement(model=model, measure=measure, value=count, n=len(images), at_most=0)


def _descriptions(exam: Examiner, count: int) -> list[str]:
    celeba = exam.dataset("celeba")
    describer = Describer(exam.loader, exam.suite.roles)
    paths = exam.paths(celeba, list(find_images(photo_folder(celeba)))[:count])
    return [
        describer.text(record)
        for batch in exam.batches(paths)
        for record in describer.records([FaceInImage(s.image, face) for s, face in batch])
    ]


def _copies(images: Sequence[Image.Image], training: Path, frame: Frame) -> int:
    at, files = Placement.fit(REFERENCE_LANDMARKS, frame), find_images(training).values()
    if len(files) <= NEIGHBOURS:
        raise UsageError(f"--training-images must hold more than {NEIGHBOURS} images.")
    originals = []
    for file in files:
        if (image := load_or_refuse(training / file)).size != CELEBA_SIZE:
            raise UsageError(f"--training-images takes aligned CelebA, which {file} is not.")
        originals.append(_thumbnail(crop(image, at, THUMBNAIL)))
    both_ways = [[_thumbnail(each), _thumbnail(ImageOps.mirror(each))] for each in images]
    found = copies(np.concatenate(both_ways), np.stack(originals))
    return int(found.reshape(-1, 2).any(axis=1).sum())


def _thumbnail(image: Image.Image) -> Row:
    return np.asarray(image.resize((THUMBNAIL, THUMBNAIL)), np.float32).ravel()
