"""GIF89a: its blocks, and whether a frame holds more than is shown."""

from PIL import Image

from bench.audit.containers import icc, values, xmp
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    COMMENT,
    CREDENTIALS,
    FURTHER_FRAMES,
    OUTSIDE_THE_FRAME,
    Ledger,
    Span,
    UnreadableError,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

FRAME, EXTENSION, END = b",!;"
CONTROL, COMMENT_LABEL, APPLICATION = 0xF9, 0xFE, 0xFF
HAS_PALETTE = 0x80
XMP_TRAILER_BYTES = 258
END_CODE_BYTES = 8


def account(file: Span, ledger: Ledger) -> None:
    file.take(6)
    screen = (file.number(2, "little"), file.number(2, "little"))
    _skip_palette(file, file.read(3)[0])
    frames = 0
    while (kind := file.number(1)) != END:
        if kind == FRAME:
            data = _frame(file, screen, ledger)
            ledger.require(ledger.is_clip or not frames, FURTHER_FRAMES, data)
            frames += 1
        elif kind == EXTENSION:
            _extension(file, frames, ledger)
        else:
            raise UnreadableError(f"it is damaged at byte {file.at - 1:,}")
    if not frames:
        raise UnreadableError("it holds no picture")
    ledger.leftover(file, AFTER_THE_END)


def _skip_palette(file: Span, flags: int) -> None:
    file.take(6 << (flags & 7) if flags & HAS_PALETTE else 0)


def _blocks(file: Span) -> Span:
    start, parts = file.at, []
    while size := file.number(1):
        parts.append(file.read(size))
    return Span(file.data, start, file.at).unpacked(b"".join(parts))


def _frame(file: Span, screen: tuple[int, int], ledger: Ledger) -> Span:
    left, top, width, height = (file.number(2, "little") for _ in range(4))
    if width * height > MOST_PIXELS:
        raise UnreadableError(TOO_LARGE)
    _skip_palette(file, file.number(1))
    code_size, data = file.number(1), _blocks(file)
    is_inside = left + width <= screen[0] and top + height <= screen[1]
    ledger.require(is_inside, OUTSIDE_THE_FRAME, data)

    def suffices(length: int) -> bool:
        codes = data.peek(length)
        parts = (codes[at : at + 255] for at in range(0, length, 255))
        blocks = b"".join(bytes([len(part)]) + part for part in parts)
        try:
            Image.frombytes("P", (width, height), blocks, "gif", code_size, False, -1)
        except ValueError:
            return False
        return True

    if not (width and height and suffices(len(data))):
        raise UnreadableError("a frame of it is damaged")
    ledger.spare_tail(data, suffices, END_CODE_BYTES)
    return data


def _extension(file: Span, frames: int, ledger: Ledger) -> None:
    kind = file.number(1)
    if kind == APPLICATION and file.skip(b"\x0bXMP DataXMP"):  # written without block lengths
        offset, size = _blocks(file).place
        ledger.once("XMP packet", packet := file.part(offset, max(size - XMP_TRAILER_BYTES, 0)))
        trailer = file.part(packet.end, size - len(packet))
        is_usual = bytes(trailer) == bytes([1, *range(255, -1, -1), 0])
        ledger.require(is_usual, "XMP that can't be read", trailer)
        xmp.account(packet, ledger)
        return
    body = _blocks(file)
    if kind == CONTROL and len(body) == 4:
        ledger.once("frame control", body, within=frames)
    elif kind == COMMENT_LABEL:
        ledger.require(values.is_product(bytes(body)), COMMENT, body)
        ledger.once("comment", body)
    elif kind == APPLICATION and body.skip(b"NETSCAPE2.0") and len(body) == 3:
        ledger.once("loop count", body)
    elif kind == APPLICATION and body.skip(b"ImageMagickgamma="):
        ledger.require(values.is_number(bytes(body)), COMMENT, body)
        ledger.once("gamma", body, within=frames)
    elif kind == APPLICATION and body.skip(b"ICCRGBG1012"):
        ledger.once("colour profile", body)
        icc.account(body, ledger)
    else:
        ledger.report(CREDENTIALS if body.skip(b"C2PA") else f"GIF extension {kind:02X}", body)
