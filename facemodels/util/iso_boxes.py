"""Find boxes in an ISO base media file (ISO/IEC 14496-12), such as an MP4 or an AVIF."""

import math
import mmap
import struct
from collections.abc import Callable, Iterator

Data = bytes | mmap.mmap
Part = tuple[int, int]
"""Where a box's content starts and ends."""
Children = Callable[[Data, Part], Iterator[tuple[bytes, Part]]]


def boxes(data: Data, part: Part) -> Iterator[tuple[bytes, Part]]:
    at, end = part
    while at + 8 <= end:
        (size, kind), header = struct.unpack_from(">I4s", data, at), 8
        if size == 1:
            size, header = int.from_bytes(data[at + 8 : at + 16]), 16
        if (size := size or end - at) < header:
            return
        yield kind, (at + header, min(at + size, end))
        at += size


def find(data: Data, part: Part, *path: bytes, children: Children = boxes) -> Iterator[Part]:
    for kind, child in children(data, part):
        if kind == path[0]:
            yield from find(data, child, *path[1:], children=children) if path[1:] else [child]


def clean_aperture(data: Data, clap: Part, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The pixels that a `clap` box takes off the left, top, right and bottom (section 12.1.4)."""
    numbers = struct.unpack_from(">IIIIiIiI", data, clap[0])
    across, down, x, y = (numbers[i] / (numbers[i + 1] or 1) for i in range(0, 8, 2))
    left, top = math.floor((size[0] - across) / 2 + x), math.floor((size[1] - down) / 2 + y)
    right, bottom = size[0] - left - round(across), size[1] - top - round(down)
    return max(0, left), max(0, top), max(0, right), max(0, bottom)


def primary_properties(data: Data) -> list[tuple[bytes, Part]]:
    """Those of an image file's main picture (ISO/IEC 23008-12), and not a thumbnail's."""
    for start, end in find(data, (0, len(data)), b"meta"):
        meta = start + 4, end
        primary = [int.from_bytes(data[at + 4 : stop]) for at, stop in find(data, meta, b"pitm")]
        known = [box for part in find(data, meta, b"iprp", b"ipco") for box in boxes(data, part)]
        for at, stop in find(data, meta, b"iprp", b"ipma"):
            id_bytes, index_bytes, at = 4 if data[at] else 2, 1 + data[at + 3] % 2, at + 8
            while at < stop:
                item, first = int.from_bytes(data[at : at + id_bytes]), at + id_bytes + 1
                at = first + data[first - 1] * index_bytes
                if item in primary:
                    places = range(first, at, index_bytes)
                    numbers = (int.from_bytes(data[i : i + index_bytes]) for i in places)
                    indexes = (number % (128 << 8 * (index_bytes - 1)) for number in numbers)
                    return [known[index - 1] for index in indexes if index]
    return []
