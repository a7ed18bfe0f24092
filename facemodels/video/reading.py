"""The one reader of clips. It gives what a player shows, and nothing that a player hides."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from facemodels.errors import ImageError
from facemodels.imaging.faces import Face, Region, Size
from facemodels.imaging.images import image_format
from facemodels.video.decoding import MOST_PIXELS, TOO_LARGE, Animation, Survey, Video
from facemodels.video.formats import is_clip as is_clip
from facemodels.video.geometry import Geometry
from facemodels.video.headers import Crop
from facemodels.video.showing import opaque, shown

UNKNOWN_COLOURS = "its colours can't be converted to RGB; export it as ordinary H.264"


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    """From the clip's first frame."""
    decoded: av.VideoFrame
    """Cropped and upright, but not yet scaled."""
    alpha: Image.Image | None
    """The transparency that has been filled in `decoded`."""
    geometry: Geometry
    clip: "Clip"

    @cached_property
    def image(self) -> Image.Image:
        """8-bit RGB, at the clip's size."""
        return self.resized(self.clip.size)

    @cached_property
    def place(self) -> Region:
        """The part of `image` that it fills. The rest is black."""
        return self.geometry.place(self.clip.size)

    def clear_pixels(self, size: Size) -> NDArray[np.bool_]:
        """Those of `resized` that the file makes wholly transparent."""
        canvas = Image.new("L", self.clip.size, 255)
        if self.alpha:
            left, top, right, bottom = self.place
            canvas.paste(self.alpha.resize((right - left, bottom - top)), (left, top))
        return np.asarray(np.asarray(canvas.resize(size)) == 0)

    def resized(self, size: Size) -> Image.Image:
        """Much cheaper than resizing `image`."""
        left, top = (
            round(self.place[axis] * size[axis] / self.clip.size[axis] - 0.01) for axis in (0, 1)
        )
        own = max(1, size[0] - 2 * left), max(1, size[1] - 2 * top)
        is_enlarged = own[0] > self.decoded.width or own[1] > self.decoded.height
        try:
            rgb = self.clip.converter(own).reformat(
                self.decoded, *own, "rgb24", interpolation="BICUBIC" if is_enlarged else "AREA"
            )
        except av.FFmpegError as error:  # such as for Dolby Vision's own colour space
            raise ImageError(UNKNOWN_COLOURS) from error
        image = Image.fromarray(rgb.to_ndarray())
        return image if own == size else image.crop((-left, -top, size[0] - left, size[1] - top))


class Clip:
    """Whatever is wrong with the file raises an `ImageError`, which gives the cause alone."""

    def __init__(self, path: Path) -> None:
        self.path, self._converters = path, dict[Size, VideoReformatter]()
        try:
            status = path.stat()
        except OSError as error:
            raise ImageError(str(error.strerror)) from None
        survey = _survey(path.absolute(), status.st_ino, status.st_size, status.st_ctime_ns)
        self._survey, fields = survey, 2 if survey.deinterlacing else 1
        width, height = map(max, zip(*(each.size for each in survey.geometries), strict=True))
        if width * height > 2 * MOST_PIXELS:
            raise ImageError(TOO_LARGE)
        self.size: Size = width, height
        """Upright, in square pixels. A frame of another size is enlarged to fit, in its shape."""
        self.codec, self.has_audio = survey.codec, survey.has_audio
        self.time_base: Fraction = survey.time_base / fields
        self.rate: Fraction = survey.rate * fields
        """Frames a second, pauses aside. Each field of an interlaced clip is a frame."""
        self.expected_frames = max(1, survey.count * fields)
        """Counted without decoding them, so there may be fewer."""

    @cached_property
    def first(self) -> av.VideoFrame:
        """Its pixel format, colour tags and side data stand for the clip's."""
        with closing(self.frames()) as frames:
            return next(frames).decoded

    def frames(self) -> Generator[Frame, None, None]:
        """In the order shown. Each call decodes the file anew, and holds no frame back."""
        # Behind a picture lies a page, and behind a video a dark screen.
        backdrop, start = "white" if image_format(self.path) else "black", None
        pictures = shown(_source(self.path).frames(), self._survey)
        try:
            for index, (decoded, geometry) in enumerate(pictures):
                start = decoded.pts if start is None else start
                time_s = float(((decoded.pts or 0) - (start or 0)) * self.time_base)
                yield Frame(index, time_s, *opaque(decoded, backdrop), geometry, self)
        except av.FFmpegError as error:
            raise ImageError(f"its frames can't be shown: {error.strerror}") from None
        if start is None:
            raise ImageError("it has no frames")

    @property
    def uncropped_size(self) -> Size | None:
        """None unless its container crops it."""
        first = self._survey.geometries[0]
        return replace(first, crop=Crop()).size if first.crop != Crop() else None

    def from_stored_pixels(self, face: Face) -> Face:
        """A box that was measured in the first frame, upright but neither cropped nor stretched."""
        return self._survey.geometries[0].on_canvas(face, self.size)

    def converter(self, size: Size) -> VideoReformatter:
        """Kept, since setting one up takes longer than using it."""
        return self._converters.setdefault(size, VideoReformatter())


def _source(path: Path) -> Video | Animation:
    return Animation(path) if image_format(path) in ("WEBP", "AVIF") else Video(path)


@lru_cache(64)
def _survey(path: Path, *_version: int) -> Survey:
    return _source(path).survey()
