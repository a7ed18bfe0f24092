"""Attributes, the face mask, demographics and emotion, against their datasets' labels."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from bench.data.datasets import photo_folder
from bench.data.discovery import find_images
from bench.data.labels import read_attributes, read_rows
from bench.errors import UsageError
from bench.validation.examiner import PORTRAIT_SIZE, Examiner
from bench.validation.report import Measurement, share
from facemodels import class_names
from facemodels.imaging.alignment import PORTRAIT
from facemodels.imaging.faces import FaceInImage
from facemodels.protocols import AttributeGuidance

AGE_BAND_STARTS = (3, 10, 20, 30, 40, 50, 60, 70)


def attributes(exam: Examiner) -> Iterator[Measurement]:
    celeba, roles = exam.dataset("celeba"), exam.suite.roles
    labelled = read_attributes(celeba)
    files = exam.thinned([f for f in find_images(photo_folder(celeba)) if f in labelled], celeba)
    present = np.array([labelled[file] for file in files])
    guidance = exam.loader.get(roles["attribute_loss"], AttributeGuidance)
    scores, logits = exam.answers(
        exam.batches(exam.paths(celeba, files)),
        "attributes",
        exam.of_portraits(guidance.attribute_logits),
    )
    for model, predictions, target in (
        (roles["attributes"], scores >= 0.5, 0.88),
        (f"{roles['attribute_loss']} (loss)", logits >= 0, 0.88),
        ("(the majority class)", present.mean(0) >= 0.5, None),
    ):
        accuracy, measure = float((predictions == present).mean()), "mean accuracy over 40"
        yield Measurement(
            model=model, measure=measure, value=accuracy, n=len(files), at_least=target
        )


def mask(exam: Examiner) -> Iterator[Measurement]:
    hq, model = exam.dataset("celeba-hq"), exam.suite.roles["attribute_loss"]
    masks = find_images(hq / "masks")
    files = exam.thinned(list(masks.values()), hq / "masks")
    face_mask = exam.of_portraits(exam.loader.get(model, AttributeGuidance).face_mask)
    overlaps, truths = [], (_face_region(hq / "masks" / file) for file in files)
    for batch in exam.batches(exam.paths(hq, files)):
        for (scene, face), [found] in zip(batch, face_mask(batch), strict=True):
            region = FaceInImage(next(truths).resize(scene.image.size), face)
            true = np.asarray(region.aligned(PORTRAIT, PORTRAIT_SIZE)) > 127
            overlaps.append((true & (found > 0.5)).sum() / max(1, (true | (found > 0.5)).sum()))
    value = float(np.mean(overlaps))
    yield Measurement(model=model, measure="mean IoU", value=value, n=len(files), at_least=0.88)


def _face_region(path: Path) -> Image.Image:
    with Image.open(path) as classes:
        if classes.mode not in ("L", "P"):
            raise UsageError(f"{path} must hold one class number for each pixel.")
        inside = np.isin(np.asarray(classes), class_names.FACE_CLASSES)
    return Image.fromarray(inside.astype(np.uint8) * 255)


def _class_of(classes: tuple[str, ...], aliases: Mapping[str, str]) -> Callable[[str], int]:
    known = {alias.lower(): name for alias, name in aliases.items()}
    return lambda cell: classes.index(known.get(cell.lower(), cell.lower()))


def demographics(exam: Examiner) -> Iterator[Measurement]:
    fairface, model = exam.dataset("fairface"), exam.suite.roles["demographics"]
    columns = {
        "gender": _class_of(class_names.GENDERS, class_names.GENDER_OF_LABEL),
        "race": _class_of(class_names.ETHNICITIES, class_names.ETHNICITY_OF_RACE),
        "age": _class_of(tuple(class_names.AGE_BANDS), {}),
    }
    rows = exam.thinned(read_rows(fairface / "labels.csv", columns), fairface)
    files, *classes = zip(*rows, strict=True)
    gender, ethnicity, band = map(np.array, classes)
    [predictions] = exam.answers(exam.batches(exam.paths(fairface, files)), "demographics")
    genders, ethnicities, years = zip(
        *map(class_names.split_demographics, predictions), strict=True
    )
    groups = {name: gender == index for index, name in enumerate(class_names.GENDERS)}
    groups |= {name: ethnicity == index for index, name in enumerate(class_names.ETHNICITIES)}
    for measure, right, target in (
        ("gender", np.argmax(genders, 1) == gender, 0.88),
        ("ethnicity, of six", np.argmax(ethnicities, 1) == ethnicity, 0.6),
        ("age band, within one", np.abs(np.digitize(years, AGE_BAND_STARTS) - band) <= 1, 0.85),
    ):
        yield share(model, measure, right, target)
        for name, members in groups.items():
            if members.any():
                yield share(model, f"{measure}: labelled {name}", right[members])


def emotion(exam: Examiner) -> Iterator[Measurement]:
    fer, columns = exam.dataset("fer2013"), {"emotion": _class_of(class_names.EMOTIONS, {})}
    files, true = zip(*exam.thinned(read_rows(fer / "labels.csv", columns), fer), strict=True)
    [predictions] = exam.answers(exam.batches(exam.paths(fer, files)), "emotion")
    yield share(
        exam.suite.roles["emotion"], "emotion, of seven", predictions.argmax(1) == true, 0.58
    )
