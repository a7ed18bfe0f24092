"""Coded video: the units of H.264, HEVC and AV1, which can carry text beside the picture."""

import re
from collections.abc import Iterator

from bench.audit.containers import jpeg, values
from bench.audit.containers.ledger import Ledger, Span, UnreadableError

USER_DATA = "text or data inside the video stream"
WITHOUT_METADATA = ("vp8", "vp9", "prores", "ffv1")
WITH_START_CODES = ("mpeg4", "mpeg2video", "mpeg1video")

H264_UNITS = {1, 5, 7, 8}  # slices and parameter sets
HEVC_UNITS = {*range(10), *range(16, 22), 32, 33, 34}
DELIMITERS = {"h264": (9, 10, 11), "hevc": (35, 36, 37)}
MESSAGES = {"h264": (6,), "hevc": (39, 40)}
FILLER = {"h264": 12, "hevc": 38}
# Timing, recovery points, orientation, checksums and HDR levels, with their largest sizes.
HARMLESS_MESSAGES = {0: 32, 1: 32, 6: 8, 47: 8, 129: 8, 132: 49, 137: 24, 144: 4, 147: 1, 148: 8}
UNREGISTERED_MESSAGE = 5
ENCODER_SETTINGS = re.compile(
    rb"x264 - core \d{1,3}( r\d{1,5}M?)?( [0-9a-f]{7,10})? - H\.264/MPEG-4 AVC codec - "
    rb"Copy(left|right) 2003-\d{4} - http://www\.videolan\.org/x264\.html - options: (?P<x264>.*)"
    rb"|x265 \(build \d{1,3}\) - [-+.\da-f]{1,32}:(\[(Linux|Windows|Mac OS X|Unk-OS|noasm"
    rb"|(GCC|clang|MSVC) [\d.]{1,12}|\d\d bit)\]){1,4} ?(\d{1,2}bit\+?){0,3} - H\.265/HEVC codec - "
    rb"Copyright 2013-\d{4} \(c\) Multicoreware, Inc - http://x265\.org - options: (?P<x265>.*)"
)
# A switch, or a name with numbers or one of a few words.
SETTING = re.compile(
    rb"[a-z0-9][-a-z0-9_]{1,39}(=([-\d.,:/x]{1,24}|hex|dia|umh|t?esa|crf|[ac]br|cqp|2pass|[tb]ff"
    rb"|fake|none|vbr|infinite|0conformance-window-offsets|[-\d,()GBRWPL]{1,80}))?"
)
SEQUENCE_HEADER, METADATA_OBU = 1, 5
AV1_UNITS = {SEQUENCE_HEADER, 2, 3, 4, 6, 7}
AV1_HDR_METADATA, LARGEST_HEADER = (1, 2), 512


