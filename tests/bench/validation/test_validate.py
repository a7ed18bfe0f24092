import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageOps

from facemodels.imaging.alignment import HEAD
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector, GazeEstimator
from metrics.reidentification import cross_validated


def test_a_threshold_never_sees_the_pairs_that_it_decides():
    rng = np.random.default_rng(0)
    same = rng.random(4000) < 0.5
    assert cross_validated(rng.random(4000) + 2 * ~same, same).all()
    assert cross_validated(rng.random(4000), same).mean() < 0.53
    distances = np.array(
        [0.1, 0.2, 0.45, 0.5, 0.9]
    )  # the pair at 0.45 is a match only by its own say
    assert not cross_validated(distances, np.array([1, 1, 1, 0, 0], bool))[2]


def test_what_has_no_data_is_named_and_a_missed_target_fails(data, cli):
    Path("sets/fer2013").mkdir(parents=True)
    photos = sorted((data / "fer2013/PrivateTest/happy").iterdir())[:8]
    for photo in photos:
        shutil.copy(photo, "sets/fer2013")
    for label, exit_code, verdict in (("Happy", 0, " met"), ("disgust", 1, "MISSED")):
        rows = "".join(f"{photo.name},{label}\n" for photo in photos)
        Path("sets/fer2013/labels.csv").write_text(f"file,emotion\n{rows}")
        done = cli("validate", "--data", "sets")
        assert (done.exit_code, verdict in done.stdout) == (exit_code, True)
        assert "Not measured: identity (there is no folder lfw)" in done.stdout


@pytest.mark.parametrize(
    ("labels", "arguments", "message"),
    [
        ("file,emotion\na.png,happy\nb.png,glad", [], "line 3: 'glad' is no emotion"),
        ("file,mood\na.png,happy", [], "one column named `emotion`"),
        ("file,emotion\na.png,happy\nz.png,sad", [], "lacks 1 labelled images"),
        ("file,emotion\n", [], "too few"),
        ("", ["--only", "identity"], "there is no folder lfw"),
        ("", ["--only", "emotoin"], "Did you mean emotion"),
    ],
)
def test_wrong_labels_are_refused(photos, cli, labels, arguments, message):
    (photos / "labels.csv").write_text(labels)
    done = cli("validate", "--data", photos.rename("fer2013"), *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_gaze_is_compared_with_labels_whatever_their_zero_and_sign(data, loader, cli):
    paths = sorted((data / "celeba-hq/images").iterdir())[:12]
    find = loader.get("mtcnn", Detector).detect
    faces = [FaceInImage(image, find(image)[0]) for image in map(load_image, paths)]
    own = loader.get("embedded-judge", GazeEstimator).gaze_deg(faces)
    for labels, exit_code in ((own * [1, -1] + 20, 0), (own[::-1], 1)):
        rows = "".join(f"{p.name},{a},{b}\n" for p, (a, b) in zip(paths, labels, strict=True))
        Path("gaze.csv").write_text(f"file,pitch_deg,yaw_deg\n{rows}")
        done = cli("validate", "--data", data, "--only", "gaze", "--gaze-labels", "gaze.csv")
        assert done.exit_code == exit_code


def test_a_generator_that_copies_is_caught(data, loader, cli, monkeypatch):
    training = data / "celeba/img_align_celeba"
    find = loader.get("mtcnn", Detector).detect
    images = [load_image(path) for path in sorted(training.iterdir())[:10]]
    copies = [ImageOps.mirror(FaceInImage(i, find(i)[0]).aligned(HEAD, 72)) for i in images]
    monkeypatch.setattr(
        "facemodels.embedded.generator.EmbeddedGenerator.generate", lambda *_: copies
    )
    options = ["--only", "samples", "--every", 40, "--training-images", training, "--json"]
    figures = json.loads(cli("validate", "--data", data, *options).stdout)["checks"]["samples"]
    honest, copying = (each["value"] for each in figures if "copies" in each["measure"])
    assert honest == 0
    assert copying >= 5


@pytest.mark.slow
def test_the_search_finds_every_group_also_in_the_dark(data, yunet_weights, cli):
    suite = 'format_version = 1\nname = "y"\nextends = "embedded"\nmodels.finder = "yunet"'
    Path("suite.toml").write_text(suite)
    done = cli("validate", "--data", data, "--suite", "suite.toml", "--only", "finder", "--json")
    recalls = {
        each["measure"]: each["value"] for each in json.loads(done.stdout)["checks"]["finder"]
    }
    assert len(recalls) == 2 * (1 + 7 + 2)
    assert recalls["recall at a fifth of the brightness"] >= 0.99
    assert min(recalls.values()) >= 0.96
