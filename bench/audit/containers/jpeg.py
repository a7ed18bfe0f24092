"""JPEG (ITU-T T.81): its segments, its tables, and whether its scans hold more than the picture."""

import io
import re
from functools import partial

import simplejpeg
from PIL import Image

from bench.audit.containers import exif, icc, values, xmp
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    COMMENT,
    CREDENTIALS,
    FURTHER_FRAMES,
    SPARE_PICTURE_DATA,
    UNCHECKED_THUMBNAIL,
    Ledger,
    Span,
    UnreadableError,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

START = b"\xff\xd8"
FRAMES = (0xC0, 0xC1, 0xC2)  # baseline, extended and progressive
HUFFMAN, END, SCAN, QUANTISATION, RESTART_INTERVAL = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD
APP0, APP15, COMMENT_MARKER = 0xE0, 0xEF, 0xFE
MARKER = re.compile(rb"\xff++([^\0\xd0-\xd7])")
END_OF_SCAN = re.compile(rb"(?<!\xff)\xff++[^\0\xd0-\xd7]")  # any marker may follow fill bytes
MOST_SCANS = 100
LAST_BLOCKS_BYTES = 256  # those of the margin change no pixel
# How many codes of each length the tables of annex K have. Encoders write them, needed or not.
STANDARD_HUFFMAN = {
    bytes.fromhex(counts)
    for counts in (
        "00010501010101010100000000000000",
        "00030101010101010101010000000000",
        "0002010303020403050504040000017d",
        "00020102040403040705040400010277",
    )
}
NAMED_SEGMENTS = {
    b"http://ns.adobe.com/xmp/extension/": "extended XMP, where cameras keep the original",
    b"MPF\0": FURTHER_FRAMES,
    b"JFXX\0": UNCHECKED_THUMBNAIL,
    b"JP": CREDENTIALS,
}
PHOTOSHOP_IPTC, PHOTOSHOP_RESOLUTION = 0x404, 0x3ED
IPTC_PREAMBLE = re.compile(rb"(\x1c\x01\x5a\0\x03\x1b%G|\x1c[\x01\x02]\0\0\x02\0.){0,3}\0*")
UNUSED_TABLE = "a JPEG table that the picture doesn't use"


def account(file: Span, ledger: Ledger, is_thumbnail: bool = False) -> tuple[int, int]:
    """Returns the width and height."""
    if not file.skip(START):
        raise UnreadableError("a JPEG picture in it is damaged")
    tables, size, profile = _Tables(ledger), None, list[Span]()
    scans: list[Span] = []
    needed = [START]  # what a decoder is shown, so that it complains of nothing else
    while (marker := _next_marker(file, ledger)) != END:
        start = file.at - 2
        body = file.take(file.number(2) - 2)
        if marker in FRAMES and size is None:
            size = tables.frame(body)
        elif marker == SCAN and size and len(scans) < MOST_SCANS:
            tables.scan(body)
            if not (end := END_OF_SCAN.search(file.data, file.at, file.end)):
                raise UnreadableError("it is cut off")
            scans.append(file.take(end.start() - file.at))
        elif marker in (HUFFMAN, QUANTISATION):
            tables.define(marker, body)
        elif marker == RESTART_INTERVAL:
            ledger.once("restart interval", body.take(2), within=(file.place, len(scans)))
        elif marker == COMMENT_MARKER or APP0 <= marker <= APP15:
            _metadata(marker, body, ledger, profile, file, is_thumbnail)
            continue
        else:
            raise UnreadableError(f"it has a kind of JPEG segment that is not read ({marker:02X})")
        ledger.leftover(body)
        needed.append(file.data[start : file.at])
    if not (size and scans):
        raise UnreadableError("it holds no picture")
    if b"ftyp" in file.peek(1 << 12):
        ledger.report("a video, which was not checked", file.rest())
    ledger.leftover(file, AFTER_THE_END)
    tables.finish()
    if profile:
        icc.account(profile[0].unpacked(b"".join(map(bytes, profile))), ledger)
    _decode(b"".join([*needed, b"\xff\xd9"]), scans[-1], ledger)
    return size


def _next_marker(file: Span, ledger: Ledger) -> int:
    at = file.data.find(b"\xff", file.at, file.end)
    if at < 0 or not (found := MARKER.match(file.data, at, file.end)):
        raise UnreadableError("it is cut off or damaged")
    ledger.leftover(file.take(at - file.at))
    file.at = found.end()
    return found[1][0]


def _decode(jpeg: bytes, last_scan: Span, ledger: Ledger) -> None:
    """libjpeg says how many bytes it passed over, as when the stated height was cut."""
    try:
        simplejpeg.decode_jpeg(jpeg, min_height=1, min_width=1, strict=True)
    except ValueError as error:
        if "subsampling" in str(error):
            _decode_rare_sampling(jpeg, last_scan, ledger)
            return
        if not (spare := re.search(r"(\d+) extraneous bytes before marker", str(error))):
            raise UnreadableError(f"its picture is damaged ({error})") from None
        size = min(int(spare[1]), len(last_scan))
        ledger.report(SPARE_PICTURE_DATA, last_scan.part(len(last_scan) - size, size))


