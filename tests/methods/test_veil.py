import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bench
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip
from methods.base import Photo
from methods.registry import METHODS
from tests.clips import save_clip


def veiled(pixels, faces):
    entry = METHODS["veil"]
    method = entry.build(entry.validate({}), None)
    [output] = method.deidentify([Photo(Image.fromarray(pixels), faces)], lambda _share: None)
    return np.asarray(output)


@pytest.mark.parametrize("seed", range(20))
def test_no_pixel_under_any_cover_has_a_part_in_the_output(seed):
    """The faces overlap, cross the edges, and range from a pixel to the whole picture."""
    random = np.random.default_rng(seed)
    one, noise = random.integers(0, 256, (2, 90, 120, 3), np.uint8)
    corners, sizes = random.uniform(-20, 100, (4, 2)), 2 ** random.uniform(0, 7.5, (4, 2))
    faces = [Face(tuple(box)) for box in np.hstack([corners, corners + sizes])]
    covered = np.zeros((90, 120, 1), bool)
    for left, top, right, bottom in filter(None, (f.region(0.25, (120, 90)) for f in faces)):
        covered[top:bottom, left:right] = True
    output = veiled(one, faces)
    assert np.array_equal(output, veiled(np.where(covered, noise, one), faces))
    assert np.array_equal(output * ~covered, one * ~covered)


def test_it_eases_from_the_colours_around_it_to_a_grey_face():
    pixels = np.zeros((100, 100, 3), np.uint8)
    pixels[:, :50, 0] = pixels[:, 50:, 2] = 200
    output = veiled(pixels, [Face((30, 30, 70, 70))])
    assert output[50, 20].tolist() == pytest.approx((200, 0, 0), abs=12)
    assert (output[30:70, 30:70] == 128).all()
    assert (veiled(pixels, [Face((0, 0, 100, 100))]) == 128).all()


def test_apply_gives_the_same_photo_and_clip_whatever_it_covered(yunet_weights):
    boxes = [{"file": f, "action": "add", "box": [32, 32, 64, 64]} for f in ("a.png", "a.mkv")]
    Path("boxes.json").write_text(json.dumps({"boxes": boxes}))
    image = Image.linear_gradient("L").resize((96, 96)).convert("RGB")
    for name in ("plain", "red"):
        Path(name).mkdir()
        image.save(f"{name}/a.png")
        save_clip(f"{name}/a.mkv", [image] * 2)
        bench.apply(name, f"{name}-out", "veil", boxes="boxes.json")
        image.paste("red", (32, 32, 64, 64))
    assert Path("plain-out/a.png").read_bytes() == Path("red-out/a.png").read_bytes()
    plain, red = (next(Clip(Path(f"{n}-out/a.mkv")).frames()).image for n in ("plain", "red"))
    assert np.abs(np.asarray(plain, int) - np.asarray(red)).max() < 8  # the sources are lossy


def test_run_veils_the_face(photos):
    run = bench.run("veil", photos, only="detect")
    middle = np.asarray(load_image(run.folder / "images/a.png"), int)[110:200, 90:170]
    assert np.abs(np.diff(middle, axis=1)).max() <= 4
    assert run.counts.unchanged == 0


def test_run_veils_a_clip(photos, yunet_weights):
    Path("clips").mkdir()
    save_clip("clips/a.mp4", [load_image(photos / "b.png").resize((128, 128))] * 2)
    [output] = bench.run("veil", "clips").folder.rglob("a.mp4")
    for frame in Clip(output).frames():
        assert np.abs(np.diff(np.asarray(frame.image, int)[55:100, 45:85], axis=1)).max() <= 8
