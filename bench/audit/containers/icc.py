"""ICC colour profiles (ICC.1:2022): tables of numbers, and the names of common colour spaces."""

import re

from bench.audit.containers import values
from bench.audit.containers.ledger import Coverage, Ledger, Span, label

HEADER_SIZE, RESERVED = 128, 100
TAGS = re.compile(
    rb"[rgb]XYZ|[rgbk]TRC|wtpt|bkpt|chad|chrm|cicp|lumi|meas|tech|view|ciis|rig[02]|arts|gamt"
    rb"|A2B[012]|B2A[012]|aa[rgb]g|desc|dscm|cprt|dmnd|dmdd|vued"
)
FIXED_SIZES = {b"XYZ ": 12, b"sf32": 36, b"chrm": 28, b"cicp": 4, b"meas": 28, b"sig ": 4}
FIXED_SIZES |= {b"view": 28}
CURVE_PARAMETERS = (1, 3, 4, 5, 7)
TEXT = "text in the colour profile"
OTHER_FILE = re.compile(rb"\xff\xd8\xff[\xdb\xe0\xe1]\0|\x89PNG\r\n|[ -~]{64}(?<=[a-z] [a-z]{3})")


def account(profile: Span, ledger: Ledger) -> None:
    if len(profile) < HEADER_SIZE + 4 or profile.peek(40)[36:] != b"acsp":
        ledger.report("a colour profile that is none", profile)
        return
    coverage = Coverage(profile := profile.rest())
    header = coverage.claim(0, HEADER_SIZE)
    ledger.require(not values.holds_words(header.read(RESERVED)[40:]), TEXT, header)
    ledger.leftover(header, TEXT)
    count = coverage.claim(HEADER_SIZE, 4).number(4)
    table = coverage.claim(HEADER_SIZE + 4, 12 * count)
    names = set[bytes]()
    while table:
        name, body = table.read(4), coverage.claim(table.number(4), table.number(4))
        if name in names or not TAGS.fullmatch(name) or not _is_harmless(body, ledger):
            ledger.report(f"colour profile tag {label(name)}", body)
        else:
            ledger.leftover(body)
        names.add(name)
    ledger.gaps(coverage)


def _is_harmless(body: Span, ledger: Ledger) -> bool:
    """Reads as much of the tag as its type needs."""
    kind = body.read(8)[:4]
    if kind in (b"text", b"desc", b"mluc"):
        ledger.require(all(map(values.is_colour_space, _texts(kind, body, ledger))), TEXT, body)
        return True
    if kind in FIXED_SIZES:
        return not values.holds_words(body.read(min(FIXED_SIZES[kind], len(body))))
    if kind == b"para":
        function = body.number(4) >> 16
        return function < len(CURVE_PARAMETERS) and bool(body.take(4 * CURVE_PARAMETERS[function]))
    if kind == b"curv":
        curve = [body.number(2) for _ in range(body.number(4))]
        return curve in (sorted(curve), sorted(curve, reverse=True))
    if kind in (b"mft1", b"mft2"):
        inputs, outputs, grid, _ = body.read(40)[:4]
        width = int(kind[3:])
        before, after = (256, 256) if width == 1 else (body.number(2), body.number(2))
        size = width * (inputs * before + grid**inputs * outputs + outputs * after)
        return not OTHER_FILE.search(body.read(size))
    return kind in (b"mAB ", b"mBA ") and not OTHER_FILE.search(bytes(body.rest()))


def _texts(kind: bytes, body: Span, ledger: Ledger) -> list[str]:
    if kind == b"text":
        return [values.as_text(bytes(body.rest()))]
    if kind == b"desc":  # in ASCII, and optionally again in UTF-16 and in a Macintosh script
        texts = [values.as_text(body.read(body.number(4)))]
        again = bytes(body.rest())
        return [*texts, *map(values.as_text, re.findall(rb"[^\x01-\x1f]{3,}", _narrowed(again)))]
    coverage = Coverage(body)
    count, _ = body.number(4), body.number(4)
    records, texts = coverage.claim(0, 16 + 12 * count), []
    records.take(16)
    while records:
        _, size, offset = records.number(4), records.number(4), records.number(4)
        texts.append(bytes(coverage.claim(offset, size)).decode("utf-16-be", "replace"))
    ledger.gaps(coverage)
    body.rest()
    return texts


def _narrowed(copies: bytes) -> bytes:
    """Drops the zeros of UTF-16, and puts a break where the Macintosh copy's length stands."""
    wide = 8 + 2 * int.from_bytes(copies[4:8])
    return (copies[8:wide] + b"\1" + copies[wide + 3 :]).replace(b"\0", b"")
