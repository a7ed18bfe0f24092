"""Encode a photo as its source was encoded, from pixels alone: no metadata is ever copied."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, JpegImagePlugin

from facemodels.errors import ImageError
from facemodels.imaging.faces import Region
from facemodels.imaging.images import load_alpha

LOSSY_QUALITY = 90  # where a file doesn't say what it had
OPTIONS: dict[str, dict[str, Any]] = {
    "AVIF": {"quality": 80, "speed": 8},
    "HEIF": {"quality": 70, "enc_params": {"preset": "fast", "x265:info": "0"}},
    "JPEG2000": {"comment": b" "},  # or the encoder writes its name
    "PNG": {"compress_level": 6},
}
# Their further pictures are previews, depth maps and the like, which are left behind.
FIRST_IS_THE_PHOTO = ("MPO", "HEIF")
LOSSLESS_TIFF = ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate")


@dataclass(frozen=True)
class Encoding:
    format: str
    options: dict[str, Any]
    is_grey: bool
    alpha: Image.Image | None

    @classmethod
    def of(cls, path: Path) -> "Encoding":
        """Of a file that `load_image` has read."""
        with Image.open(path) as image:
            kind = str(image.format)
            if getattr(image, "n_frames", 1) > 1 and kind not in FIRST_IS_THE_PHOTO:
                raise ImageError("it holds several pictures; save each apart, or as a GIF or MP4")
            alpha = load_alpha(image)
            is_grey = image.mode in ("1", "L", "LA") or image.mode.startswith("I")
            return cls("JPEG" if kind == "MPO" else kind, _options(image, path), is_grey, alpha)

    def encode(self, image: Image.Image, covered: Sequence[Region]) -> bytes:
        image = image.convert("L") if self.is_grey else image
        if self.alpha:
            # A cut-out's outline is a face's shape, and clear pixels still have colours.
            alpha = self.alpha.copy()
            for region in covered:
                alpha.paste(255, region)
            shown = alpha.point(lambda level: 255 if level else 0)
            image = Image.composite(image, Image.new(image.mode, image.size), shown)
            image.putalpha(alpha)
        image.info, buffer = {}, io.BytesIO()
        try:
            image.save(buffer, self.format, **self.options)
        except (KeyError, OSError, ValueError) as error:
            raise ImageError(f"it can't be written as {self.format}: {error}") from None
        return buffer.getvalue()


def _options(image: Image.Image, path: Path) -> dict[str, Any]:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return {
            "qtables": list(image.quantization.values())[:2],
            "subsampling": JpegImagePlugin.get_sampling(image),
            "progressive": "progressive" in image.info,
            "optimize": True,
        }
    if image.format == "WEBP":
        return {"lossless": _is_lossless_webp(path.read_bytes()), "quality": LOSSY_QUALITY}
    if image.format == "TIFF":
        own = image.info.get("compression")
        return {"compression": own if own in LOSSLESS_TIFF else "tiff_adobe_deflate"}
    return OPTIONS.get(str(image.format), {})


def _is_lossless_webp(content: bytes) -> bool:
    at = 12
    while (chunk := content[at : at + 4]) and not chunk.startswith((b"VP8 ", b"VP8L")):
        length = int.from_bytes(content[at + 4 : at + 8], "little")
        at += 8 + length + length % 2
    return chunk == b"VP8L"
