"""graft against people's labels, which owe nothing to its mesh. `-s` prints the docs' figures."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats
from skimage.color import rgb2lab

from facemodels.imaging.alignment import FACE
from facemodels.imaging.faces import FaceInImage, by_prominence, in_same_place
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector, PoseEstimator
from methods.base import Context, Photo
from methods.graft.method import Graft
from methods.graft.parameters import GraftParameters

pytestmark = pytest.mark.slow


def grafted(loader, folder):
    """Each row of labels with its face before and after, unless that is not found or is masked."""
    detector, graft = (
        loader.get("mtcnn", Detector),
        Graft(GraftParameters(), Context(loader, {}, 0, 1)),
    )
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        image = load_image(folder / row["file"])
        for face in by_prominence(detector.detect(image), image.size)[:1]:
            [output] = graft.deidentify([Photo(image, [face])], print)
            if not output.warnings:
                new = in_same_place(face, detector.detect(output.image)) or face
                yield row, FaceInImage(image, face), FaceInImage(output.image, new)


def test_outputs_are_nearly_as_true_to_aflws_poses_as_their_sources(loader, data):
    judge, errors = loader.get("embedded-judge", PoseEstimator), []
    for row, *pair in grafted(loader, data / "aflw2000"):
        true = [float(row[f"{angle}_deg"]) for angle in ("pitch", "yaw", "roll")]
        if abs(true[1]) <= 60:
            errors.append(np.abs(judge.pose_deg(pair) - true).mean(axis=1))
    before, after = np.mean(errors, axis=0)
    print(f"\n{len(errors)} faces: {before:.2f} degrees off before, and {after:.2f} after")
    assert len(errors) > 150
    assert after < before + 1


def tone_angles_deg(face):
    """Individual typology angles (Chardon et al., 1991) of the nose and both cheeks.

    Of their mean colour, which falls when a shorter nose brings its nostrils in, and their median.
    """
    lab = rgb2lab(np.asarray(face.aligned(FACE, 100))[44:62, 26:74])
    lightness, _, yellow = np.transpose([lab.mean((0, 1)), np.median(lab, (0, 1))])
    return np.degrees(np.arctan2(lightness - 50, yellow.clip(min=5)))


@pytest.fixture(scope="module")
def tone_shifts(loader, data):
    shifts = defaultdict(list)
    for row, before, after in grafted(loader, data / "fairface"):
        shifts[row["race"]].append(tone_angles_deg(after) - tone_angles_deg(before))
    return shifts


def test_no_groups_skin_tone_shifts_by_three_degrees(tone_shifts):
    for group, each in tone_shifts.items():
        shifts, chances = np.mean(each, axis=0), stats.ttest_1samp(each, 0).pvalue
        print(f"\n{group}, {len(each)}: {shifts.round(2)} degrees, p = {chances.round(3)}", end="")
    assert len(tone_shifts) == 7
    assert max(np.abs(np.mean(each, axis=0)).max() for each in tone_shifts.values()) < 3


def test_no_groups_tone_shifts_beyond_chance(tone_shifts):
    chances = [stats.ttest_1samp(each, 0).pvalue for each in tone_shifts.values()]
    assert np.min(chances) > 0.05 / len(chances)
