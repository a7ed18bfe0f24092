import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from facemodels.errors import ImageError
from facemodels.imaging.images import encode_png, load_image


@pytest.fixture
def photo(photos):
    return load_image(photos / "a.png")


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF", "BMP", "HEIF", "AVIF"])
def test_formats_load_whatever_the_extension(photo, tmp_path, kind):
    photo.save(tmp_path / "photo.png", kind, **({} if kind == "TIFF" else {"quality": 95}))
    loaded = load_image(tmp_path / "photo.png")
    assert np.abs(np.asarray(loaded, float) - np.asarray(photo)).mean() < 3


def test_a_photo_is_turned_upright_and_saved_without_metadata(photo, tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "a name"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif, icc_profile=profile)
    assert load_image(tmp_path / "turned.png").tobytes() == photo.tobytes()
    with Image.open("turned.png") as turned:
        assert Image.open(io.BytesIO(encode_png(turned))).info == {}


def test_sixteen_bits_are_scaled_and_not_clipped(photo, tmp_path):
    grey = ImageOps.grayscale(photo)
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save("deep.png")
    assert load_image(tmp_path / "deep.png").tobytes() == grey.convert("RGB").tobytes()


def test_a_face_under_transparent_pixels_is_still_seen(photo, tmp_path):
    hidden = photo.copy()
    hidden.putalpha(0)
    hidden.save("hidden.png")
    assert load_image(tmp_path / "hidden.png").tobytes() == photo.tobytes()


@pytest.mark.parametrize(("length", "reason"), [(0, "not an image"), (9000, "truncated")])
def test_a_broken_file_is_refused(photos, length, reason):
    (photos / "a.png").write_bytes((photos / "a.png").read_bytes()[:length])
    with pytest.raises(ImageError, match=reason):
        load_image(photos / "a.png")
