"""The one place where clips are encoded. Nothing of the source's file is copied but its sound."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from facemodels.errors import ImageError
from facemodels.imaging.faces import Region
from facemodels.video.reading import Clip, Frame

Packet: TypeAlias = "av.Packet[Any]"  # generic in its stubs alone
CONTAINERS = {".mov": "mov", ".mkv": "matroska", ".webm": "webm", ".gif": "gif"}  # else MP4
ENCODERS = {
    "libx264": {"crf": "19", "preset": "veryfast"},
    "libx265": {"crf": "20", "preset": "superfast", "x265-params": "info=0:log-level=none"},
    "libvpx-vp9": {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"},
    "gif": {"gifflags": "0"},  # its differences between frames go wrong when the palette changes
}
NARROWEST_HEVC_PX = 64  # x265 writes past its buffers on narrower frames
WITHOUT_SEI = "filter_units=remove_types=6"  # where x264 writes its name and its settings
COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
PALETTE_SAMPLE = (96, 96)
PRIMING_S = 0.1  # of sound before the start, which a decoder needs


@contextmanager
def write_clip(source: Clip, path: Path, keep_audio: bool = False) -> Iterator["ClipWriter"]:
    """Upright, in the source's container, size, depth and timing, whatever `path` is called."""
    kind = CONTAINERS.get(source.path.suffix.lower(), "mp4")
    options = {"fflags": "+bitexact"}  # no name of a library, and no random identifier
    if kind == "gif":
        with Image.open(source.path) as animation:
            options["loop"] = str(animation.info.get("loop", -1))
    elif kind in ("mp4", "mov"):
        options["movflags"] = "+faststart"
        options["movie_timescale"] = str(source.time_base.denominator)  # or the start is rounded
    try:
        with ExitStack() as stack:
            name = f"file:{path.absolute()}"
            container = stack.enter_context(av.open(name, "w", kind, container_options=options))
            writer = ClipWriter(source, container, kind)
            if keep_audio and source.has_audio:
                writer.copy_audio(stack.enter_context(source.opened()))
            yield writer
            writer.finish()
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise ImageError(f"it can't be encoded: {error.strerror}") from None


