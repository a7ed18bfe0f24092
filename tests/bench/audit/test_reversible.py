import io
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

import bench
from bench.audit.reversible import is_reversible
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from tests.bench.audit.portraits import FACE, with_face
from tests.clips import save_clip

INNER_FACE = Face((68, 66, 188, 222))


def blur(region, share=0.1):
    return region.filter(ImageFilter.GaussianBlur(share * region.width))


def mosaic(region, blocks, down=Image.Resampling.BOX, up=Image.Resampling.NEAREST):
    return region.resize((blocks, round(1.2 * blocks)), down).resize(region.size, up)


def filtered(function):
    return lambda region: Image.fromarray(function(np.array(region)).clip(0, 255).astype(np.uint8))


def frosted(pixels):
    places = np.indices(pixels.shape[:2]) + np.random.default_rng(0).normal(0, 9, (2, 190, 156))
    return pixels[places[0].astype(int).clip(0, 189), places[1].astype(int).clip(0, 155)]


OTHER_TOOLS = {
    "mild": lambda region: blur(region, 0.04),
    "heavy": lambda region: blur(region, 0.25),
    "box": filtered(lambda pixels: cv2.blur(pixels, (78, 95))),
    "median": filtered(lambda pixels: cv2.medianBlur(pixels, 35)),
    "motion": filtered(lambda pixels: cv2.blur(pixels, (50, 1))),
    "tinted": lambda region: Image.blend(blur(region), Image.new("RGB", region.size, "blue"), 0.5),
    "frosted": filtered(frosted),
    "coarse": lambda region: mosaic(region, 4),
    "fine": lambda region: mosaic(region, 16),
    "sampled": lambda region: mosaic(region, 10, down=Image.Resampling.NEAREST),
    "enlarged": lambda region: mosaic(region, 8, up=Image.Resampling.BICUBIC),
}


def judged(source, output):
    output.save(file := io.BytesIO(), "JPEG", quality=75)
    return is_reversible(source, Image.open(file), INNER_FACE)


@pytest.mark.parametrize("name", OTHER_TOOLS)
def test_any_tools_blur_or_mosaic_is_reversible(originals, name):
    sources = [load_image(path) for path in sorted(originals.iterdir())]
    assert sum(judged(each, with_face(each, OTHER_TOOLS[name])) for each in sources) >= 7


def test_a_fill_or_another_face_is_not(originals):
    sources = [load_image(path) for path in sorted(originals.iterdir())]
    (hole := Image.new("L", (256, 256))).paste(255, FACE)
    for source, other in zip(sources, [*sources[1:], sources[0]], strict=True):
        outputs = [
            Image.fromarray(cv2.inpaint(np.array(source), np.array(hole), 3, cv2.INPAINT_TELEA)),
            with_face(source, lambda region: mosaic(region, 1)),
            Image.composite(other, source, hole),
            Image.composite(blur(other, 0.06), source, hole),
        ]
        assert not any(judged(source, output) for output in outputs)


@pytest.mark.parametrize("method", ["blur", "pixelate", "veil", "mask"])
def test_a_release_with_reversible_covers_needs_the_flag(audit_of, photos, tmp_path, method):
    (event := tmp_path / "event").mkdir()
    image = load_image(shutil.copy(photos / "b.png", event))
    save_clip(event / "clip.mp4", [image.resize((128, 128))] * 2)
    bench.apply(event, release := tmp_path / "release", method)
    found = audit_of(event, release)
    if method in ("veil", "mask"):
        assert (found["verdict"], found["files"]["reversible"]) == ("pass", {})
    else:
        assert found["files"]["reversible"] == {"b.png": 1, "clip.mp4": 1}
        assert (found["verdict"], "--allow-reversible" in found["reasons"][0]) == ("fail", True)
        assert audit_of(event, release, "--allow-reversible")["verdict"] == "pass"


def test_a_redrawn_face_is_not_reversible(audit_of, photos, tmp_path):
    bench.apply(photos, release := tmp_path / "release", "graft")
    found = audit_of(photos, release)
    assert found["files"]["reversible"] == {}
    assert "replaced" in {face["cover"] for each in found["faces"].values() for face in each}
