"""The one place where image files are read and encoded."""

import hashlib
import io
import os
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from facemodels.errors import ImageError

register_heif_opener()

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif"}
    | {".gif", ".ppm", ".pgm"}
)
MOST_PIXELS = 250_000_000  # phones take 200 megapixels, which Pillow's own limit refuses
TOO_LARGE = f"it has over {MOST_PIXELS // 10**6} megapixels; reduce it"
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
FLOAT_SLACK = 0.002  # half an 8-bit level


def _opened(path: Path) -> Image.Image:
    if threading.current_thread() is not threading.main_thread():
        return Image.open(path)  # `catch_warnings` is not safe in a thread
    # `to_rgb` refuses what Pillow would warn of.
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(path)


def load_image(path: Path) -> Image.Image:
    """The picture as `to_rgb` gives it. An error gives the cause without the path."""
    try:
        with _opened(path) as image:
            return to_rgb(image)
    except Image.DecompressionBombError:
        raise ImageError(TOO_LARGE) from None
    except MemoryError:
        raise ImageError("there is not enough memory for it") from None
    except UnidentifiedImageError:
        raise ImageError("not an image in a known format") from None
    except Exception as error:  # each decoder has errors of its own
        raise ImageError(getattr(error, "strerror", None) or str(error)) from None


def count_pixels(path: Path) -> int:
    """From the header alone; 0 for a file that `load_image` will refuse."""
    try:
        with _opened(path) as image:
            return image.width * image.height
    except Exception:
        return 0


def as_image(picture: object) -> Image.Image:
    """A path, a PIL image or an array, as `to_rgb` gives it."""
    if isinstance(picture, str | os.PathLike):
        return load_image(Path(picture))
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture)
    if not isinstance(picture, Image.Image):
        raise ImageError(f"{type(picture).__name__} is not a PIL image, a NumPy array or a path")
    if 0 in picture.size:
        raise ImageError("the image is empty")
    return to_rgb(picture)


def _from_array(array: NDArray[Any]) -> Image.Image:
    """A range is never guessed: a wrong guess gives a black picture, which passes for private."""
    pixels = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if not (pixels.size and (pixels.ndim == 2 or pixels.shape[2:] in ((3,), (4,)))):
        hint = ": move the channels last" * (array.ndim == 3 and len(array) in (1, 3))
        raise ImageError(f"the shape {array.shape} is not height × width × 3{hint}")
    if pixels.dtype.kind == "f":
        if not np.isfinite(pixels).all():
            raise ImageError("the array holds NaN or infinite values")
        low, high = pixels.min(), pixels.max()
        if low < -FLOAT_SLACK or high > 1 + FLOAT_SLACK:
            raise ImageError(
                f"floats must be in the range 0 to 1, and these run from {low:.3g} to {high:.3g}: "
                "scale and clip them, or convert them to uint8"
            )
        pixels = (pixels.clip(0, 1) * 255).round()
    elif pixels.dtype == np.uint16:
        pixels = (pixels / 257).round()
    elif pixels.dtype != np.uint8:
        raise ImageError(f"the type {pixels.dtype} has no known range: use uint8")
    return Image.fromarray(pixels.astype(np.uint8))


def to_rgb(image: Image.Image) -> Image.Image:
    """Upright 8-bit sRGB, with no metadata.

    Alpha is dropped, not composited: a face under transparent pixels is still in the file.
    """
    if image.width * image.height > MOST_PIXELS:
        raise ImageError(TOO_LARGE)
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
    digest = hashlib.sha256(f"{image.mode}{image.size}".encode())
    digest.update(image.tobytes())
    return digest.hexdigest()
