"""The pictures of the page, as data URLs. They are made from pixels, and hold no metadata."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageOps

from bench.audit import faces
from bench.audit.containers.accounting import account
from bench.audit.photos import output_views
from bench.audit.report import Place, RecognisedFace
from bench.data.boxes import TIME_SLACK_S
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Size
from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip, Frame, is_clip

CLOSE_UP_PX, CLOSE_UP_MARGIN = 160, 0.3
FRAME_PX = 640
ALL_FRAMES_UP_TO, FRAMES_A_SECOND = 100, 5


@dataclass(frozen=True)
class CloseUp:
    original: str
    output: str
    is_brightened: bool


@dataclass
class Pictures:
    size: Size
    """The original's, which boxes are measured in."""
    is_original: bool
    """The output is shown, unless it has another layout."""
    frames: list[tuple[float, str]] = field(default_factory=list)
    """Times and pictures. A photo has one."""
    frame_count: int | None = None
    """None for a photo."""
    close_ups: dict[int, CloseUp] = field(default_factory=dict)
    """By the place's number."""


def pictures(
    original: Path,
    output: Path,
    places: Sequence[Place],
    side_px: int,
    most_frames: int,
    new_layout: bool,
) -> Pictures | None:
    """None if a file can't be read, which the audit has listed."""
    try:
        if is_clip(original) and is_clip(output):
            return _of_clip(Clip(original), Clip(output), places, most_frames)
        source = load_image(original)
        views = dict(output_views(source, output, account(output)))
    except ImageError:
        return None
    is_original = new_layout or not faces.same_shape(source, views[None])
    made = Pictures(
        source.size, is_original, [(0, _url(source if is_original else views[None], side_px))]
    )
    for number, each in enumerate(places):
        view = views.get(each.seen_in if isinstance(each, RecognisedFace) else None, views[None])
        made.close_ups[number] = _close_up(source, view, each, is_whole=is_original)
    return made


def _of_clip(source: Clip, output: Clip, places: Sequence[Place], most_frames: int) -> Pictures:
    """Evenly spaced frames, the last, and those of the places."""
    made, count = Pictures(source.size, False), source.expected_frames
    step = round(source.rate / FRAMES_A_SECOND) if count > ALL_FRAMES_UP_TO else 1
    step = max(1, step, math.ceil(count / most_frames))
    waiting = sorted(enumerate(places), key=lambda each: -(each[1].time_s or 0))
    scale = min(1, FRAME_PX / max(source.size))
    size = max(1, round(source.size[0] * scale)), max(1, round(source.size[1] * scale))
    for frame, shown, is_last in _side_by_side(source, output):
        is_wanted = is_last or frame.index % step == 0
        while waiting and (is_last or (waiting[-1][1].time_s or 0) <= frame.time_s + TIME_SLACK_S):
            (number, place), is_wanted = waiting.pop(), True
            made.close_ups[number] = _close_up(frame.image, shown.image, place, is_whole=False)
        if is_wanted:
            made.frames.append((round(frame.time_s, 3), _url(shown.resized(size), FRAME_PX)))
        made.frame_count = frame.index + 1
    return made


def _side_by_side(source: Clip, output: Clip) -> Iterator[tuple[Frame, Frame, bool]]:
    """Each of the source's frames, the output's that is nearest in time, and if it is the last."""
    originals, outputs = source.frames(), output.frames()
    frame, shown, coming = next(originals, None), next(outputs), next(outputs, None)
    while frame:
        while coming and abs(coming.time_s - frame.time_s) < abs(shown.time_s - frame.time_s):
            shown, coming = coming, next(outputs, None)
        following = next(originals, None)
        yield frame, shown, following is None
        frame = following


def _close_up(source: Image.Image, output: Image.Image, place: Place, is_whole: bool) -> CloseUp:
    """A face that may hide in the dark is shown with its levels restored."""
    face, brighten = Face(place.box), isinstance(place, RecognisedFace)
    there = face.scaled(output.width / source.width, output.height / source.height)
    after = _cut(output, Face((0, 0, *output.size)) if is_whole else there, brighten)
    return CloseUp(_cut(source, face, brighten=False), after, brighten)


def _cut(image: Image.Image, face: Face, brighten: bool) -> str:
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
