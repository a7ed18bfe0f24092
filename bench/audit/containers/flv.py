"""Flash Video (Adobe's specification 10.1, annex E): picture, sound, and numbers about them."""

from collections.abc import Callable
from pathlib import Path

from bench.audit.containers import streams, values
from bench.audit.containers.ledger import Ledger, Span, UnreadableError

SOUND, VIDEO, SCRIPT = 8, 9, 18
H264, AAC, CODED_DATA = 7, 10, 1
NUMBERS = b"""
    duration width height videodatarate framerate videocodecid audiodatarate audiosamplerate
    audiosamplesize stereo audiocodecid filesize
""".split()
TEXTS: dict[bytes, Callable[[bytes], object]] = {
    b"encoder": values.is_product,
    b"major_brand": values.is_brands,
    b"compatible_brands": values.is_brands,
    b"minor_version": values.is_number,
}
NUMBER_SIZES = {0: 8, 1: 1}  # by type
STRING = 2
METADATA = "FLV metadata"


def account(file: Span, path: Path, ledger: Ledger) -> None:
    if file.read(13)[5:] != b"\0\0\0\x09\0\0\0\0":
        raise UnreadableError("its header is damaged")
    stored = 0
    while file:
        kind, size, _ = file.number(1), file.number(3), file.take(7)
        body = file.take(size)
        if file.number(4) != size + 11:
            raise UnreadableError(f"it is damaged at byte {file.at:,}")
        if kind in (SOUND, VIDEO):
            codec = body.number(1)
            has_type = codec >> 4 == AAC if kind == SOUND else codec & 15 == H264
            part = body.read(1 if kind == SOUND else 4)[0] if has_type else CODED_DATA
            stored += len(body) * (part == CODED_DATA)
            if part != CODED_DATA and body:  # FFmpeg hands the first to `streams`
                ledger.once("codec record", body, within=kind)
        else:
            ledger.require(kind == SCRIPT and _is_plain(body, ledger), METADATA, body)
    if streams.account(path, "flv", file, ledger).size != stored:
        raise UnreadableError(streams.STRAY_DATA)


def _is_plain(body: Span, ledger: Ledger) -> bool:
    if not body.skip(b"\x02\0\x0aonMetaData\x08"):
        return False
    body.take(4)
    while name := body.read(body.number(2)):
        kind = body.number(1)
        if name in NUMBERS and kind in NUMBER_SIZES:
            body.take(NUMBER_SIZES[kind])
        elif not (name in TEXTS and kind == STRING and TEXTS[name](body.read(body.number(2)))):
            return False
        ledger.once(METADATA, body, within=name)
    return bytes(body) == b"\x09"
