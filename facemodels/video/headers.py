"""What an MP4's or a Matroska file's header says of the picture, and PyAV doesn't pass on."""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from facemodels.errors import ImageError
from facemodels.util.iso_boxes import Data, Part, boxes, clean_aperture, find

SEGMENT, TRACKS, TRACK, VIDEO = b"\x18\x53\x80\x67", b"\x16\x54\xae\x6b", b"\xae", b"\xe0"
PIXEL_CROPS = (b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa")
IS_INTERLACED, FIELD_ORDER = b"\x9a", b"\x9d"
PARITIES = {1: "tff", 9: "tff", 6: "bff", 14: "bff"}  # both containers count alike
VISUAL_ENTRY_BYTES = 78


@dataclass(frozen=True)
class Crop:
    """The pixels to take off each side of the stored picture."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0


@dataclass(frozen=True)
class Header:
    crop: Crop = field(default_factory=Crop)
    parity: str | None = None
    """Whether the top or the bottom field comes first, if the frames are interlaced."""
    trusts_pixel_shape: bool = True
    """Without a `pasp` box, FFmpeg takes an MP4's cropped size for a stretched one."""


def header_of(path: Path, demuxer: str, video_number: int) -> Header:
    """Of one of the file's video tracks, which are counted from 0."""
    read = {"mov": _of_mp4, "matroska": _of_matroska}.get(demuxer)
    if read is None:
        return Header()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            headers = list(read(data))
        except (struct.error, IndexError):
            raise ImageError("its header is damaged; copy or export the file again") from None
    return headers[video_number] if video_number < len(headers) else Header()


def _of_mp4(data: Data) -> Iterator[Header]:
    for media in find(data, (0, len(data)), b"moov", b"trak", b"mdia"):
        if all(data[at + 8 : at + 12] != b"vide" for at, _ in find(data, media, b"hdlr")):
            continue
        crop, parity, has_shape = Crop(), None, True
        for start, end in find(data, media, b"minf", b"stbl", b"stsd"):
            for _, (entry, stop) in boxes(data, (start + 8, end)):
                own = dict(boxes(data, (entry + VISUAL_ENTRY_BYTES, stop)))
                if b"clap" in own:
                    size = struct.unpack_from(">HH", data, entry + 24)
                    crop = Crop(*clean_aperture(data, own[b"clap"], size))
                    has_shape = b"pasp" in own
                if b"fiel" in own:
                    fields, order = struct.unpack_from("BB", data, own[b"fiel"][0])
                    parity = PARITIES.get(order) if fields == 2 else None
        yield Header(crop, parity, has_shape)


def _elements(data: Data, part: Part) -> Iterator[tuple[bytes, Part]]:
    at, end = part
    while at < end:
        name = data[at : at + 9 - data[at].bit_length()]
        if len(name) > 4 or (at := at + len(name)) >= end or not data[at]:
            return
        width = 9 - data[at].bit_length()
        unknown = (1 << 7 * width) - 1
        size, at = int.from_bytes(data[at : at + width]) & unknown, at + width
        stop = end if size == unknown else min(at + size, end)
        yield name, (at, stop)
        at = stop


def _of_matroska(data: Data) -> Iterator[Header]:
    for tracks in find(data, (0, len(data)), SEGMENT, TRACKS, children=_elements):
        for video in find(data, tracks, TRACK, VIDEO, children=_elements):
            own = {name: data[start:end] for name, (start, end) in _elements(data, video)}
            *sides, is_interlaced, order = (
                int.from_bytes(own.get(name, b""))
                for name in (*PIXEL_CROPS, IS_INTERLACED, FIELD_ORDER)
            )
            yield Header(Crop(*sides), PARITIES.get(order) if is_interlaced == 1 else None)
        return
