"""The one place where clips are encoded. Nothing of the source's file is copied but its sound."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from facemodels.errors import ImageError
from facemodels.imaging.faces import Region, Size
from facemodels.video.decoding import Packet
from facemodels.video.encoders import ANIMATIONS, X264_STAMP, Encoder
from facemodels.video.formats import has_timed_packets, muxer_of, opened
from facemodels.video.reading import Clip, Frame
from facemodels.video.sound import sound_packets

COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
PALETTE_SAMPLE = (96, 96)
MP4S = ("mp4", "mov", "3gp", "3g2")
KEEP_THEIR_START = (*MP4S, "matroska", "webm")


@contextmanager
def write_clip(source: Clip, path: Path, keep_audio: bool = False) -> Iterator["ClipWriter"]:
    """As it is shown, in the source's container or else in MP4, whatever `path` is called."""
    own = muxer_of(source.path)
    muxer = own or "mp4"
    origin = 0 if own in KEEP_THEIR_START else source.first.pts or 0
    with ExitStack() as stack:
        has_sound = keep_audio and source.has_audio
        sound = stack.enter_context(opened(source.path)) if has_sound else None
        name, options = f"file:{path.absolute()}", _container_options(source, muxer)
        try:
            with av.open(name, "w", muxer, container_options=options) as container:
                writer = ClipWriter(source, container, muxer, origin)
                if sound:
                    writer.add_sound(sound, is_copied=bool(own))
                yield writer
                writer.finish()
        except OSError as error:  # a full disk is no fault of the source's
            raise OSError(error.errno, error.strerror, error.filename) from None
        except av.FFmpegError as error:
            raise ImageError(f"it can't be encoded: {error.strerror}") from None


def _container_options(source: Clip, muxer: str) -> dict[str, str]:
    options = {"fflags": "+bitexact"}  # no name of a library, and no random identifier
    if muxer in ANIMATIONS:
        with Image.open(source.path) as animation:
            loops = animation.info.get("loop", -1 if muxer == "gif" else 0)
        options["plays" if muxer == "apng" else "loop"] = str(loops)
    elif muxer in MP4S:
        options["movflags"] = "+faststart"
        options["movie_timescale"] = str(source.time_base.denominator)  # or the start is rounded
    elif muxer == "mpegts":
        options["mpegts_m2ts_mode"] = str(int(has_timed_packets(source.path)))
    return options


