"""HEIF and AVIF (ISO/IEC 23008-12): its items, and the pixels that a crop or a grid leaves out."""

from dataclasses import dataclass, field
from typing import Any, cast

import av
import numpy as np
from numpy.typing import NDArray

from bench.audit.containers import boxes, exif, margins, values, xmp
from bench.audit.containers.bitstreams import Stream
from bench.audit.containers.ledger import (
    FURTHER_FRAMES,
    UNCHECKED_THUMBNAIL,
    Coverage,
    Ledger,
    Span,
    UnreadableError,
    label,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

CODECS = {b"hvc1": ("hevc", "hevc", b"hvcC"), b"av01": ("av1", "libdav1d", b"av1C")}
PROPERTIES = {b"ispe": 12, b"pixi": 9, b"irot": 1, b"imir": 1, b"clap": 32}
ALPHA = (b"urn:mpeg:hevc:2015:auxid:1", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha")
ITEM_NAMES = (b"Exif", b"XMP")
FLUSH_BYTES = 32


@dataclass
class Item:
    entry: Span
    kind: bytes
    content_type: bytes
    data: Span | None = None
    properties: list[tuple[bytes, Span]] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)

    def property(self, kind: bytes) -> Span:
        for each, body in self.properties:
            if each == kind:
                return body.part(0, body.end - body.start)
        raise UnreadableError(f"a picture in it lacks its {label(kind)} property")


def account(file: Span, ledger: Ledger) -> None:
    coverage, meta, stores = Coverage(file), None, list[Span]()
    for kind, body in boxes.boxes(file, ledger, is_file=True):
        if kind == b"ftyp":
            boxes.brands(body, ledger)
        elif kind == b"meta" and meta is None:
            meta = body
        elif kind == b"mdat":
            stores.append(body)
        elif kind == b"moov":
            ledger.report(FURTHER_FRAMES, body)
        else:
            boxes.unknown(kind, body, ledger)
    if meta is None:
        raise UnreadableError("it holds no picture")
    items, primary = _read_items(meta, coverage, ledger)
    boxes.check_stores(stores, coverage, ledger)
    pictures = _Pictures(items, ledger)
    pictures.shown(primary)
    for number, item in items.items():
        if number in pictures.used:
            continue
        data = item.data or item.entry
        if item.kind == b"Exif":
            ledger.once("EXIF block", data)
            ledger.require(data.read(data.number(4)) in (b"", b"Exif\0\0"), "EXIF prefix", data)
            exif.account(data, ledger)
        elif item.content_type == b"application/rdf+xml":
            ledger.once("XMP packet", data)
            xmp.account(data, ledger)
        elif item.references.get(b"auxl") == [primary] and _is_alpha(item):
            ledger.once("alpha channel", data)
            pictures.shown(number)
    for number, item in items.items():
        is_metadata = item.kind == b"Exif" or item.content_type == b"application/rdf+xml"
        if number not in pictures.used and not is_metadata:
            ledger.report(_name(item), item.data or item.entry)


def _is_alpha(item: Item) -> bool:
    return any(
        k == b"auxC" and bytes(body)[4:].rstrip(b"\0") in ALPHA for k, body in item.properties
    )


def _name(item: Item) -> str:
    if b"thmb" in item.references:
        return UNCHECKED_THUMBNAIL
    if b"auxl" in item.references:
        return "a depth map, matte or gain map, which can show a face"
    return FURTHER_FRAMES if item.kind in (*CODECS, b"grid") else f"item {label(item.kind)}"


def _read_items(meta: Span, coverage: Coverage, ledger: Ledger) -> tuple[dict[int, Item], int]:
    """The items by number, and the number of the one that is shown."""
    meta.take(4)
    parts: dict[bytes, Span] = {}
    for kind, body in boxes.boxes(meta, ledger):
        if kind == b"hdlr":
            ledger.once("box hdlr", body)
            boxes.handler(body, ledger)
        elif kind == b"dinf":
            boxes.data_references(body, ledger)
        elif kind in (b"pitm", b"iinf", b"iloc", b"iref", b"iprp", b"idat") and kind not in parts:
            parts[kind] = body
        else:
            boxes.unknown(kind, body, ledger)
    if not parts.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
        raise UnreadableError("its list of pictures is incomplete")
    items = _Items(_entries(parts[b"iinf"], ledger))
    inner = Coverage(parts.pop(b"idat", meta.rest()))
    _locate(parts[b"iloc"], items, (coverage, inner))
    ledger.gaps(inner)
    _assign_properties(parts[b"iprp"], items, ledger)
    if references := parts.get(b"iref"):
        width = _number_width(references)
        for kind, body in boxes.boxes(references, ledger):
            item = items[body.number(width)]
            if kind in item.references or kind not in (b"dimg", b"auxl", b"cdsc", b"thmb", b"prem"):
                boxes.unknown(kind, body, ledger)
            item.references[kind] = [body.number(width) for _ in range(body.number(2))]
            ledger.leftover(body)
    primary = parts[b"pitm"].number(_number_width(parts[b"pitm"]))
    for body in parts.values():
        ledger.leftover(body)
    return items, primary


class _Items(dict[int, Item]):
    def __missing__(self, number: int) -> Item:
        raise UnreadableError(f"it refers to an item that it doesn't have ({number})")


def _number_width(body: Span) -> int:
    """Reads a box's version, which says how wide its items' numbers are."""
    return 4 if body.read(4)[0] else 2


def _entries(table: Span, ledger: Ledger) -> dict[int, Item]:
    table.take(_number_width(table))
    items: dict[int, Item] = {}
    for kind, body in boxes.boxes(table, ledger):
        version = body.read(4)[0]
        number = body.number(4 if version > 2 else 2)
        if kind != b"infe" or version < 2 or number in items:
            raise UnreadableError("its list of pictures is damaged")
        item_kind, name = body.read(6)[2:], body.until_nul()
        ledger.require(
            name in ITEM_NAMES or values.is_product(name), "text in an item's name", body
        )
        items[number] = Item(body, item_kind, body.until_nul() if item_kind == b"mime" else b"")
        ledger.leftover(body)
    return items


def _locate(table: Span, items: _Items, sources: tuple[Coverage, Coverage]) -> None:
    version, widths = table.read(4)[0], table.number(2)
    offset_width, size_width, base_width, index_width = (widths >> n & 15 for n in (12, 8, 4, 0))
    number_width = 4 if version > 1 else 2
    for _ in range(table.number(number_width)):
        item = items[table.number(number_width)]
        source, is_elsewhere = table.number(2) if version else 0, table.number(2)
        if source > 1 or is_elsewhere or item.data is not None or not size_width:
            raise UnreadableError("a picture of it is stored in a way that is not read")
        base, extents = table.number(base_width), []
        for _ in range(table.number(2)):
            table.take(index_width if version else 0)
            offset, size = base + table.number(offset_width), table.number(size_width)
            extents.append(sources[source].claim(offset, size))
        if extents:
            joined = extents[0].unpacked(b"".join(map(bytes, extents)))
            item.data = joined if len(extents) > 1 else extents[0]


def _assign_properties(parent: Span, items: _Items, ledger: Ledger) -> None:
    listed, used = list[tuple[bytes, Span]](), set[int]()
    for kind, body in boxes.boxes(parent, ledger):
        if kind == b"ipco" and not listed:
            listed = list(boxes.boxes(body, ledger))
        elif kind == b"ipma":
            version, *_, flags = body.read(4)
            width = 2 if flags & 1 else 1
            for _ in range(body.number(4)):
                item = items[body.number(4 if version else 2)]
                for _ in range(body.number(1)):
                    index = body.number(width) % (1 << 8 * width - 1) - 1
                    if index >= len(listed):
                        raise UnreadableError("it refers to a property that it doesn't have")
                    item.properties += listed[index : index + 1] if index >= 0 else []
                    used.add(index)
            ledger.leftover(body)
        else:
            boxes.unknown(kind, body, ledger)
    sizes = PROPERTIES | boxes.PICTURE_PROPERTIES
    for index, (kind, body) in enumerate(listed):
        if index not in used and kind not in sizes:
            boxes.unknown(kind, body, ledger)
        elif kind == b"colr":
            boxes.colour(body, ledger)
        elif kind not in (b"hvcC", b"av1C", b"auxC"):  # checked with their items
            boxes.fixed(kind, body, sizes.get(kind, -1), ledger)
    for item in items.values():
        kinds = [kind for kind, _ in item.properties]
        is_plain = all(kinds.count(kind) <= (2 if kind == b"colr" else 1) for kind in kinds)
        has_own_setup = {b"hvcC", b"av1C"} & {*kinds} <= {*CODECS.get(item.kind, ())[2:]}
        is_known = b"auxC" not in kinds or _is_alpha(item) or b"auxl" in item.references
        ledger.require(is_plain and has_own_setup and is_known, "a needless property", item.entry)


class _Pictures:
    """Decodes brightness with nothing cut off, and then cuts as the file says."""

    def __init__(self, items: dict[int, Item], ledger: Ledger) -> None:
        self._items, self._ledger, self.used = items, ledger, set[int]()
        self._pixels = 0

    def shown(self, number: int, is_tile: bool = False) -> NDArray[Any]:
        item = self._items[number]
        self.used.add(number)
        if item.data is None:
            raise UnreadableError("a picture of it has no data")
        data = item.data.part(0, item.data.end - item.data.start)
        size = item.property(b"ispe")
        _, width, height = size.number(4), size.number(4), size.number(4)
        self._pixels += width * height
        if self._pixels > 4 * MOST_PIXELS or width * height > MOST_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if item.kind == b"grid" and not is_tile:
            pixels = self._grid(item, data)
        elif item.kind in CODECS:
            pixels = self._decoded(item, data)
        else:
            raise UnreadableError(f"its kind of picture ({label(item.kind)}) is not read")
        pixels = margins.cropped(pixels, (0, 0, width, height), self._ledger, data)
        for kind, _ in item.properties:
            if kind == b"irot":
                pixels = np.rot90(pixels, item.property(kind).number(1) & 3)
            elif kind == b"imir":
                pixels = np.flip(pixels, item.property(kind).number(1) & 1)
            elif kind == b"clap":
                box = boxes.clean_aperture(item.property(kind), pixels.shape[1], pixels.shape[0])
                pixels = margins.cropped(pixels, box, self._ledger, data)
        return pixels

    def _grid(self, item: Item, data: Span) -> NDArray[Any]:
        _, flags, last_row, last_column = data.read(4)
        width, height = (data.number(4 if flags & 1 else 2) for _ in range(2))
        self._ledger.leftover(data)
        numbers, columns = item.references.get(b"dimg", []), last_column + 1
        if len(numbers) != (last_row + 1) * columns:
            raise UnreadableError("its grid lacks tiles")
        tiles = [self.shown(number, is_tile=True) for number in numbers]
        whole = np.block([tiles[at : at + columns] for at in range(0, len(tiles), columns)])
        return margins.cropped(whole, (0, 0, width, height), self._ledger, data)

    def _decoded(self, item: Item, data: Span) -> NDArray[Any]:
        codec, decoder, setup = CODECS[item.kind]
        stream, packet = Stream(codec, item.property(setup), self._ledger), bytes(data)
        stream.check(data.part(0, len(data)))

        def frames(content: bytes) -> list[NDArray[Any]]:
            context = cast(av.VideoCodecContext, av.CodecContext.create(decoder, "r"))
            context.extradata = bytes(item.property(setup))
            context.options = {"flags2": "+ignorecrop", "max_pixels": str(MOST_PIXELS)}
            context.thread_count = 1
            found = [*context.decode(av.Packet(content)), *context.decode(None)]
            return [frame.to_ndarray(format="gray") for frame in found]

        if not (whole := frames(packet)):
            raise UnreadableError("its picture is damaged")
        self._ledger.require(len(whole) == 1, FURTHER_FRAMES, data)

        def suffices(length: int) -> bool:
            try:
                return np.array_equal(frames(stream.shortened(packet, length)), whole)
            except (av.FFmpegError, ValueError):
                return False

        self._ledger.spare_tail(data, suffices, FLUSH_BYTES)
        return whole[0]
