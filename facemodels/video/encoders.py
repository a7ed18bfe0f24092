"""Which encoder a clip's output gets, and how that is set."""

import os
import re
import struct
from dataclasses import dataclass

import av
from av.sidedata.sidedata import Type as SideData

from facemodels.imaging.hdr import HLG, PQ
from facemodels.video.reading import Clip

OPTIONS = {
    "libx264": {"crf": "19", "preset": "veryfast"},
    "libx265": {"crf": "20", "preset": "superfast"},
    "libvpx-vp9": {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"},
    "libsvtav1": {"crf": "24", "preset": "10"},
    "mpeg2video": {"qmin": "2", "qmax": "2", "g": "12", "strict": "experimental"},
    "gif": {"gifflags": "0"},  # its differences between frames go wrong when the palette changes
    "apng": {"pred": "paeth"},
    "libwebp": {"quality": "90"},
}
ANIMATIONS = {"gif": ("gif", "pal8"), "apng": ("apng", "rgb24"), "webp": ("libwebp", "bgra")}
HOLD_HEVC, HOLD_VP9 = ("mp4", "mov", "matroska", "mpegts"), ("mp4", "matroska")
NARROWEST_PX = 64  # x265 writes past its buffers on narrower frames, and SVT-AV1 refuses them
# The message in which x264 writes its name and its settings.
X264_STAMP = re.compile(rb"\0?\0\0\x01\x06\x05.*?(?=\0?\0\0\x01)", re.DOTALL)


@dataclass(frozen=True)
class Encoder:
    name: str
    pixel_format: str
    options: dict[str, str]

    @classmethod
    def of(cls, source: Clip, muxer: str) -> "Encoder":
        if muxer in ANIMATIONS:
            name, pixel_format = ANIMATIONS[muxer]
            return cls(name, pixel_format, dict(OPTIONS[name]))
        name = _name(source, muxer)
        options = OPTIONS[name] | _light_levels(source.first, name)
        # AVI has no times by which to reorder frames, and x265 garbles those of one or two.
        if muxer == "avi" or source.expected_frames <= 2:
            options["bf"] = "0"
        if name == "libsvtav1":
            os.environ.setdefault("SVT_LOG", "1")  # errors only
        return cls(name, _pixel_format(source, name), options)


def _name(source: Clip, muxer: str) -> str:
    is_hdr = source.first.color_trc in (PQ, HLG)  # which needs more than PyAV's VP9's 8 bits
    if muxer == "webm":
        fits = min(source.size) >= NARROWEST_PX and not any(side % 2 for side in source.size)
        return "libsvtav1" if is_hdr and fits else "libvpx-vp9"
    if source.codec == "vp9" and muxer in HOLD_VP9 and not is_hdr:
        return "libvpx-vp9"
    if muxer in ("mpeg", "vob") and source.codec in ("mpeg1video", "mpeg2video"):
        return "mpeg2video"
    takes_hevc = muxer in HOLD_HEVC and source.size[0] >= NARROWEST_PX
    return "libx265" if takes_hevc and (source.codec == "hevc" or is_hdr) else "libx264"


def _pixel_format(source: Clip, encoder: str) -> str:
    own, offered = source.first.format, av.Codec(encoder, "w").video_formats or ()
    # H.264 and HEVC halve the colour only of even sizes.
    is_odd = any(side % 2 for side in source.size) and encoder != "libvpx-vp9"
    layouts = ["yuv444p"] * (is_odd or "444" in own.name) + ["yuv420p"]
    depths = ["10le"] * (own.components[0].bits > 8) + [""]
    wanted = (layout + depth for layout in layouts for depth in depths)
    return next(name for name in wanted if any(each.name == name for each in offered))


def _light_levels(frame: av.VideoFrame, encoder: str) -> dict[str, str]:
    """Static HDR metadata: the mastering display (SMPTE ST 2086) and the content's light levels."""
    display = levels = None
    if data := frame.side_data.get(SideData.MASTERING_DISPLAY_METADATA):
        *numbers, has_primaries, has_luminance = struct.unpack_from("22i", bytes(data))
        if has_primaries and has_luminance and all(numbers[1::2]):
            values = [n / d for n, d in zip(numbers[::2], numbers[1::2], strict=True)]
            if encoder != "libsvtav1":  # in the stream's own units
                values = [round(v * (50_000 if i < 8 else 10_000)) for i, v in enumerate(values)]
            display = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
    if data := frame.side_data.get(SideData.CONTENT_LIGHT_LEVEL):
        levels = "{},{}".format(*struct.unpack_from("2I", bytes(data)))
    settings = {
        "libx264": {"mastering-display": display, "cll": levels},
        "libx265": {"master-display": display, "max-cll": levels, "info": "0", "log-level": "none"},
        "libsvtav1": {"mastering-display": display, "content-light": levels},
    }.get(encoder, {})
    text = ":".join(f"{key}={value}" for key, value in settings.items() if value)
    return {f"{encoder.removeprefix('lib')}-params": text} if text else {}
