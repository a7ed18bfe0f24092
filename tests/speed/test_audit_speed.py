"""`bench audit` beside that of b04521b, each as a command with an empty cache."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage.data import rocket

import bench
from facemodels.imaging.images import load_image

RELEASE = "b04521b"
PHOTOS = int(os.environ.get("BENCH_GROUP_PHOTOS", 6))
SIZE, ROWS, COLUMNS = (4240, 2832), 3, 7


def group_photo(portraits):
    """Three rows of heads, the nearest the largest, with a sensor's noise."""
    photo = Image.fromarray(rocket()).resize(SIZE, Image.Resampling.BICUBIC)
    for number, path in enumerate(portraits):
        row, column = divmod(number, COLUMNS)
        side = 280 + 100 * row
        photo.paste(load_image(path).resize((side, side)), (100 + 590 * column, 500 + 650 * row))
    noise = np.random.default_rng(0).integers(-3, 4, (*SIZE[::-1], 1), np.int16)
    return Image.fromarray((np.asarray(photo) + noise).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def groups(portraits, audit_weights, tmp_path_factory):
    """Originals, and their outputs with each face blurred."""
    originals, heads = tmp_path_factory.mktemp("groups"), ROWS * COLUMNS
    for number in range(PHOTOS):
        photo = group_photo(portraits[number * heads :][:heads])
        photo.save(originals / f"{number}.jpg", quality=92)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_WEIGHTS", str(audit_weights))
        bench.apply(originals, outputs := originals.with_name("blurred"), method="blur")
    return originals, outputs


@pytest.fixture
def source(request, root, tmp_path):
    if request.param != RELEASE:
        return root
    archive = subprocess.run(["git", "archive", RELEASE], cwd=root, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    return tmp_path


@pytest.mark.benchmark(group="an audit of 12-megapixel group photos")
@pytest.mark.parametrize("source", [RELEASE, "now"], indirect=True)
def test_an_audit_of_group_photos(timed, source, groups, audit_weights, empty_cache):
    command = [sys.executable, "-c", "from bench.cli import app; app()", "audit", *groups]
    command += ["--attacker", "dlib", "--json"]

    def audit():
        variables = os.environ | {"PYTHONPATH": str(source), "BENCH_WEIGHTS": str(audit_weights)}
        return subprocess.run(command, cwd=source, env=variables, capture_output=True).stdout

    found = json.loads(timed(audit, setup=empty_cache))
    assert found["matched"]["any"]["n"] >= PHOTOS * ROWS * COLUMNS
