import shutil

import pytest
import torch

import bench
from facemodels.embedded.networks import JudgeNetwork, RecogniserNetwork
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector

COLD = pytest.mark.benchmark(group="Embedded scoring, cold: 64 pairs at 256 px")
BATCH = 8


@pytest.fixture(scope="module")
def small(make_pairs, portraits):
    return make_pairs(portraits[:64], (256, 256))


@COLD
def test_floor(timed, small):
    """Both detectors on decoded images, and each network's passes on ready tensors."""
    images = [load_image(path) for folder in small for path in sorted(folder.iterdir())]
    detectors = [ModelLoader().get(name, Detector) for name in ("dlib-hog", "mtcnn")]
    # Every crop is seen with its mirror image. The judge reads four crops of a face.
    passes = [(RecogniserNetwork(64), 64, 2), (RecogniserNetwork(48), 48, 2)]
    passes.append((JudgeNetwork().trunk, 64, 8))
    for network, _, _ in passes:
        network.eval().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def bare():
        found = [detector.detect(image) for image in images for detector in detectors]
        for network, size, times in passes:
            pixels = torch.ones(BATCH, size, size, 3).permute(0, 3, 1, 2)
            for _ in range(times * len(images) // BATCH):
                network(pixels)
        return found

    assert any(timed(bare, rounds=3))


@COLD
def test_cold(timed, small, empty_cache):
    bench.score(*small, limit=1, progress=False)  # the imports
    assert timed(lambda: bench.score(*small, progress=False), 3, empty_cache).counts.scored == 64


@pytest.mark.benchmark(group="Every attack on 450 photos of LFW, with the standard suite")
def test_every_attack(timed, data, dlib_weights, yunet_folder, tmp_path, monkeypatch, empty_cache):
    weights = shutil.copytree(dlib_weights, tmp_path / "weights")
    shutil.copytree(yunet_folder, weights, dirs_exist_ok=True)
    monkeypatch.setenv("BENCH_WEIGHTS", str(weights))
    options = {"suite": "standard", "attacks": "all", "limit": 450, "progress": False}
    run = timed(lambda: bench.run("blur", data / "lfw", **options), 1, empty_cache)
    assert "trained" in run.ladder.attacks
