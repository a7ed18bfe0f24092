"""WebP (RFC 9649): its chunks, and whether its compressed data holds more than the picture."""

from collections.abc import Callable, Iterator

import imagecodecs

from bench.audit.containers import exif, icc, xmp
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
    frames = 0
    for kind, body in _chunks(riff, ledger):
        name = f"WebP chunk {label(kind)}"
        has_alpha = b"VP8X" in picture and bytes(picture[b"VP8X"])[0] & HAS_ALPHA
        is_complete = b"VP8 " in picture or b"VP8L" in picture
        if kind in METADATA:
            ledger.once(name, body)
            METADATA[kind](body, ledger)
        elif ledger.is_clip and kind == b"ANIM" and len(body) == 6:
            ledger.once(name, body)
        elif ledger.is_clip and kind == b"ANMF" and not is_complete:
            frames += 1
            _frame(body, ledger)
        elif frames and kind in (b"ALPH", b"VP8 ", b"VP8L"):
            ledger.report(HIDDEN_FRAMES, body)
        elif (
            (kind == b"VP8X" and len(body) == 10 and not picture)
            or (kind == b"ALPH" and has_alpha and kind not in picture and not is_complete)
            or (kind in (b"VP8 ", b"VP8L") and not is_complete)
        ):
            picture[kind] = body
        else:
            ledger.report(NAMED_CHUNKS.get(kind, name), body)
    if not frames and FURTHER_FRAMES not in ledger.findings:
        _picture(picture, ledger)


def _chunks(span: Span, ledger: Ledger) -> Iterator[tuple[bytes, Span]]:
    while span:
        kind, body = span.read(4), span.take(span.number(4, "little"))
        ledger.leftover(span.take(min(len(body) % 2, len(span))))
        yield kind, body


def _frame(frame: Span, ledger: Ledger) -> None:
    frame.take(16)  # its place, size and duration
    (kind, body), *others = _chunks(frame, ledger)
    if kind == b"ALPH" or (kind == b"VP8L" and body.peek(5)[-1] & HAS_ALPHA):
        raise UnreadableError(TRANSPARENT)
    _picture({kind: body}, ledger)
    for kind, body in others:
        ledger.report(f"WebP chunk {label(kind)}", body)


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
