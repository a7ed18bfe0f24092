"""The audit accounts for every byte of what `bench apply` writes."""

from pathlib import Path

import pytest
from PIL import Image

import bench
from bench.audit.containers.accounting import account
from tests.clips import save_clip

PICTURE = Image.effect_mandelbrot((71, 45), (-2, -1, 1, 1), 30).convert("RGB")
EVEN = PICTURE.resize((96, 64))
HDR = {"colorspace": 9, "color_primaries": 9, "color_trc": 18, "color_range": 1}
CLIPS = {
    "a.mp4": (EVEN, {"audio": True, "tags": {"title": "Anna"}}),
    "odd.mp4": (PICTURE, {"pixels": "yuv444p"}),
    "a.mov": (EVEN, {"codec": "libx265", "pixels": "yuv420p10le", "colour": HDR, "rotation": 90}),
    "a.mkv": (EVEN, {"audio": True}),
    "a.webm": (PICTURE, {"codec": "libvpx-vp9"}),
    "a.gif": (PICTURE, {"codec": "gif", "pixels": "rgb8"}),
}


def findings(path, is_clip=False):
    ledger = account(Path(path), is_clip)
    return [*map(str, ledger.findings.values()), *filter(None, [ledger.unreadable])]


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif", "bmp", "heic", "avif", "gif", "ppm"])
def test_a_photo(kind, mode):
    PICTURE.convert("CMYK" if (kind, mode) == ("jpg", "RGBA") else mode).save(f"a.{kind}")
    bench.apply(f"a.{kind}", "out")
    assert findings(f"out/a.{kind}") == []


@pytest.mark.parametrize("name", CLIPS)
def test_a_clip(name):
    picture, options = CLIPS[name]
    save_clip(name, [picture.rotate(turn) for turn in range(4)], **options)
    bench.apply(name, "out", keep_audio=name == "a.mkv")
    assert findings(f"out/{name}", is_clip=True) == []
