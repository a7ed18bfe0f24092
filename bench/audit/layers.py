"""Pictures that a file holds beside the one that it shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from facemodels.imaging.images import to_rgb

LOW_BITS = "the low bits of its 16-bit pixels"
DARK_LEVELS = "the darkest levels of its 16-bit pixels"
EXTRA_CHANNEL = "its transparency or an extra channel"
WITHOUT_PROFILE = "its pixels without their colour profile"
INKS = "its coloured inks, or its black ink, alone"
UNDER_ALPHA = "the colours that are stored under its transparency"
FEWEST_COLOURS_KEPT = 0.5


def hidden_layers(path: Path, samples: NDArray[Any] | None) -> list[tuple[str, Image.Image]]:
    """Each upright, in RGB, under a name for where it is. `samples` are the ledger's."""
    with Image.open(path) as image:
        turn = image.getexif().get(ExifTags.Base.Orientation, 1)
        arrays = () if samples is None else _in_samples(samples)
        layers = [(name, _upright(Image.fromarray(pixels), turn)) for name, pixels in arrays]
        if samples is None and image.has_transparency_data:
            alpha = ImageOps.exif_transpose(image).convert("RGBA").getchannel("A")
            layers.append((EXTRA_CHANNEL, alpha))
        if image.mode == "CMYK":  # black that is printed over the other inks leaves them
            *coloured, black = map(ImageOps.invert, ImageOps.exif_transpose(image).split())
            layers += [(INKS, Image.merge("RGB", coloured)), (INKS, black)]
        elif samples is not None and _is_premultiplied(image) and samples.dtype == np.uint8:
            layers.append((UNDER_ALPHA, _upright(Image.fromarray(samples[..., :3]), turn)))
        if (profile := image.info.get("icc_profile")) and _loses_colours(image.mode, profile):
            plain = ImageOps.exif_transpose(image)
            plain.info.pop("icc_profile", None)
            layers.append((WITHOUT_PROFILE, to_rgb(plain)))
    return [(name, each.convert("RGB")) for name, each in layers if not each.getcolors(1)]


def _in_samples(samples: NDArray[Any]) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    colours = 3 if samples.shape[2] >= 3 else 1
    parts = [samples[..., :3] if colours == 3 else samples[..., 0]]
    parts += [samples[..., channel] for channel in range(colours, samples.shape[2])]
    for index, part in enumerate(parts):
        is_deep = part.dtype.itemsize > 1
        shown = (part >> 8 if is_deep else part).astype(np.uint8)
        if index:
            yield EXTRA_CHANNEL, shown
        if is_deep and not np.array_equal(low := part.astype(np.uint8), shown):
            yield LOW_BITS, low
            yield DARK_LEVELS, np.minimum(part >> 4, 255).astype(np.uint8)


def _is_premultiplied(image: Image.Image) -> bool:
    """Pillow shows such a TIFF's clear pixels as black, whatever they hold."""
    return image.getexif().get(ExifTags.Base.ExtraSamples) in (1, (1,))


def _upright(image: Image.Image, orientation: int) -> Image.Image:
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(image)


def _loses_colours(mode: str, profile: bytes) -> bool:
    """Whether the profile shows many shades as one."""
    ramp = Image.linear_gradient("L").crop((0, 0, 1, 256))
    ramp = ramp.convert("L" if mode[0] in "1LI" else "CMYK" if mode == "CMYK" else "RGB")
    ramp.info["icc_profile"] = profile
    return len(to_rgb(ramp).getcolors() or ()) < FEWEST_COLOURS_KEPT * 256
