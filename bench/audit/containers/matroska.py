"""MKV and WebM (RFC 9559): the elements that playing needs, and nothing else."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.audit.containers import streams, values
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    HIDDEN_FRAMES,
    OUTSIDE_THE_FRAME,
    UNREFERENCED,
    Coverage,
    Ledger,
    Span,
    UnreadableError,
    label,
)

START = b"\x1a\x45\xdf\xa3"
FILE, HEADER, SEGMENT, CLUSTER = 0, 0x1A45DFA3, 0x18538067, 0x1F43B675
SEEK_HEAD, INFO, TRACKS, CUES, TAGS = 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1254C367
SEEK, TRACK, VIDEO, AUDIO, COLOUR, MASTERING, PROJECTION = (
    0x4DBB,
    0xAE,
    0xE0,
    0xE1,
    0x55B0,
    0x55D0,
    0x7670,
)
BLOCK_GROUP, BLOCK, SIMPLE_BLOCK, CUE, CUE_POSITION = 0xA0, 0xA1, 0xA3, 0xBB, 0xB7
TAG, TARGETS, SIMPLE_TAG, TAG_NAME, TAG_STRING = 0x7373, 0x63C0, 0x67C8, 0x45A3, 0x4487
VOID, CHECKSUM, SEGMENT_ID, CODEC_RECORD, TRACK_NUMBER, TRACK_TYPE = (
    0xEC,
    0xBF,
    0x73A4,
    0x63A2,
    0xD7,
    0x83,
)

# What each element may hold. One that is listed nowhere else is a number of up to eight bytes.
CHILDREN: dict[int, tuple[int, ...]] = {
    FILE: (HEADER, SEGMENT),
    HEADER: (0x4286, 0x42F7, 0x42F2, 0x42F3, 0x4282, 0x4287, 0x4285),
    SEGMENT: (SEEK_HEAD, INFO, TRACKS, CLUSTER, CUES, TAGS),
    SEEK_HEAD: (SEEK,),
    SEEK: (0x53AB, 0x53AC),
    INFO: (0x2AD7B1, 0x4489, 0x4461, 0x4D80, 0x5741, SEGMENT_ID),
    TRACKS: (TRACK,),
    TRACK: (
        TRACK_NUMBER, TRACK_TYPE, CODEC_RECORD, VIDEO, AUDIO, 0x73C5, 0xB9, 0x88, 0x55AA, 0x9C,
        0x6DE7, 0x23E383, 0x23314F, 0x55EE, 0x22B59C, 0x22B59D, 0x86, 0x56AA, 0x56BB, 0xAA,
    ),
    VIDEO: (0x9A, 0x9D, 0x53B8, 0xB0, 0xBA, 0x54B0, 0x54BA, 0x54B2, 0x2EB524, COLOUR, PROJECTION),
    COLOUR: (*range(0x55B1, 0x55BE), MASTERING),
    MASTERING: tuple(range(0x55D1, 0x55DB)),
    PROJECTION: (0x7671, 0x7673, 0x7674, 0x7675),
    AUDIO: (0xB5, 0x78B5, 0x9F, 0x6264),
    CLUSTER: (0xE7, 0xA7, 0xAB, SIMPLE_BLOCK, BLOCK_GROUP),
    BLOCK_GROUP: (BLOCK, 0x9B, 0xFB, 0x75A2),
    CUES: (CUE,),
    CUE: (0xB3, CUE_POSITION),
    CUE_POSITION: (0xF7, 0xF1, 0xF0, 0xB2, 0x5378),
    TAGS: (TAG,),
    TAG: (TARGETS, SIMPLE_TAG),
    TARGETS: (0x68CA, 0x63C5),
}  # fmt: skip
REPEATABLE = (
    SEEK_HEAD, SEEK, TRACK, CLUSTER, SIMPLE_BLOCK, BLOCK_GROUP, CUE, CUE_POSITION, TAG, SIMPLE_TAG,
)  # fmt: skip
LANGUAGE = re.compile(rb"[a-z]{2,3}(-[A-Z]{2})?\0*").fullmatch
TEXTS: dict[int, Callable[[bytes], object]] = {
    0x4282: re.compile(rb"(matroska|webm)\0*").fullmatch,
    0x86: re.compile(rb"[AVS]_[A-Z0-9/]{1,20}\0*").fullmatch,
    0x4D80: values.is_product,
    0x5741: values.is_product,
    0x22B59C: LANGUAGE,
    0x22B59D: LANGUAGE,
}
TAG_VALUES: dict[bytes, Callable[[bytes], object]] = {
    b"ENCODER": values.is_product,
    b"HANDLER_NAME": values.is_product,
    b"DURATION": re.compile(rb"\d\d:\d\d:\d\d\.\d{1,9}\0*").fullmatch,
    b"CREATION_TIME": values.is_date,
    b"MAJOR_BRAND": values.is_brands,
    b"COMPATIBLE_BRANDS": values.is_brands,
    b"MINOR_VERSION": values.is_number,
    b"VENDOR_ID": re.compile(rb"(\[0\]){4}|FFMP|appl").fullmatch,
}
NAMES = {
    0x1941A469: "an attached file",
    0x1043A770: "chapters, which hold text",
    0x7BA9: "a title",
    0x536E: "text in a track's name",
    0x75A1: "a second picture beside a frame, such as an alpha channel",
    **dict.fromkeys((0x54AA, 0x54BB, 0x54CC, 0x54DD), OUTSIDE_THE_FRAME),
}
INVISIBLE, LACED = 0x08, 0x06
PICTURE_OR_SOUND = (b"\1", b"\2")


def account(file: Span, path: Path, ledger: Ledger) -> None:
    walk = _Walk(ledger)
    walk.children(FILE, file)
    if streams.account(path, "matroska", file, ledger, Coverage(file)).count != walk.frames:
        raise UnreadableError(streams.STRAY_DATA)


def _variable(span: Span) -> tuple[int, int]:
    """A number with its length marker, and the marker."""
    width = 9 - (span.peek(1) or b"\0")[0].bit_length()
    if width > 8:
        raise UnreadableError(f"it is cut off or damaged at byte {span.at:,}")
    return span.number(width), 1 << 7 * width


def _elements(parent: int, span: Span) -> Iterator[tuple[int, Span]]:
    while span:
        kind, _ = _variable(span)
        size, marker = _variable(span)
        if size != 2 * marker - 1:
            yield kind, span.take(size - marker)
        elif kind == SEGMENT:  # of unknown size, as when it was recorded live
            yield kind, span.rest()
        elif kind == CLUSTER and parent == SEGMENT:
            yield kind, span.take(_cluster_size(span.part(span.at - span.start, len(span))))
        else:
            raise UnreadableError(f"it is damaged at byte {span.at:,}")


def _cluster_size(span: Span) -> int:
    while span and int.from_bytes(span.peek(4)) not in CHILDREN[SEGMENT]:
        next(_elements(CLUSTER, span))
    return span.at - span.start


class _Walk:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.frames = ledger, 0

    def children(self, parent: int, span: Span) -> None:
        ledger, seen = self._ledger, set[int]()
        for kind, body in _elements(parent, span):
            name = NAMES.get(kind, f"Matroska element {kind:X}")
            is_new = kind not in seen or kind in REPEATABLE
            seen.add(kind)
            if kind == VOID:
                ledger.leftover(body, "data in space that is marked as free")
            elif not is_new or kind not in (*CHILDREN[parent], CHECKSUM):
                ledger.require(kind in NAMES and body.is_padding(), name, body)
            elif kind in CHILDREN:
                self.children(kind, body)
            else:
                self._leaf(kind, name, body)
            if kind == SEGMENT:
                ledger.leftover(span, AFTER_THE_END if parent == FILE else UNREFERENCED)

    def _leaf(self, kind: int, name: str, body: Span) -> None:
        ledger = self._ledger
        if kind in (BLOCK, SIMPLE_BLOCK):
            _variable(body)
            flags = body.read(3)[2]
            ledger.require(not flags & INVISIBLE, HIDDEN_FRAMES, body)
            self.frames += 1 + (body.number(1) if flags & LACED else 0)
        elif kind == SIMPLE_TAG:
            self._tag(body)
        elif kind == TRACK_TYPE:
            ledger.require(bytes(body) in PICTURE_OR_SOUND, "a further track", body)
        elif kind in TEXTS:
            ledger.require(TEXTS[kind](bytes(body)), f"text in {name}", body)
        elif kind != CODEC_RECORD:  # FFmpeg hands that to `streams`
            largest = 16 if kind == SEGMENT_ID else 8
            ledger.require(len(body) <= largest, name, body)

    def _tag(self, body: Span) -> None:
        parts = [(kind, bytes(part)) for kind, part in _elements(SIMPLE_TAG, body)]
        name, value = dict(parts).get(TAG_NAME, b""), dict(parts).get(TAG_STRING, b"")
        others = [part for kind, part in parts if kind not in (TAG_NAME, TAG_STRING)]
        is_allowed = TAG_VALUES.get(name.upper())
        is_plain = len(dict(parts)) == len(parts) <= 4 and all(len(part) <= 3 for part in others)
        what = "GPS position" if b"LOCATION" in name.upper() else f"Matroska tag {label(name)}"
        self._ledger.require(is_allowed and is_allowed(value) and is_plain, what, body)