def _decode_rare_sampling(jpeg: bytes, last_scan: Span, ledger: Ledger) -> None:
    """Such as 4x2. Only Pillow's libjpeg reads it, and that doesn't say where it stopped."""
    start = len(jpeg) - 2 - len(last_scan)

    def pixels(length: int) -> bytes:
        return Image.open(io.BytesIO(jpeg[: start + length] + b"\xff\xd9")).tobytes()

    whole = pixels(len(last_scan))
    ledger.spare_tail(last_scan, lambda length: pixels(length) == whole, LAST_BLOCKS_BYTES)


class _Tables:
    """A table that no scan uses is room for anything."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._quantisers = ledger, list[int]()
        self._unused: dict[tuple[int, int], Span] = {}
        self._used: set[bytes] = set()

    def define(self, marker: int, body: Span) -> None:
        while not body.is_padding():
            slot = body.number(1)
            size = 16 + sum(body.peek(16)) if marker == HUFFMAN else 64 << min(slot >> 4, 1)
            key = (marker, slot if marker == HUFFMAN else slot & 15)
            if key in self._unused:
                self._ledger.report(UNUSED_TABLE, self._unused[key])
            self._unused[key] = body.take(size)

    def frame(self, body: Span) -> tuple[int, int]:
        _, height, width = body.number(1), body.number(2), body.number(2)
        if width * height > MOST_PIXELS:
            raise UnreadableError(TOO_LARGE)
        self._quantisers = [body.read(3)[2] for _ in range(body.number(1))]
        return width, height

    def scan(self, body: Span) -> None:
        slots = [body.read(2)[1] for _ in range(body.number(1))]
        body.take(3)
        keys = [(QUANTISATION, each) for each in self._quantisers]
        keys += [(HUFFMAN, each) for slot in slots for each in (slot >> 4, 16 + (slot & 15))]
        self._used |= {bytes(self._unused.pop(key)) for key in set(keys) & self._unused.keys()}

    def finish(self) -> None:
        for (marker, _), span in self._unused.items():
            table = bytes(span)
            symbols = table[16:]
            is_standard = table[:16] in STANDARD_HUFFMAN and len(set(symbols)) == len(symbols)
            is_harmless = table in self._used or (marker == HUFFMAN and is_standard)
            self._ledger.require(is_harmless, UNUSED_TABLE, span)


def _metadata(
    marker: int, body: Span, ledger: Ledger, profile: list[Span], file: Span, is_thumbnail: bool
) -> None:
    once = partial(ledger.once, span=body, within=file.place)
    number = marker - APP0
    if marker == COMMENT_MARKER:
        is_stamp = values.is_product(bytes(body)) or bytes(body) == b"CS=ITU601\0"
        ledger.require(is_stamp, COMMENT, body)
        if is_stamp:
            once("comment", within=(file.place, body.peek(2)))
    elif number == 0 and body.skip(b"JFIF\0"):
        once("JFIF segment")
        body.take(min(9, len(body)))
        ledger.leftover(body, UNCHECKED_THUMBNAIL)
    elif number == 1 and body.peek(6) == b"Exif\0\0":
        before = len(ledger.findings)
        exif.account(body, ledger, None if is_thumbnail else partial(_thumbnail, ledger=ledger))
        if len(ledger.findings) == before == 0:
            once("EXIF block")
    elif number == 1 and body.skip(b"http://ns.adobe.com/xap/1.0/\0"):
        once("XMP packet")
        xmp.account(body, ledger)
    elif number == 2 and body.skip(b"ICC_PROFILE\0"):
        body.take(2)
        profile.append(body)
    elif number == 13 and body.skip(b"Photoshop 3.0\0"):
        _photoshop(body, ledger)
    elif number == 14 and body.skip(b"Adobe"):
        once("Adobe segment")
        body.take(7)
        ledger.leftover(body)
    else:
        names = (name for prefix, name in NAMED_SEGMENTS.items() if body.skip(prefix))
        ledger.leftover(
            body.part(0, body.end - body.start), next(names, f"JPEG segment APP{number}")
        )


def _thumbnail(jpeg: Span, ledger: Ledger) -> None:
    content = bytes(jpeg)
    account(jpeg, ledger, is_thumbnail=True)
    ledger.thumbnails.append((jpeg, Image.open(io.BytesIO(content)).convert("RGB")))


def _photoshop(body: Span, ledger: Ledger) -> None:
    while body.skip(b"8BIM"):
        kind, name = body.number(2), body.read(body.number(1) | 1)
        resource = body.take(body.number(4))
        body.take(min(len(resource) % 2, len(body)))
        ledger.once("Photoshop resource", resource, within=kind)
        if kind == PHOTOSHOP_IPTC:
            is_empty = IPTC_PREAMBLE.fullmatch(bytes(resource)) and not any(name)
            ledger.require(is_empty, "IPTC text", resource)
        else:
            is_harmless = kind == PHOTOSHOP_RESOLUTION and len(resource) == 16 and not any(name)
            ledger.require(is_harmless, f"Photoshop resource {kind}", resource)
    ledger.leftover(body)
