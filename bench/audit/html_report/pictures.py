"""The pictures of the page, as data URLs. They are made from pixels, and hold no metadata."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from bench.audit import faces
from bench.audit.containers.accounting import account
from bench.audit.photos import output_views
from bench.audit.report import RecognisedFace
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Size
from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip, is_clip

CLOSE_UP_PX, CLOSE_UP_MARGIN = 160, 0.3


@dataclass(frozen=True)
class Picture:
    url: str
    size: Size
    """The original's, which boxes are measured in."""
    is_original: bool
    """The output is shown, unless it has another layout."""
    time_s: float | None
    close_ups: list[tuple[str, str]]
    """For each face: the original, and the output with its levels restored."""


def picture(
    original: Path, output: Path, marked: Sequence[RecognisedFace], side_px: int, new_layout: bool
) -> Picture | None:
    """None if a file can't be read, which the audit has listed."""
    time_s = (marked[0].time_s or 0 if marked else 0) if is_clip(original) else None
    try:
        if time_s is None:
            source = load_image(original)
            views = dict(output_views(source, output, account(output)))
        else:
            source, views = _frame(original, time_s), {None: _frame(output, time_s)}
    except ImageError:
        return None
    is_original = new_layout or not faces.same_shape(source, views[None])
    close_ups = []
    for each in marked:
        face, view = Face(each.box), views.get(each.seen_in, views[None])
        there = face.scaled(view.width / source.width, view.height / source.height)
        after = _close_up(view, Face((0, 0, *view.size)) if is_original else there, brighten=True)
        close_ups.append((_close_up(source, face, brighten=False), after))
    shown = _url(source if is_original else views[None], side_px)
    return Picture(shown, source.size, is_original, time_s, close_ups)


def _frame(path: Path, time_s: float) -> Image.Image:
    nearest = None
    for frame in Clip(path).frames():
        if nearest and abs(frame.time_s - time_s) >= abs(nearest.time_s - time_s):
            break
        nearest = frame
    assert nearest, "a clip has a frame"
    return nearest.image


def _close_up(image: Image.Image, face: Face, brighten: bool) -> str:
    part = image.crop(face.region(CLOSE_UP_MARGIN, image.size))
    if brighten:
        inner = Image.new("L", part.size)
        width, height = part.size
        inner.paste(255, (width // 4, height // 4, width * 3 // 4 + 1, height * 3 // 4 + 1))
        part = ImageOps.autocontrast(part, mask=inner, preserve_tone=True)
    return _url(ImageOps.pad(part, (CLOSE_UP_PX, CLOSE_UP_PX), color="white"), CLOSE_UP_PX)


def _url(image: Image.Image, side_px: int) -> str:
    small = image.copy()
    small.thumbnail((side_px, side_px), Image.Resampling.LANCZOS)
    small.info = {}
    small.save(buffer := io.BytesIO(), "JPEG", quality=82)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
