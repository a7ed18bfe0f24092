"""PCX: a header, rows of runs, and perhaps a palette."""

import re

from bench.audit.containers import values
from bench.audit.containers.ledger import AFTER_THE_END, OUTSIDE_THE_FRAME, Ledger, Span
from bench.audit.containers.runs import take_runs

HEADER_SIZE, FILLER = 128, 74
PACKET = re.compile(rb"[\xc0-\xff].|[^\xc0-\xff]", re.DOTALL)
RUN = 0xC0
PALETTE_MARK, PALETTE_SIZE = b"\x0c", 768


def account(file: Span, ledger: Ledger) -> None:
    header = file.take(HEADER_SIZE)
    left, top, right, bottom, stride = (
        header.part(at, 2).number(2, "little") for at in (4, 6, 8, 10, 66)
    )
    bits, planes = bytes(header)[3], bytes(header)[65]
    ledger.require(not values.holds_words(header.read(FILLER)), "text in the PCX header", header)
    ledger.leftover(header)
    is_tight = stride <= ((right - left + 1) * bits + 7) // 8 + 1  # rows have an even length
    ledger.require(is_tight, OUTSIDE_THE_FRAME, file)
    size = stride * planes * (bottom - top + 1)
    take_runs(file, PACKET, size, lambda code: code - RUN if code >= RUN else 1)
    if (bits, planes) == (8, 1) and file.skip(PALETTE_MARK):
        file.take(PALETTE_SIZE)
    ledger.leftover(file, AFTER_THE_END)
