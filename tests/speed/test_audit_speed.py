"""`bench audit` as a command with an empty cache."""

import json
import os

import numpy as np
import pytest
from PIL import Image
from skimage.data import rocket

import bench
from facemodels.imaging.images import load_image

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


@pytest.mark.benchmark(group="an audit of 12-megapixel group photos")
def test_an_audit_of_group_photos(timed_command, groups, audit_weights, empty_cache, monkeypatch):
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))
    done = timed_command("audit", *groups, "--allow-reversible", "--json", setup=empty_cache)
    assert json.loads(done.stdout)["matched"]["any"]["n"] >= PHOTOS * ROWS * COLUMNS