class ClipWriter:
    def __init__(self, source: Clip, container: OutputContainer, muxer: str, origin: int) -> None:
        self._source, self._container, self._origin = source, container, origin
        self._encoder = encoder = Encoder.of(source, muxer)
        self._colour = {tag: getattr(source.first, tag) for tag in COLOUR_TAGS}
        if source.first.format.is_rgb or source.first.format.has_palette:
            self._colour |= {"colorspace": 1, "color_range": 1}  # BT.709, limited
        # A browser's recording changes its size on the way, so players of WebM expect that.
        self._keeps_sizes = (muxer, encoder.name) == ("webm", "libvpx-vp9")
        self._is_animation = muxer in ANIMATIONS
        rate = source.rate.limit_denominator(1001)
        counts_frames = muxer == "avi" or encoder.name == "mpeg2video"
        self._time_base, self._last = 1 / rate if counts_frames else source.time_base, -math.inf
        stream = container.add_stream(encoder.name, rate)
        assert isinstance(stream, av.VideoStream)
        self._stream, stream.time_base = stream, self._time_base
        self._context = self._set_up(stream.codec_context, source.size)
        if encoder.name == "libx265" and muxer in MP4S:
            self._context.codec_tag = "hvc1"  # Apple's players take no other
        self._whole, self._durations = VideoReformatter(), dict[int | None, int]()
        self._audio: Iterator[Packet] = iter(())
        self._has_begun = False

    def add_sound(self, source: InputContainer, is_copied: bool) -> None:
        origin_s = self._origin * self._source.time_base
        self._audio = sound_packets(source, self._container, origin_s, is_copied)

    def write(self, frame: Frame, image: Image.Image | None, changed: Sequence[Region]) -> None:
        """The frame, with the `changed` regions taken from `image`. The rest keeps its depth."""
        if self._is_animation:
            new = _of_animation(image or frame.image, self._encoder.pixel_format)
        else:
            new = self._copied(frame)
            for region in changed if image else ():
                self._paste(new, frame, image or frame.image, region)
        if not self._has_begun:
            self._context.width, self._context.height, self._has_begun = new.width, new.height, True
            self._container.start_encoding()
        elif (new.width, new.height) != (self._context.width, self._context.height):
            self._mux(self._context.encode(None))
            context = av.CodecContext.create(self._encoder.name, "w")
            assert isinstance(context, av.VideoCodecContext)
            context.framerate = self._context.framerate
            self._context = self._set_up(context, (new.width, new.height))
        ticks = self._source.time_base / self._time_base
        self._last = max(self._last + 1, round(((frame.decoded.pts or 0) - self._origin) * ticks))
        new.pts, new.time_base = int(self._last), self._time_base
        self._durations[new.pts] = round(frame.decoded.duration * ticks)
        self._mux(self._context.encode(new))
        self._mux_audio(until_s=new.pts * self._time_base)

    def finish(self) -> None:
        self._mux(self._context.encode(None))
        self._mux_audio(until_s=None)

    def _set_up(self, context: av.VideoCodecContext, size: Size) -> av.VideoCodecContext:
        context.options, context.pix_fmt = dict(self._encoder.options), self._encoder.pixel_format
        context.width, context.height = size
        context.thread_type, context.time_base = "AUTO", self._time_base
        context.sample_aspect_ratio = Fraction(1)
        for tag, value in () if self._is_animation else self._colour.items():
            setattr(context, tag, value)
        return context

    def _mux(self, packets: Sequence[Packet]) -> None:
        for packet in packets:
            if self._encoder.name == "libx264" and packet.is_keyframe:
                packet = _without_stamp(packet)
            packet.stream, packet.time_base = self._stream, self._time_base
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _mux_audio(self, until_s: Fraction | None) -> None:
        for packet in self._audio:
            time_s = (packet.dts or 0) * packet.time_base
            self._container.mux(packet)
            if until_s is not None and time_s > until_s:
                return

    def _copied(self, frame: Frame) -> av.VideoFrame:
        """A new frame, since the decoder's carries captions and other side data."""
        size = frame.geometry.size if self._keeps_sizes else self._source.size
        left, top, right, bottom = (0, 0, *size) if self._keeps_sizes else frame.place
        new = av.VideoFrame(*size, self._encoder.pixel_format)
        if left or top:
            black = av.VideoFrame.from_ndarray(np.zeros((2, 2, 3), np.uint8))
            colours = _planes(self._converted(black, VideoReformatter(), (2, 2)))
            for target, colour in zip(_planes(new), colours, strict=True):
                target[:] = colour[0, 0]
        own = self._converted(frame.decoded, self._whole, (right - left, bottom - top))
        _put(own, new, left, top)
        return new

    def _paste(self, new: av.VideoFrame, frame: Frame, image: Image.Image, region: Region) -> None:
        """`new` shows all of `image`, or just the frame's place in it, at another scale."""
        x, y, far_x, far_y = frame.place if self._keeps_sizes else (0, 0, *image.size)
        across, down = (far_x - x) / new.width, (far_y - y) / new.height
        left, right = _even_span((region[0] - x) / across, (region[2] - x) / across, new.width)
        top, bottom = _even_span((region[1] - y) / down, (region[3] - y) / down, new.height)
        if left >= right or top >= bottom:
            return
        part = x + left * across, y + top * down, x + right * across, y + bottom * down
        part = (*part[:2], min(part[2], far_x), min(part[3], far_y))
        size = right - left, bottom - top
        rgb = av.VideoFrame.from_ndarray(np.asarray(image.resize(size, Image.Resampling.BOX, part)))
        _put(self._converted(rgb, VideoReformatter(), size), new, left, top)

    def _converted(
        self, frame: av.VideoFrame, converter: VideoReformatter, size: Size
    ) -> av.VideoFrame:
        return converter.reformat(
            frame, *size, self._encoder.pixel_format, interpolation="BICUBIC",
            dst_colorspace=_matrix(self._colour["colorspace"]),
            dst_color_range=self._colour["color_range"],
        )  # fmt: skip


def _even_span(start: float, stop: float, length: int) -> tuple[int, int]:
    """Colour samples begin on even pixels."""
    return max(0, 2 * math.floor(start / 2)), min(length, 2 * math.ceil(stop / 2))


def _matrix(tag: int) -> int:
    """A stream's tag as the scaler's number, which knows no "unspecified" and takes BT.601."""
    return tag if tag in (1, 4, 7, 9) else 5


def _put(patch: av.VideoFrame, frame: av.VideoFrame, left: int, top: int) -> None:
    for index, (target, plane) in enumerate(zip(_planes(frame), _planes(patch), strict=True)):
        step = 2 if index and "420" in frame.format.name else 1
        target[top // step :, left // step :][: len(plane), : plane.shape[1]] = plane


def _planes(frame: av.VideoFrame) -> Iterator[np.ndarray]:
    """Views that can be written to."""
    kind = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    for plane in frame.planes:
        yield np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]


def _without_stamp(packet: Packet) -> Packet:
    plain: Packet = av.Packet(X264_STAMP.sub(b"", bytes(packet), 1))
    plain.pts, plain.dts, plain.is_keyframe = packet.pts, packet.dts, True
    return plain


def _of_animation(image: Image.Image, pixel_format: str) -> av.VideoFrame:
    if pixel_format != "pal8":
        return av.VideoFrame.from_ndarray(np.asarray(image)).reformat(format=pixel_format)
    sample = image.resize(PALETTE_SAMPLE, Image.Resampling.NEAREST).quantize(256)
    indexed = image.quantize(palette=sample, dither=Image.Dither.NONE)
    colours = np.array(indexed.getpalette() or [], np.uint8).reshape(-1, 3)
    argb = np.full((256, 4), 255, np.uint8)  # an entry that is clear once stays so in every frame
    argb[: len(colours), 1:] = colours
    pair: Any = np.asarray(indexed), argb  # what "pal8" takes, which its stubs leave out
    return av.VideoFrame.from_ndarray(pair, format="pal8")
