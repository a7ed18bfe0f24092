"""The crop that an MP4's or a Matroska file's header asks for, which PyAV doesn't pass on."""

import math
import mmap
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from facemodels.errors import ImageError

Part = tuple[int, int]
Children = Callable[[mmap.mmap, Part], Iterator[tuple[bytes, Part]]]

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
        except (struct.error, ZeroDivisionError, IndexError):
            raise ImageError("its header is damaged; copy or export the file again") from None
    return crops[video_number] if video_number < len(crops) else Crop()


def _find(data: mmap.mmap, part: Part, children: Children, *path: bytes) -> Iterator[Part]:
    for kind, child in children(data, part):
        if kind == path[0]:
            yield from _find(data, child, children, *path[1:]) if path[1:] else [child]


def _boxes(data: mmap.mmap, part: Part) -> Iterator[tuple[bytes, Part]]:
    at, end = part
    while at + 8 <= end:
        (size, kind), header = struct.unpack_from(">I4s", data, at), 8
        if size == 1:
            size, header = int.from_bytes(data[at + 8 : at + 16]), 16
        if (size := size or end - at) < header:
            return
        yield kind, (at + header, min(at + size, end))
        at += size


def _clean_apertures(data: mmap.mmap) -> Iterator[Crop]:
    """ISO/IEC 14496-12, 12.1.4: a size, and how far its centre lies from the picture's."""
    for media in _find(data, (0, len(data)), _boxes, b"moov", b"trak", b"mdia"):
        if all(data[at + 8 : at + 12] != b"vide" for at, _ in _find(data, media, _boxes, b"hdlr")):
            continue
        crop = Crop()
        for start, end in _find(data, media, _boxes, b"minf", b"stbl", b"stsd"):
            for _, (entry, stop) in _boxes(data, (start + 8, end)):
                if b"clap" in (own := dict(_boxes(data, (entry + VISUAL_ENTRY_BYTES, stop)))):
                    width, height = struct.unpack_from(">HH", data, entry + 24)
                    numbers = struct.unpack_from(">IIIIiIiI", data, own[b"clap"][0])
                    across, down, x, y = (numbers[i] / numbers[i + 1] for i in range(0, 8, 2))
                    (left, right), (top, bottom) = _ends(width, across, x), _ends(height, down, y)
                    crop = Crop(left, top, right, bottom, b"pasp" in own)
        yield crop


def _ends(stored: int, shown: float, shift: float) -> tuple[int, int]:
    before = math.floor((stored - shown) / 2 + shift)
    return max(0, before), max(0, stored - before - round(shown))


def _elements(data: mmap.mmap, part: Part) -> Iterator[tuple[bytes, Part]]:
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


def _pixel_crops(data: mmap.mmap) -> Iterator[Crop]:
    for tracks in _find(data, (0, len(data)), _elements, SEGMENT, TRACKS):
        for video in _find(data, tracks, _elements, TRACK, VIDEO):
            own = dict(_elements(data, video))
            sides = (int.from_bytes(data[slice(*own.get(side, (0, 0)))]) for side in PIXEL_CROPS)
            left, top, right, bottom = sides
            yield Crop(left, top, right, bottom)
        return
