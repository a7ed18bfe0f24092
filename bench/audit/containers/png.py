"""PNG (ISO/IEC 15948): its chunks, and whether its compressed data holds more than the picture."""

import re
import zlib

import imagecodecs
import numpy as np

from bench.audit.containers import exif, icc, values, xmp
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    CREDENTIALS,
    FURTHER_FRAMES,
    HIDDEN_FRAMES,
    SPARE_PICTURE_DATA,
    TRANSPARENT,
    Ledger,
    Span,
    UnreadableError,
    label,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

START = b"\x89PNG\r\n\x1a\n"
CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
PALETTE, ALPHA = 3, 4
LARGEST_CHUNKS = {
    b"IHDR": 13, b"IEND": 0, b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"sBIT": 4, b"bKGD": 6,
    b"pHYs": 9, b"tIME": 7, b"cICP": 4, b"mDCV": 24, b"cLLI": 8, b"oFFs": 9, b"vpAg": 9,
    b"caNv": 16, b"orNT": 1, b"tRNS": 6,
}  # fmt: skip
ANIMATION_CHUNKS = (b"acTL", b"fcTL", b"fdAT")
NAMED_CHUNKS = {b"caBX": CREDENTIALS} | dict.fromkeys(ANIMATION_CHUNKS, FURTHER_FRAMES)
# The first column and row of each pass, and its steps.
ADAM7 = (
    (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)
)  # fmt: skip
DATE_KEYS = re.compile(rb"creation time|date:(create|modify|timestamp)", re.IGNORECASE)
# ImageMagick copies EXIF's numbers into text.
NUMBER_KEYS = re.compile(rb"exif:(Orientation|[XY]Resolution|ResolutionUnit|YCbCrPositioning)")
LARGEST_TEXT = 1 << 24
STEP = 1 << 14


def account(file: Span, ledger: Ledger) -> None:
    file.take(len(START))
    header, kind, data, animation = b"", b"", list[Span](), list[tuple[bytes, Span]]()
    while kind != b"IEND":
        size, previous = file.number(4), kind
        checked = file.take(4 + size)
        if zlib.crc32(bytes(checked)) != file.number(4):
            raise UnreadableError(f"its chunk at byte {checked.start - 4:,} is damaged")
        kind, body = checked.read(4), checked.rest()
        if not header:
            if (kind, size) != (b"IHDR", 13) or bytes(body)[9] not in CHANNELS:
                raise UnreadableError("its header is damaged")
            header = bytes(body)
        if kind == b"IDAT" and (not data or previous == kind):
            data.append(body)
            animation.append((kind, body))
        elif ledger.is_clip and kind in ANIMATION_CHUNKS:
            animation.append((kind, body))
        else:
            _chunk(kind, body, header[9], ledger)
    end = file.at
    ledger.leftover(file, AFTER_THE_END)
    if not data:
        raise UnreadableError("it holds no picture")
    _picture(data, _filtered_size(header), ledger)
    if len(animation) > len(data):
        _frames(header, animation, ledger)
        if header[9] & ALPHA or header[8] == 16 or b"tRNS" in file.data[file.start : data[0].start]:
            raise UnreadableError(TRANSPARENT if header[8] < 16 else "its frames have 16 bits")
    if header[8] == 16:  # Pillow drops the low byte of colour
        ledger.samples = np.atleast_3d(imagecodecs.png_decode(file.data[file.start : end]))


def _frames(header: bytes, chunks: list[tuple[bytes, Span]], ledger: Ledger) -> None:
    """Of an animation. Its still picture need not be one of them."""
    frames, stated = list[tuple[bytes, list[Span]]](), 0
    for kind, body in chunks:
        if kind == b"acTL":
            ledger.once("PNG chunk acTL", body)
            stated = body.take(8).number(4)
        elif kind == b"fcTL":
            frames.append((body.read(26)[4:12], []))
        elif not frames:
            ledger.report(HIDDEN_FRAMES, body)
        elif kind == b"fdAT":
            body.take(4)
            frames[-1][1].append(body.rest())
        if kind != b"IDAT":
            ledger.leftover(body)
    ledger.require(stated >= len(frames), HIDDEN_FRAMES, chunks[-1][1])
    for size, data in frames:
        if data:
            _picture(data, _filtered_size(size + header[8:]), ledger)


