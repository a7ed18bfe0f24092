"""The one place where clips are decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import VideoReformatter
from PIL import Image

from facemodels.errors import ImageError
from facemodels.imaging.faces import Size
from facemodels.video import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from facemodels.video.completeness import is_cut_off

# A file of any name can be a playlist, which would have FFmpeg open other files and addresses.
ONLY_THIS_FILE = {"format_whitelist": "mov,matroska,gif", "protocol_whitelist": "file"}
MOST_PIXELS = 8192 * 4320
CUT_OFF = "the file is cut off; copy or export it again"
UNKNOWN_COLOURS = "its colours can't be converted to RGB; export it as ordinary H.264"
USUAL_RATE = Fraction(25)


def is_clip(path: Path) -> bool:
    """A video file by its name, or a GIF with several frames."""
    if path.suffix.lower() != ".gif":
        return path.suffix.lower() in VIDEO_SUFFIXES
    try:
        with Image.open(path) as image:
            return image.format == "GIF" and bool(getattr(image, "is_animated", False))
    except Exception:  # `load_image` says what is wrong with it
        return False


@dataclass(frozen=True)
class Orientation:
    """How stored pixels become what a player shows: first transposed, then flipped."""

    transposed: bool = False
    flips_x: bool = False
    flips_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        if (matrix := frame.side_data.get(SideData.DISPLAYMATRIX)) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        return pixels[:: -1 if self.flips_y else 1, :: -1 if self.flips_x else 1]


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    """From the clip's first frame."""
    stored: av.VideoFrame
    clip: "Clip"

    @cached_property
    def image(self) -> Image.Image:
        """Upright 8-bit RGB, at the clip's size."""
        return self.resized(self.clip.size)

    def resized(self, size: Size) -> Image.Image:
        """Much cheaper than resizing `image`."""
        orientation = self.clip.orientation
        width, height = size[::-1] if orientation.transposed else size
        try:
            rgb = self.clip.converter(size).reformat(
                self.stored, width, height, "rgb24", interpolation="AREA"
            )
        except av.FFmpegError as error:  # such as for Dolby Vision's own colour space
            raise ImageError(UNKNOWN_COLOURS) from error
        return Image.fromarray(np.ascontiguousarray(orientation.upright(rgb.to_ndarray())))


class Clip:
    """Whatever is wrong with the file raises an `ImageError`, which gives the cause alone."""

    def __init__(self, path: Path) -> None:
        self.path, self._converters = path, dict[Size, VideoReformatter]()
        with self.opened() as container:
            with path.open("rb") as file:
                if is_cut_off(file):
                    raise ImageError(CUT_OFF)
            stream = _video_stream(container)
            if stream.width * stream.height > MOST_PIXELS:
                raise ImageError("its frames are larger than 8K; reduce it")
            if (first := next(container.decode(stream), None)) is None:
                raise ImageError("it has no frames")
            self.first, self.orientation = first, Orientation.of(first)
            size = first.width, first.height
            self.size: Size = size[::-1] if self.orientation.transposed else size
            """Upright."""
            self.codec: str = stream.codec_context.codec.canonical_name
            self.time_base: Fraction = stream.time_base or Fraction(1, 1000)
            self.rate: Fraction = stream.average_rate or stream.guessed_rate or USUAL_RATE
            """Frames a second, on average."""
            self.pixel_aspect: Fraction = stream.sample_aspect_ratio or Fraction(1)
            self.has_audio = bool(container.streams.audio)
            seconds = (container.duration or 0) / av.time_base
            self.expected_frames = max(1, stream.frames or round(seconds * self.rate))
            """As its header says, which may be wrong."""

    @contextmanager
    def opened(self) -> Iterator[InputContainer]:
        try:
            name = f"file:{self.path.absolute()}"
            with av.open(name, container_options=ONLY_THIS_FILE, metadata_errors="ignore") as file:
                yield file
        except av.FFmpegError as error:
            raise ImageError(self._cause(error)) from None

    def frames(self) -> Iterator[Frame]:
        """In the order shown. Each call decodes the file anew, and holds no frame back."""
        with self.opened() as container:
            stream, previous = _video_stream(container), None
            stream.thread_type = "AUTO"
            step = max(1, round(1 / (self.rate * self.time_base)))
            for index, stored in enumerate(container.decode(stream)):
                if stored.is_corrupt:
                    raise ImageError(f"frame {index} is damaged; copy or export the file again")
                if stored.pts is None:
                    stored.pts = 0 if previous is None else previous + step
                elif previous is not None:  # no encoder takes a time twice
                    stored.pts = max(stored.pts, previous + 1)
                previous = stored.pts
                since_first = (stored.pts - (self.first.pts or 0)) * self.time_base
                yield Frame(index, float(since_first), stored, self)

    def converter(self, size: Size) -> VideoReformatter:
        """Kept, since setting one up takes longer than using it."""
        return self._converters.setdefault(size, VideoReformatter())

    def _cause(self, error: av.FFmpegError) -> str:
        if isinstance(error, OSError):
            return str(error.strerror)
        with self.path.open("rb") as file:
            if is_cut_off(file):
                return CUT_OFF
        return "it is damaged, unfinished, or not an MP4, MOV, MKV, WebM or GIF file"


def _video_stream(container: InputContainer) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    streams = [each for each in container.streams.video if not each.disposition & cover]
    if not streams:
        raise ImageError("it holds no video")
    if streams[0].codec_context is None:
        raise ImageError("its video codec is unknown; export it as H.264")
    return streams[0]
