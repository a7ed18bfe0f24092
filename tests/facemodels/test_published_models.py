"""What the published models do where their upstream packages would fail or mislead."""

import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest
import torch
from PIL import Image

from facemodels.errors import ModelError
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.protocols import Attacker, Detector, Model
from facemodels.published.onnx_sessions import CUDA, open_session
from facemodels.store import manifest
from metrics.reidentification import pair_distances
from tests import stand_ins

REAL = ["dlib", "deepface-dlib"]


@pytest.fixture
def faces(originals, loader):
    images = [load_image(path) for path in sorted(originals.iterdir())]
    return [FaceInImage(i, *loader.get("mtcnn", Detector).detect(i)) for i in images]


def matches(model, first, second):
    point = model.operating_point()
    return (pair_distances(first, second, point.distance) <= point.threshold).tolist()


@pytest.mark.parametrize("name", REAL)
def test_hiding_from_a_models_own_detector_earns_no_privacy(
    quick_weights, faces, name, monkeypatch
):
    model = ModelLoader().get(name, Attacker)
    found = model.embed(faces)
    monkeypatch.setattr("facemodels.detectors.DlibHog.detect", lambda *_: [])
    haar = "deepface.models.face_detection.OpenCv.OpenCvClient.detect_faces"
    monkeypatch.setattr(haar, lambda *_: [])
    hidden = model.embed([FaceInImage(each.image, each.face.shifted(0.1, 0)) for each in faces])
    assert (hidden != found).any()
    assert matches(model, found, hidden) == [True] * 8


def test_arcface_falls_back_on_the_suites_landmarks(quick_weights, faces, tmp_path, monkeypatch):
    own = ModelLoader(allow_mismatched_weights=True).get("arcface", Attacker).embed(faces)
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path))
    file = stand_ins.save_onnx_recogniser(tmp_path / manifest.ARCFACE.name)
    stand_ins.save_onnx_detector(tmp_path / manifest.SCRFD.name, score=0.1)
    loader = ModelLoader(allow_mismatched_weights=True)
    blind, plain = (loader.get(name, Attacker).embed(faces) for name in ("arcface", str(file)))
    assert (blind == plain).all()
    assert (blind != own).any()


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("size", [(600, 300), (5000, 3000)])
def test_the_subject_is_judged_and_not_a_larger_neighbour(quick_weights, faces, name, size):
    photo = Image.new("RGB", size, "grey")
    photo.paste(faces[1].image.resize((300, 300)))
    photo.paste(faces[0].image, (320, 20))
    model = ModelLoader().get(name, Attacker)
    seen, subject, neighbour = model.embed(
        [FaceInImage(photo, faces[0].face.shifted(320, 20)), *faces[:2]]
    )
    assert matches(model, [seen, seen], [subject, neighbour]) == [True, False]


def test_deepface_needs_no_tensorflow_keeps_warnings_and_leaves_the_home_alone(quick_weights):
    script = (
        "import sys, warnings; from facemodels.loader import ModelLoader, Model;"
        "ModelLoader().get('deepface-emotion', Model); warnings.warn('still heard');"
        "assert 'tensorflow' not in sys.modules"
    )
    environment = os.environ | {"DEEPFACE_HOME": str(Path.cwd())}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, b"still heard" in done.stderr, done.stdout) == (0, True, b"")
    assert not list(Path().iterdir())


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"conv_1.weight": LeavesAMark()}, "holds more than tensors"),
        ({"conv_1.weight": torch.zeros(64, 1, 5, 5)}, "Missing key"),
        (b"<html>Not found</html>", "can't serve as the weights"),
    ],
)
def test_a_checkpoint_runs_no_code_and_must_fill_its_network(content, message, monkeypatch):
    path = Path(manifest.DEEPFACE_EMOTION.name)
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    monkeypatch.setenv("BENCH_WEIGHTS", ".")
    with pytest.raises(ModelError, match=message):
        ModelLoader().get("deepface-emotion", Model)
    assert not Path("mark").exists()


@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="it has CUDA")
@pytest.mark.parametrize("advertised", [False, True])
def test_onnx_runtime_never_swaps_cuda_for_the_cpu(tmp_path, monkeypatch, advertised):
    if advertised:  # as when its CUDA libraries fail to load
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    with pytest.raises(ModelError, match="ONNX Runtime can't use CUDA"):
        open_session(stand_ins.save_onnx_recogniser(tmp_path / "a.onnx"), torch.device("cuda"))


@pytest.mark.slow
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("facenet", "embed"),
        ("l2cs", "gaze_deg"),
        ("facexformer", "pose_deg"),
        ("deepface-emotion", "emotion"),
        ("deepface-demographics", "demographics"),
        ("deepface-facenet512", "embed"),
        ("deepface-vgg-face", "embed"),
        ("deepface-arcface", "embed"),
    ],
)
def test_cuda_gives_what_the_cpu_gives(all_weights, faces, name, question):
    cpu, cuda = (
        getattr(ModelLoader(device, True, True).get(name, Model), question)(faces)
        for device in ("cpu", "cuda")
    )
    assert cuda == pytest.approx(cpu, abs=0.03 * abs(cpu).max())
