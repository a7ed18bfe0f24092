"""The shipped weights on a thinned test set. The bounds catch broken weights or preprocessing."""

from contextlib import closing

import numpy as np
import pytest
from PIL import ImageOps

from bench.cache import Cache
from facemodels.faces import FaceInImage
from facemodels.images import load_image
from facemodels.protocols import Detector, GazeJudge, PoseJudge
from recipes.measure import Measurements


@pytest.fixture
def measure(data):
    with closing(Cache(persistent=False)) as cache:
        yield lambda every: Measurements(data, cache, every)


def test_all_identity_networks_tell_people_apart(measure):
    figures = measure(every=12).identity()
    for network in ("recogniser", "recogniser-2", "reagent"):
        assert figures[f"{network}: LFW accuracy"] > 0.78
        assert figures[f"{network}: SID of strangers"] == pytest.approx(1, abs=0.2)


def test_attributes_beat_the_majority_class(measure):
    figures = measure(every=16).attributes()
    baseline = figures.pop("majority class")
    assert min(figures.values()) > baseline + 0.04


def test_the_mask_finds_the_face(measure):
    assert measure(every=20).mask()["reagent: mask IoU"] > 0.85


def test_demographics_and_emotion_are_far_above_chance(measure):
    figures = measure(every=9).demographics() | measure(every=7).emotion()
    assert figures["judge: gender"] > 0.75
    assert figures["judge: ethnicity"] > 0.4
    assert figures["judge: age band, within one"] > 0.7
    assert figures["judge: emotion"] > 0.4


def test_pose_has_the_signs_of_aflw2000(measure):
    assert max(measure(every=6).pose().values()) < 10


def test_turning_a_photo_turns_the_roll_and_mirroring_negates_the_yaws(originals, catalogue):
    detector = catalogue.get("mtcnn", Detector)
    images = [load_image(path) for path in sorted(originals.iterdir())]

    def angles(change):
        faces = [FaceInImage(image, detector.detect(image)[0]) for image in map(change, images)]
        pose = catalogue.get("embedded-judge", PoseJudge).pose_deg(faces)
        return np.hstack([pose, catalogue.get("embedded-judge", GazeJudge).gaze_deg(faces)])

    plain, clockwise = angles(lambda image: image), angles(lambda image: image.rotate(-15))
    assert (clockwise - plain).mean(axis=0) == pytest.approx([0, 0, 15, 0, 0], abs=2)
    assert np.abs(angles(ImageOps.mirror) - plain * [1, -1, -1, 1, -1]).mean() < 1.5
    assert plain[:, [1, 4]].std(axis=0).min() > 3
