"""JPEG 2000 (ITU-T T.800): its boxes and segments, and whether its tiles hold spare data."""

import re
from functools import partial

import imagecodecs
import numpy as np

from bench.audit.containers import boxes, icc, values
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    COMMENT,
    Ledger,
    Span,
    UnreadableError,
    label,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

START, TILE_PART, DATA, END = b"\xff\x4f", b"\xff\x90", b"\xff\x93", b"\xff\xd9"
SIZE, CODING, QUANTISATION, COMMENT_MARKER = 0xFF51, 0xFF52, 0xFF5C, 0xFF64
MOST_CHANNELS, MOST_TILE_PARTS = 4, 16  # each part costs a decoding
LARGEST_SEGMENTS = {SIZE: 36 + 3 * MOST_CHANNELS, CODING: 43, QUANTISATION: 195}
LARGEST_BOXES = {b"jP  ": 4, b"ftyp": 24, b"ihdr": 14, b"bpcc": 4, b"cdef": 26, b"res ": 36}
STAMP = re.compile(rb"Created by OpenJPEG version \d\.\d\.\d")
FLUSH_BYTES = 64


def account(file: Span, ledger: Ledger) -> None:
    stream = file if file.peek(2) == START else _in_boxes(file, ledger)
    if not stream.skip(START):
        raise UnreadableError("its picture is damaged")
    _segments(stream, TILE_PART, ledger)
    parts: list[tuple[int, Span]] = []
    while stream.skip(TILE_PART):
        start = stream.at - 2
        size = stream.take(10).part(4, 4).number(4)
        _segments(part := stream.take(start + size - stream.at), DATA, ledger)
        part.skip(DATA)
        parts.append((start, part.rest()))
    if not stream.skip(END):
        raise UnreadableError("it is cut off or damaged")
    if len(parts) > MOST_TILE_PARTS:
        raise UnreadableError(f"it has over {MOST_TILE_PARTS} tiles; save it without tiles")
    end, data = stream.at, file.data
    ledger.leftover(stream, AFTER_THE_END)
    whole = imagecodecs.jpeg2k_decode(data[stream.start : end])
    if whole.dtype.itemsize > 1:
        ledger.samples = np.atleast_3d(whole)

    def suffices(start: int, coded: Span, length: int) -> bool:
        size = (coded.start + length - start).to_bytes(4)
        before, after = data[stream.start : start + 6], data[coded.end : end]
        try:
            cut = before + size + data[start + 10 : coded.start + length] + after
            return np.array_equal(imagecodecs.jpeg2k_decode(cut), whole)
        except RuntimeError:  # imagecodecs' errors
            return False

    for start, coded in parts:
        ledger.spare_tail(coded, partial(suffices, start, coded), FLUSH_BYTES)


def _in_boxes(file: Span, ledger: Ledger) -> Span:
    pending, stream = list(boxes.boxes(file, ledger, is_file=True)), None
    for kind, body in pending:
        ledger.once(f"box {label(kind)}", body)
        if kind == b"jp2h":
            pending += boxes.boxes(body, ledger)
        elif kind == b"jp2c":
            stream = stream or body
        elif kind == b"colr" and body.skip(b"\2\0\0"):
            icc.account(body, ledger)
        else:
            boxes.fixed(kind, body, 7 if kind == b"colr" else LARGEST_BOXES.get(kind, -1), ledger)
    if stream is None:
        raise UnreadableError("it holds no picture")
    return stream


def _segments(span: Span, until: bytes, ledger: Ledger) -> None:
    while span.peek(2) != until:
        marker, body = span.number(2), span.take(span.number(2) - 2)
        name = COMMENT if marker == COMMENT_MARKER else f"JPEG 2000 segment {marker:04X}"
        if marker == COMMENT_MARKER:
            text = bytes(body)[2:]
            is_harmless = bool(STAMP.fullmatch(text)) or values.is_product(text)
        else:
            is_short = len(body) <= LARGEST_SEGMENTS.get(marker, -1)
            is_harmless = is_short and not values.holds_words(bytes(body))
        if marker == SIZE and body.part(2, 4).number(4) * body.part(6, 4).number(4) > MOST_PIXELS:
            raise UnreadableError(TOO_LARGE)
        if marker == SIZE and not is_harmless:
            raise UnreadableError("it has more channels than are read")
        ledger.require(is_harmless, name, body)
        if is_harmless:
            ledger.once(name, body, within=span.start)
