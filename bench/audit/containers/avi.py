"""AVI (Microsoft's RIFF form, with OpenDML's indexes): the chunks that playing needs."""

import re
from pathlib import Path

from bench.audit.containers import streams, values
from bench.audit.containers.ledger import AFTER_THE_END, Ledger, Span, UnreadableError, label

CHILDREN = {
    b"AVI ": b"hdrl|movi|idx1|INFO",
    b"AVIX": b"movi",
    b"hdrl": b"avih|strl|odml",
    b"strl": b"strh|strf|indx|vprp",
    b"odml": b"dmlh",
    b"INFO": b"ISFT",
    b"movi": rb"\d\d(dc|db|wb)|ix\d\d|rec ",
    b"rec ": rb"\d\d(dc|db|wb)",
}
LARGEST = {b"avih": 56, b"strh": 64, b"vprp": 100, b"dmlh": 248}
BITMAP_HEADER, SOUND_HEADER = 40, 128
# FFmpeg keeps room for the indexes of a large file.
RESERVED = re.compile(rb"(\x04\0{7}\d\d(dc|wb)|odmldmlh\xf8)?\0*")
INDEX_ROW = re.compile(rb"((\d\d(dc|db|wb)|rec ).{12})*+", re.DOTALL)


def account(file: Span, path: Path, ledger: Ledger) -> None:
    walk = _Walk(ledger)
    while file.skip(b"RIFF"):
        part = file.take(file.number(4, "little"))
        walk.children(part.read(4), part)
    ledger.leftover(file, AFTER_THE_END)
    found = streams.account(path, "avi", file, ledger)
    if found.size != walk.stored:
        raise UnreadableError(streams.STRAY_DATA)


class _Walk:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._is_video, self.stored = ledger, False, 0

    def children(self, parent: bytes, span: Span) -> None:
        ledger = self._ledger
        while span:
            kind, body = span.read(4), span.take(span.number(4, "little"))
            ledger.leftover(span.take(min(len(body) % 2, len(span))))
            is_list = kind == b"LIST"
            kind = body.read(4) if is_list else kind
            name = f"AVI chunk {label(kind)}"
            if kind == b"JUNK":
                is_blank = RESERVED.fullmatch(bytes(body))
                ledger.require(is_blank, "data in space that is marked as free", body)
            elif not re.fullmatch(CHILDREN.get(parent, b""), kind) or is_list != (kind in CHILDREN):
                ledger.report(name, body)
            elif is_list:
                self.children(kind, body)
            elif kind[:2].isdigit():
                self.stored += len(body)
            else:
                ledger.require(self._is_plain(kind, body), name, body)
                if parent != b"movi":
                    ledger.once(name, body, within=span.start)

    def _is_plain(self, kind: bytes, body: Span) -> bool:
        if kind == b"ISFT":
            return values.is_product(bytes(body))
        if kind == b"idx1":
            return bool(INDEX_ROW.fullmatch(bytes(body)))
        if kind == b"indx" or kind.startswith(b"ix"):
            words, _, rows = (body.number(size, "little") for size in (2, 2, 4))
            body.take(16 + 4 * words * rows)
            return body.is_padding()
        if kind == b"strh":
            self._is_video = body.peek(4) == b"vids"
        if kind == b"strf" and self._is_video:  # FFmpeg hands the rest to `streams`
            body = body.take(BITMAP_HEADER)
        return len(body) <= LARGEST.get(kind, SOUND_HEADER) and not values.holds_words(bytes(body))