class Stream:
    """One video stream's codec, which checks its packets."""

    def __init__(self, codec: str, setup: Span, ledger: Ledger, is_bare: bool = False) -> None:
        """`setup` is the codec's configuration record. A bare stream has start codes instead."""
        self._codec, self._ledger, self._length_size = codec, ledger, 4
        self._is_bare = is_bare and codec in ("h264", "hevc")
        if self._is_bare:
            self.check(setup)
        elif codec in ("h264", "hevc"):
            for unit in self._setup_units(setup):
                self._nal_unit(unit)
            ledger.leftover(setup, USER_DATA)
        elif codec == "av1":
            setup.take(min(4, len(setup)))
            self.check(setup)
        elif codec in WITH_START_CODES:
            self.check(setup)
        elif codec in (*WITHOUT_METADATA, "mjpeg"):
            is_plain = len(setup) <= LARGEST_HEADER and not values.holds_words(bytes(setup))
            ledger.require(is_plain, USER_DATA, setup)
        else:
            raise UnreadableError(f"its video codec ({codec}) is not read; use H.264, VP9 or AV1")

    def check(self, packet: Span) -> None:
        if self._is_bare:
            before, *units = bytes(packet).split(b"\0\0\1")
            self._ledger.require(not any(before), USER_DATA, packet)
            for unit in units:
                self._nal_unit(packet.unpacked(unit.rstrip(b"\0")))
        elif self._codec in ("h264", "hevc"):
            while not packet.is_padding():
                self._nal_unit(packet.take(packet.number(self._length_size)))
        elif self._codec == "av1":
            for kind, body in _obus(packet):
                is_hdr = (
                    kind == METADATA_OBU and len(body) < 32 and body.number(1) in AV1_HDR_METADATA
                )
                is_needed = kind in AV1_UNITS and (kind > 2 or len(body) < 64)
                self._ledger.require(is_needed or is_hdr, USER_DATA, body)
        elif self._codec in WITH_START_CODES:
            for text in re.findall(rb"\0\0\x01\xb2(.*?)(?=\0\0\x01|\Z)", bytes(packet), re.DOTALL):
                self._ledger.require(values.is_product(text), USER_DATA, packet)
        elif self._codec == "mjpeg":
            jpeg.account(packet, self._ledger, is_thumbnail=True)

    def shortened(self, packet: bytes, length: int) -> bytes:
        """The first bytes of a packet of HEVC or AV1, with its last unit's length put right."""
        span = Span(packet)
        if self._codec == "av1":
            *_, (_, last) = (each for each in _obus(span) if each[1].start <= length)
            size, start = min(length, last.end) - last.start, last.start - 1
            while packet[start - 1] & 0x80:  # a header's top bit is 0
                start -= 1
            width = last.start - start
            digits = [size >> 7 * i & 0x7F | (0x80 if i < width - 1 else 0) for i in range(width)]
            return packet[:start] + bytes(digits) + last.peek(size)
        kept = b""
        while span.at + self._length_size < length:
            unit = span.take(span.number(self._length_size))
            data = unit.peek(length - unit.start)
            kept += len(data).to_bytes(self._length_size) + data
        return kept

    def _setup_units(self, setup: Span) -> Iterator[Span]:
        if setup.peek(1) != b"\1":
            raise UnreadableError("its video stream has no configuration record")
        self._length_size = (setup.read(5 if self._codec == "h264" else 22)[-1] & 3) + 1
        if self._codec == "hevc":
            for _ in range(setup.number(1)):
                setup.take(1)
                yield from (setup.take(setup.number(2)) for _ in range(setup.number(2)))
            return
        for mask in (0x1F, 0xFF):
            yield from (setup.take(setup.number(2)) for _ in range(setup.number(1) & mask))
        setup.take(min(4, len(setup)))  # chroma format and bit depths

    def _nal_unit(self, unit: Span) -> None:
        if self._codec == "h264":
            kind = unit.number(1) & 0x1F
            is_needed, is_header = kind in H264_UNITS, kind in (7, 8)
        else:
            header = unit.number(2)
            kind, layer = header >> 9 & 0x3F, header >> 3 & 0x3F
            is_needed, is_header = kind in HEVC_UNITS and not layer, kind >= 32
        if kind in MESSAGES[self._codec]:
            is_needed = all(_is_harmless(*each) for each in _messages(unit))
        elif kind in DELIMITERS[self._codec]:
            is_needed = len(unit) <= 2
        elif kind == FILLER[self._codec]:
            is_needed = not bytes(unit).rstrip(b"\x80").strip(b"\xff")
        elif is_header and (len(unit) > LARGEST_HEADER or values.holds_words(bytes(unit))):
            is_needed = False
        self._ledger.require(is_needed, USER_DATA, unit)


def _messages(unit: Span) -> Iterator[tuple[int, bytes]]:
    payload = unit.unpacked(bytes(unit).replace(b"\0\0\3", b"\0\0").rstrip(b"\0"))

    def number() -> int:
        total = 0
        while (byte := payload.number(1)) == 0xFF:
            total += byte
        return total + byte

    while len(payload) > 1:
        yield number(), payload.read(min(number(), len(payload)))


def _is_harmless(kind: int, message: bytes) -> bool:
    if kind != UNREGISTERED_MESSAGE:
        return len(message) <= HARMLESS_MESSAGES.get(kind, -1) and not values.holds_words(message)
    if not (found := ENCODER_SETTINGS.fullmatch(message[16:].rstrip(b"\0"))):
        return False
    settings = (found["x264"] or found["x265"] or b"").split()
    has_values = found["x265"] or all(b"=" in each for each in settings)
    return len(message) < 4096 and bool(has_values) and all(map(SETTING.fullmatch, settings))


def _obus(packet: Span) -> Iterator[tuple[int, Span]]:
    while packet:
        header = packet.number(1)
        packet.take(1 if header & 4 else 0)
        size = 0 if header & 2 else len(packet)
        for shift in range(0, 56 if header & 2 else 0, 7):
            size |= ((byte := packet.number(1)) & 0x7F) << shift
            if byte < 0x80:
                break
        yield header >> 3 & 15, packet.take(size)
