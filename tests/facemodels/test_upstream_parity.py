"""From the image file to the final number, our models give what their upstream packages give.

Each test runs on stand-in weights, and on the real ones if they are on this machine.
"""

import os
import runpy
import warnings
from pathlib import Path

import cv2
import dlib
import numpy as np
import pytest
import torch
import torchvision
from facenet_pytorch import MTCNN, InceptionResnetV1
from PIL import Image
from safetensors.torch import save_file
from torchvision import transforms

import metrics
from facemodels.class_names import EMOTIONS, ETHNICITIES
from facemodels.errors import ModelError
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.imaging.tensors import to_tensor
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector, Model
from facemodels.store import manifest
from tests import stand_ins

IMAGENET = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
LARGE = {"deepface-demographics", "deepface-vgg-face", "facexformer"}


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.slow)])
def load(request, tmp_path, monkeypatch):
    """Gives our model, and links its files to where the upstream packages look."""
    real, linked = request.param == "real", tmp_path / ".deepface/weights"
    linked.mkdir(parents=True)
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    monkeypatch.setenv("DEEPFACE_BACKEND_ENGINE", "pytorch")
    monkeypatch.delattr("deepface.modules.modeling.cached_models", raising=False)

    def get(name):
        stand_in = "all_weights" if name in LARGE else "quick_weights"
        request.getfixturevalue("real_weights" if real else stand_in)
        loader = ModelLoader(offline=True, allow_mismatched_weights=not real)
        try:
            model = loader.get(name, Model)
        except ModelError as error:
            if real and "Put what you fetch" in str(error):
                pytest.skip(f"the real files of {name} are not on this machine")
            raise
        for each in loader.weights.values():
            (linked / each.name).symlink_to(each.path)
        return model

    get.folder = linked
    return get


@pytest.fixture
def files(originals):
    return [str(path) for path in sorted(originals.iterdir())[:3]]


@pytest.fixture
def faces(files, loader):
    detector = loader.get("mtcnn", Detector)
    return [
        FaceInImage(image, *detector.detect(image)) for image in map(load_image, map(Path, files))
    ]


@pytest.fixture
def deepface(load):
    with warnings.catch_warnings():
        from deepface import DeepFace
    return DeepFace


