"""TGA: a header that may hold a text, a palette, the pixels, and perhaps a footer."""

import re

from bench.audit.containers import values
from bench.audit.containers.ledger import AFTER_THE_END, COMMENT, Ledger, Span
from bench.audit.containers.runs import take_runs

HEADER_SIZE = 18
RUN_LENGTH_CODED, RUN = 8, 0x80
PLAIN_FOOTER = bytes(8) + b"TRUEVISION-XFILE.\0"  # which points to no further areas
MOST_COLOURS = 256


def account(file: Span, ledger: Ledger) -> None:
    header = file.take(HEADER_SIZE)
    text_size, has_palette, kind, _, _, _, _, colour_bits, *_, bits, _ = bytes(header)
    colours, width, height = (header.part(at, 2).number(2, "little") for at in (5, 12, 14))
    text = file.take(text_size)
    ledger.require(values.is_product(bytes(text)), COMMENT, text)
    palette = file.take(has_palette * colours * ((colour_bits + 7) // 8))
    if kind % RUN_LENGTH_CODED != 1 or colours > MOST_COLOURS:
        ledger.leftover(palette)
    if kind & RUN_LENGTH_CODED:
        size = (bits + 7) // 8
        literals = (rb"\x%02x.{%d}" % (code, (code + 1) * size) for code in range(RUN))
        packet = re.compile(rb"[\x80-\xff].{%d}|%b" % (size, b"|".join(literals)), re.DOTALL)
        take_runs(file, packet, width * height, lambda code: code % RUN + 1)
    else:
        file.take((width * bits + 7) // 8 * height)
    file.skip(PLAIN_FOOTER)
    ledger.leftover(file, AFTER_THE_END)