class ClipWriter:
    def __init__(self, source: Clip, container: OutputContainer, kind: str) -> None:
        self._source, self._container = source, container
        encoder = _encoder(source, kind)
        stream = container.add_stream(encoder, source.rate.limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        self._stream, self._format = stream, _pixel_format(source, encoder)
        context = stream.codec_context
        context.options = dict(ENCODERS[encoder])
        context.width, context.height = source.size
        context.pix_fmt, context.thread_type = self._format, "AUTO"
        stream.time_base = context.time_base = source.time_base
        aspect = source.pixel_aspect
        context.sample_aspect_ratio = 1 / aspect if source.orientation.transposed else aspect
        if encoder == "libx265" and kind != "matroska":
            context.codec_tag = "hvc1"  # Apple's players take no other
        self._colour = {tag: getattr(source.first, tag) for tag in COLOUR_TAGS}
        if source.first.format.is_rgb:
            self._colour |= {"colorspace": 1, "color_range": 1}  # BT.709, limited
        for tag, value in self._colour.items() if encoder != "gif" else ():
            setattr(context, tag, value)
        self._filter = BitStreamFilterContext(WITHOUT_SEI, "h264") if encoder == "libx264" else None
        self._whole, self._durations = VideoReformatter(), dict[int | None, int]()
        self._audio: Iterator[Packet] = iter(())

    def copy_audio(self, source: av.container.InputContainer) -> None:
        own = source.streams.audio[0]
        try:
            stream = self._container.add_stream_from_template(own)
        except ValueError as error:
            raise ImageError(f"its sound can't be kept: {error}") from None

        def packets() -> Iterator[Packet]:
            for packet in source.demux(own):
                if packet.dts is not None and not _is_trimmed_away(packet):
                    packet.stream = stream
                    yield packet

        self._audio = packets()

    def write(self, frame: Frame, image: Image.Image | None, changed: Sequence[Region]) -> None:
        """The frame, with the `changed` regions taken from `image`. The rest keeps its depth."""
        if self._format == "pal8":
            new = _with_palette(image or frame.image)
        else:
            new = self._upright(frame)
            for region in changed if image else ():
                self._paste(new, image or frame.image, region)
        new.pts, new.time_base = frame.stored.pts, self._source.time_base
        self._durations[new.pts] = frame.stored.duration
        self._mux(self._stream.encode(new))
        self._mux_audio(until_s=(new.pts or 0) * self._source.time_base)

    def finish(self) -> None:
        self._mux(self._stream.encode(None))
        self._mux_audio(until_s=None)

    def _mux(self, packets: Sequence[Packet]) -> None:
        for encoded in packets:
            duration = self._durations.pop(encoded.pts, 0)
            for packet in self._filter.filter(encoded) if self._filter else [encoded]:
                packet.stream, packet.time_base = self._stream, self._source.time_base
                packet.duration = duration
                self._container.mux(packet)

    def _mux_audio(self, until_s: Fraction | None) -> None:
        for packet in self._audio:
            time_s = (packet.dts or 0) * packet.time_base
            self._container.mux(packet)
            if until_s is not None and time_s > until_s:
                return

    def _upright(self, frame: Frame) -> av.VideoFrame:
        """A new frame, since the decoder's carries captions and other side data."""
        width, height = self._source.first.width, self._source.first.height
        stored = self._converted(frame.stored, self._whole, width, height)
        new = av.VideoFrame(*self._source.size, self._format)
        for target, plane in zip(_planes(new), _planes(stored), strict=True):
            target[:] = self._source.orientation.upright(plane)
        return new

    def _paste(self, frame: av.VideoFrame, image: Image.Image, region: Region) -> None:
        # On even pixels, which is where the colour samples begin.
        left, top = (max(0, each - each % 2) for each in region[:2])
        right = min(image.width, region[2] + region[2] % 2)
        bottom = min(image.height, region[3] + region[3] % 2)
        if left >= right or top >= bottom:
            return
        rgb = av.VideoFrame.from_ndarray(np.asarray(image.crop((left, top, right, bottom))))
        patch = self._converted(rgb, VideoReformatter(), rgb.width, rgb.height)
        for index, (target, plane) in enumerate(zip(_planes(frame), _planes(patch), strict=True)):
            step = 2 if index and "420" in self._format else 1
            target[top // step :, left // step :][: len(plane), : plane.shape[1]] = plane

    def _converted(
        self, frame: av.VideoFrame, converter: VideoReformatter, width: int, height: int
    ) -> av.VideoFrame:
        return converter.reformat(
            frame, width, height, self._format,
            dst_colorspace=_matrix(self._colour["colorspace"]),
            dst_color_range=self._colour["color_range"],
        )  # fmt: skip


def _is_trimmed_away(packet: Packet) -> bool:
    """An editor that trims without encoding only hides what was said before the cut."""
    end_s = ((packet.pts or 0) + (packet.duration or 0)) * packet.time_base
    return packet.is_discard and end_s < -PRIMING_S


def _matrix(tag: int) -> int:
    """A stream's tag as the scaler's number, which knows no "unspecified" and takes BT.601."""
    return tag if tag in (1, 4, 7, 9) else 5


def _encoder(source: Clip, kind: str) -> str:
    if kind == "gif":
        return "gif"
    if kind == "webm" or source.codec == "vp9":
        return "libvpx-vp9"
    is_wide_enough = source.size[0] >= NARROWEST_HEVC_PX
    return "libx265" if source.codec == "hevc" and is_wide_enough else "libx264"


def _pixel_format(source: Clip, encoder: str) -> str:
    if encoder == "gif":
        return "pal8"
    own = source.first.format
    # H.264 and HEVC halve the colour only of even sizes.
    is_odd = any(side % 2 for side in source.size) and encoder != "libvpx-vp9"
    layout = "yuv444p" if is_odd or "444" in own.name else "yuv420p"
    deep, offered = f"{layout}10le", av.Codec(encoder, "w").video_formats or ()
    is_deep = own.components[0].bits > 8 and any(each.name == deep for each in offered)
    return deep if is_deep else layout


def _planes(frame: av.VideoFrame) -> Iterator[np.ndarray]:
    """Views that can be written to."""
    kind = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    for plane in frame.planes:
        yield np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]


def _with_palette(image: Image.Image) -> av.VideoFrame:
    sample = image.resize(PALETTE_SAMPLE, Image.Resampling.NEAREST).quantize(256)
    indexed = image.quantize(palette=sample, dither=Image.Dither.NONE)
    colours = np.array(indexed.getpalette() or [], np.uint8).reshape(-1, 3)
    argb = np.full((256, 4), 255, np.uint8)  # an entry that is clear once stays so in every frame
    argb[: len(colours), 1:] = colours
    pair: Any = np.asarray(indexed), argb  # what "pal8" takes, which its stubs leave out
    return av.VideoFrame.from_ndarray(pair, format="pal8")