def assert_same(ours, theirs):
    """To a small share of what tells the photos apart, so that a constant answer can't pass."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() < 0.002 * np.ptp(theirs, axis=0).max()


def test_deepface_emotion(load, deepface, files, faces):
    ours = load("deepface-emotion").emotion(faces)
    theirs = [deepface.analyze(file, ["emotion"])[0]["emotion"] for file in files]
    assert_same(100 * ours, [[each[name] for name in EMOTIONS] for each in theirs])


@pytest.mark.slow
def test_deepface_gender_ethnicity_and_age(load, deepface, files, faces):
    ours = load("deepface-demographics").demographics(faces)
    theirs = [deepface.analyze(file, ["gender", "race", "age"], silent=True)[0] for file in files]
    assert_same(100 * ours[:, :2], [[e["gender"][n] for n in ("Woman", "Man")] for e in theirs])
    assert_same(100 * ours[:, 2:8], [[e["race"][name] for name in ETHNICITIES] for e in theirs])
    assert ours[:, 8].tolist() == [each["age"] for each in theirs]


@pytest.mark.parametrize(
    "name", ["Facenet512", "Dlib", "ArcFace", pytest.param("VGG-Face", marks=pytest.mark.slow)]
)
def test_deepface_verify(load, deepface, files, faces, name):
    model = load(f"deepface-{name.lower()}")
    ours = model.embed(faces)
    for other in (1, 2):
        theirs = deepface.verify(files[0], files[other], name)
        assert theirs["distance"] > 1e-3
        assert metrics.sid(ours[0], ours[other]) == pytest.approx(theirs["distance"], abs=5e-6)
        assert model.operating_point().threshold == theirs["threshold"]


def test_insightface(load, files, faces):
    from insightface.app import FaceAnalysis

    ours = load("arcface").embed(faces)
    app = FaceAnalysis(str(load.folder), providers=["CPUExecutionProvider"])
    app.prepare(-1)
    assert_same(ours, [app.get(cv2.imread(file))[0].embedding for file in files])


def test_dlib(load, files, faces):
    ours = load("dlib").embed(faces)
    network = dlib.face_recognition_model_v1(str(load.folder / manifest.DLIB_RESNET.name))
    landmarks = dlib.shape_predictor(str(load.folder / manifest.DLIB_LANDMARKS.name))
    find = dlib.get_frontal_face_detector()
    images = map(dlib.load_rgb_image, files)
    theirs = [network.compute_face_descriptor(i, landmarks(i, find(i, 1)[0])) for i in images]
    assert_same(ours, theirs)


def test_facenet_as_attacker_and_as_loss(load, files, faces):
    model = load("facenet")
    upstream = InceptionResnetV1(classify=True, num_classes=8631).eval().requires_grad_(False)
    upstream.load_state_dict(torch.load(load.folder / manifest.FACENET.name, weights_only=True))
    upstream.classify = False
    images = [Image.open(file).convert("RGB") for file in files]
    assert_same(model.embed(faces), upstream(torch.stack([MTCNN()(image) for image in images])))

    pixels = to_tensor(images).requires_grad_()
    ours = model.identity(pixels)
    assert_same(ours.detach(), upstream(transforms.Resize((160, 160))(pixels.detach())))
    assert torch.autograd.grad(ours[0, 0], pixels)[0][0].abs().sum() > 0


@pytest.mark.slow
def test_facexformer_as_judge_and_as_loss(load, files, faces):
    model, upstream = load("facexformer"), stand_ins.upstream_facexformer().requires_grad_(False)
    checkpoint = torch.load(load.folder / "model.pt", "cpu", weights_only=True)
    upstream.load_state_dict(checkpoint["state_dict_backbone"])
    bicubic = transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC)

    def run(pixels, task, output):
        return upstream(IMAGENET(pixels), None, torch.full([len(pixels)], task))[output]

    crops, images = [], [Image.open(file).convert("RGB") for file in files]
    for image in images:
        box = MTCNN(keep_all=True).detect(image)[0][0].astype(float).reshape(2, 2)
        grown = (box + np.outer([-0.25, 0.25], box[1] - box[0])).clip(0, image.size)
        crops.append(transforms.ToTensor()(bicubic(image.crop(tuple(grown.astype(int).ravel())))))
    assert_same(model.pose_deg(faces), run(torch.stack(crops), 2, 1).rad2deg())
    assert_same(model.attributes(faces), run(torch.stack(crops), 3, 2).sigmoid())

    pixels = to_tensor(images)
    frames = bicubic((pixels + 1) / 2)
    region = run(frames, 0, 7).softmax(1)[:, 1:10].sum(1, keepdim=True)
    region = transforms.Resize((256, 256), transforms.InterpolationMode.BICUBIC)(region)
    assert_same(model.face_mask(pixels), region.clamp(0, 1))
    logits = model.attribute_logits(pixels.requires_grad_())
    assert_same(logits.detach(), run(frames, 3, 2))
    assert torch.autograd.grad(logits[0, 0], pixels)[0][0].abs().sum() > 0


def _l2cs_inputs(files, faces):
    prepare = [transforms.ToPILImage(), transforms.Resize(448), transforms.ToTensor(), IMAGENET]
    boxes = [[int(each) for each in subject.face.box] for subject in faces]
    crops = [
        cv2.imread(f)[b[1] : b[3], b[0] : b[2], ::-1] for f, b in zip(files, boxes, strict=True)
    ]
    return torch.stack([transforms.Compose(prepare)(cv2.resize(c, (224, 224))) for c in crops])


def _l2cs_degrees(*logits):
    return torch.column_stack([4 * (each.softmax(1) @ torch.arange(90.0)) - 180 for each in logits])


def _l2cs_state(folder):
    if not (folder / manifest.L2CS.name).exists():
        pytest.skip("only the port is on this machine")
    return torch.load(folder / manifest.L2CS.name, "cpu", weights_only=True)


@torch.no_grad()
def test_l2cs_gives_pitch_and_then_yaw(load, files, faces):
    ours, trunk = load("l2cs").gaze_deg(faces), torchvision.models.resnet50().eval()
    state, trunk.fc = _l2cs_state(load.folder), torch.nn.Identity()
    trunk.load_state_dict({key: value for key, value in state.items() if key[:3] != "fc_"})
    features = trunk(_l2cs_inputs(files, faces))
    heads = [f"fc_{angle}_gaze" for angle in ("pitch", "yaw")]
    logits = [features @ state[f"{head}.weight"].T + state[f"{head}.bias"] for head in heads]
    assert_same(ours, _l2cs_degrees(*logits))


@pytest.mark.slow
@pytest.mark.skipif("BENCH_TEST_L2CS" not in os.environ, reason="needs a checkout of L2CS-Net")
@torch.no_grad()
def test_l2cs_against_its_own_source(load, files, faces):
    ours = load("l2cs").gaze_deg(faces)
    source = runpy.run_path(f"{os.environ['BENCH_TEST_L2CS']}/l2cs/model.py")
    upstream = source["L2CS"](torchvision.models.resnet.Bottleneck, [3, 4, 6, 3], 90).eval()
    upstream.load_state_dict(_l2cs_state(load.folder))
    yaw, pitch = upstream(_l2cs_inputs(files, faces))
    assert_same(ours, _l2cs_degrees(pitch, yaw))


def test_the_l2cs_port_serves_in_the_official_files_place(
    quick_weights, faces, tmp_path, monkeypatch
):
    state = torch.load(quick_weights / manifest.L2CS.name, weights_only=True)
    save_file(state, tmp_path / manifest.L2CS_PORT.name)
    official = ModelLoader(offline=True)
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path))
    port = ModelLoader(offline=True)
    first, second = (each.get("l2cs", Model) for each in (official, port))
    assert (first.gaze_deg(faces[:1]) == second.gaze_deg(faces[:1])).all()
    assert first.fingerprint != second.fingerprint
    assert [*official.weights, *port.weights] == [manifest.L2CS.name, manifest.L2CS_PORT.name]