def _chunk(kind: bytes, body: Span, colour_type: int, ledger: Ledger) -> None:
    name = f"PNG chunk {label(kind)}"
    if kind in (b"tEXt", b"zTXt", b"iTXt"):
        _text(kind, body, ledger)
        return
    if kind == b"eXIf":
        exif.account(body, ledger)
    elif kind == b"iCCP":
        title, _ = body.until_nul(), body.take(1)
        ledger.require(values.is_colour_space(title), icc.TEXT, body)
        icc.account(_inflated(body, ledger), ledger)
    elif kind in (b"PLTE", b"tRNS") and colour_type == PALETTE:
        ledger.require(len(body) <= (768 if kind == b"PLTE" else 256), name, body)
    elif len(body) > LARGEST_CHUNKS.get(kind, -1) or values.holds_words(bytes(body)):
        ledger.report(NAMED_CHUNKS.get(kind, name), body)
        return
    ledger.once(name, body)


def _text(kind: bytes, body: Span, ledger: Ledger) -> None:
    key, extras, is_packed = body.until_nul(), b"", kind == b"zTXt"
    if kind == b"iTXt":
        is_packed = body.read(2)[0] != 0
        extras = body.until_nul() + body.until_nul()  # a language, and the key in it
    elif is_packed:
        body.take(1)
    text = _inflated(body, ledger) if is_packed else body
    name = f"PNG text {label(key)}"
    ledger.require(extras in (b"", b"en", b"x-default"), name, body)
    if key == b"XML:com.adobe.xmp":
        xmp.account(text, ledger)
    elif not (
        (key.lower() == b"software" and values.is_product(bytes(text)))
        or (DATE_KEYS.fullmatch(key) and values.is_date(bytes(text)))
        or (NUMBER_KEYS.fullmatch(key) and values.is_number(bytes(text)))
        or (key in (b"Comment", b"comment") and values.is_product(bytes(text)))
    ):
        ledger.report(name, body)
        return
    ledger.once(name, body, within=key.lower())


def _inflated(body: Span, ledger: Ledger) -> Span:
    inflater = zlib.decompressobj()
    content = inflater.decompress(bytes(body), LARGEST_TEXT)
    if not inflater.eof:
        raise UnreadableError(f"its chunk at byte {body.start:,} is damaged or too large")
    ledger.leftover(body.unpacked(inflater.unused_data))
    return body.unpacked(content)


def _filtered_size(header: bytes) -> int:
    width, height = int.from_bytes(header[:4]), int.from_bytes(header[4:8])
    if width * height > MOST_PIXELS:
        raise UnreadableError(TOO_LARGE)
    bits, size = header[8] * CHANNELS[header[9]], 0
    for x, y, across, down in ADAM7 if header[12] else [(0, 0, 1, 1)]:
        if columns := len(range(x, width, across)):
            size += len(range(y, height, down)) * (1 + (columns * bits + 7) // 8)
    return size


def _picture(chunks: list[Span], expected: int, ledger: Ledger) -> None:
    inflater, size, last = zlib.decompressobj(), 0, chunks[-1]
    for chunk in chunks:
        while chunk:
            start = chunk.at
            size += len(inflater.decompress(chunk.read(min(STEP, len(chunk)))))
            if size > expected or inflater.unused_data:
                start = start if size > expected else chunk.at - len(inflater.unused_data)
                ledger.report(SPARE_PICTURE_DATA, Span(last.data, start, last.end))
                return
    if size < expected or not inflater.eof:
        raise UnreadableError("its picture is cut off")
