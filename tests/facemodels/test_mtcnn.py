"""Our cascade against facenet-pytorch's, whose fingerprint it keeps."""

from functools import partial

import pytest
import torch
from facenet_pytorch import MTCNN
from numpy.testing import assert_allclose
from PIL import Image

from facemodels.devices import one_torch_thread
from facemodels.fused import has_onednn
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


@pytest.mark.parametrize("in_search", [False, True])
@pytest.mark.parametrize("size", [(400, 300), (333, 251), (178, 218), (61, 47)])
def test_the_faces_are_upstreams(group, size, in_search):
    image, thresholds = group.resize(size), LENIENT_THRESHOLDS if in_search else THRESHOLDS
    upstream = MTCNN(thresholds=thresholds)
    if in_search:
        upstream.to(memory_format=torch.channels_last)
    boxes, chances, landmarks = upstream.detect(image, landmarks=True)
    found = Cascade(torch.device("cpu"), channels_last=in_search).faces(image, thresholds)
    # The search convolves in parts, and on some processors a batch's size may choose the kernel.
    assert_same = partial(assert_allclose, rtol=1e-5 if in_search else 0, atol=1e-4 * in_search)
    assert_same([face.box for face, _ in found], boxes.tolist())
    assert_same([face.points for face, _ in found], landmarks.tolist())
    assert_same([chance for _, chance in found], chances.tolist())


@pytest.mark.skipif(not has_onednn(torch.device("cpu")), reason="only oneDNN keeps kernels")
def test_the_search_convolves_few_batch_sizes_since_each_costs_memory(data, monkeypatch):
    sizes, convolve = set(), torch.nn.Conv2d.forward

    def counted(layer, features):
        sizes.add(len(features))
        return convolve(layer, features)

    monkeypatch.setattr(torch.nn.Conv2d, "forward", counted)
    search = Cascade(torch.device("cpu"), channels_last=True)
    for path in sorted((data / "celeba/img_align_celeba").iterdir())[:20]:
        assert search.faces(load_image(path), LENIENT_THRESHOLDS)
    assert len(sizes) <= 13


def test_the_detectors_faces_do_not_depend_on_the_threads(group, loader, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    found = []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        found.append(loader.get("mtcnn", Detector).detect(group))
        assert torch.get_num_threads() == threads
    assert found[0] == found[1] != []


def test_portraits_with_one_candidate_or_many_are_upstreams_to_the_bit(data):
    upstream, ours = MTCNN(), Cascade(torch.device("cpu"))
    for path in sorted((data / "celeba/img_align_celeba").iterdir())[:12]:
        for size in ((178, 218), (53, 65)):
            image = load_image(path).resize(size)
            with one_torch_thread():
                boxes, _, landmarks = upstream.detect(image, landmarks=True)
                found = [face for face, _ in ours.faces(image)]
            assert [list(face.box) for face in found] == boxes.tolist()
            assert [face.points.tolist() for face in found] == landmarks.tolist()
