"""A loaded `Scorer`, beside the passes of the networks that it needs."""

import pytest
import torch

import bench
from facemodels.imaging.images import load_image
from facemodels.imaging.tensors import to_tensor
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector, Recogniser

pytestmark = pytest.mark.benchmark(group='Scorer(only=["sid"]), loaded: 64 pairs of 256 px')
PAIRS, BATCH = 64, 16


@pytest.fixture(scope="module")
def sides(make_pairs, portraits):
    folders = make_pairs(portraits[:PAIRS], (256, 256))
    return [[load_image(path) for path in sorted(folder.iterdir())] for folder in folders]


def test_bare_networks(timed, sides):
    """MTCNN on decoded images, and the recogniser on ready crops and their mirror images."""
    loader, images = ModelLoader(), [image for side in sides for image in side]
    detector, recogniser = (
        loader.get("mtcnn", Detector),
        loader.get("embedded-recogniser", Recogniser),
    )
    crops = to_tensor([image.resize((recogniser.SIZE,) * 2) for image in images * 2])

    @torch.inference_mode()
    def bare():
        for batch in crops.split(BATCH):
            recogniser._network(batch)
        return [detector.detect(image) for image in images]

    assert any(timed(bare, rounds=3))


def test_loaded_scorer(timed, sides):
    scorer = bench.Scorer(only=["sid"])
    sources, outputs = (((to_tensor(side) + 1) / 2).contiguous() for side in sides)
    scorer.update(sources[:1], outputs[:1])

    def score():
        scorer.update(sources, outputs)
        return scorer.compute()["sid"]

    assert timed(score, rounds=3, setup=scorer.reset).n == PAIRS
