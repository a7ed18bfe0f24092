"""Whole `bench score` commands with an empty cache, beside those of the last release."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import ImageFilter

from facemodels.errors import ModelError
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.protocols import Model
from tests.speed.commands import RELEASE

LARGE = int(os.environ.get("BENCH_LARGE_PAIRS", 100))
LFW = int(os.environ.get("BENCH_LFW_PAIRS", 450))
BOTH = pytest.mark.parametrize("version", [RELEASE, "now"], indirect=True)


@pytest.fixture(scope="module")
def large(make_pairs, portraits):
    return make_pairs(portraits[:LARGE], (1024, 1024), blurs=(8,))


@pytest.fixture(scope="module")
def lfw(data, tmp_path_factory):
    """The arguments for LFW's own files, softened copies, and who they show."""
    root, labels = tmp_path_factory.mktemp("lfw"), ["file,identity"]
    for name in ("originals", "outputs"):
        (root / name).mkdir()
    for path in sorted((data / "lfw-1000").rglob("*.jpg"))[:LFW]:
        shutil.copyfile(path, root / "originals" / path.name)
        softened = load_image(path).filter(ImageFilter.GaussianBlur(2))
        softened.save(root / "outputs" / f"{path.stem}.png")
        labels.append(f"{path.name},{path.parent.name}")
    (root / "labels.csv").write_text("\n".join(labels))
    return root / "originals", root / "outputs", "--labels", root / "labels.csv"


@pytest.fixture
def standard(audit_weights, request, tmp_path, monkeypatch):
    """The flags for that suite, whose files are in BENCH_WEIGHTS, so that no download is timed."""
    request.getfixturevalue("real_weights")
    loader = ModelLoader(offline=True)
    try:
        loader.get("dinov2-small", Model)
    except ModelError:
        pytest.skip("DINOv2 is not on this machine: `bench models fetch --suite standard`")
    folder = shutil.copytree(audit_weights, tmp_path / "weights", symlinks=True)
    for weights in loader.weights.values():
        (folder / weights.name).symlink_to(weights.path.resolve())
    monkeypatch.setenv("BENCH_WEIGHTS", str(folder))
    return "--suite", "standard", "--offline"


@pytest.fixture
def scored(timed_command, empty_cache):
    def result(pairs, *arguments):
        done = timed_command("score", *arguments, "--out", "run", setup=empty_cache)
        assert "worker" not in done.stderr
        found = json.loads(Path("run/result.json").read_text())
        assert found["counts"]["total"] == found["metrics"]["sid"]["n"] == pairs
        return found

    return result


@BOTH
@pytest.mark.benchmark(group=f"{LARGE} pairs of 1,024 px, default suite")
def test_large_pairs(version, scored, large):
    assert "normalised" in scored(LARGE, *large)["ladder"]["attacks"]


@BOTH
@pytest.mark.benchmark(group=f"{LFW} LFW pairs, standard suite, every attack")
def test_every_attack(version, scored, lfw, standard):
    attacks = scored(LFW, *lfw, *standard, "--attack", "all")["ladder"]["attacks"]
    assert {"reversal", "trained"} <= set(attacks)


@pytest.mark.benchmark(group=f"{LFW} LFW pairs, SID alone against a default run")
class TestOnlySid:
    @pytest.mark.parametrize("version", [RELEASE], indirect=True)
    def test_the_default_suite(self, version, scored, lfw):
        assert "overall" in scored(LFW, *lfw)["metrics"]

    @pytest.mark.parametrize("version", [RELEASE], indirect=True)
    def test_the_standard_suite(self, version, scored, lfw, standard):
        assert "realism" in scored(LFW, *lfw, *standard)["metrics"]

    def test_now(self, scored, lfw):
        assert "overall" not in scored(LFW, *lfw, "--only", "sid")["metrics"]
