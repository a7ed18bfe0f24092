"""Whether a clip's file ends early. FFmpeg plays what there is of one, and reports no error."""

import os
from typing import BinaryIO

EBML_HEADER, SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
CLUSTER = b"\x1f\x43\xb6\x75"
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip")


def is_cut_off(file: BinaryIO) -> bool:
    size, start = file.seek(0, os.SEEK_END), _read_at(file, 0, 8)
    if start.startswith(b"GIF8"):
        return _gif_is_cut_off(file)
    if start.startswith(b"RIFF"):
        return _riff_end(file, size) > size
    if start.startswith(b"\x89PNG"):
        return _png_is_cut_off(file)
    if start.startswith(EBML_HEADER):
        return _matroska_end(file, size) > size
    return start[4:] in MP4_BOXES and _mp4_end(file, size) > size


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _mp4_end(file: BinaryIO, size: int) -> int:
    """Where the boxes that matter say that it ends. Phones append trailers that are no boxes."""
    end = 0
    while end < size:
        header = _read_at(file, end, 16)
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:]) if length == 1 else length
        if length < 8 or (end + length > size and header[4:8] not in MP4_BOXES):
            break
        end += length
    return end


def _matroska_end(file: BinaryIO, size: int) -> int:
    """A live recording, such as a browser's, states no length, but each of its blocks does."""
    end = 0
    while end < size:
        header = _read_at(file, end, 12).ljust(12, b"\1")
        name = header[: 9 - header[0].bit_length()]
        if len(name) > 4 or not header[len(name)]:  # no element: padding, or a trailer
            break
        width = 9 - header[len(name)].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[len(name) :][:width]) & unknown
        is_open = length == unknown and name in (SEGMENT, CLUSTER)
        end += len(name) + width + (0 if is_open else length)
        if name == SEGMENT and not is_open:
            break
    return end


def _riff_end(file: BinaryIO, size: int) -> int:
    """A large AVI file has several parts. One that was written to a pipe states no length."""
    end = 0
    while end < size and (header := _read_at(file, end, 8)).startswith(b"RIFF"):
        if (length := int.from_bytes(header[4:], "little")) == 0xFFFFFFFF:
            break
        end += 8 + length
    return end


def _png_is_cut_off(file: BinaryIO) -> bool:
    at = 8
    while len(header := _read_at(file, at, 12)) == 12 and header[4:8] != b"IEND":
        at += 12 + int.from_bytes(header[:4])
    return len(header) < 12


def _gif_is_cut_off(file: BinaryIO) -> bool:
    def skip_with_palette(header_bytes: int, flags_at: int) -> None:
        flags = file.read(header_bytes).ljust(header_bytes, b"\0")[flags_at]
        file.seek(6 << (flags & 7) if flags & 0x80 else 0, os.SEEK_CUR)

    file.seek(0)
    skip_with_palette(13, 10)
    while (kind := file.read(1)) in (b"!", b","):
        if kind == b",":
            skip_with_palette(9, 8)
        file.read(1)  # an extension's label, or a frame's code size
        while (length := file.read(1)) not in (b"", b"\0"):
            file.seek(length[0], os.SEEK_CUR)
    return not kind
