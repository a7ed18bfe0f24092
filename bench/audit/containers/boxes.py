"""The boxes of ISO/IEC 14496-12, of which HEIF, AVIF, MP4 and MOV files are made."""

from collections.abc import Iterator

from bench.audit.containers import icc, values
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    CREDENTIALS,
    UNREFERENCED,
    Coverage,
    Ledger,
    Span,
    label,
)

C2PA_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
FREE = (b"free", b"skip", b"wide")
# Boxes that describe a picture in a few numbers, with their largest sizes.
PICTURE_PROPERTIES = {b"pasp": 8, b"clli": 4, b"mdcv": 24, b"amve": 8, b"fiel": 2, b"gama": 4}
MOST_BRANDS = 12


def boxes(parent: Span, ledger: Ledger, is_file: bool = False) -> Iterator[tuple[bytes, Span]]:
    """Each box's type and content. Free space, and what follows the last box, must be blank."""
    while len(parent) >= 8:
        start, size, kind = parent.at, parent.number(4), parent.read(4)
        if size == 1 and len(parent) >= 8:
            size = parent.number(8)
        elif size == 0 and kind == b"mdat":
            size = parent.end - start
        is_needed = kind in (b"mdat", b"moov", b"meta", b"moof")
        if not is_needed and not parent.at <= start + size <= parent.end:
            parent.at = start
            break
        body = parent.take(start + size - parent.at)
        if kind in FREE:
            ledger.leftover(body, "data in space that is marked as free")
        else:
            yield kind, body
    ledger.leftover(parent, AFTER_THE_END if is_file else UNREFERENCED)


def unknown(kind: bytes, body: Span, ledger: Ledger) -> None:
    is_c2pa = kind == b"uuid" and body.peek(16) == C2PA_UUID
    ledger.report(CREDENTIALS if is_c2pa else f"box {label(kind)}", body)


def fixed(kind: bytes, body: Span, largest: int, ledger: Ledger) -> None:
    if len(body) > largest or values.holds_words(bytes(body)):
        unknown(kind, body, ledger)


def brands(body: Span, ledger: Ledger) -> None:
    ledger.once("box ftyp", body)
    fixed(b"ftyp", body, 4 * MOST_BRANDS, ledger)


def handler(body: Span, ledger: Ledger) -> bytes:
    """Returns the kind of track."""
    kind, reserved = body.read(12)[8:], body.read(12)
    name = bytes(body)
    name = name[1:] if name and name[0] == len(name) - 1 else name  # QuickTime counts its letters
    is_plain = values.is_product(name) and not any(reserved[4:])
    ledger.require(is_plain, "text in a track's name", body)
    return kind


def colour(body: Span, ledger: Ledger) -> None:
    if body.skip(b"prof") or body.skip(b"rICC"):
        icc.account(body, ledger)
    else:
        fixed(b"colr", body, 11, ledger)


def data_references(body: Span, ledger: Ledger) -> None:
    """The only harmless one says that the data is in this file."""
    for kind, table in boxes(body, ledger):
        is_own = kind == b"dref" and len(table) == 20 and bytes(table).endswith(b"\0\0\0\1")
        ledger.require(is_own, "a reference to another file", table)


def check_stores(stores: list[Span], coverage: Coverage, ledger: Ledger) -> None:
    """Something must refer to every byte of the `mdat` boxes."""
    reached = 0
    for store in stores:
        coverage.claim(reached, store.start - reached)
        reached = store.end
    coverage.claim(reached, coverage.span.end - reached)
    ledger.gaps(coverage)


def clean_aperture(body: Span, width: int, height: int) -> tuple[int, int, int, int]:
    """The part of a picture that a `clap` box shows."""
    across, down, shift_x, shift_y = (
        body.number(4, signed=True) / (body.number(4) or 1) for _ in range(4)
    )
    left, top = int((width - across) / 2 + shift_x), int((height - down) / 2 + shift_y)
    return left, top, left + round(across), top + round(down)
