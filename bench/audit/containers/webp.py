"""WebP (RFC 9649): its chunks, and whether its compressed data holds more than the picture."""

from collections.abc import Callable

import imagecodecs

from bench.audit.containers import exif, icc, xmp
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    CREDENTIALS,
    FURTHER_FRAMES,
    SPARE_PICTURE_DATA,
    Ledger,
    Span,
    UnreadableError,
    label,
)

METADATA: dict[bytes, Callable[[Span, Ledger], None]] = {
    b"ICCP": icc.account,
    b"EXIF": exif.account,
    b"XMP ": xmp.account,
}
NAMED_CHUNKS = {b"ANIM": FURTHER_FRAMES, b"ANMF": FURTHER_FRAMES, b"C2PA": CREDENTIALS}
HAS_ALPHA = 0x10
FLUSH_BYTES = 24  # what an encoder may add to empty its buffer


def account(file: Span, ledger: Ledger) -> None:
    file.take(4)
    riff = file.take(file.number(4, "little"))
    riff.take(4)
    ledger.leftover(file, AFTER_THE_END)
    picture: dict[bytes, Span] = {}
    while riff:
        kind, body = riff.read(4), riff.take(riff.number(4, "little"))
        ledger.leftover(riff.take(min(len(body) % 2, len(riff))))
        name = f"WebP chunk {label(kind)}"
        has_alpha = b"VP8X" in picture and bytes(picture[b"VP8X"])[0] & HAS_ALPHA
        is_complete = b"VP8 " in picture or b"VP8L" in picture
        if kind in METADATA:
            ledger.once(name, body)
            METADATA[kind](body, ledger)
        elif (
            (kind == b"VP8X" and len(body) == 10 and not picture)
            or (kind == b"ALPH" and has_alpha and kind not in picture and not is_complete)
            or (kind in (b"VP8 ", b"VP8L") and not is_complete)
        ):
            picture[kind] = body
        else:
            ledger.report(NAMED_CHUNKS.get(kind, name), body)
    if FURTHER_FRAMES not in ledger.findings:
        _picture(picture, ledger)


def _picture(chunks: dict[bytes, Span], ledger: Ledger) -> None:
    def decoded(cut: bytes = b"", length: int = 0) -> bytes | None:
        body = b"WEBP"
        for kind, span in chunks.items():
            data = span.peek(length) if kind == cut else bytes(span)
            body += kind + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)
        try:
            return imagecodecs.webp_decode(
                b"RIFF" + len(body).to_bytes(4, "little") + body
            ).tobytes()
        except (RuntimeError, ValueError):
            return None

    if (whole := decoded()) is None:
        raise UnreadableError("its picture is damaged")
    if b"ALPH" in chunks and b"VP8L" in chunks:  # which has its own
        ledger.report(SPARE_PICTURE_DATA, chunks.pop(b"ALPH"))
    for kind, span in chunks.items():

        def suffices(length: int, kind: bytes = kind) -> bool:
            return decoded(kind, length) == whole

        ledger.spare_tail(span, suffices, FLUSH_BYTES)
