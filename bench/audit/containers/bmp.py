"""BMP: its headers, and the room between and inside its rows."""

import numpy as np

from bench.audit.containers import icc, values
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    OUTSIDE_THE_FRAME,
    Coverage,
    Ledger,
    Span,
    UnreadableError,
)

FILE_HEADER = 14
CORE, INFO, V5 = 12, 40, 124
HEADERS = (CORE, INFO, 52, 56, 108, V5)
PLAIN, RLE8, RLE4, BIT_FIELDS = range(4)
END_OF_ROW, END, MOVE = range(3)
EMBEDDED_PROFILE = b"DEBM"


def account(file: Span, ledger: Ledger) -> None:
    coverage = Coverage(file)
    start = coverage.claim(0, FILE_HEADER)
    ledger.leftover(start.part(6, 4))
    offset = start.part(10, 4).number(4, "little")
    size = file.part(FILE_HEADER, 4).number(4, "little")
    if size not in HEADERS:
        raise UnreadableError("its kind of BMP header is not read")
    header = coverage.claim(FILE_HEADER, size)
    ledger.require(not values.holds_words(bytes(header)), "text in the BMP header", header)

    def field(at: int, width: int = 4) -> int:
        return header.part(at, width).number(width, "little", signed=True)

    if size == CORE:
        width, height, bits, compression, colours = field(4, 2), field(6, 2), field(10, 2), PLAIN, 0
    else:
        width, height, bits, compression = field(4), field(8), field(14, 2), field(16)
        colours = field(32)
    if width <= 0 or not height or bits not in (1, 4, 8, 16, 24, 32):
        raise UnreadableError("its header is damaged")
    masks = 12 if compression == BIT_FIELDS and size == INFO else 0
    palette = min(colours or 1 << bits, 1 << bits) * (3 if size == CORE else 4) if bits <= 8 else 0
    coverage.claim(FILE_HEADER + size, masks + palette)
    if size == V5 and bytes(header.part(56, 4)) == EMBEDDED_PROFILE:
        icc.account(coverage.claim(FILE_HEADER + field(112), field(116)), ledger)
    if compression in (RLE8, RLE4):
        runs = file.part(offset, len(file) - offset)
        _runs(runs, (width, abs(height)), 8 if compression == RLE8 else 4, ledger)
        coverage.claim(offset, runs.at - runs.start)
    elif compression in (PLAIN, BIT_FIELDS):
        data = coverage.claim(offset, (width * bits + 31) // 32 * 4 * abs(height))
        rows = np.frombuffer(bytes(data), np.uint8).reshape(abs(height), -1)
        ledger.leftover(data.unpacked(rows[:, (width * bits + 7) // 8 :].tobytes()))
        if bits == 32:  # most readers pass over the fourth byte
            ledger.samples = rows.reshape(abs(height), width, 4)[:: -1 if height > 0 else 1]
    else:
        raise UnreadableError(f"its BMP compression ({compression}) is not read")
    ledger.gaps(coverage, last=AFTER_THE_END)


def _runs(runs: Span, size: tuple[int, int], bits: int, ledger: Ledger) -> None:
    x = y = 0
    while True:
        count, code = runs.read(2)
        if not count and code == END:
            return
        if not count and code == END_OF_ROW:
            x, y = 0, y + 1
        elif not count and code == MOVE:
            x, y = x + runs.number(1), y + runs.number(1)
        else:
            runs.take(0 if count else (code * bits + 15) // 16 * 2)
            x += count or code
            if x > size[0] + 3 or y >= size[1]:  # ImageMagick encodes a row's padding too
                ledger.report(OUTSIDE_THE_FRAME, runs.rest())
                return
