"""Pose and gaze: their errors, and their behaviour under mirroring, JPEG and shuffling."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import metrics
from bench.data.datasets import photo_folder
from bench.data.discovery import find_images
from bench.data.labels import read_rows
from bench.observation.observer import Row
from bench.validation.examiner import Examiner, NoData
from bench.validation.report import Measurement
from metrics.arrays import Floats
from metrics.summary import ANGLES

WIDEST_YAW_DEG = 60
OPPOSITE = -0.5  # a correlation with the labels below this means the opposite sign convention
TAU_DEG = {"pose": metrics.POSE_TAU_DEG, "gaze": metrics.GAZE_TAU_DEG}


def _degrees(cell: str) -> float:
    if not abs(value := float(cell.replace(",", "."))) <= 360:
        raise ValueError(cell)
    return value


def _labelled(path: Path, kind: str) -> list[tuple[str, list[float]]]:
    rows = read_rows(path, {f"{angle}_deg": _degrees for angle in ANGLES[kind]})
    return [(file, angles) for file, *angles in rows]


def _with_label_signs(predictions: Row, true: Floats, kind: str, exam: Examiner) -> Row:
    """Models differ in their sign conventions, which scores don't depend on."""
    signs = np.ones(len(ANGLES[kind]), np.float32)
    for axis, angle in enumerate(ANGLES[kind]):
        if _correlation(predictions[:, axis], true[:, axis]) < OPPOSITE:
            signs[axis] = -1
            exam.remarks.append(f"The {kind} model's {angle} has the other sign, and was negated.")
    return predictions * signs


def pose(exam: Examiner) -> Iterator[Measurement]:
    aflw, model = exam.dataset("aflw2000"), exam.suite.roles["pose"]
    rows = [r for r in _labelled(aflw / "labels.csv", "pose") if abs(r[1][1]) <= WIDEST_YAW_DEG]
    files, true = zip(*exam.thinned(rows, aflw), strict=True)
    [predictions] = exam.answers(exam.batches(exam.paths(aflw, files)), "pose")
    predictions = _with_label_signs(predictions, np.array(true), "pose", exam)
    errors, n = metrics.angle_deviation_deg(predictions, true).mean(0), len(files)
    yield Measurement(
        model=model, measure="mean error, degrees", value=errors.mean(), n=n, at_most=7
    )
    for angle, error in zip(ANGLES["pose"], errors, strict=True):
        yield Measurement(model=model, measure=f"{angle} error, degrees", value=error, n=n)


def gaze(exam: Examiner) -> Iterator[Measurement]:
    """Each predictor gets its best offset: a labeller's zero is arbitrary, and scores ignore it."""
    hq, model = exam.dataset("celeba-hq"), exam.suite.roles["gaze"]
    if exam.gaze_labels is None:
        raise NoData("--gaze-labels was not given")
    rows = exam.thinned(_labelled(exam.gaze_labels, "gaze"), exam.gaze_labels)
    files, true = zip(*rows, strict=True)
    predictions, head = exam.answers(exam.batches(exam.paths(hq, files)), "gaze", "pose")

    def error(predicted: Floats) -> float:
        residuals = np.array(true) - predicted
        return float(np.abs(residuals - np.median(residuals, axis=0)).mean())

    inputs = np.column_stack([head, np.ones(len(head))])
    baselines = {
        "(a constant)": error(np.zeros(2)),
        "(head pose, fitted to these labels)": error(inputs @ np.linalg.lstsq(inputs, true)[0]),
    }
    measure, n, target = "mean error, degrees", len(files), 0.75 * min(baselines.values())
    value = error(_with_label_signs(predictions, np.array(true), "gaze", exam).astype(float))
    yield Measurement(model=model, measure=measure, value=value, n=n, at_most=target)
    yield from (
        Measurement(model=name, measure=measure, value=e, n=n) for name, e in baselines.items()
    )
    # A model that fits these labels can't do better than this on shuffled pairs in `steadiness`.
    unrelated = _shuffled_score("gaze", np.array(true, np.float32))
    yield Measurement(model="(the labels)", measure="score of shuffled pairs", value=unrelated, n=n)


def _as_jpeg(image: Image.Image) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=90)
    return Image.open(buffer).convert("RGB")


def steadiness(exam: Examiner) -> Iterator[Measurement]:
    hq = exam.dataset("celeba-hq")
    paths = exam.paths(hq, exam.thinned(list(find_images(photo_folder(hq))), hq))
    views = [
        exam.answers(exam.batches(paths, change), *ANGLES)
        for change in (None, ImageOps.mirror, _as_jpeg)
    ]
    for kind, plain, mirrored, compressed in zip(ANGLES, *views, strict=True):
        pitch, yaw = (_correlation(plain[:, i], mirrored[:, i]) for i in range(2))
        for measure, value, at_least, at_most in (
            ("pitch, correlation when mirrored", pitch, 0.9, None),
            ("yaw, correlation when mirrored", yaw, None, -0.9),
            ("score after JPEG at quality 90", _score(kind, plain, compressed), 0.9, None),
            ("score of shuffled pairs", _shuffled_score(kind, plain), None, 0.5),
        ):
            yield Measurement(
                model=exam.suite.roles[kind], measure=f"{kind} {measure}", value=value,
                n=len(paths), at_least=at_least, at_most=at_most,
            )  # fmt: skip


def _correlation(first: Row, second: Row | Floats) -> float:
    """A constant prediction has no correlation."""
    return float(np.corrcoef(first, second)[0, 1]) if first.std() and second.std() else 0.0


def _score(kind: str, first: Row, second: Row) -> float:
    deviations = metrics.angle_deviation_deg(first, second).mean(0)
    return float(metrics.angle_score(deviations, TAU_DEG[kind]))


def _shuffled_score(kind: str, angles: Row) -> float:
    shuffled = angles[np.random.default_rng(0).permutation(len(angles))]
    return _score(kind, shuffled, np.roll(shuffled, 1, 0))
