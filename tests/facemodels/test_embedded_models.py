"""The shipped weights on a thinned test set. The bounds catch broken weights or preprocessing."""

import json

import numpy as np
import pytest
from PIL import ImageOps

from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector, GazeEstimator, PoseEstimator


@pytest.fixture
def measure(data, cli):
    def run(check, every):
        done = cli("validate", "--data", data, "--only", check, "--every", every, "--json")
        figures = json.loads(done.stdout)["checks"][check]
        assert "negated" not in done.stdout
        assert done.exit_code == any(each["met"] is False for each in figures)
        return figures

    return run


@pytest.mark.slow
def test_all_identity_networks_tell_people_apart(measure):
    accuracies = [f["value"] for f in measure("identity", 12) if f["measure"].startswith("LFW")]
    assert len(accuracies) == 3
    assert min(accuracies) > 0.78


def test_attributes_beat_the_majority_class(measure):
    judge, reagent, majority = (each["value"] for each in measure("attributes", 16))
    assert min(judge, reagent) > majority + 0.04


def test_the_mask_finds_the_face(measure):
    assert measure("mask", 20)[0]["value"] > 0.85


@pytest.mark.slow
def test_demographics_and_emotion_are_far_above_chance(measure):
    figures = {f["measure"]: f["value"] for f in measure("demographics", 9) + measure("emotion", 7)}
    assert figures["gender"] > 0.75
    assert figures["ethnicity, of six"] > 0.4
    assert figures["age band, within one"] > 0.7
    assert figures["emotion, of seven"] > 0.4


@pytest.mark.slow
def test_pose_has_the_signs_of_aflw2000(measure):
    assert max(each["value"] for each in measure("pose", 6)) < 10


def test_pose_and_gaze_move_less_under_jpeg_than_between_people(measure):
    figures = {each["measure"]: each["value"] for each in measure("steadiness", 20)}
    for kind in ("pose", "gaze"):
        assert figures[f"{kind} score after JPEG at quality 90"] > 0.85
        assert figures[f"{kind} score of shuffled pairs"] < 0.75
        assert figures[f"{kind} yaw, correlation when mirrored"] < -0.8


@pytest.mark.slow
def test_both_diffusion_models_draw_faces(measure):
    assert [each["value"] >= 0.6 for each in measure("samples", 20)] == [True, True]


def test_turning_a_photo_turns_the_roll_and_mirroring_negates_the_yaws(originals, loader):
    detector = loader.get("mtcnn", Detector)
    images = [load_image(path) for path in sorted(originals.iterdir())]

    def angles(change):
        faces = [FaceInImage(image, detector.detect(image)[0]) for image in map(change, images)]
        pose = loader.get("embedded-judge", PoseEstimator).pose_deg(faces)
        return np.hstack([pose, loader.get("embedded-judge", GazeEstimator).gaze_deg(faces)])

    plain, clockwise = angles(lambda image: image), angles(lambda image: image.rotate(-15))
    assert (clockwise - plain).mean(axis=0) == pytest.approx([0, 0, 15, 0, 0], abs=2)
    assert np.abs(angles(ImageOps.mirror) - plain * [1, -1, -1, 1, -1]).mean() < 1.5
    assert plain[:, [1, 4]].std(axis=0).min() > 3
