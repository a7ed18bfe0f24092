"""A clip's pictures as they are stored, from FFmpeg or, where it can't read them, from Pillow."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import av
import numpy as np
from av.container import InputContainer
from PIL import Image, ImageSequence

from facemodels.errors import ImageError
from facemodels.imaging.images import load_alpha, to_rgb
from facemodels.video.formats import opened, require_whole, video_tracks
from facemodels.video.geometry import Geometry, Orientation
from facemodels.video.headers import Crop, header_of

Packet: TypeAlias = "av.Packet[Any]"  # generic in its stubs alone
Stored = tuple[av.VideoFrame, Geometry]

MOST_PIXELS = 8192 * 4320
TOO_LARGE = "its frames are larger than 8K; reduce it"
USUAL_RATE, MILLISECOND = Fraction(25), Fraction(1, 1000)
# FFmpeg's own decoders of these drop the transparency, which Matroska stores beside each frame.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
RESIZED_ANYWHERE = ("vp9", "av1")  # the others change their size only at a key frame
SHORTEST_DELAY_MS, DEFAULT_DELAY_MS = 11, 100  # as browsers play an animation


@dataclass(frozen=True)
class Survey:
    """What must be known of a whole clip before its first frame is shown."""

    codec: str
    time_base: Fraction
    rate: Fraction
    count: int
    geometries: tuple[Geometry, ...]
    """The first frame's comes first."""
    has_audio: bool = False
    deinterlacing: str | None = None
    """The arguments of FFmpeg's bwdif, if it has fields."""


