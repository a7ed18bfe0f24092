import shutil

import pytest
import torch

import bench
from bench.scoring import scorer
from bench.scoring.attacks.ladder import climb
from facemodels.embedded.networks import JudgeNetwork, RecogniserNetwork
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.protocols import Detector

COLD = pytest.mark.benchmark(group="Embedded scoring, cold: 64 pairs at 256 px")
AGAIN = pytest.mark.benchmark(group="Scoring 1,000 pairs, and again")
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


@COLD
def test_cold_without_the_ladder(timed, small, empty_cache, monkeypatch):
    distinct = scorer._distinct

    def without(declared, hook):
        return distinct([each for each in declared if each.per_run is not climb], hook)

    monkeypatch.setattr(scorer, "_distinct", without)
    bench.score(*small, limit=1, progress=False)
    assert timed(lambda: bench.score(*small, progress=False), 3, empty_cache).ladder is None


@pytest.mark.benchmark(group="Every attack on 450 photos of LFW, with the standard suite")
def test_every_attack(timed, data, dlib_weights, yunet_folder, tmp_path, monkeypatch, empty_cache):
    weights = shutil.copytree(dlib_weights, tmp_path / "weights")
    shutil.copytree(yunet_folder, weights, dirs_exist_ok=True)
    monkeypatch.setenv("BENCH_WEIGHTS", str(weights))
    options = {"suite": "standard", "attacks": "all", "limit": 450, "progress": False}
    run = timed(lambda: bench.run("blur", data / "lfw", **options), 1, empty_cache)
    assert "trained" in run.ladder.attacks


@pytest.fixture(scope="module")
def thousand(make_pairs, data, tmp_path_factory):
    folders = make_pairs(sorted((data / "celeba/img_align_celeba").iterdir()))
    return folders, tmp_path_factory.mktemp("run")


@AGAIN
@pytest.mark.parametrize("time", ["first", "again"])
def test_scoring(timed, thousand, monkeypatch, time):
    folders, out = thousand
    if time == "again":
        if not (out / "result.json").is_file():
            bench.score(*folders, out=out, progress=False)
        monkeypatch.setattr(ModelLoader, "_load", lambda _, name: pytest.fail(f"{name} was loaded"))
    assert timed(lambda: bench.score(*folders, out=out, progress=False)).counts.total == 1000
