"""The shipped networks as they score, against the same weights as they were trained."""

import pytest
import torch

from facemodels.embedded.models import load_tensors
from facemodels.embedded.networks import INPUT_SIZE, FusedTrunk, JudgeNetwork
from facemodels.embedded.resnet29 import CHIP_SIZE, ResNet29
from facemodels.fused import fuse_blocks, max_pooled, run
from facemodels.imaging.images import load_image
from facemodels.imaging.tensors import to_tensor
from facemodels.mesh.network import SIZE, MeshNetwork, expected_places, marginals
from facemodels.precision import rough_answers

BATCHES = (3, 1, 2, 3)  # more shapes than are kept, and then the first again


@pytest.fixture(params=["this processor's kernels", "plain kernels"], autouse=True)
def kernels(request, monkeypatch):
    if request.param == "plain kernels":
        monkeypatch.setattr("facemodels.fused.has_onednn", lambda _device: False)


def faces(folder, size):
    return to_tensor([load_image(path).resize((size, size)) for path in sorted(folder.iterdir())])


def trained(network, name):
    network.load_state_dict(load_tensors(name)[0])
    return network.eval().requires_grad_(False)


def assert_same_but_for_rounding(found, expected):
    assert (found - expected).abs().max() < 1e-5 * expected.abs().max()


def test_the_trunk_gives_the_same_stages(photos):
    trunk, pixels = trained(JudgeNetwork(), "judge").trunk, faces(photos, INPUT_SIZE)
    fused = FusedTrunk(trunk)
    for count in BATCHES:
        for found, expected in zip(fused(pixels[:count]), trunk(pixels[:count]), strict=True):
            assert_same_but_for_rounding(found, expected)


def test_the_third_recogniser_gives_the_same_embeddings(photos):
    network, pixels = trained(ResNet29(), "recogniser-3"), faces(photos, CHIP_SIZE)
    expected = network(pixels)
    network.fuse()
    for count in BATCHES:
        assert_same_but_for_rounding(network(pixels[:count]), expected[:count])


def test_the_trunk_gives_the_same_gradient_by_its_pixels(photos):
    trunk, pixels = trained(JudgeNetwork(), "judge").trunk, faces(photos, INPUT_SIZE)[:1]
    pixels.requires_grad_()
    found, expected = (
        torch.autograd.grad(each(pixels)[-1].square().sum(), pixels)[0]
        for each in (FusedTrunk(trunk), trunk)
    )
    # Rounding can tip a ReLU or a maximum the other way, which moves a few pixels' gradients.
    assert (found - expected).norm() < 0.01 * expected.norm()


def test_the_mesh_network_gives_the_same_answer(photos):
    network, pixels = trained(MeshNetwork(), "mesh"), faces(photos, SIZE)
    expected = network(pixels)
    fuse_blocks(network)
    assert not any(isinstance(each, torch.nn.BatchNorm2d) for each in network.modules())
    for found, wanted in zip(network(pixels), expected, strict=True):
        assert_same_but_for_rounding(found, wanted)


@pytest.mark.parametrize("size", [(8, 8), (9, 7), (4, 5)])
@pytest.mark.parametrize(
    ("window", "padding", "ceil_mode"), [(3, 1, False), (3, 0, False), (3, 0, True), (2, 0, True)]
)
def test_pooling_gives_pytorchs_maxima(size, window, padding, ceil_mode):
    features = torch.randn(2, 5, *size, generator=torch.Generator().manual_seed(0))
    expected = torch.max_pool2d(features, window, 2, padding, ceil_mode=ceil_mode)
    assert max_pooled(features, window, padding, padding + ceil_mode).equal(expected)


def test_rough_answers_are_near_the_others_and_do_not_depend_on_the_batch(photos):
    network, pixels = trained(ResNet29(), "recogniser-3"), faces(photos, CHIP_SIZE)
    network.fuse()
    with rough_answers():
        rough, alone = network(pixels), network(pixels[2:])
    assert torch.cosine_similarity(rough, network(pixels)).min() > 0.999
    assert_same_but_for_rounding(alone, rough[2:])


def test_rough_key_points_lie_within_half_a_pixel_of_the_others(photos):
    network, pixels = trained(MeshNetwork(), "mesh"), faces(photos, SIZE)
    expected = expected_places(marginals(network(pixels).heatmaps))
    fuse_blocks(network)
    with rough_answers():
        found = expected_places(marginals(run(network.heatmaps_alone, pixels)))
    assert (found - expected).abs().max() * SIZE < 0.5
