"""MPEG's transport and program streams (ISO/IEC 13818-1, 11172-1): picture, sound and tables."""

import re
from pathlib import Path

from bench.audit.containers import streams, values
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    UNREFERENCED,
    Ledger,
    Span,
    UnreadableError,
)

PACKET_BYTES, PREFIX = 188, b"\0\0\1"
ASSOCIATIONS, SERVICES, NULL = 0, 0x11, 0x1FFF
PROGRAM_MAP, SERVICE_TABLE = 2, 0x42
UNNAMED_SERVICE = b"\x48\x12\x01\x06FFmpeg\x09Service01"
LONGEST_TABLE, LONGEST_DESCRIPTOR = 128, 13
# A format's name, a language, and the numbers that describe H.264, HEVC, AC-3, E-AC-3 and Opus.
DESCRIPTORS = (0x05, 0x0A, 0x28, 0x38, 0x6A, 0x7A, 0x7F, 0x81, 0x88)
TABLE_TEXT = "a table that can name the programme or the recorder"
END, PACK, SYSTEM_HEADER, STREAM_MAP, PRIVATE, PADDING = range(0xB9, 0xBF)
PICTURE_AND_SOUND = range(0xC0, 0xF0)
MPEG1_HEADER = re.compile(
    rb"\xff{0,16}([\x40-\x7f].)?([\x20-\x2f].{4}|[\x30-\x3f].{9}|\x0f)", re.DOTALL
)
LONGEST_HEADER = 16  # two times, a buffer's size and an extended stream number


def account_transport(file: Span, path: Path, ledger: Ledger) -> None:
    lead = 4 if file.peek(200)[4::192] == b"GG" else 0  # a camcorder's arrival times
    maps, stored = set[int](), 0
    while len(file) >= lead + PACKET_BYTES:
        packet = file.take(lead + PACKET_BYTES)
        header = packet.read(lead + 4)[lead:]
        if header[0] != 0x47:
            raise UnreadableError(f"it is damaged at byte {packet.start:,}")
        number, begins = int.from_bytes(header[1:3]) & NULL, header[1] & 0x40
        if header[3] & 0x20 and (field := packet.take(packet.number(1))):
            field.take(6 * (field.number(1) & 0x18).bit_count())  # clocks
            ledger.leftover(field)
        if number == NULL or not header[3] & 0x10:
            ledger.leftover(packet)
        elif number in (ASSOCIATIONS, SERVICES) or number in maps:
            ledger.require(begins and _is_plain_table(number, packet, maps), TABLE_TEXT, packet)
        elif begins and not packet.skip(PREFIX):
            ledger.report(TABLE_TEXT, packet)
        else:
            if begins:
                packet.take(3)
                _skip_header(packet, ledger)
            stored += len(packet)
    ledger.require(not file, AFTER_THE_END, file.rest())
    _check_streams(path, "mpegts", file, stored, ledger)


def _is_plain_table(number: int, packet: Span, maps: set[int]) -> bool:
    start, kind, size = packet.number(1), packet.number(1), packet.number(2) & 0xFFF
    if start or not 9 <= size <= LONGEST_TABLE:
        return False
    table = packet.take(size).part(5, size - 9)  # between its version and its checksum
    if number == ASSOCIATIONS:
        while table:
            maps.add(table.number(4) & NULL)
    elif number == SERVICES:
        if kind != SERVICE_TABLE or bytes(table)[8:] != UNNAMED_SERVICE:
            return False
    else:
        table.take(2)
        while kind == PROGRAM_MAP and _are_plain(table.take(table.number(2) & 0xFFF)):
            if not table:
                return packet.is_padding()
            table.take(3)  # a track's kind and number
        return False
    return packet.is_padding()


def _are_plain(descriptors: Span) -> bool:
    while descriptors:
        tag, body = descriptors.number(1), descriptors.read(descriptors.number(1))
        if tag not in DESCRIPTORS or len(body) > LONGEST_DESCRIPTOR or values.holds_words(body):
            return False
    return True


def account_program(file: Span, path: Path, ledger: Ledger) -> None:
    stored = 0
    while file.skip(PREFIX):
        kind = file.number(1)
        if kind == PACK:
            is_mpeg2 = file.read(8)[0] >> 6 == 1
            ledger.leftover(file.take(file.read(2)[1] & 7 if is_mpeg2 else 0))
        elif kind != END:
            stored += _coded_bytes(kind, file.take(file.number(2)), ledger)
    ledger.leftover(file, AFTER_THE_END)
    _check_streams(path, "mpeg", file, stored, ledger)


def _coded_bytes(kind: int, body: Span, ledger: Ledger) -> int:
    if kind in PICTURE_AND_SOUND or kind == PRIVATE:
        _skip_header(body, ledger)
        if kind == PRIVATE:  # a DVD's sound, after its track's number and its frames' places
            body.take(4)
        return len(body)
    if kind == PADDING:
        body.skip(b"\x0f")
        ledger.leftover(body)
    else:
        is_table = kind in (SYSTEM_HEADER, STREAM_MAP) and len(body) <= LONGEST_TABLE
        ledger.require(is_table and not values.holds_words(bytes(body)), TABLE_TEXT, body)
    return 0


def _skip_header(body: Span, ledger: Ledger) -> None:
    """That of a packet of picture or sound, which holds its times."""
    if old := MPEG1_HEADER.match(body.peek(32)):
        body.take(old.end())
        return
    header = body.take(body.read(3)[2])
    numbers = bytes(header).rstrip(b"\xff")
    ledger.require(len(numbers) <= LONGEST_HEADER, UNREFERENCED, header)


def _check_streams(path: Path, demuxer: str, file: Span, stored: int, ledger: Ledger) -> None:
    if streams.account(path, demuxer, file, ledger).size != stored:
        raise UnreadableError(streams.STRAY_DATA)
