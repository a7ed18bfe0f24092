"""The crop that an MP4's or a Matroska file's header asks for, which PyAV doesn't pass on."""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from facemodels.errors import ImageError
from facemodels.util.iso_boxes import Data, Part, boxes, clean_aperture, find

SEGMENT, TRACKS, TRACK, VIDEO = b"\x18\x53\x80\x67", b"\x16\x54\xae\x6b", b"\xae", b"\xe0"
PIXEL_CROPS = (b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa")
VISUAL_ENTRY_BYTES = 78


@dataclass(frozen=True)
class Crop:
    """The pixels to take off each side of the stored picture."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0
    trusts_pixel_shape: bool = True
    """Without a `pasp` box, FFmpeg takes an MP4's cropped size for a stretched one."""


def container_crop(path: Path, demuxer: str, video_number: int) -> Crop:
    """Of one of the file's video tracks, which are counted from 0."""
    read = {"mov": _clean_apertures, "matroska": _pixel_crops}.get(demuxer)
    if read is None:
        return Crop()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            crops = list(read(data))
        except (struct.error, IndexError):
            raise ImageError("its header is damaged; copy or export the file again") from None
    return crops[video_number] if video_number < len(crops) else Crop()


def _clean_apertures(data: Data) -> Iterator[Crop]:
    for media in find(data, (0, len(data)), b"moov", b"trak", b"mdia"):
        if all(data[at + 8 : at + 12] != b"vide" for at, _ in find(data, media, b"hdlr")):
            continue
        crop = Crop()
        for start, end in find(data, media, b"minf", b"stbl", b"stsd"):
            for _, (entry, stop) in boxes(data, (start + 8, end)):
                if b"clap" in (own := dict(boxes(data, (entry + VISUAL_ENTRY_BYTES, stop)))):
                    size = struct.unpack_from(">HH", data, entry + 24)
                    crop = Crop(*clean_aperture(data, own[b"clap"], size), b"pasp" in own)
        yield crop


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


def _pixel_crops(data: Data) -> Iterator[Crop]:
    for tracks in find(data, (0, len(data)), SEGMENT, TRACKS, children=_elements):
        for video in find(data, tracks, TRACK, VIDEO, children=_elements):
            own = dict(_elements(data, video))
            sides = (int.from_bytes(data[slice(*own.get(side, (0, 0)))]) for side in PIXEL_CROPS)
            left, top, right, bottom = sides
            yield Crop(left, top, right, bottom)
        return
