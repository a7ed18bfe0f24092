"""Our cascade against facenet-pytorch's, whose fingerprint it keeps."""

from functools import partial

import numpy as np
import pytest
import torch
from facenet_pytorch import MTCNN
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from facemodels.imaging.images import load_image
from facemodels.mtcnn import THRESHOLDS, Cascade
from facemodels.protocols import Detector
from facemodels.search.built_in import LENIENT_THRESHOLDS


@pytest.fixture
def group(photos):
    """Faces of several sizes, two of them cut by an edge."""
    picture = Image.new("RGB", (400, 300), "grey")
    for name, side, corner in (("a", 230, (-60, 0)), ("b", 70, (200, 20)), ("c", 160, (240, 170))):
        picture.paste(load_image(photos / f"{name}.png").resize((side, side)), corner)
    return picture


def assert_upstreams(found, image, thresholds=THRESHOLDS):
    boxes, chances, landmarks = MTCNN(thresholds=thresholds).detect(image, landmarks=True)
    assert_allclose([face.box for face, _ in found], boxes.tolist(), atol=1e-3)
    assert_allclose([face.points for face, _ in found], landmarks.tolist(), atol=1e-3)
    assert_allclose([chance for _, chance in found], chances.tolist(), atol=1e-5)


@pytest.mark.parametrize("thresholds", [THRESHOLDS, LENIENT_THRESHOLDS])
@pytest.mark.parametrize("size", [(801, 603), (400, 300), (333, 251), (178, 218), (61, 47)])
def test_the_faces_are_upstreams(group, size, thresholds):
    image = group.resize(size)
    assert_upstreams(Cascade(torch.device("cpu")).faces(image, thresholds), image, thresholds)


def test_leaving_a_plain_border_out_changes_no_face(group):
    image = ImageOps.expand(group, 75, "grey")
    found = Cascade(torch.device("cpu")).search(np.asarray(image), border_px=75)
    assert_upstreams(found.faces, image)


def test_portraits_with_one_candidate_or_many_are_upstreams(data):
    ours = Cascade(torch.device("cpu"))
    for path in sorted((data / "celeba/img_align_celeba").iterdir())[:12]:
        for image in map(load_image(path).resize, ((178, 218), (53, 65))):
            assert_upstreams(ours.faces(image), image)


def test_the_search_convolves_few_batch_sizes_since_each_costs_memory(data, monkeypatch):
    sizes, convolve = set(), torch.conv2d

    def counted(features, *layer):
        sizes.add(len(features))
        return convolve(features, *layer)

    monkeypatch.setattr(torch, "conv2d", counted)
    search = Cascade(torch.device("cpu"))
    for path in sorted((data / "celeba/img_align_celeba").iterdir())[:20]:
        assert search.faces(load_image(path), LENIENT_THRESHOLDS)
    assert 1 < len(sizes) <= 15


def test_the_detectors_faces_do_not_depend_on_the_threads(group, loader, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    detector, found = loader.get("mtcnn", Detector), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        found.append(detector.detect(group))
        detector.detect(group.resize((200, 150)))  # it remembers its last image
        assert torch.get_num_threads() == threads
    assert found[0] == found[1] != []
