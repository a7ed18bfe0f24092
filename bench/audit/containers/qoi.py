"""QOI: a header, operations until the picture is full, and an end mark."""

import re

from bench.audit.containers.ledger import AFTER_THE_END, SPARE_PICTURE_DATA, Ledger, Span
from bench.audit.containers.runs import take_runs

OPERATION = re.compile(rb"\xff....|\xfe...|[\x80-\xbf].|[^\x80-\xbf\xfe\xff]", re.DOTALL)
RUNS = range(0xC0, 0xFE)
END = bytes(7) + b"\1"


def account(file: Span, ledger: Ledger) -> None:
    _, width, height, _ = file.take(4), file.number(4), file.number(4), file.take(2)
    take_runs(file, OPERATION, width * height, lambda code: code - 0xBF if code in RUNS else 1)
    if file.skip(END):
        ledger.leftover(file, AFTER_THE_END)
    else:
        ledger.report(SPARE_PICTURE_DATA, file.rest())