class Video:
    """Whatever FFmpeg reads."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def survey(self) -> Survey:
        with opened(self._path) as container:
            require_whole(self._path)
            stream, times, count = _track(container), array("q"), 0
            codec = stream.codec_context.codec
            has_one_size = codec.intra_only and codec.name != "mjpeg"
            has_one_size |= codec.canonical_name in ("gif", "apng")
            decoder, is_flagged = _Decoder(self._path, container), False
            geometries: dict[Geometry, None] = {}
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    count += 1
                    time = packet.dts if container.format.name == "avi" else packet.pts
                    times.extend([] if time is None else [time])
                may_differ = packet.is_keyframe or codec.canonical_name in RESIZED_ANYWHERE
                if not (geometries and packet.size) or (may_differ and not has_one_size):
                    with suppress(av.FFmpegError):  # `frames` reports what matters
                        for frame, geometry in decoder.decode(packet):
                            geometries[geometry] = None
                            is_flagged |= frame.interlaced_frame
            if not geometries:
                raise ImageError("it has no frames that can be decoded")
            time_base = stream.time_base or MILLISECOND
            stated = stream.average_rate or stream.guessed_rate
            rate = _rate(times if len(times) > 0.9 * count else (), time_base, stated)
            deinterlacing = "mode=send_field:deint=interlaced" if is_flagged else None
            if not is_flagged and decoder.header.parity:  # only the container says so
                deinterlacing = f"mode=send_field:parity={decoder.header.parity}"
            return Survey(
                codec.canonical_name, time_base, rate, count, tuple(geometries),
                bool(container.streams.audio), deinterlacing,
            )  # fmt: skip

    def frames(self) -> Iterator[Stored]:
        with opened(self._path) as container:
            decoder, count = _Decoder(self._path, container, threads=True), 0
            for packet in container.demux(_track(container)):
                try:
                    pictures = decoder.decode(packet)
                except av.InvalidDataError:
                    if count or packet.is_keyframe:
                        raise
                    continue  # a recording of a broadcast starts between two key frames
                for frame, geometry in pictures:
                    if frame.is_corrupt:
                        raise ImageError(f"frame {count} is damaged; copy or export the file again")
                    count += 1
                    yield frame, geometry


class _Decoder:
    def __init__(self, path: Path, container: InputContainer, threads: bool = False) -> None:
        stream, demuxer = _track(container), container.format.name.partition(",")[0]
        context, self._has_no_times = stream.codec_context, demuxer == "avi"
        self.header = header_of(path, demuxer, container.streams.video.index(stream))
        # The container's pixel shape overrules the stream's, which alone can change on the way.
        shape = stream.sample_aspect_ratio
        is_own = shape != context.sample_aspect_ratio and self.header.trusts_pixel_shape
        self._shape, self._orientation = shape if is_own else None, Orientation()
        self._context = context
        context.thread_type = "AUTO" if threads else "SLICE"
        self._with_alpha: Any = None
        if any(key.lower() == "alpha_mode" and on == "1" for key, on in stream.metadata.items()):
            if name := ALPHA_DECODERS.get(context.codec.canonical_name):
                self._with_alpha = av.CodecContext.create(name, "r")
            elif context.codec.canonical_name == "av1":
                raise ImageError("AV1's transparency can't be read; export it as VP9")

    def decode(self, packet: Packet) -> list[Stored]:
        pictures = []
        if self._with_alpha is None:
            frames = self._context.decode(packet)
        else:  # only the stream's own decoder is told how the container turns the picture
            for frame in self._context.decode(packet) if packet.is_keyframe else ():
                self._orientation = self._orientation.after(frame)
            frames = self._with_alpha.decode(packet)
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            if frame.width * frame.height > MOST_PIXELS:
                raise ImageError(TOO_LARGE)
            if self._has_no_times:  # those that FFmpeg makes up are out of order
                frame.pts = frame.dts
            self._orientation = self._orientation.after(frame)
            shape = self._shape or self._context.sample_aspect_ratio or Fraction(1)
            size = frame.width, frame.height
            pictures.append((frame, Geometry(size, self.header.crop, shape, self._orientation)))
        return pictures


def _track(container: InputContainer) -> av.VideoStream:
    if not (tracks := video_tracks(container)):
        raise ImageError("it holds no video")
    if tracks[0].codec_context is None:
        raise ImageError("its video codec is unknown; export it as H.264")
    if tracks[0].width * tracks[0].height > MOST_PIXELS:
        raise ImageError(TOO_LARGE)
    return tracks[0]


def _rate(times: Iterable[int], time_base: Fraction, stated: Fraction | None) -> Fraction:
    """The usual one, pauses aside. A stated rate is only believed if the times bear it out."""
    steps = np.diff(np.unique(np.fromiter(times, np.int64)))
    if not len(steps):
        return stated if stated and stated <= 240 else USUAL_RATE
    middle = np.quantile(steps, 0.5, method="lower")
    usual = steps[(steps >= middle / 2) & (steps <= 1.5 * middle)]
    measured = len(usual) / (int(usual.sum()) * time_base)
    return stated if stated and abs(stated / measured - 1) < 0.01 else measured


class Animation:
    """An animated WebP or AVIF picture."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def survey(self) -> Survey:
        times, geometries = array("q"), dict[Geometry, None]()
        for frame, geometry in self.frames():
            times.append(frame.pts or 0)
            geometries[geometry] = None
        rate = _rate(times, MILLISECOND, None)
        return Survey("animation", MILLISECOND, rate, len(times), tuple(geometries))

    def frames(self) -> Iterator[Stored]:
        try:
            with Image.open(self._path) as animation:
                if animation.width * animation.height > MOST_PIXELS:
                    raise ImageError(TOO_LARGE)
                now_ms = 0
                for image in ImageSequence.Iterator(animation):
                    frame, delay_ms = _with_alpha(image), round(image.info.get("duration", 0))
                    frame.pts = now_ms
                    frame.duration = delay_ms if delay_ms >= SHORTEST_DELAY_MS else DEFAULT_DELAY_MS
                    now_ms += frame.duration
                    size = frame.width, frame.height
                    yield frame, Geometry(size, Crop(), Fraction(1), Orientation())
        except (OSError, EOFError, RuntimeError, SyntaxError):
            raise ImageError("it is damaged or cut off; copy or export it again") from None


def _with_alpha(image: Image.Image) -> av.VideoFrame:
    """Upright and in sRGB, as a photo is."""
    picture = to_rgb(image)
    if alpha := load_alpha(image):
        picture.putalpha(alpha)
    return av.VideoFrame.from_ndarray(np.asarray(picture.convert("RGBA")), format="rgba")
