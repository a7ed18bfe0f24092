"""The one place where image files are read and encoded."""

import hashlib
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from facemodels.errors import ImageError

register_heif_opener()

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif"}
    | {".gif", ".ppm", ".pgm"}
)


def load_image(path: Path) -> Image.Image:
    """The picture as `to_rgb` gives it. An error gives the cause without the path."""
    try:
        with Image.open(path) as image:
            return to_rgb(image)
    except UnidentifiedImageError:
        raise ImageError("not an image in a known format") from None
    except Exception as error:  # each decoder has errors of its own
        raise ImageError(getattr(error, "strerror", None) or str(error)) from None


def to_rgb(image: Image.Image) -> Image.Image:
    """Upright 8-bit sRGB, with no metadata.

    Alpha is dropped, not composited: a face under transparent pixels is still in the file.
    """
    if image.mode in ("F", "I") and image.format != "PPM":  # Pillow reads 16-bit PGM as I
        raise ImageError("32-bit pixels have no known range; use 8 or 16 bits")
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGBA").convert("RGB")
    if profile:
        image = _in_srgb(image, profile)
    plain = image.convert("RGB")
    plain.info = {}
    return plain


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image  # viewers, too, show a picture with a broken profile as sRGB


def encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    to_rgb(image).save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def hash_pixels(image: Image.Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()
